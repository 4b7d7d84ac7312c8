/* The bits of an entry, which table.h describes, and the memory that tables live in. */
#ifndef PERDURE_VM_ENTRY_H
#define PERDURE_VM_ENTRY_H

#include <perdure/vm/table.h>

#define ENTRY_PRESENT UINT64_C(1)
#define ENTRY_LEAF (UINT64_C(1) << 7)
#define ENTRY_PERMISSIONS (UINT64_C(1) << 63)
#define ENTRY_ADDRESS UINT64_C(0x000ffffffffff000)

/* The physical address of the pool's first page. */
#define POOL_BASE (PERDURE_PAGE_LIMIT << PERDURE_PAGE_SHIFT)

enum { INDEX_BITS = 9, FIELD_INDEX_BITS = 4, PERMISSION_BITS = 2, PERMISSION_MASK = 3 };

struct perdure_table_pool {
    uint64_t *entries;
    uint64_t *spare; /* a stack of the addresses of freed pages */
    uint64_t spare_count;
    uint64_t touched, capacity; /* in pages */
};

struct perdure_table {
    struct perdure_table_pool *pool;
    enum perdure_table_format format;
    uint64_t root;
    uint64_t pages[PERDURE_LEVELS + 1];
};

static inline uint64_t *pool_at(const struct perdure_table_pool *pool, uint64_t address)
{
    return &pool->entries[(address - POOL_BASE) / sizeof(uint64_t)];
}

/* An entry at this level covers 2^span_bits pages. */
static inline unsigned span_bits(unsigned level)
{
    return INDEX_BITS * (level - 1);
}

static inline uint64_t span_pages(unsigned level)
{
    return UINT64_C(1) << span_bits(level);
}

static inline uint64_t entry_address(uint64_t table, unsigned level, uint64_t page)
{
    return table + (page >> span_bits(level)) % PERDURE_TABLE_ENTRIES * sizeof(uint64_t);
}

/* Level 1 has only leaves, whatever a stale pointer has led a walk to read there. */
static inline bool is_pointer(uint64_t entry, unsigned level)
{
    return (entry & (ENTRY_PERMISSIONS | ENTRY_LEAF | ENTRY_PRESENT)) == ENTRY_PRESENT && level > 1;
}

static inline enum perdure_permission field_of(uint64_t entry, uint64_t field)
{
    return (entry >> (PERMISSION_BITS * field)) & PERMISSION_MASK;
}

/* What an entry that ends a walk says of a page in its range. */
static inline struct perdure_translation decode(uint64_t entry, unsigned level, uint64_t page)
{
    struct perdure_translation to = {0};
    if (entry & ENTRY_PERMISSIONS) {
        if (level > 1) {
            uint64_t field = (page >> (span_bits(level) - FIELD_INDEX_BITS)) % PERDURE_ENTRY_FIELDS;
            to.permission = field_of(entry, field);
            to.frame = to.permission ? page : 0;
        }
    } else if (entry & ENTRY_LEAF) {
        to.permission = (entry >> 1) & PERMISSION_MASK;
        to.frame = ((entry & ENTRY_ADDRESS) >> PERDURE_PAGE_SHIFT) + page % span_pages(level);
    }
    return to;
}

#endif
