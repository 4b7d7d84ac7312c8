/*
 * A map from the keys below 2^order to 64-bit values, all 0 at first.
 *
 * It takes memory in proportion to the number of runs of equal values, and reading or setting a
 * run takes O(order), however long it is. Keys must be in range.
 */
#ifndef PERDURE_VM_RANGES_H
#define PERDURE_VM_RANGES_H

#include <perdure/vm/types.h>

struct perdure_ranges;

/* The order is at most 63. */
struct perdure_ranges *perdure_ranges_create(unsigned order);
struct perdure_ranges *perdure_ranges_copy(const struct perdure_ranges *ranges);
void perdure_ranges_destroy(struct perdure_ranges *ranges);

uint64_t perdure_ranges_get(const struct perdure_ranges *ranges, uint64_t key);

/* How many keys from `first` on, and below `end`, have the value that `first` has. */
uint64_t perdure_ranges_run(const struct perdure_ranges *ranges, uint64_t first, uint64_t end);

/* Whether all of these keys have this value. */
bool perdure_ranges_all(const struct perdure_ranges *ranges, uint64_t first, uint64_t count,
                        uint64_t value);

void perdure_ranges_set(struct perdure_ranges *ranges, uint64_t first, uint64_t count,
                        uint64_t value);

enum perdure_fit {
    PERDURE_BEST_FIT,   /* the start of the lowest of the smallest blocks that are large enough */
    PERDURE_HIGHEST_FIT /* the end of the highest block that is large enough */
};

/* Finds `count` keys of value 0, aligned to `count` rounded up to a power of two. */
bool perdure_ranges_find_vacant(const struct perdure_ranges *ranges, uint64_t count,
                                enum perdure_fit fit, uint64_t *first);

/* The least order with 2^order >= count, for a count of at most 2^63. */
unsigned perdure_order_of(uint64_t count);

#endif
