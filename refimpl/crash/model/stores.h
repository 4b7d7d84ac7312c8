/* The stores of a run so far, in which a model fills in `durable` and what else it needs. */
#ifndef PERDURE_CRASH_STORES_H
#define PERDURE_CRASH_STORES_H

#include "../event/event.h"

/* Stores are numbered from 1 in the order of recording, and 0 is none. */
struct piece {
    uint64_t key;
    uint32_t previous; /* in its word. The oldest is the word's first value, at time 0. */
    uint32_t previous_in_line;
    struct store store;
};

typedef VECTOR(struct piece) piece_list;

static inline struct piece *piece_at(const piece_list *pieces, uint32_t number)
{
    return &pieces->at[number - 1];
}

#endif
