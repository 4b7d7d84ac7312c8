/* Builds the trace of a run that a crash may follow. */
#ifndef PERDURE_CRASH_RECORD_H
#define PERDURE_CRASH_RECORD_H

#include "trace.h"

/* What the program can ask of persistence. Each model gives these its own meaning. */
enum flush { CLWB, CLFLUSH };
enum fence {
    OFENCE,
    DFENCE, /* also sfence, mfence and libpmem's drain */
    LOCKED  /* an atomic update, or a lock */
};

/* Some bytes of a word. */
struct value {
    uint64_t bits;
    uint8_t known;
};

/* What all the pieces of one store share. */
struct origin {
    uint32_t time, site, ordered;
};

/* Call as the program is about to store. */
struct origin record_origin(uintptr_t pc);

void record_piece(struct origin origin, uint64_t key, struct value before, struct value after);

/* Stores to a word of ACKNOWLEDGEMENTS or FOLDER. */
void record_fact(uint64_t key, uint64_t value, uintptr_t pc);

void record_entry(const struct entry *entry);

/* Flushes, and then fences, for one call by the program. Either may be absent. */
void record_flush(enum flush kind, const void *address, size_t size, uintptr_t pc);
void record_fence(enum fence kind, bool follows_flush, uintptr_t pc);

/* Flushes a whole pool, for fsync(). */
void record_flush_pool(unsigned pool, uintptr_t pc);

/* Saves the trace. False, and saves nothing, if the run changed nothing. */
bool record_finish(void);

/* For px86.c and tso_bep.c. Stores are numbered from 1 in the order of recording. */
struct store *recorded_store(uint32_t number);

#endif
