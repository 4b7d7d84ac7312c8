/*
 * The LRU stack with group headers (Azimi et al. 2007, Algorithm 1), repaired as in
 * specs/tla/paging/LruStack.tla. A page's rank is its distance from the top in whole groups, so it
 * misses in a memory of `rank` groups or fewer. As in the paper's Figure 4, the last rank takes all
 * the pages that remain, which bounds the work of an access.
 */
#ifndef PERDURE_PAGING_GROUPS_H
#define PERDURE_PAGING_GROUPS_H

#include "list.h"

enum { LAST_RANK = 64 };

/* Starts zeroed, but for `size`. */
struct groups {
    uint32_t size; /* of a group, in pages */
    struct list stack;
    COLUMN(uint8_t) rank;
    page_id header[LAST_RANK + 1]; /* the first page of each rank but 0 */
};

void groups_meet(struct groups *groups, page_id page);

/* Returns the rank that the page had, or LAST_RANK for its first access. */
uint32_t groups_access(struct groups *groups, page_id page);

void groups_free(struct groups *groups);

#endif
