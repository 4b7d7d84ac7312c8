/*
 * Translated code. It is in memory that a server shares with its runs, one at a time, so a block
 * is translated once for them all. A run may be killed at any instant, so a block is entered in
 * its table only when it is whole.
 */
#ifndef PERDURE_CRASH_CACHE_H
#define PERDURE_CRASH_CACHE_H

#include "../event/site.h"
#include "decode.h"

#define CACHE 0x71000000

enum { BUCKETS = 1 << 16, MAX_PROBES = 1 << 21, MAX_ORIGINS = 1 << 22, CODE_SIZE = 96 << 20 };

/* Once there are threads, every access matters, and not only those near a pool. */
enum mode { ONE_THREAD, THREADS, MODES };

enum probe_kind {
    PROBE_LOOKUP, /* of the block at the target of an indirect branch */
    PROBE_FAULT,
    PROBE_LINK,        /* of a direct branch to its block */
    PROBE_FUNCTION,    /* on the way into one that the runtime follows */
    PROBE_INSTRUCTION, /* before it */
    PROBE_AFTER        /* an access, for an audit */
};

/* A place at which translated code calls the runtime. */
struct probe {
    uint8_t kind;   /* an enum probe_kind */
    uint8_t detail; /* an enum instruction_kind, or for a function its hook */
    bool is_in_c_library;
    struct effect effect;
    uint32_t resume;
    uint32_t argument; /* a marker, or where the offset of a branch to be linked is */
    uintptr_t pc;      /* just past the instruction, or the target of a link or function */
    place instruction;
};

/* It comes just before its code, which first checks that this is the block that was sought. */
struct block {
    uintptr_t pc;
    uint32_t next; /* the code of the next block in its bucket, or 0 */
    uint32_t body;
};

/* Which of the program's instructions the code from here on stands for. */
struct origin {
    uint32_t code;
    int8_t borrowed; /* the register whose value is in CPU_RCX if the code faults */
    uintptr_t pc;
};

struct cache {
    uint32_t used, probe_count, origin_count;
    bool is_stale; /* it holds code from a library that the next run may not have */
    _Alignas(PAGE) uint32_t buckets[MODES][BUCKETS];
    struct probe probes[MAX_PROBES];
    struct origin origins[MAX_ORIGINS];
    uint8_t code[CODE_SIZE];
};

static inline struct cache *cache(void)
{
    return (struct cache *)CACHE;
}

/* Maps an empty cache in place of any other. */
void cache_begin(void);

/* No block will be found again. Threads that are in one can go on to its end. */
void cache_forget_blocks(void);

/* The code of the block that starts at `pc`, or 0. */
uintptr_t cache_find(enum mode mode, uintptr_t pc);

/* NULL if the address is not in translated code. */
const struct origin *cache_origin_of(uintptr_t code);

#endif
