/* Where the program has its pools in memory. */
#ifndef PERDURE_CRASH_MAPPINGS_H
#define PERDURE_CRASH_MAPPINGS_H

#include "pools.h"

struct mapping {
    uintptr_t start, end;
    struct pool *pool;
    uint64_t offset;
    int protection; /* as the program asked for it */
};

/* The lowest and highest address of any mapping, for a quick first test. */
extern uintptr_t mappings_start, mappings_end;

static inline bool mappings_are_near(const void *address, size_t size)
{
    return (uintptr_t)address < mappings_end && (uintptr_t)address + size > mappings_start;
}

const struct mapping *mappings_at(const void *address);
bool mappings_include(const struct pool *pool);

/* Steps to the next part of a range of addresses that is in a pool. Start from zeros. */
bool mappings_next(const void *address, size_t size, struct span *span);

/* Takes all access away from the mapped pages of a range, or gives it back. */
void mappings_protect(uintptr_t start, uintptr_t end, bool is_closed);

#endif
