/*
 * Ordering and durability for programs on persistent memory.
 *
 *                      on x86 (Px86)         on HOPS (TSO-BEP)
 *     perdure_flush    clwb of each line     nothing
 *     perdure_ofence   sfence                ends the epoch
 *     perdure_dfence   mfence                ends it, and waits until it is durable
 *
 * A program that is right for both flushes every store, puts an ofence where
 * order matters, and a dfence before it tells anyone that the work is done.
 *
 * An ordinary build needs this header and no library. Under `perdure cc` and
 * `perdure crash` the same calls go to the crash checker.
 */
#ifndef PERDURE_PM_H
#define PERDURE_PM_H

#include <stddef.h>
#include <stdint.h>

#ifdef PERDURE_CRASH
#define PERDURE_PM_API extern
#else
#define PERDURE_PM_API static inline
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Starts to write back every cache line that the range touches. */
PERDURE_PM_API void perdure_flush(const void *address, size_t size);

/* This thread's flushed stores persist before any of its later stores. */
PERDURE_PM_API void perdure_ofence(void);

/* This thread's flushed stores are durable when the call returns. */
PERDURE_PM_API void perdure_dfence(void);

/*
 * Says that an operation has returned: the outside world now knows `value`.
 * Keys are below 2^56 and mean what you like, such as a thread's number or a
 * record's key. The call orders nothing, and in an ordinary build does nothing.
 */
PERDURE_PM_API void perdure_acknowledge(uint64_t key, uint64_t value);

/*
 * For recovery: the last value acknowledged for `key` before the crash.
 * It is 0 if there was none, and always in an ordinary build.
 */
PERDURE_PM_API uint64_t perdure_acknowledged(uint64_t key);

#if defined(PERDURE_CRASH)

/* Tells the checker that the program is written for both models. */
void perdure_crash_uses_pm_h(void);

__attribute__((constructor)) static void perdure_pm_announce(void)
{
    perdure_crash_uses_pm_h();
}

#elif defined(__x86_64__)

/* Build with -mclwb, or a -march that implies it, for the cheapest of the three flushes. */
PERDURE_PM_API void perdure_flush(const void *address, size_t size)
{
    const uintptr_t line_size = 64;
    const uintptr_t end = (uintptr_t)address + size;
    for (uintptr_t line = (uintptr_t)address & ~(line_size - 1); size > 0 && line < end;
         line += line_size) {
#if defined(__CLWB__)
        __asm__ __volatile__("clwb (%0)" : : "r"(line) : "memory");
#elif defined(__CLFLUSHOPT__)
        __asm__ __volatile__("clflushopt (%0)" : : "r"(line) : "memory");
#else
        __asm__ __volatile__("clflush (%0)" : : "r"(line) : "memory");
#endif
    }
}

PERDURE_PM_API void perdure_ofence(void)
{
    __asm__ __volatile__("sfence" : : : "memory");
}

PERDURE_PM_API void perdure_dfence(void)
{
    __asm__ __volatile__("mfence" : : : "memory");
}

PERDURE_PM_API void perdure_acknowledge(uint64_t key, uint64_t value)
{
    (void)key;
    (void)value;
}

PERDURE_PM_API uint64_t perdure_acknowledged(uint64_t key)
{
    (void)key;
    return 0;
}

#else
#error "<perdure/pm.h> needs x86-64"
#endif

#ifdef __cplusplus
}
#endif

#undef PERDURE_PM_API

#endif
