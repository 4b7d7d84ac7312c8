/*
 * The page proximity graph (Azimi et al. 2007, section 4.3), with the sizes of section 6.3. An edge
 * from p to q says that q tends to be used soon after p. The graph starts zeroed.
 */
#ifndef PERDURE_PAGING_PROXIMITY_H
#define PERDURE_PAGING_PROXIMITY_H

#include "list.h"

enum {
    MAX_EDGES = 10,
    SCAN_WINDOW = 64,
    SEARCH_DEPTH = 3,
    MAX_NEIGHBOURS = MAX_EDGES * (1 + MAX_EDGES * (1 + MAX_EDGES))
};

struct vertex {
    struct edge {
        page_id to;
        uint32_t weight;
    } edges[MAX_EDGES];
    uint32_t edge_count;
    uint64_t mark;
};

struct proximity {
    struct list stack; /* every page, resident or not */
    COLUMN(struct vertex) vertices;
    uint64_t marks;
};

void proximity_meet(struct proximity *graph, page_id page);

/* At a fault, before the page moves to the top of the stack. */
void proximity_learn(struct proximity *graph, page_id page);

/* Fills `found` with at most MAX_NEIGHBOURS pages, nearest first, and returns how many. */
size_t proximity_search(struct proximity *graph, page_id page, page_id *found);

void proximity_free(struct proximity *graph);

#endif
