#include "depths.h"

enum {
    WORD = 64,
    TICKS_A_PAGE = 4, /* so renumbering n pages is paid for by 3n accesses */
    AHEAD = 12,       /* accesses, for prefetching the tree, and before that the tick */
    FAR_AHEAD = 48
};

/* Without -mpopcnt the compiler's own is a call to a library. */
static uint32_t ones(uint64_t word)
{
    word -= word >> 1 & 0x5555555555555555U;
    word = (word & 0x3333333333333333U) + (word >> 2 & 0x3333333333333333U);
    return (uint32_t)(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U >> 56);
}

static inline uint32_t depth_at(const struct lru_depths *stack, uint32_t tick)
{
    uint32_t node = tick / WORD;
    uint32_t holes = ones(stack->holes[node] >> tick % WORD);
    for (uint32_t level = 0; level < stack->levels; level++, node /= FAN)
        holes += stack->later[stack->level_start[level] + node];
    return stack->now - tick - holes + 1;
}

/* Returns the depth that the tick had. */
static inline uint32_t leave_hole(const struct lru_depths *stack, uint32_t tick)
{
    typedef uint32_t lanes __attribute__((vector_size(16), aligned(4), may_alias));
    /* From position FAN - k, this is k ones and then zeros: one for each earlier sibling. */
    static const uint32_t STEP[2 * FAN] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    size_t node = tick / WORD;
    uint32_t holes = ones(stack->holes[node] >> tick % WORD);
    stack->holes[node] |= (uint64_t)1 << tick % WORD;
    for (uint32_t level = 0; level < stack->levels; level++, node /= FAN) {
        uint32_t *counts = &stack->later[stack->level_start[level]];
        lanes *siblings = (lanes *)&counts[node - node % FAN];
        const lanes *steps = (const lanes *)&STEP[FAN - node % FAN];
        holes += counts[node];
        for (size_t i = 0; i < FAN * sizeof *counts / sizeof *steps; i++)
            siblings[i] += steps[i];
    }
    return stack->now - tick - holes + 1;
}

/* Closes the holes up, and makes room for more ticks. */
static void renumber(struct lru_depths *stack)
{
    uint32_t live = stack->now ? depth_at(stack, 0) - 1 : 0;
    for (page_id page = 1; page <= stack->pages; page++)
        if (stack->last.at[page])
            stack->last.at[page] = live + 1 - depth_at(stack, stack->last.at[page]);
    stack->now = live;

    uint32_t words = live / (WORD / TICKS_A_PAGE) + FAN;
    uint32_t nodes = 0;
    stack->ticks = words * WORD;
    stack->levels = 0;
    uint32_t width = words;
    do {
        width = (width + FAN - 1) / FAN;
        stack->level_start[stack->levels++] = nodes;
        nodes += width * FAN;
    } while (width > 1);
    free(stack->holes);
    free(stack->later);
    stack->holes = host_zeroed(words, sizeof *stack->holes);
    stack->later = host_zeroed(nodes, sizeof *stack->later);
}

void lru_depths_meet(struct lru_depths *stack, page_id page)
{
    stack->pages = page;
    column_reach(stack->last, page);
}

void lru_depths_access(struct lru_depths *stack, uint32_t *pages, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (stack->now + 1 >= stack->ticks)
            renumber(stack);
        if (i + FAR_AHEAD < count) {
            __builtin_prefetch(&stack->last.at[pages[i + FAR_AHEAD]]);
            uint32_t word = stack->last.at[pages[i + AHEAD]] / WORD;
            __builtin_prefetch(&stack->holes[word]);
            __builtin_prefetch(&stack->later[word]);
        }
        uint32_t *last = &stack->last.at[pages[i]];
        pages[i] = *last ? leave_hole(stack, *last) : 0;
        *last = ++stack->now;
    }
}

void lru_depths_free(struct lru_depths *stack)
{
    free(stack->last.at);
    free(stack->holes);
    free(stack->later);
}

void mru_depths_meet(struct mru_depths *stack, page_id page)
{
    column_reach(stack->depth, page);
}

uint32_t mru_depths_access(struct mru_depths *stack, page_id page)
{
    uint32_t depth = stack->depth.at[page];
    stack->depth.at[stack->top] = depth ? depth : ++stack->pages;
    stack->depth.at[page] = 1;
    stack->top = page;
    return depth;
}

void mru_depths_free(struct mru_depths *stack)
{
    free(stack->depth.at);
}
