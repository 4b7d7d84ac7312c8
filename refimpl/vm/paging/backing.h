/* What lies behind a heap's pages. heap.c chooses the addresses. */
#ifndef PERDURE_PAGING_BACKING_H
#define PERDURE_PAGING_BACKING_H

#include <perdure/paging/heap.h>
#include <perdure/vm/ranges.h>

struct backing {
    /* Makes sure that `map` can be given so many pages. May be NULL. */
    bool (*reserve)(struct perdure_heap *heap, uint64_t pages);
    void (*map)(struct perdure_heap *heap, struct perdure_block block);
    void (*unmap)(struct perdure_heap *heap, struct perdure_block block);
    /* Moves a block's contents to the start of another, which is not yet mapped, and maps that. */
    enum perdure_vm_status (*move)(struct perdure_heap *heap, struct perdure_block from,
                                   struct perdure_block to);
    enum perdure_vm_status (*swap_pages)(struct perdure_heap *heap, uint64_t a, uint64_t b);
    enum perdure_vm_status (*access)(struct perdure_heap *heap, struct perdure_access *access);
    void (*count)(const struct perdure_heap *heap, struct perdure_heap_counts *counts);
    void (*destroy)(struct perdure_heap *heap);
};

/* The first member of each kind of heap. */
struct perdure_heap {
    const struct backing *backing;
    struct perdure_ranges *in_use;
    struct perdure_heap_counts counts;
    bool is_broken;
};

static inline struct perdure_heap heap_with(const struct backing *backing)
{
    return (struct perdure_heap){.backing = backing,
                                 .in_use = perdure_ranges_create(PERDURE_PAGE_NUMBER_BITS)};
}

#endif
