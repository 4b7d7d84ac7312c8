/*
 * Flushes and fences, by every name that they have: <perdure/pm.h>, the
 * intrinsics, libpmem and libpmem2. The runtime comes first in the link, so these
 * hide the libraries' own. The rest of each library is used as it is.
 */
#define PERDURE_CRASH
#include <perdure/pm.h>

#include "access.h"
#include "folder.h"
#include "images.h"
#include "libc.h"
#include "mappings.h"
#include "record.h"
#include "restore.h"

#include <emmintrin.h>
#include <stdlib.h>

/* The flags of the copying functions, which have the same values in both libraries. */
enum { NO_DRAIN = 1 << 0, NO_FLUSH = 1 << 5 };

static void flush(enum flush kind, const void *address, size_t size, uintptr_t pc)
{
    if (session.is_watching) {
        access_reach_barrier(pc);
        record_flush(kind, address, size, pc);
    } else if (!session.root[0]) {
        const char *end = (const char *)address + size;
        for (const char *line = end - size - (uintptr_t)address % LINE; line < end; line += LINE)
            _mm_clflush(line);
    }
}

static void fence(enum fence kind, bool follows_flush, uintptr_t pc)
{
    if (session.is_watching) {
        access_reach_barrier(pc);
        record_fence(kind, follows_flush, pc);
    } else {
        _mm_mfence();
    }
}

static void *persist(const void *address, size_t size, unsigned flags, uintptr_t pc)
{
    if (!(flags & NO_FLUSH))
        flush(CLWB, address, size, pc);
    if (!(flags & (NO_FLUSH | NO_DRAIN)))
        fence(DFENCE, true, pc);
    return (void *)address;
}

/* <perdure/pm.h> and the prelude. */

EXPORT void perdure_crash_uses_pm_h(void)
{
    if (session.is_watching)
        outcome->uses_pm_h = true;
}

EXPORT void perdure_flush(const void *address, size_t size)
{
    flush(CLWB, address, size, CALLER);
}

EXPORT void perdure_ofence(void)
{
    fence(OFENCE, false, CALLER);
}

EXPORT void perdure_dfence(void)
{
    fence(DFENCE, false, CALLER);
}
ALIAS(perdure_crash_fence, perdure_dfence);

EXPORT void perdure_crash_clwb(const void *address)
{
    flush(CLWB, address, 1, CALLER);
}

EXPORT void perdure_crash_clflush(const void *address)
{
    flush(CLFLUSH, address, 1, CALLER);
}

static uint64_t acknowledgement(uint64_t key, uintptr_t pc)
{
    if (word_of(key) != key)
        give_up(pc, "the key of an acknowledgement must be below 2^56");
    return key_of(ACKNOWLEDGEMENTS, key);
}

EXPORT void perdure_acknowledge(uint64_t key, uint64_t value)
{
    if (!session.is_watching)
        return;
    access_reach_barrier(CALLER);
    if (session.is_recording) {
        folder_record_changes();
        record_fact(acknowledgement(key, CALLER), value, CALLER);
    }
}

/* A saved image has a line "KEY VALUE" for each acknowledgement. */
static uint64_t acknowledged_in_replay(uint64_t key)
{
    char path[PATH_MAX], line[LINE], *rest;
    FILE *file = libc()->fopen(format_path(path, "%s/" ACKNOWLEDGED_FILE, session.root), "r");
    uint64_t value = 0;
    while (file && fgets(line, sizeof line, file))
        if (strtoull(line, &rest, 10) == key)
            value = strtoull(rest, NULL, 10);
    if (file)
        (void)fclose(file);
    return value;
}

EXPORT uint64_t perdure_acknowledged(uint64_t key)
{
    if (session.is_watching)
        return images_read(acknowledgement(key, CALLER), ALL_BYTES, CALLER);
    return session.root[0] ? acknowledged_in_replay(key) : 0;
}

/* libpmem. */

ALIAS(pmem_flush, perdure_flush);
ALIAS(pmem_deep_flush, perdure_flush);
ALIAS(pmem_drain, perdure_dfence);

EXPORT void pmem_persist(const void *address, size_t size)
{
    persist(address, size, 0, CALLER);
}

EXPORT int pmem_deep_drain(const void *address, size_t size)
{
    fence(DFENCE, false, CALLER);
    return session.is_watching ? 0
                               : msync((char *)address - (uintptr_t)address % PAGE,
                                       size + (uintptr_t)address % PAGE, MS_SYNC);
}

EXPORT int pmem_deep_persist(const void *address, size_t size)
{
    persist(address, size, 0, CALLER);
    return session.is_watching ? 0 : pmem_deep_drain(address, size);
}

/* It works on whole pages. */
EXPORT int pmem_msync(const void *address, size_t size)
{
    size_t before = (uintptr_t)address % PAGE;
    char *page = (char *)address - before;
    if (!session.is_watching)
        return msync(page, before + size, MS_SYNC);
    persist(page, (before + size + PAGE - 1) / PAGE * PAGE, 0, CALLER);
    return 0;
}

static void *copy(void *to, const void *from, size_t size, unsigned flags, uintptr_t pc)
{
    access_copy(to, from, size, pc);
    return persist(to, size, flags, pc);
}

static void *fill(void *to, int byte, size_t size, unsigned flags, uintptr_t pc)
{
    access_fill(to, byte, size, pc);
    return persist(to, size, flags, pc);
}

EXPORT void *pmem_memmove(void *to, const void *from, size_t size, unsigned flags)
{
    return copy(to, from, size, flags, CALLER);
}

EXPORT void *pmem_memmove_persist(void *to, const void *from, size_t size)
{
    return copy(to, from, size, 0, CALLER);
}

EXPORT void *pmem_memmove_nodrain(void *to, const void *from, size_t size)
{
    return copy(to, from, size, NO_DRAIN, CALLER);
}

ALIAS(pmem_memcpy, pmem_memmove);
ALIAS(pmem_memcpy_persist, pmem_memmove_persist);
ALIAS(pmem_memcpy_nodrain, pmem_memmove_nodrain);

EXPORT void *pmem_memset(void *to, int byte, size_t size, unsigned flags)
{
    return fill(to, byte, size, flags, CALLER);
}

EXPORT void *pmem_memset_persist(void *to, int byte, size_t size)
{
    return fill(to, byte, size, 0, CALLER);
}

EXPORT void *pmem_memset_nodrain(void *to, int byte, size_t size)
{
    return fill(to, byte, size, NO_DRAIN, CALLER);
}

/* libpmem2. Its functions do not depend on the mapping. */

struct pmem2_map;

#define GETTER(name, function)                                                                     \
    EXPORT __typeof__(function) *pmem2_get_##name##_fn(struct pmem2_map *map)                      \
    {                                                                                              \
        (void)map;                                                                                 \
        return function;                                                                           \
    }

GETTER(flush, perdure_flush)
GETTER(drain, perdure_dfence)
GETTER(persist, pmem_persist)
GETTER(memmove, pmem_memmove)
GETTER(memcpy, pmem_memmove)
GETTER(memset, pmem_memset)

/* It takes further only what has been flushed already. */
EXPORT int pmem2_deep_flush(struct pmem2_map *map, void *address, size_t size)
{
    (void)map;
    return pmem_deep_drain(address, size);
}
