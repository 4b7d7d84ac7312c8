#include "mappings.h"

#include "access.h"
#include "guard.h"
#include "libc.h"
#include "record.h"

#include <errno.h>
#include <stdarg.h>

static VECTOR(struct mapping) mappings;
uintptr_t mappings_start, mappings_end;

static uintptr_t page_end(const void *address, size_t size)
{
    return ((uintptr_t)address + size + PAGE - 1) / PAGE * PAGE;
}

const struct mapping *mappings_at(const void *address)
{
    for (uint32_t i = 0; i < mappings.count; i++)
        if (mappings.at[i].start <= (uintptr_t)address && (uintptr_t)address < mappings.at[i].end)
            return &mappings.at[i];
    return NULL;
}

bool mappings_include(const struct pool *pool)
{
    for (uint32_t i = 0; i < mappings.count; i++)
        if (mappings.at[i].pool == pool)
            return true;
    return false;
}

bool mappings_next(const void *address, size_t size, struct span *span)
{
    uintptr_t from = MAX(span->end, (uintptr_t)address), end = (uintptr_t)address + size;
    const struct mapping *first = NULL;
    for (uint32_t i = 0; from < end && i < mappings.count; i++) {
        const struct mapping *mapping = &mappings.at[i];
        if (mapping->end > from && mapping->start < end &&
            (!first || mapping->start < first->start))
            first = mapping;
    }
    if (!first)
        return false;
    from = MAX(from, first->start);
    end = MIN(end, first->end);
    *span = (struct span){first->pool, first->offset + (from - first->start), end - from, end};
    return true;
}

void mappings_protect(uintptr_t start, uintptr_t end, bool is_closed)
{
    for (uint32_t i = 0; i < mappings.count; i++) {
        const struct mapping *mapping = &mappings.at[i];
        uintptr_t from = MAX(start, mapping->start), to = MIN(end, mapping->end);
        int protection = is_closed ? PROT_NONE : mapping->protection;
        require(from >= to || libc()->mprotect((void *)from, to - from, protection) == 0,
                "guard a pool");
    }
}

static void split_at(uintptr_t address)
{
    struct mapping *mapping = (struct mapping *)mappings_at((void *)address);
    if (!mapping || mapping->start == address)
        return;
    struct mapping rest = *mapping;
    rest.offset += address - rest.start;
    rest.start = mapping->end = address;
    PUSH(mappings, rest);
}

/* Forgets what was in a range, and puts there the mapping, if it has a pool. */
static void replace(struct mapping mapping)
{
    split_at(mapping.start);
    split_at(mapping.end);
    for (uint32_t i = mappings.count; i-- > 0;)
        if (mappings.at[i].start >= mapping.start && mappings.at[i].end <= mapping.end)
            mappings.at[i] = mappings.at[--mappings.count];
    if (mapping.pool)
        PUSH(mappings, mapping);

    mappings_start = UINTPTR_MAX;
    mappings_end = 0;
    for (uint32_t i = 0; i < mappings.count; i++) {
        mappings_start = MIN(mappings_start, mappings.at[i].start);
        mappings_end = MAX(mappings_end, mappings.at[i].end);
    }
    guard_cover(mapping.start, mapping.end);
}

static void forget(const void *address, size_t size)
{
    if (mappings_are_near(address, size))
        replace((struct mapping){.start = (uintptr_t)address, .end = page_end(address, size)});
}

/* A private mapping that can be written is a copy, and so a read of all that it covers. */
static struct pool *pool_to_map(size_t size, int protection, int flags, int descriptor,
                                off_t offset, uintptr_t pc)
{
    if ((flags & MAP_TYPE) != MAP_PRIVATE)
        return pools_adopt(descriptor, pc);
    struct pool *pool = pools_by_descriptor(descriptor);
    outcome->pools_mapped += pool != NULL;
    if (!pool || !(protection & PROT_WRITE))
        return pool;
    access_read_file(pool, (uint64_t)offset, size, pc);
    return NULL;
}

EXPORT void *mmap(void *address, size_t size, int protection, int flags, int descriptor,
                  off_t offset)
{
    bool is_file = !(flags & MAP_ANONYMOUS);
    if (session.is_forked && is_file && (flags & MAP_TYPE) != MAP_PRIVATE)
        give_up(CALLER, "a process that the program forked maps a file, and is not followed");
    /* The scratch folder stands in for a DAX file system. */
    if (session.root[0] && is_file && flags & MAP_SYNC)
        flags = (flags & ~(MAP_SYNC | MAP_TYPE)) | MAP_SHARED;
    if (session.is_watching)
        access_settle();
    void *memory = libc()->mmap(address, size, protection, flags, descriptor, offset);
    if (memory == MAP_FAILED || !session.is_watching)
        return memory;

    int error = errno;
    struct pool *pool =
        is_file ? pool_to_map(size, protection, flags, descriptor, offset, CALLER) : NULL;
    if (pool) {
        madvise(memory, size, MADV_RANDOM);
        replace((struct mapping){(uintptr_t)memory, page_end(memory, size), pool, (uint64_t)offset,
                                 protection});
    } else {
        forget(memory, size);
    }
    errno = error;
    return memory;
}
ALIAS(mmap64, mmap);

EXPORT int munmap(void *address, size_t size)
{
    if (session.is_watching)
        access_settle();
    int result = libc()->munmap(address, size);
    if (result == 0)
        forget(address, size);
    return result;
}

EXPORT int mprotect(void *address, size_t size, int protection)
{
    int result = libc()->mprotect(address, size, protection);
    for (struct span span = {0}; result == 0 && mappings_next(address, size, &span);)
        replace((struct mapping){span.end - span.size, page_end((void *)span.end, 0), span.pool,
                                 span.offset, protection});
    return result;
}

EXPORT void *mremap(void *address, size_t size, size_t new_size, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *target = flags & ~MREMAP_MAYMOVE ? va_arg(arguments, void *) : NULL;
    va_end(arguments);
    void *memory = libc()->mremap(address, size, new_size, flags, target);
    const struct mapping *old = mappings_at(address);
    if (memory != MAP_FAILED && old) {
        struct mapping moved = {(uintptr_t)memory, page_end(memory, new_size), old->pool,
                                old->offset + ((uintptr_t)address - old->start), old->protection};
        forget(address, size);
        replace(moved);
    }
    return memory;
}

/* MS_ASYNC promises nothing. */
EXPORT int msync(void *address, size_t size, int flags)
{
    if (!session.is_watching)
        return libc()->msync(address, size, flags);
    if ((uintptr_t)address % PAGE != 0) {
        errno = EINVAL;
        return -1;
    }
    if (flags & MS_SYNC) {
        access_reach_barrier(CALLER);
        record_flush(CLWB, address, page_end(address, size) - (uintptr_t)address, CALLER);
        record_fence(DFENCE, true, CALLER);
    }
    return 0;
}
