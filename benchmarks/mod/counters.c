/* Stands between libpmemobj and libpmem, and counts. A non-temporal line counts as a flush. */
#include "counters.h"

uint64_t counted_fences, counted_lines;

#ifdef COUNT
#include <dlfcn.h>
#include <libpmem.h>
#include <stddef.h>

/* libpmem's functions call one another, and only the outermost counts. */
static int depth;

static void count(const void *start, size_t size, unsigned flags)
{
    if (depth > 0 || flags & PMEM_F_MEM_NOFLUSH)
        return;
    counted_lines += size ? ((uintptr_t)start % 64 + size + 63) / 64 : 0;
    counted_fences += !(flags & PMEM_F_MEM_NODRAIN);
}

#define FORWARD(function, ...)                                                                     \
    static __typeof__(function) *real;                                                             \
    if (!real)                                                                                     \
        *(void **)&real = dlsym(RTLD_NEXT, #function);                                             \
    depth++;                                                                                       \
    real(__VA_ARGS__);                                                                             \
    depth--

void pmem_flush(const void *addr, size_t len)
{
    count(addr, len, PMEM_F_MEM_NODRAIN);
    FORWARD(pmem_flush, addr, len);
}

void pmem_drain(void)
{
    count(NULL, 0, 0);
    FORWARD(pmem_drain, );
}

void pmem_persist(const void *addr, size_t len)
{
    count(addr, len, 0);
    FORWARD(pmem_persist, addr, len);
}

void *pmem_memcpy(void *pmemdest, const void *src, size_t len, unsigned flags)
{
    count(pmemdest, len, flags);
    FORWARD(pmem_memcpy, pmemdest, src, len, flags);
    return pmemdest;
}

void *pmem_memmove(void *pmemdest, const void *src, size_t len, unsigned flags)
{
    count(pmemdest, len, flags);
    FORWARD(pmem_memmove, pmemdest, src, len, flags);
    return pmemdest;
}

void *pmem_memset(void *pmemdest, int c, size_t len, unsigned flags)
{
    count(pmemdest, len, flags);
    FORWARD(pmem_memset, pmemdest, c, len, flags);
    return pmemdest;
}
#endif
