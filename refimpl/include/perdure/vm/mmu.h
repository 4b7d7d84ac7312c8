/*
 * The IOMMU: it decides each access from tables and caches alone, and knows nothing of ownership.
 *
 * Caches hold real copies, so they go stale unless they are invalidated. Sizes are those of Haria
 * (2019), Table 5.2: a fully associative TLB of 128 entries, and caches of 1 KB with four ways and
 * 64-byte blocks. All replace the least recently used.
 * specs/tla/dvm/Revocation.tla races these steps against the operating system.
 */
#ifndef PERDURE_VM_MMU_H
#define PERDURE_VM_MMU_H

#include <perdure/vm/table.h>

enum perdure_mmu_design {
    PERDURE_MMU_TLB,    /* a TLB, then a walk through a cache of levels 2 to 4 */
    PERDURE_MMU_BITMAP, /* a cached permission bitmap; where it has 00, as PERDURE_MMU_TLB */
    PERDURE_MMU_AVC     /* a walk through the Access Validation Cache, which holds every level */
};

struct perdure_hits {
    uint64_t lookups, hits;
};

struct perdure_mmu_counts {
    struct perdure_hits tlb, walk_cache, bitmap_cache; /* the AVC counts as the walk cache */
    uint64_t memory_references;                        /* to tables and bitmaps, not to data */
};

struct perdure_mmu;

/* Bitmaps cover `frames` frames. The pool must outlive the MMU. */
struct perdure_mmu *perdure_mmu_create(enum perdure_mmu_design design,
                                       const struct perdure_table_pool *pool, uint64_t frames);
void perdure_mmu_destroy(struct perdure_mmu *mmu);

/* What the MMU knows of a process: its table and, if the design has one, its bitmap. */
struct perdure_context;

/* The table must be in the MMU's pool, and both must outlive the context. */
struct perdure_context *perdure_context_create(struct perdure_mmu *mmu,
                                               const struct perdure_table *table);
void perdure_context_destroy(struct perdure_context *context);

/* What the hardware makes of any 64-bit address. It may fill caches and the bitmap. */
struct perdure_translation perdure_mmu_translate(struct perdure_mmu *mmu,
                                                 struct perdure_context *context, uint64_t address);

/* The same a step at a time, so that other things can happen in between. */

enum perdure_walk_stage {
    PERDURE_WALK_BITMAP, /* next it reads the bitmap */
    PERDURE_WALK_TLB,    /* next it looks in the TLB */
    PERDURE_WALK_TABLE,  /* next it reads an entry at `level` */
    PERDURE_WALK_FILL,   /* next it records its result in the TLB and the bitmap */
    PERDURE_WALK_DONE
};

struct perdure_walk {
    enum perdure_walk_stage stage;
    unsigned level;
    uint64_t page;
    uint64_t table; /* the physical address of the table that it reads next */
    struct perdure_translation result;
};

struct perdure_walk perdure_mmu_begin(const struct perdure_mmu *mmu,
                                      const struct perdure_context *context, uint64_t address);
void perdure_mmu_step(struct perdure_mmu *mmu, struct perdure_context *context,
                      struct perdure_walk *walk);

/* The operating system's side. */

/* Sets these pages to 00 in the bitmap in memory. Caches keep what they have. */
void perdure_context_clear_bitmap(struct perdure_context *context, uint64_t page, uint64_t count);

/*
 * Drops the TLB's entries for these pages, and every cached block of a table or a bitmap that has
 * changed in memory, as if the caller had listed the blocks it wrote and the tables it freed.
 */
void perdure_mmu_invalidate(struct perdure_mmu *mmu, const struct perdure_context *context,
                            uint64_t page, uint64_t count);

struct perdure_mmu_counts perdure_mmu_counts(const struct perdure_mmu *mmu);

#endif
