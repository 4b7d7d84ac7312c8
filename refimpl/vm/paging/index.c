#include "index.h"

#include <perdure/paging/trace.h>

enum { FIRST_BITS = 8, LOOKAHEAD = 48 };

static size_t home(const struct index *index, uint64_t page)
{
    const uint64_t golden = 0x9E3779B97F4A7C15U;
    uint64_t mixed = page * golden;
    return ((mixed ^ mixed >> 32) * golden) >> (64 - index->bits);
}

/* The page's slot, or the empty one where it belongs. */
static struct index_slot *probe(const struct index *index, uint64_t page)
{
    size_t mask = ((size_t)1 << index->bits) - 1;
    size_t at = home(index, page);
    while (index->slots[at].page != page && index->slots[at].id != NO_PAGE)
        at = (at + 1) & mask;
    return &index->slots[at];
}

static void grow(struct index *index)
{
    struct index larger = {.bits = index->slots ? index->bits + 1 : FIRST_BITS,
                           .count = index->count};
    larger.slots = host_zeroed((size_t)1 << larger.bits, sizeof *larger.slots);
    for (size_t at = 0; index->slots && at < (size_t)1 << index->bits; at++)
        if (index->slots[at].id != NO_PAGE)
            *probe(&larger, index->slots[at].page) = index->slots[at];
    free(index->slots);
    *index = larger;
}

void index_free(struct index *index)
{
    free(index->slots);
}

page_id index_find(const struct index *index, uint64_t page)
{
    return index->slots ? probe(index, page)->id : NO_PAGE;
}

bool index_number(struct index *index, const uint64_t *pages, size_t count, page_id *ids)
{
    if (!index->slots)
        grow(index);
    for (size_t i = 0; i < count; i++) {
        if (i + LOOKAHEAD < count)
            __builtin_prefetch(&index->slots[home(index, pages[i + LOOKAHEAD])]);
        struct index_slot *slot = probe(index, pages[i]);
        if (slot->id != NO_PAGE) {
            ids[i] = slot->id;
            continue;
        }
        if (index->count == PERDURE_MAX_PAGES)
            return false;
        ids[i] = ++index->count;
        *slot = (struct index_slot){pages[i], ids[i]};
        if (index->count >> (index->bits - 2))
            grow(index);
    }
    return true;
}
