/* Where the program has its pools in memory. */
#include "world.h"

#include <sys/mman.h>

const struct mapping *mappings_at(const struct world *world, uintptr_t address)
{
    for (uint32_t i = 0; i < world->mappings.count; i++)
        if (world->mappings.at[i].start <= address && address < world->mappings.at[i].end)
            return &world->mappings.at[i];
    return NULL;
}

/* What is mapped beyond the page in which the file ends can only fault. */
static uintptr_t usable_end(const struct mapping *mapping)
{
    uint64_t size = (mapping->pool->size + PAGE - 1) / PAGE * PAGE;
    return MIN(mapping->end, mapping->start + size - MIN(size, mapping->offset));
}

bool mappings_next(const struct world *world, uintptr_t address, size_t size, struct span *span)
{
    uintptr_t from = MAX(span->end, address), end = address + MIN(size, UINTPTR_MAX - address);
    const struct mapping *first = NULL;
    for (uint32_t i = 0; from < end && i < world->mappings.count; i++) {
        const struct mapping *mapping = &world->mappings.at[i];
        if (usable_end(mapping) > MAX(from, mapping->start) && mapping->start < end &&
            (!first || mapping->start < first->start))
            first = mapping;
    }
    if (!first)
        return false;
    from = MAX(from, first->start);
    end = MIN(end, usable_end(first));
    *span = (struct span){first->pool, first->offset + (from - first->start), end - from, end};
    return true;
}

void mappings_guard(const struct world *world, uintptr_t start, uintptr_t end, bool is_closed)
{
    for (uint32_t i = 0; i < world->mappings.count; i++) {
        const struct mapping *mapping = &world->mappings.at[i];
        uintptr_t from = MAX(start / PAGE * PAGE, mapping->start), to = MIN(end, mapping->end);
        int protection = is_closed ? PROT_NONE : mapping->protection;
        require(from >= to || mprotect((void *)from, to - from, protection) == 0, "guard a pool");
    }
}

static void split_at(struct world *world, uintptr_t address)
{
    struct mapping *mapping = (struct mapping *)mappings_at(world, address);
    if (!mapping || mapping->start == address)
        return;
    struct mapping rest = *mapping;
    rest.offset += address - rest.start;
    rest.start = mapping->end = address;
    PUSH(world->mappings, rest);
}

void mappings_replace(struct world *world, struct mapping mapping)
{
    split_at(world, mapping.start);
    split_at(world, mapping.end);
    struct mapping *all = world->mappings.at;
    for (uint32_t i = world->mappings.count; i-- > 0;)
        if (all[i].start >= mapping.start && all[i].end <= mapping.end)
            all[i] = all[--world->mappings.count];
    if (mapping.pool)
        PUSH(world->mappings, mapping);
}
