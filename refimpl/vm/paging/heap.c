#include "backing.h"

static enum perdure_vm_status reserve(struct perdure_heap *heap, uint64_t pages)
{
    bool has_room =
        !heap->is_broken && (!heap->backing->reserve || heap->backing->reserve(heap, pages));
    if (heap->is_broken) /* perhaps while it waited */
        return PERDURE_VM_DENIED;
    return has_room ? PERDURE_VM_OK : PERDURE_VM_NO_MEMORY;
}

static bool find_room(const struct perdure_heap *heap, uint64_t pages, struct perdure_block *room)
{
    room->count = pages;
    return pages <= PERDURE_PAGE_LIMIT &&
           perdure_ranges_find_vacant(heap->in_use, pages, PERDURE_BEST_FIT, &room->page);
}

static void mark(struct perdure_heap *heap, struct perdure_block block, bool in_use)
{
    perdure_ranges_set(heap->in_use, block.page, block.count, in_use);
}

enum perdure_vm_status perdure_heap_allocate(struct perdure_heap *heap, uint64_t pages,
                                             struct perdure_block *blocks, size_t count)
{
    if (pages == 0 || count == 0)
        return PERDURE_VM_INVALID;
    struct perdure_block all;
    if (count > PERDURE_PAGE_LIMIT / pages || !find_room(heap, pages * count, &all))
        return PERDURE_VM_NO_MEMORY;
    enum perdure_vm_status status = reserve(heap, all.count);
    if (status != PERDURE_VM_OK)
        return status;
    mark(heap, all, true);
    heap->backing->map(heap, all);
    for (size_t i = 0; i < count; i++)
        blocks[i] = (struct perdure_block){all.page + i * pages, pages};
    return PERDURE_VM_OK;
}

enum perdure_vm_status perdure_heap_free(struct perdure_heap *heap,
                                         const struct perdure_block *block)
{
    if (heap->is_broken)
        return PERDURE_VM_DENIED;
    if (block->count > 0) {
        heap->backing->unmap(heap, *block);
        mark(heap, *block, false);
    }
    return PERDURE_VM_OK;
}

static enum perdure_vm_status grow(struct perdure_heap *heap, struct perdure_block *block,
                                   uint64_t pages)
{
    struct perdure_block tail = {block->page + block->count, pages - block->count};
    struct perdure_block grown = {block->page, pages};
    bool fits = perdure_range_within(tail.page, tail.count, PERDURE_PAGE_LIMIT) &&
                perdure_ranges_all(heap->in_use, tail.page, tail.count, false);
    if (!fits && !find_room(heap, pages, &grown))
        return PERDURE_VM_NO_MEMORY;
    enum perdure_vm_status status = reserve(heap, tail.count);
    if (status == PERDURE_VM_OK && fits)
        heap->backing->map(heap, tail);
    else if (status == PERDURE_VM_OK)
        status = heap->backing->move(heap, *block, grown);
    if (status == PERDURE_VM_OK) {
        mark(heap, *block, false);
        mark(heap, grown, true);
        *block = grown;
    }
    return status;
}

enum perdure_vm_status perdure_heap_resize(struct perdure_heap *heap, struct perdure_block *block,
                                           uint64_t pages)
{
    if (pages == 0)
        return PERDURE_VM_INVALID;
    if (pages > block->count)
        return grow(heap, block, pages);
    enum perdure_vm_status status =
        perdure_heap_free(heap, &(struct perdure_block){block->page + pages, block->count - pages});
    if (status == PERDURE_VM_OK)
        block->count = pages;
    return status;
}

enum perdure_vm_status perdure_heap_swap(struct perdure_heap *heap, const struct perdure_block *a,
                                         const struct perdure_block *b)
{
    if (a->count != b->count)
        return PERDURE_VM_INVALID;
    enum perdure_vm_status status = heap->is_broken ? PERDURE_VM_DENIED : PERDURE_VM_OK;
    for (uint64_t i = 0; i < a->count && status == PERDURE_VM_OK; i++)
        status = heap->backing->swap_pages(heap, a->page + i, b->page + i);
    return status;
}

static enum perdure_vm_status access_page(struct perdure_heap *heap, uint64_t page,
                                          enum perdure_access_kind kind, uint64_t *value)
{
    if (heap->is_broken)
        return PERDURE_VM_DENIED;
    struct perdure_access access = {
        .address = page << PERDURE_PAGE_SHIFT, .kind = kind, .value = *value};
    enum perdure_vm_status status = heap->backing->access(heap, &access);
    *value = access.value;
    return status;
}

enum perdure_vm_status perdure_heap_read(struct perdure_heap *heap, uint64_t page, uint64_t *value)
{
    *value = 0;
    return access_page(heap, page, PERDURE_READ, value);
}

enum perdure_vm_status perdure_heap_write(struct perdure_heap *heap, uint64_t page, uint64_t count,
                                          uint64_t value)
{
    enum perdure_vm_status status = PERDURE_VM_OK;
    for (uint64_t i = 0; i < count && status == PERDURE_VM_OK; i++)
        status = access_page(heap, page + i, PERDURE_WRITE, &value);
    return status;
}

struct perdure_heap_counts perdure_heap_counts(const struct perdure_heap *heap)
{
    struct perdure_heap_counts counts = heap->counts;
    heap->backing->count(heap, &counts);
    return counts;
}

void perdure_heap_destroy(struct perdure_heap *heap)
{
    if (!heap)
        return;
    perdure_ranges_destroy(heap->in_use);
    heap->backing->destroy(heap);
}
