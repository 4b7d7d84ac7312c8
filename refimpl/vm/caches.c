#include "caches.h"
#include "entry.h"

#include <string.h>

void perdure_cache_drop_stale(struct block_cache *cache, uint64_t address, uint64_t bytes,
                              const uint64_t *memory)
{
    for (struct cache_set *set = cache->sets; set < cache->sets + CACHE_SETS; set++)
        for (unsigned way = 0; way < CACHE_WAYS; way++) {
            uint64_t offset = set->addresses[way] - address;
            if (offset < bytes &&
                memcmp(set->words[way], memory + offset / sizeof *memory, BLOCK_BYTES) != 0)
                set->addresses[way] = set->last_used[way] = 0;
        }
}

/* Puts an entry first, over the one at `index`. */
static void promote(struct tlb *tlb, unsigned index, struct tlb_entry entry)
{
    memmove(&tlb->entries[1], &tlb->entries[0], index * sizeof entry);
    tlb->entries[0] = entry;
}

bool perdure_tlb_find(struct tlb *tlb, uint64_t context, struct perdure_walk *walk)
{
    tlb->counts.lookups++;
    for (unsigned i = 0; i < tlb->used; i++) {
        const struct tlb_entry *entry = &tlb->entries[i];
        if (walk->page - entry->page < entry->count && entry->context == context) {
            walk->result = entry->to;
            walk->result.frame += walk->page - entry->page;
            promote(tlb, i, *entry);
            tlb->counts.hits++;
            return true;
        }
    }
    return false;
}

void perdure_tlb_fill(struct tlb *tlb, uint64_t context, const struct perdure_walk *walk)
{
    uint64_t offset = walk->page % span_pages(walk->level);
    struct tlb_entry entry = {context, walk->page - offset, span_pages(walk->level), walk->result};
    entry.to.frame -= offset;
    if (tlb->used < TLB_ENTRIES)
        tlb->used++;
    promote(tlb, tlb->used - 1, entry);
}

void perdure_tlb_drop(struct tlb *tlb, uint64_t context, uint64_t page, uint64_t count)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < tlb->used; i++) {
        struct tlb_entry entry = tlb->entries[i];
        if (entry.context != context || entry.page >= page + count ||
            page >= entry.page + entry.count)
            tlb->entries[kept++] = entry;
    }
    tlb->used = kept;
}
