/*
 * The mapped file, and the only way to order stores to it.
 *
 * A store is durable once the thread that made it has flushed it and then
 * fenced. Before that, a crash keeps or loses each aligned word on its own.
 */
#ifndef MOD_MEDIUM_H
#define MOD_MEDIUM_H

#include "disk.h"

#include <perdure/mod.h>

#include <libpmem2.h>

struct medium {
    char *base;
    size_t size;
    struct pmem2_map *map;
    pmem2_flush_fn flush;
    pmem2_drain_fn drain;
    bool uses_msync;
    bool may_copy_on_write;
    bool failed; /* a fence has, or the disk is full, so nothing more may be published */
    uint64_t fences;
    uint64_t flushed_lines;
};

/* Maps the first `size` bytes, which are whole pages. Fails with MOD_SYSTEM. */
enum mod_status mod_medium_map(struct medium *medium, int file, size_t size);
void mod_medium_unmap(struct medium *medium);

/* Comes before plain stores, and again after any fence. False if they must not be made. */
static inline bool medium_prepare(struct medium *medium, void *start, size_t size)
{
    if (medium->may_copy_on_write && !medium->failed && !mod_disk_claim(start, size))
        medium->failed = true;
    return !medium->failed;
}

/* One store that cannot tear. */
void mod_medium_store(struct medium *medium, uint64_t *word, uint64_t value);

/* Starts writing lines back, and does not wait. */
void mod_medium_flush(struct medium *medium, const void *start, size_t size);

/* Waits for this thread's flushes: a dfence. */
void mod_medium_fence(struct medium *medium);

#endif
