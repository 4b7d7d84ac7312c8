/*
 * TSO-BEP (Haria 2019, section 3.3), with vector clocks.
 *
 * Epoch-happens-before only ever relates a whole prefix of a thread's stores to
 * a later store, so a clock can stand for it. Coherence adds single stores to a
 * persist order; a store's `needs` takes in their clocks, and the search's rule 3
 * takes care of the stores themselves.
 */
#ifndef PERDURE_CRASH_TSO_BEP_H
#define PERDURE_CRASH_TSO_BEP_H

#include "stores.h"

/* The clock that each byte's last store passes on to those who read it. */
struct published {
    uint32_t bytes[WORD];
};

struct core {
    uint32_t ordered; /* what epoch-happens-before the thread's next store */
    uint32_t owed;    /* what the thread's own stores need */
    VECTOR(uint32_t) stores;
    uint32_t durable_count;
    bool is_in_epoch, awaits_dfence;
};

struct tso_bep {
    piece_list *pieces;
    VECTOR(struct clock) clocks; /* never changed once made; the first is empty */
    VECTOR(struct published) published;
    struct table published_numbers;
    struct core cores[MAX_THREADS];
};

/* `number` is 0 for a store that changed nothing and was left out. */
void tso_bep_store(struct tso_bep *model, unsigned thread, uint32_t number);

/* Returns whether it had any effect. */
bool tso_bep_fence(struct tso_bep *model, unsigned thread, bool is_dfence, uint32_t time);

/* Any memory, persistent or not, carries order from the thread that writes to one that reads. */
void tso_bep_publish(struct tso_bep *model, const struct event *store);
uint32_t tso_bep_published(struct tso_bep *model, uintptr_t address, uint8_t bytes);
void tso_bep_observe(struct tso_bep *model, unsigned thread, uint32_t clock);

#endif
