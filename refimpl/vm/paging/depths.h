/*
 * A page's exact depth in a replacement policy's stack (Mattson et al. 1970): a memory of m frames
 * holds the pages of depth 1 to m. Both structures start zeroed. `meet` must be told of each new
 * page before its first access, which has depth 0.
 */
#ifndef PERDURE_PAGING_DEPTHS_H
#define PERDURE_PAGING_DEPTHS_H

#include "column.h"

enum { FAN_BITS = 4, FAN = 1 << FAN_BITS, MAX_LEVELS = 7 };

/*
 * Each access takes the next tick, and leaves a hole at its page's last one. A page's depth is the
 * ticks since its last, less the holes among them, and a tree over the ticks counts those.
 */
struct lru_depths {
    COLUMN(uint32_t) last; /* each page's tick, or 0 */
    uint32_t pages;
    uint32_t now, ticks; /* the latest tick, and how many there are room for */
    uint64_t *holes;     /* a bit a tick */
    uint32_t *later;     /* for each node of the tree, the holes under its later siblings */
    uint32_t level_start[MAX_LEVELS], levels;
};

void lru_depths_meet(struct lru_depths *stack, page_id page);
/* Replaces each page by its depth. */
void lru_depths_access(struct lru_depths *stack, uint32_t *pages, size_t count);
void lru_depths_free(struct lru_depths *stack);

/*
 * Every memory that misses evicts the page on top, so an access swaps its page with that one.
 * This is not the LRU stack upside down: see specs/tla/paging/MruStack.tla.
 */
struct mru_depths {
    COLUMN(uint32_t) depth;
    uint32_t pages; /* that have been accessed */
    page_id top;
};

void mru_depths_meet(struct mru_depths *stack, page_id page);
uint32_t mru_depths_access(struct mru_depths *stack, page_id page);
void mru_depths_free(struct mru_depths *stack);

#endif
