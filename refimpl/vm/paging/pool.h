/* The plainest placement policy: single frames, the last one freed first. */
#ifndef PERDURE_PAGING_POOL_H
#define PERDURE_PAGING_POOL_H

#include <perdure/vm/frames.h>

#include "column.h"

/* A stack of frame numbers. Zeroed, it is empty. */
struct pile {
    COLUMN(uint64_t) frames;
    size_t count;
};

static inline void pile_push(struct pile *pile, uint64_t frame)
{
    column_reach(pile->frames, pile->count);
    pile->frames.at[pile->count++] = frame;
}

static inline uint64_t pile_pop(struct pile *pile)
{
    return pile->frames.at[--pile->count];
}

static inline void pile_free(struct pile *pile)
{
    free(pile->frames.at);
}

/* Starts zeroed, but for `size`. */
struct pool {
    uint64_t size;
    uint64_t used; /* frames from here on have never been handed out */
    struct pile freed;
};

static inline bool pool_hand_out(void *context, const struct perdure_frame_request *request,
                                 uint64_t *frame)
{
    struct pool *pool = context;
    if (request->count != 1 || (pool->freed.count == 0 && pool->used == pool->size))
        return false;
    *frame = pool->freed.count ? pile_pop(&pool->freed) : pool->used++;
    return true;
}

static inline void pool_freed(void *context, uint64_t first, uint64_t count)
{
    struct pool *pool = context;
    for (uint64_t i = 0; i < count; i++)
        pile_push(&pool->freed, first + i);
}

static inline struct perdure_policy pool_policy(struct pool *pool)
{
    return (struct perdure_policy){.context = pool, .hand_out = pool_hand_out, .freed = pool_freed};
}

#endif
