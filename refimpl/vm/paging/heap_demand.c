/* A heap on mmap and munmap, in the system of vm/system.h. Its one process is number 0. */
#include "backing.h"
#include "pool.h"

struct demand_heap {
    struct perdure_heap base;
    struct pool pool;
    struct perdure_vm *vm;
};

static struct perdure_vm *vm_of(const struct perdure_heap *heap)
{
    return ((const struct demand_heap *)heap)->vm;
}

static void map(struct perdure_heap *heap, struct perdure_block block)
{
    uint64_t address = block.page * PERDURE_PAGE_BYTES;
    perdure_vm_map(vm_of(heap), 0, block.count * PERDURE_PAGE_BYTES, PERDURE_READ_WRITE,
                   PERDURE_PLACE_FIXED, &address);
    heap->counts.calls++;
}

static void unmap(struct perdure_heap *heap, struct perdure_block block)
{
    perdure_vm_unmap(vm_of(heap), 0, block.page * PERDURE_PAGE_BYTES,
                     block.count * PERDURE_PAGE_BYTES);
    heap->counts.calls++;
}

static enum perdure_vm_status copy(struct perdure_heap *heap, uint64_t from, uint64_t to)
{
    uint64_t value = 0;
    enum perdure_vm_status status = perdure_heap_read(heap, from, &value);
    heap->counts.copied++;
    return status == PERDURE_VM_OK ? perdure_heap_write(heap, to, 1, value) : status;
}

static enum perdure_vm_status move(struct perdure_heap *heap, struct perdure_block from,
                                   struct perdure_block to)
{
    enum perdure_vm_status status = PERDURE_VM_OK;
    map(heap, to);
    for (uint64_t i = 0; i < from.count && status == PERDURE_VM_OK; i++)
        status = copy(heap, from.page + i, to.page + i);
    unmap(heap, status == PERDURE_VM_OK ? from : to);
    return status;
}

/* One page waits in registers, so only two copies are counted. */
static enum perdure_vm_status swap_pages(struct perdure_heap *heap, uint64_t a, uint64_t b)
{
    uint64_t value = 0;
    enum perdure_vm_status status = perdure_heap_read(heap, a, &value);
    if (status == PERDURE_VM_OK)
        status = copy(heap, b, a);
    heap->counts.copied++;
    return status == PERDURE_VM_OK ? perdure_heap_write(heap, b, 1, value) : status;
}

static enum perdure_vm_status access_word(struct perdure_heap *heap, struct perdure_access *access)
{
    return perdure_vm_access(vm_of(heap), 0, access);
}

static void count(const struct perdure_heap *heap, struct perdure_heap_counts *counts)
{
    struct perdure_vm_counts system = perdure_vm_counts(vm_of(heap));
    counts->faults = system.demand_faults;
    counts->waits = counts->faults + counts->calls;
    counts->cleared = system.frames.cleared;
    counts->held = system.frames.held;
}

static void destroy(struct perdure_heap *base)
{
    struct demand_heap *heap = (struct demand_heap *)base;
    perdure_vm_destroy(heap->vm);
    pile_free(&heap->pool.freed);
    free(heap);
}

struct perdure_heap *perdure_heap_on_demand(uint64_t frames)
{
    static const struct backing backing = {NULL,       map,         unmap, move,
                                           swap_pages, access_word, count, destroy};
    if (frames == 0 || frames > PERDURE_PAGE_LIMIT)
        return NULL;
    struct demand_heap *heap = host_zeroed(1, sizeof *heap);
    heap->base = heap_with(&backing);
    heap->pool.size = frames;
    heap->vm = perdure_vm_create(&(struct perdure_vm_config){
        .frames = frames, .policy = pool_policy(&heap->pool), .design = PERDURE_MMU_AVC});
    uint32_t process = 0;
    perdure_vm_spawn(heap->vm, &process);
    return &heap->base;
}
