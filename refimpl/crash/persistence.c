/*
 * Flushes and fences, by every name that they have: <perdure/pm.h>, the
 * intrinsics, libpmem and libpmem2. The runtime comes first in the link, so these
 * hide the libraries' own. The rest of each library is used as it is.
 *
 * A program that runs alone gets the libraries' own after all. Only they know
 * what makes a mapping durable: off DAX, libpmem2's flush is an msync.
 */
#define PERDURE_CRASH
#define PERDURE_CRASH_RUNTIME
#include <perdure/pm.h>

#include "access.h"
#include "folder.h"
#include "images.h"
#include "libc.h"
#include "mappings.h"
#include "record.h"
#include "restore.h"

#include <dlfcn.h>
#include <emmintrin.h>
#include <errno.h>
#include <stdlib.h>

/* The flags of the copying functions, which have the same values in both libraries. */
enum { NO_DRAIN = 1 << 0, NO_FLUSH = 1 << 5 };

static void flush(enum flush kind, const void *address, size_t size, uintptr_t pc)
{
    if (session.is_watching) {
        access_reach_barrier(pc);
        record_flush(kind, address, size, pc);
    } else if (runs_alone() && size > 0) {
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

/* libpmem and libpmem2. */

typedef void any_function(void);

struct original {
    bool is_known;
    any_function *function;
};

/* By the library's name, since the linker drops it if the runtime has all that the program uses. */
static any_function *look_up(struct original *original, const char *library, const char *name)
{
    if (!__atomic_load_n(&original->is_known, __ATOMIC_ACQUIRE)) {
        int error = errno;
        any_function *found;
        void *handle = dlopen(library, RTLD_LAZY);
        *(void **)&found = dlsym(handle ? handle : RTLD_NEXT, name);
        __atomic_store_n(&original->function, found, __ATOMIC_RELAXED);
        __atomic_store_n(&original->is_known, true, __ATOMIC_RELEASE);
        errno = error;
    }
    return __atomic_load_n(&original->function, __ATOMIC_RELAXED);
}

/* Declares `own`: the library's function if the program runs alone and has it, or else NULL. */
#define FIND_OWN(library, name)                                                                    \
    static struct original original;                                                               \
    __typeof__(name) *own =                                                                        \
        runs_alone() ? (__typeof__(name) *)look_up(&original, library, #name) : NULL

#define PMEM "libpmem.so.1"
#define PMEM2 "libpmem2.so.1"

/* Each defines an entry point, from its parameters, their names, and what a run does. */
#define PROCEDURE(name, parameters, arguments, imitation)                                          \
    EXPORT void name parameters                                                                    \
    {                                                                                              \
        FIND_OWN(PMEM, name);                                                                      \
        own ? own arguments : (void)(imitation);                                                   \
    }

#define FUNCTION(library, result, name, parameters, arguments, imitation)                          \
    EXPORT result name parameters                                                                  \
    {                                                                                              \
        FIND_OWN(library, name);                                                                   \
        return own ? own arguments : (imitation);                                                  \
    }

static int deep_drain(const void *address, size_t size, uintptr_t pc)
{
    fence(DFENCE, false, pc);
    size_t before = (uintptr_t)address % PAGE;
    return session.is_watching ? 0 : msync((char *)address - before, before + size, MS_SYNC);
}

static int deep_persist(const void *address, size_t size, uintptr_t pc)
{
    persist(address, size, 0, pc);
    return session.is_watching ? 0 : deep_drain(address, size, pc);
}

static int sync_pages(const void *address, size_t size, uintptr_t pc)
{
    size_t before = (uintptr_t)address % PAGE;
    char *page = (char *)address - before;
    if (!session.is_watching)
        return msync(page, before + size, MS_SYNC);
    persist(page, (before + size + PAGE - 1) / PAGE * PAGE, 0, pc);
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

#define RANGE (const void *address, size_t size)

PROCEDURE(pmem_flush, RANGE, (address, size), flush(CLWB, address, size, CALLER))
PROCEDURE(pmem_deep_flush, RANGE, (address, size), flush(CLWB, address, size, CALLER))
PROCEDURE(pmem_persist, RANGE, (address, size), persist(address, size, 0, CALLER))
PROCEDURE(pmem_drain, (void), (), fence(DFENCE, false, CALLER))
FUNCTION(PMEM, int, pmem_deep_drain, RANGE, (address, size), deep_drain(address, size, CALLER))
FUNCTION(PMEM, int, pmem_deep_persist, RANGE, (address, size), deep_persist(address, size, CALLER))
FUNCTION(PMEM, int, pmem_msync, RANGE, (address, size), sync_pages(address, size, CALLER))

/* Each of the three comes with flags, with a drain and without. */
#define WRITERS(name, source, write)                                                               \
    FUNCTION(PMEM, void *, name, (void *to, source from, size_t size, unsigned flags),             \
             (to, from, size, flags), write(to, from, size, flags, CALLER))                        \
    FUNCTION(PMEM, void *, name##_persist, (void *to, source from, size_t size), (to, from, size), \
             write(to, from, size, 0, CALLER))                                                     \
    FUNCTION(PMEM, void *, name##_nodrain, (void *to, source from, size_t size), (to, from, size), \
             write(to, from, size, NO_DRAIN, CALLER))

WRITERS(pmem_memmove, const void *, copy)
WRITERS(pmem_memcpy, const void *, copy)
WRITERS(pmem_memset, int, fill)

/* In a run, libpmem2's functions do not depend on the mapping. */

struct pmem2_map;

#define GETTER(name, function)                                                                     \
    FUNCTION(PMEM2, __typeof__(function) *, pmem2_get_##name##_fn, (struct pmem2_map * map),       \
             (map), function)

GETTER(flush, perdure_flush)
GETTER(drain, perdure_dfence)
GETTER(persist, pmem_persist)
GETTER(memmove, pmem_memmove)
GETTER(memcpy, pmem_memmove)
GETTER(memset, pmem_memset)

/* It takes further only what has been flushed already. */
FUNCTION(PMEM2, int, pmem2_deep_flush, (struct pmem2_map * map, void *address, size_t size),
         (map, address, size), deep_drain(address, size, CALLER))
