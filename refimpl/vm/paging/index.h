/* Numbers a trace's pages densely, so that all else can be kept in arrays. */
#ifndef PERDURE_PAGING_INDEX_H
#define PERDURE_PAGING_INDEX_H

#include "column.h"

struct index_slot {
    uint64_t page;
    page_id id;
};

/* Open addressing, at most a quarter full, since a second probe is a mispredicted branch. A zeroed
 * index is empty. */
struct index {
    struct index_slot *slots;
    uint32_t bits; /* there are 2^bits slots */
    uint32_t count;
};

void index_free(struct index *index);

/* NO_PAGE if the page has no number. */
page_id index_find(const struct index *index, uint64_t page);

/* Gives each new page the next number. False if that would pass PERDURE_MAX_PAGES. */
bool index_number(struct index *index, const uint64_t *pages, size_t count, page_id *ids);

#endif
