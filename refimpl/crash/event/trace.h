/*
 * What a run leaves behind: every value that each persistent word held, and
 * what the model says about the order in which those values persist.
 *
 * Time counts stores, flushes and fences from 1. The pieces of one wide store
 * share a time. Three pools exist only here, and their words are *facts*: the
 * acknowledgements, the version of the scratch folder's names, and the version
 * of each ordinary file's contents.
 *
 * The first run has level 0, and the recovery after the nth crash has level n.
 */
#ifndef PERDURE_CRASH_TRACE_H
#define PERDURE_CRASH_TRACE_H

#include "site.h"

#define NEVER UINT32_MAX

enum { MAX_CRASHES = 8, MAX_THREADS = 32 };
enum { MAX_POOLS = 250, CONTENTS = 253, ACKNOWLEDGEMENTS = 254, NAMES = 255, POOL_SHIFT = 56 };

enum model { PX86, TSO_BEP };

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
    bool is_streamed; /* non-temporal, and so outside its line's order */
    uint8_t padding;  /* zero, so that equal traces are equal files */
    uint32_t time;
    uint32_t durable; /* it survives any crash from this time on */
    uint32_t flushed; /* Px86: when its line was next flushed */
    uint32_t needs;   /* TSO-BEP: the clock of what persists before it */
    uint32_t site, flush_site;
    /* Px86: the times of the word's nearest stores that are in the line's order. Both are
     * `time` unless this one is streamed. Where there is none, they are 0 and NEVER. */
    uint32_t cached_before, cached_after;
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

/* A copy of a file's contents, kept beside the trace of some level. 0 is an empty file. */
typedef uint64_t blob_id;

enum { NO_POOL = MAX_POOLS, MAX_NAME = 512 };

/* A file, folder or symbolic link in the scratch folder. A pool's blob is its first contents. */
struct entry {
    uint64_t version; /* the value of the NAMES word while it was there */
    uint64_t size;
    uint32_t mode;
    uint32_t pool;
    uint64_t file; /* its word in CONTENTS, if it is not a pool */
    blob_id blob;
    char name[MAX_NAME];
};

/* How often a site flushed or fenced, and how often to no effect. */
struct tally {
    uint32_t flushes, idle_flushes, fences, idle_fences;
};

struct trace_header {
    uint64_t start;        /* crashes fall from this time on */
    uint64_t pools, files; /* how many numbers this level and the earlier ones have given out */
    uint64_t width;        /* how many threads `forced` has a column for */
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
    size_t last_found; /* for trace_seek() */
};

/* The traces that a run's crashes come from, one for each level below its own. */
struct history {
    enum model model;
    unsigned level;
    struct trace traces[MAX_CRASHES];
    struct {
        char folder[PATH_MAX]; /* which holds the level's trace and blobs */
        void *memory;
        size_t size;
    } files[MAX_CRASHES];
};

/* Copies an open file, as the current level's blob with this number, which is above 0. */
blob_id history_save_blob(const struct history *history, uint32_t number, int descriptor);

/* `to` must be empty. */
void history_copy_blob(const struct history *history, blob_id blob, int to);

/* Maps a blob privately, for reading and writing. NULL if it is empty. */
void *history_map_blob(const struct history *history, blob_id blob, uint64_t *size);

/* Saves the trace of the current level. */
void history_save(const struct history *history, const struct trace *trace);
void history_load(struct history *history, unsigned level);

/* The first word whose key is not below this one, or the end of the words. */
const struct word *trace_seek(struct trace *trace, uint64_t key);

/* NULL if the run never changed the word. */
const struct word *trace_find(struct trace *trace, uint64_t key);

#endif
