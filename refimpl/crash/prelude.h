/*
 * `perdure cc` puts this before every source file. It turns what the compiler
 * would expand in line, and so hide from -fsanitize=thread, into calls.
 * It includes nothing, so that a program's own feature macros still work.
 */
#if !defined(PERDURE_CRASH) && !defined(__ASSEMBLER__)
#define PERDURE_CRASH 1
#pragma GCC system_header

#ifdef __cplusplus
extern "C" {
#endif

void perdure_crash_clwb(const void *);
void perdure_crash_clflush(const void *);
void perdure_crash_fence(void);
void perdure_crash_has_assembly(int only_flushes);

void *perdure_crash_memcpy(void *, const void *, __SIZE_TYPE__) __asm__("memcpy");
void *perdure_crash_memset(void *, int, __SIZE_TYPE__) __asm__("memset");

#ifdef __cplusplus
}
#endif

/* `perdure cc` defines this, as 0 or 1, if it finds inline assembly that the guard must see. */
#ifdef PERDURE_CRASH_ASSEMBLY_ONLY_FLUSHES
__attribute__((constructor(101))) static void perdure_crash_announce_assembly(void)
{
    perdure_crash_has_assembly(PERDURE_CRASH_ASSEMBLY_ONLY_FLUSHES);
}
#endif

/* The intrinsics of <immintrin.h> are written in terms of these. */
#define __builtin_ia32_clwb perdure_crash_clwb
#define __builtin_ia32_clflushopt perdure_crash_clwb
#define __builtin_ia32_clflush perdure_crash_clflush
#define __builtin_ia32_sfence perdure_crash_fence
#define __builtin_ia32_mfence perdure_crash_fence
#ifdef __clang__
#define _mm_clflush perdure_crash_clflush
#define _mm_sfence perdure_crash_fence
#define _mm_mfence perdure_crash_fence
#endif

/* A non-temporal store is a store and a clwb. */
#define PERDURE_CRASH_STREAM(to, value)                                                            \
    __extension__({                                                                                \
        __typeof__(value) perdure_crash_value = (value);                                           \
        void *perdure_crash_to = (to);                                                             \
        perdure_crash_memcpy(perdure_crash_to, &perdure_crash_value, sizeof perdure_crash_value);  \
        perdure_crash_clwb(perdure_crash_to);                                                      \
    })
#define __builtin_nontemporal_store(value, to) PERDURE_CRASH_STREAM(to, (__typeof__(*(to)))(value))
#define __builtin_ia32_movnti PERDURE_CRASH_STREAM
#define __builtin_ia32_movnti64 PERDURE_CRASH_STREAM
#define __builtin_ia32_movntdq PERDURE_CRASH_STREAM
#define __builtin_ia32_movntdq256 PERDURE_CRASH_STREAM
#define __builtin_ia32_movntdq512 PERDURE_CRASH_STREAM
#define __builtin_ia32_movntpd PERDURE_CRASH_STREAM
#define __builtin_ia32_movntps PERDURE_CRASH_STREAM

/* -fno-builtin does not reach a builtin that is called by name, as _FORTIFY_SOURCE calls them. */
#ifndef __clang__
#ifdef __cplusplus
extern "C" {
#endif
void *perdure_crash_memmove(void *, const void *, __SIZE_TYPE__) __asm__("memmove");
void *perdure_crash_mempcpy(void *, const void *, __SIZE_TYPE__) __asm__("mempcpy");
char *perdure_crash_strcpy(char *, const char *) __asm__("strcpy");
char *perdure_crash_stpcpy(char *, const char *) __asm__("stpcpy");
char *perdure_crash_strcat(char *, const char *) __asm__("strcat");
char *perdure_crash_strncpy(char *, const char *, __SIZE_TYPE__) __asm__("strncpy");
char *perdure_crash_strncat(char *, const char *, __SIZE_TYPE__) __asm__("strncat");
int perdure_crash_sprintf(char *, const char *, ...) __asm__("sprintf");
int perdure_crash_snprintf(char *, __SIZE_TYPE__, const char *, ...) __asm__("snprintf");
#ifdef __cplusplus
}
#endif

#define __builtin_memcpy perdure_crash_memcpy
#define __builtin_memmove perdure_crash_memmove
#define __builtin_memset perdure_crash_memset
#define __builtin_strcpy perdure_crash_strcpy
#define __builtin_strncpy perdure_crash_strncpy
#define __builtin___memcpy_chk(to, from, n, room) perdure_crash_memcpy(to, from, n)
#define __builtin___memmove_chk(to, from, n, room) perdure_crash_memmove(to, from, n)
#define __builtin___mempcpy_chk(to, from, n, room) perdure_crash_mempcpy(to, from, n)
#define __builtin___memset_chk(to, byte, n, room) perdure_crash_memset(to, byte, n)
#define __builtin___strcpy_chk(to, from, room) perdure_crash_strcpy(to, from)
#define __builtin___stpcpy_chk(to, from, room) perdure_crash_stpcpy(to, from)
#define __builtin___strcat_chk(to, from, room) perdure_crash_strcat(to, from)
#define __builtin___strncpy_chk(to, from, n, room) perdure_crash_strncpy(to, from, n)
#define __builtin___strncat_chk(to, from, n, room) perdure_crash_strncat(to, from, n)
#define __builtin___sprintf_chk(to, level, room, ...) perdure_crash_sprintf(to, __VA_ARGS__)
#define __builtin___snprintf_chk(to, n, level, room, ...) perdure_crash_snprintf(to, n, __VA_ARGS__)
#endif

/*
 * A flush in inline assembly faults, and so the guard sees it. A fence does
 * not, so the assembler turns it into a call, which steps over the red zone.
 */
__asm__(".ifndef .Lperdure_crash_fences\n"
        ".set .Lperdure_crash_fences, 1\n"
        ".macro sfence\n"
        "lea -128(%rsp), %rsp\n"
        "call *perdure_crash_assembly_fence@GOTPCREL(%rip)\n"
        "lea 128(%rsp), %rsp\n"
        ".endm\n"
        ".macro mfence\n"
        "sfence\n"
        ".endm\n"
        ".endif");

#endif
