/* A heap that maps its own pages, from a cache of free frames. */
#include "backing.h"
#include "pool.h"

struct user_heap {
    struct perdure_heap base;
    struct perdure_user_kernel *kernel;
    uint32_t process;
    struct perdure_table *table;
    struct pile cache;
    uint64_t batch;
    uint64_t awaited; /* asked for, and not yet collected */
    uint64_t needed;  /* by the allocation that is waiting, so not to be returned */
};

static void collect(struct user_heap *heap)
{
    for (uint64_t frame = 0; perdure_user_collect(heap->kernel, heap->process, &frame);) {
        pile_push(&heap->cache, frame);
        heap->awaited--;
    }
}

static void request(struct user_heap *heap, uint64_t frames)
{
    collect(heap);
    perdure_user_request(heap->kernel, heap->process, frames);
    heap->awaited = frames;
}

static void on_pressure(void *context, enum perdure_pressure pressure)
{
    struct user_heap *heap = context;
    collect(heap);
    if (pressure == PERDURE_PRESSURE_REVOKED)
        heap->base.is_broken = true;
    /* It no longer asks ahead. */
    uint64_t missing = heap->needed > heap->cache.count ? heap->needed - heap->cache.count : 0;
    if (heap->awaited > missing)
        request(heap, missing);

    size_t spare = heap->cache.count > heap->needed ? heap->cache.count - heap->needed : 0;
    if (pressure == PERDURE_PRESSURE_MILD)
        spare -= spare / 2;
    heap->cache.count -= spare;
    if (spare > 0)
        perdure_user_return(heap->kernel, heap->process, heap->cache.frames.at + heap->cache.count,
                            spare);
}

static bool reserve(struct perdure_heap *base, uint64_t pages)
{
    struct user_heap *heap = (struct user_heap *)base;
    collect(heap);
    if (heap->cache.count >= pages)
        return true;
    base->counts.waits++;
    heap->needed = pages;
    request(heap, pages - heap->cache.count + heap->batch);
    for (bool may_help = true; may_help && heap->cache.count < pages; collect(heap))
        may_help = perdure_user_serve(heap->kernel);
    heap->needed = 0;
    if (heap->cache.count < pages)
        request(heap, 0);
    return heap->cache.count >= pages;
}

static void point(struct user_heap *heap, uint64_t page, uint64_t frame)
{
    perdure_table_set(heap->table, page, 1,
                      (struct perdure_translation){frame, PERDURE_READ_WRITE});
}

static uint64_t frame_at(const struct user_heap *heap, uint64_t page)
{
    return perdure_table_walk(heap->table, page).frame;
}

static void map(struct perdure_heap *base, struct perdure_block block)
{
    struct user_heap *heap = (struct user_heap *)base;
    for (uint64_t i = 0; i < block.count; i++)
        point(heap, block.page + i, pile_pop(&heap->cache));
    if (heap->awaited == 0 && 2 * heap->cache.count < heap->batch)
        request(heap, heap->batch);
}

static void unmap(struct perdure_heap *base, struct perdure_block block)
{
    struct user_heap *heap = (struct user_heap *)base;
    for (uint64_t i = 0; i < block.count; i++)
        pile_push(&heap->cache, frame_at(heap, block.page + i));
    perdure_table_set(heap->table, block.page, block.count, (struct perdure_translation){0});
}

static enum perdure_vm_status move(struct perdure_heap *base, struct perdure_block from,
                                   struct perdure_block to)
{
    struct user_heap *heap = (struct user_heap *)base;
    for (uint64_t i = 0; i < from.count; i++)
        point(heap, to.page + i, frame_at(heap, from.page + i));
    perdure_table_set(heap->table, from.page, from.count, (struct perdure_translation){0});
    base->counts.remapped += from.count;
    map(base, (struct perdure_block){to.page + from.count, to.count - from.count});
    return PERDURE_VM_OK;
}

static enum perdure_vm_status swap_pages(struct perdure_heap *base, uint64_t a, uint64_t b)
{
    struct user_heap *heap = (struct user_heap *)base;
    uint64_t frame = frame_at(heap, a);
    point(heap, a, frame_at(heap, b));
    point(heap, b, frame);
    base->counts.remapped += 2;
    return PERDURE_VM_OK;
}

static enum perdure_vm_status access_word(struct perdure_heap *base, struct perdure_access *access)
{
    struct user_heap *heap = (struct user_heap *)base;
    enum perdure_vm_status status = perdure_user_access(heap->kernel, heap->process, access);
    base->counts.faults += status != PERDURE_VM_OK;
    return status;
}

static void count(const struct perdure_heap *base, struct perdure_heap_counts *counts)
{
    const struct user_heap *heap = (const struct user_heap *)base;
    struct perdure_user_counts kernel = perdure_user_counts(heap->kernel, heap->process);
    counts->calls = kernel.calls;
    counts->cleared = kernel.cleared;
    counts->held = kernel.held;
    counts->revoked = kernel.revoked;
}

static void destroy(struct perdure_heap *base)
{
    struct user_heap *heap = (struct user_heap *)base;
    perdure_user_exit(heap->kernel, heap->process);
    pile_free(&heap->cache);
    free(heap);
}

struct perdure_heap *perdure_heap_in_user_mode(struct perdure_user_kernel *kernel,
                                               uint64_t guarantee, uint64_t batch)
{
    static const struct backing backing = {reserve,    map,         unmap, move,
                                           swap_pages, access_word, count, destroy};
    struct user_heap *heap = host_zeroed(1, sizeof *heap);
    if (perdure_user_spawn(kernel, guarantee, on_pressure, heap, &heap->process) != PERDURE_VM_OK) {
        free(heap);
        return NULL;
    }
    heap->base = heap_with(&backing);
    heap->kernel = kernel;
    heap->table = perdure_user_table(kernel, heap->process);
    heap->batch = batch;
    return &heap->base;
}
