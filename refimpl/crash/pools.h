/*
 * A pool is a file in the scratch folder that some run has mapped and shared.
 *
 * A recovery *inherits* the pools that the crash left. Such a file holds rubbish
 * at first: each byte gets its value from images.h when it is first read. So
 * nothing is copied for a recovery, and nothing is undone after it.
 */
#ifndef PERDURE_CRASH_POOLS_H
#define PERDURE_CRASH_POOLS_H

#include "trace.h"

#include <sys/stat.h>

#define MAX_POOL_SIZE (UINT64_C(1) << 36)

struct pool {
    unsigned number;
    bool is_live, is_inherited;
    char name[MAX_NAME];
    int descriptor, watch;
    dev_t device;
    ino_t inode;
    uint64_t size;

    struct blob blob;      /* its contents when it was first mapped */
    const uint64_t *first; /* the same, in memory */
    uint64_t first_size;

    uint64_t *words;  /* the runtime's own view of the file, which is never guarded */
    uint64_t *shadow; /* in a recording run, the words as last seen */
    /* For an inherited pool, masks of the bytes that are valid in those two. */
    uint8_t *filled, *shadowed;
};

/* Some bytes of a pool. */
struct span {
    struct pool *pool;
    uint64_t offset, size;
    uintptr_t end; /* for mappings_next() */
};

/* How many numbers have been given out. */
unsigned pools_count(void);

/* Each is NULL if there is no such pool. */
struct pool *pools_by_number(unsigned number);
struct pool *pools_by_status(const struct stat *status);
struct pool *pools_by_descriptor(int descriptor);

/* The pool for a file that the program is mapping. NULL if the mapping need not be followed. */
struct pool *pools_adopt(int descriptor, uintptr_t pc);

/* For the server: sets up a pool for recoveries, and takes over the descriptor. */
void pools_inherit(const struct entry *entry, int descriptor);
void pools_drop_all(void);

/* Looks at the file's size again. True if it has changed. An emptied file ceases to be a pool. */
bool pools_resize(struct pool *pool);

uint64_t pools_first_value(uint64_t key);

/* These give up if a pool has changed behind the runtime's back. */
void pools_check_word(const struct pool *pool, uint64_t word, uintptr_t pc);
void pools_check_unchanged(void);

#endif
