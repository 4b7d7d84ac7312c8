/*
 * What a run leaves behind: every value that each persistent word held, and
 * what the model says about the order in which those values persist.
 *
 * Time counts stores, flushes and fences from 1. The pieces of one wide store
 * share a time. Acknowledgements and the state of the scratch folder are words
 * too, of two pools that exist only here, and are durable as they are stored.
 */
#ifndef PERDURE_CRASH_TRACE_H
#define PERDURE_CRASH_TRACE_H

#include "session.h"

#define NEVER UINT32_MAX

enum { MAX_POOLS = 250, ACKNOWLEDGEMENTS = 254, FOLDER = 255, POOL_SHIFT = 56 };

/* A word's name: its pool, and its number in that pool. */
static inline uint64_t key_of(unsigned pool, uint64_t word)
{
    return (uint64_t)pool << POOL_SHIFT | word;
}

static inline unsigned pool_of(uint64_t key)
{
    return (unsigned)(key >> POOL_SHIFT);
}

static inline uint64_t word_of(uint64_t key)
{
    return key & ((UINT64_C(1) << POOL_SHIFT) - 1);
}

/* The key of the first word in the cache line. */
static inline uint64_t line_of(uint64_t key)
{
    return key & ~(uint64_t)(LINE / WORD - 1);
}

/* The whole of a word after a store to it. A word's first "store", at time 0, is its old value. */
struct store {
    uint64_t value;
    uint8_t known; /* the other bytes are whatever the previous crash left */
    uint8_t thread;
    uint16_t padding; /* zero, so that equal traces are equal files */
    uint32_t time;
    uint32_t durable; /* it survives any crash from this time on */
    uint32_t flushed; /* Px86: when its line was next flushed */
    uint32_t needs;   /* TSO-BEP: the clock of what persists before it */
    uint32_t site, flush_site;
};

/* A word's stores are adjacent, oldest first. */
struct word {
    uint64_t key;
    uint32_t first, last;
};

/* A set of stores that holds, for each thread, all of its stores up to some time. */
struct clock {
    uint32_t upto[MAX_THREADS];
};

/* A copy of a file's contents, kept beside the trace of some level. */
struct blob {
    uint32_t level, number;
};

enum { NO_POOL = MAX_POOLS, MAX_NAME = 512 };

/* A file, folder or symbolic link in the scratch folder. A pool's blob is its first contents. */
struct entry {
    uint64_t version; /* the value of the FOLDER word while it was there */
    uint64_t size;
    uint32_t mode;
    uint32_t pool;
    struct blob blob;
    char name[MAX_NAME];
};

/* How often a site flushed or fenced, and how often to no effect. */
struct tally {
    uint32_t flushes, idle_flushes, fences, idle_fences;
};

struct trace_header {
    uint64_t start; /* crashes fall from this time on */
    uint64_t pools; /* how many numbers this level and the earlier ones have given out */
    uint64_t width; /* how many threads `forced` has a column for */
    uint64_t stores, words, clocks, entries, sites; /* the lengths of the arrays */
};

struct trace {
    struct trace_header count;
    struct store *stores;
    struct word *words; /* sorted by key */
    struct clock *clocks;
    struct entry *entries; /* by version, and a folder before what it holds */
    struct site *sites;
    struct tally *tallies; /* one for each site */
    /* TSO-BEP: for each store and thread, the time of that thread's first store to the same word
     * that is not earlier. A clock that reaches it forces the store to survive. */
    uint32_t *forced;
    size_t last_found; /* for trace_find() */
};

/* The traces of the levels below the current one. */
extern struct trace traces[MAX_CRASHES];

/* Says in which folder the traces and blobs of a level are. */
void trace_locate(unsigned level, const char *folder);

char *trace_blob_path(char *path, struct blob blob);

void trace_save(const struct trace *trace, unsigned level);
void trace_load(unsigned level);

/* NULL if the run never changed the word. */
const struct word *trace_find(struct trace *trace, uint64_t key);

#endif
