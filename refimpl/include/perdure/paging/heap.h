/*
 * An allocator of whole pages, twice: as Douglas (2011) proposes, and on demand paging to compare.
 *
 *                  user mode                         demand paging
 *     allocate     map frames from a cache           mmap; each page faults and is cleared
 *     free         put them back, as they are        munmap
 *     resize       map more, or remap elsewhere      map more, or copy elsewhere
 *     swap         exchange the entries              copy both ways
 *
 * A new page reads as zero or as what this heap last left in its frame. Functions take blocks that
 * the heap gave and that are still allocated.
 */
#ifndef PERDURE_PAGING_HEAP_H
#define PERDURE_PAGING_HEAP_H

#include <perdure/paging/user.h>

struct perdure_block {
    uint64_t page, count;
};

struct perdure_heap;

/*
 * It asks ahead for `batch` frames whenever its cache falls below half that. Under mild pressure it
 * returns half of its cache, and under urgent pressure all. If frames are revoked, every later call
 * fails with PERDURE_VM_DENIED. NULL if the kernel cannot give the guarantee. Destroy it first.
 */
struct perdure_heap *perdure_heap_in_user_mode(struct perdure_user_kernel *kernel,
                                               uint64_t guarantee, uint64_t batch);

/* On a system of its own, without swap. NULL unless 0 < frames <= PERDURE_PAGE_LIMIT. */
struct perdure_heap *perdure_heap_on_demand(uint64_t frames);

void perdure_heap_destroy(struct perdure_heap *heap);

/*
 * Allocates `count` blocks of `pages` pages at once, or none. This and resizing fail with
 * PERDURE_VM_INVALID for a size of 0, or with PERDURE_VM_NO_MEMORY.
 */
enum perdure_vm_status perdure_heap_allocate(struct perdure_heap *heap, uint64_t pages,
                                             struct perdure_block *blocks, size_t count);
enum perdure_vm_status perdure_heap_resize(struct perdure_heap *heap, struct perdure_block *block,
                                           uint64_t pages);
enum perdure_vm_status perdure_heap_free(struct perdure_heap *heap,
                                         const struct perdure_block *block);

/*
 * Exchanges the contents of two blocks. Fails with PERDURE_VM_INVALID unless they have one size;
 * on demand, it may run out of memory partway.
 */
enum perdure_vm_status perdure_heap_swap(struct perdure_heap *heap, const struct perdure_block *a,
                                         const struct perdure_block *b);

enum perdure_vm_status perdure_heap_read(struct perdure_heap *heap, uint64_t page, uint64_t *value);
enum perdure_vm_status perdure_heap_write(struct perdure_heap *heap, uint64_t page, uint64_t count,
                                          uint64_t value);

struct perdure_heap_counts {
    uint64_t faults;
    uint64_t calls;                     /* to the kernel */
    uint64_t waits;                     /* for the kernel: on demand, every fault and every call */
    uint64_t cleared, copied, remapped; /* pages */
    uint64_t held;                      /* frames, now */
    uint64_t revoked;
};

struct perdure_heap_counts perdure_heap_counts(const struct perdure_heap *heap);

#endif
