/*
 * The two persistency models. Each fills in `durable`, and what else it needs,
 * in the stores that record.c has recorded. A store's number is 0 if it changed
 * nothing and was left out. Flushes and fences return whether they had any effect.
 */
#ifndef PERDURE_CRASH_MODELS_H
#define PERDURE_CRASH_MODELS_H

#include "record.h"

void px86_store(uint64_t line, uint32_t number);
bool px86_flush(enum flush kind, uint64_t line, struct origin origin);
bool px86_fence(uint32_t time);

/* Whether this thread has flushed anything since its last fence. */
bool px86_has_marks(void);

/* The number of the clock of all that epoch-happens-before this thread's next store. */
uint32_t tso_bep_ordered(void);

/* `previous` is the last store to the same word, or 0. */
void tso_bep_store(uint32_t number, uint32_t previous, uint32_t ordered);
bool tso_bep_fence(enum fence kind, uint32_t time);

/* Any memory, persistent or not, carries order from the thread that writes to one that reads. */
void tso_bep_publish(const void *address, size_t size);
void tso_bep_observe(const void *address, size_t size);

struct clock *tso_bep_clocks(uint64_t *count);

#endif
