/*
 * The scheduler. The program's threads are coroutines of one real thread, and the path says
 * which runs. Switching away from a thread that could go on is a preemption, and so is a wait
 * that ends for no reason. A run has a bounded number of them (Musuvathi and Qadeer 2007).
 */
#ifndef PERDURE_CRASH_THREADS_H
#define PERDURE_CRASH_THREADS_H

#include "../search/path.h"
#include "buffer.h"
#include "races.h"

#include <ucontext.h>

enum { REMEMBERED_POINTS = 16 };

enum thread_state { RUNNABLE, SPINNING, WAITING, DONE };

struct visit {
    uintptr_t address;
    place instruction;
    unsigned count;
};

struct thread {
    enum thread_state state;
    struct buffer buffer;
    uintptr_t awaited;
    uint32_t awaited_bits;
    bool may_time_out, has_timed_out;
    uint64_t changes_seen;
    unsigned visit_count;
    struct visit visits[REMEMBERED_POINTS];
    ucontext_t context;
};

struct scheduler {
    struct path *path;
    unsigned preemptions_left;
    unsigned count, current;
    uint64_t changes;    /* how often memory that threads share has changed */
    unsigned slice_used; /* by the current thread */
    struct thread threads[MAX_THREADS];
    struct races races;
};

/* Makes the caller thread 0. */
void threads_begin(struct scheduler *scheduler, struct recorder *recorder);

/* Adds a thread that will call `start` on the given stack, and returns its number. */
unsigned threads_add(struct scheduler *scheduler, void start(void), stack_t stack);

/* Ends the current thread. Returns only if it was the last. */
void threads_exit(struct scheduler *scheduler);

/* The current thread has learnt that another has ended. */
void threads_join(struct scheduler *scheduler, unsigned ended);

static inline struct thread *threads_self(struct scheduler *scheduler)
{
    return &scheduler->threads[scheduler->current];
}

/* Whether any other thread has not ended. */
bool threads_has_others(const struct scheduler *scheduler);

/*
 * The thread is about to do something that another could notice. It gives way if it keeps coming
 * here while nothing changes, and may be preempted if `is_offered`.
 */
void threads_reach(struct scheduler *scheduler, uintptr_t address, place instruction,
                   bool is_offered);

/* Counts a step of any other kind, so that a loop gives way even if it is not known to wait. */
void threads_tick(struct scheduler *scheduler);

/* The thread can do nothing until another has run. */
void threads_spin(struct scheduler *scheduler);

/* The thread has done some work, so it is not spinning. */
void threads_note_work(struct scheduler *scheduler);

/* It has changed memory that threads share, so one that was spinning may now get on. */
void threads_note_change(struct scheduler *scheduler);

/* Whether the wait that the thread is about to begin ends at once, at the cost of a preemption. */
bool threads_wake_early(struct scheduler *scheduler);

/* Waits to be woken. A wait that may time out does so, and is false, when nothing else can run. */
bool threads_wait(struct scheduler *scheduler, uintptr_t object, uint32_t bits, bool may_time_out);

/* Wakes up to `most` of the threads that wait with any of the bits, and returns how many. */
unsigned threads_wake(struct scheduler *scheduler, uintptr_t object, uint32_t bits, unsigned most);

#endif
