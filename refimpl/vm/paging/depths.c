#include "depths.h"

enum {
    WORD = 64,
    TICKS_A_PAGE = 8, /* so renumbering n pages is paid for by 7n accesses */
    LOOKAHEAD = 16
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

static inline void leave_hole(struct lru_depths *stack, uint32_t tick)
{
    /* From position FAN - k, this is k ones and then zeros: a row that vector units can add. */
    static const uint32_t STEP[2 * FAN] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    uint32_t node = tick / WORD;
    stack->holes[node] |= (uint64_t)1 << tick % WORD;
    for (uint32_t level = 0; level < stack->levels; level++, node /= FAN) {
        uint32_t *restrict siblings = &stack->later[stack->level_start[level] + node - node % FAN];
        const uint32_t *restrict is_earlier = &STEP[FAN - node % FAN];
#pragma GCC unroll 1
        for (size_t i = 0; i < FAN; i++)
            siblings[i] += is_earlier[i];
    }
}

/* Closes the holes up, and makes room for more ticks. */
static void renumber(struct lru_depths *stack)
{
    uint32_t live = stack->now ? depth_at(stack, 0) - 1 : 0;
    for (page_id page = 1; page <= stack->pages; page++)
        if (stack->last.at[page])
            stack->last.at[page] = live + 1 - depth_at(stack, stack->last.at[page]);
    stack->now = live;

    uint32_t words = stack->pages / (WORD / TICKS_A_PAGE) + FAN;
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
        if (i + LOOKAHEAD < count)
            __builtin_prefetch(&stack->last.at[pages[i + LOOKAHEAD]]);
        if (stack->now + 1 >= stack->ticks)
            renumber(stack);
        uint32_t *last = &stack->last.at[pages[i]];
        pages[i] = *last ? depth_at(stack, *last) : 0;
        if (*last)
            leave_hole(stack, *last);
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
