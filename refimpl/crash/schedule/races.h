/*
 * Machine code does not say which accesses are atomic or volatile. So threads are preempted at
 * the instructions that have been seen to *race*: two threads use one word, one of them to write,
 * and nothing orders the two (Musuvathi and Qadeer 2007). Locked instructions, and those known
 * to race, carry order from a store to the loads that read it.
 *
 * The known set is fixed for a search. A run reports what it adds, and the search starts again.
 */
#ifndef PERDURE_CRASH_RACES_H
#define PERDURE_CRASH_RACES_H

#include "../event/trace.h"

enum { MAX_NEW_RACES = 1024 };

struct new_races {
    uint32_t count;
    place at[MAX_NEW_RACES];
};

/* The last time that one instruction of one thread used a word. */
struct use {
    place instruction;
    uint32_t next, time;
    uint8_t thread;
    bool writes;
};

struct races {
    struct table known;
    struct new_races *found;
    struct clock clocks[MAX_THREADS];
    struct table first_use, released_number; /* by word, each from 1 */
    VECTOR(struct use) uses;
    VECTOR(struct clock) released;
};

struct access {
    place instruction;
    bool reads, writes, synchronises;
};

void races_note(struct races *races, unsigned thread, uint64_t word, struct access access);

/* All that one thread has done comes before what the other does next. */
void races_order(struct races *races, unsigned earlier, unsigned later);

#endif
