/*
 * A binary trie over the keys.
 *
 * 1. A node with no halves gives one value to its whole block.
 * 2. No node has two such halves of equal value, so blocks of zeros coalesce as buddies do.
 * 3. Bit k of `vacancies` says that a block of 2^k zeros, and not of more, lies at or below a node.
 */
#include <perdure/vm/ranges.h>

#include "host.h"

struct node {
    struct node *halves;
    uint64_t value;
    uint64_t vacancies;
};

struct perdure_ranges {
    struct node root;
    unsigned order;
};

static uint64_t size_of(unsigned order)
{
    return UINT64_C(1) << order;
}

static struct node uniform(uint64_t value, unsigned order)
{
    return (struct node){.value = value, .vacancies = value ? 0 : size_of(order)};
}

static void free_below(struct node *node)
{
    if (node->halves) {
        free_below(&node->halves[0]);
        free_below(&node->halves[1]);
        free(node->halves);
    }
}

static struct node copy_of(const struct node *node)
{
    struct node copy = *node;
    if (node->halves) {
        copy.halves = host_zeroed(2, sizeof *copy.halves);
        copy.halves[0] = copy_of(&node->halves[0]);
        copy.halves[1] = copy_of(&node->halves[1]);
    }
    return copy;
}

struct perdure_ranges *perdure_ranges_create(unsigned order)
{
    struct perdure_ranges *ranges = host_zeroed(1, sizeof *ranges);
    *ranges = (struct perdure_ranges){uniform(0, order), order};
    return ranges;
}

struct perdure_ranges *perdure_ranges_copy(const struct perdure_ranges *ranges)
{
    struct perdure_ranges *copy = perdure_ranges_create(ranges->order);
    copy->root = copy_of(&ranges->root);
    return copy;
}

void perdure_ranges_destroy(struct perdure_ranges *ranges)
{
    if (ranges)
        free_below(&ranges->root);
    free(ranges);
}

uint64_t perdure_ranges_get(const struct perdure_ranges *ranges, uint64_t key)
{
    const struct node *node = &ranges->root;
    for (unsigned order = ranges->order; node->halves; order--)
        node = &node->halves[(key >> (order - 1)) & 1];
    return node->value;
}

/* Some keys, and a value to look for or give them. */
struct span {
    uint64_t first, end, value;
};

/* The first key of the span in this block that has another value, or else the span's end. */
static uint64_t first_other(const struct node *node, uint64_t base, unsigned order,
                            const struct span *span)
{
    if (base >= span->end || base + size_of(order) <= span->first)
        return span->end;
    if (!node->halves) {
        if (node->value == span->value)
            return span->end;
        return base > span->first ? base : span->first;
    }
    uint64_t found = first_other(&node->halves[0], base, order - 1, span);
    if (found != span->end)
        return found;
    return first_other(&node->halves[1], base + size_of(order - 1), order - 1, span);
}

uint64_t perdure_ranges_run(const struct perdure_ranges *ranges, uint64_t first, uint64_t end)
{
    if (end - first <= 1)
        return end - first;
    struct span span = {first, end, perdure_ranges_get(ranges, first)};
    return first_other(&ranges->root, 0, ranges->order, &span) - first;
}

bool perdure_ranges_all(const struct perdure_ranges *ranges, uint64_t first, uint64_t count,
                        uint64_t value)
{
    struct span span = {first, first + count, value};
    return first_other(&ranges->root, 0, ranges->order, &span) == span.end;
}

static void assign(struct node *node, uint64_t base, unsigned order, const struct span *span)
{
    if (!node->halves && node->value == span->value)
        return;
    if (order == 0 || (span->first <= base && base + size_of(order) <= span->end)) {
        free_below(node);
        *node = uniform(span->value, order);
        return;
    }
    if (!node->halves) {
        node->halves = host_zeroed(2, sizeof *node->halves);
        node->halves[0] = node->halves[1] = uniform(node->value, order - 1);
    }
    struct node *low = &node->halves[0];
    struct node *high = &node->halves[1];
    uint64_t middle = base + size_of(order - 1);
    if (span->first < middle)
        assign(low, base, order - 1, span);
    if (span->end > middle)
        assign(high, middle, order - 1, span);

    if (!low->halves && !high->halves && low->value == high->value) {
        *node = uniform(low->value, order);
        free(low);
    } else {
        node->vacancies = low->vacancies | high->vacancies;
    }
}

void perdure_ranges_set(struct perdure_ranges *ranges, uint64_t first, uint64_t count,
                        uint64_t value)
{
    if (count)
        assign(&ranges->root, 0, ranges->order, &(struct span){first, first + count, value});
}

bool perdure_ranges_find_vacant(const struct perdure_ranges *ranges, uint64_t count,
                                enum perdure_fit fit, uint64_t *first)
{
    if (count > size_of(ranges->order))
        return false;
    uint64_t needed = size_of(perdure_order_of(count));
    uint64_t wanted = ranges->root.vacancies & ~(needed - 1);
    if (!wanted)
        return false;
    if (fit == PERDURE_BEST_FIT)
        wanted &= ~(wanted - 1);

    const struct node *node = &ranges->root;
    unsigned order = ranges->order;
    unsigned preferred = fit == PERDURE_HIGHEST_FIT;
    uint64_t base = 0;
    while (node->halves) {
        unsigned half = node->halves[preferred].vacancies & wanted ? preferred : !preferred;
        base += half * size_of(--order);
        node = &node->halves[half];
    }
    *first = fit == PERDURE_BEST_FIT ? base : base + size_of(order) - needed;
    return true;
}

unsigned perdure_order_of(uint64_t count)
{
    unsigned order = 0;
    while (size_of(order) < count)
        order++;
    return order;
}
