/*
 * The C library's own versions of the functions that the runtime replaces by
 * name. These are the ones that libraries such as libpmem call for the program,
 * where --wrap does not reach.
 */
#ifndef PERDURE_CRASH_LIBC_H
#define PERDURE_CRASH_LIBC_H

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>
#include <utime.h>

#define REPLACED_FUNCTIONS(X)                                                                      \
    X(faccessat)                                                                                   \
    X(fallocate)                                                                                   \
    X(fchmodat)                                                                                    \
    X(fchownat)                                                                                    \
    X(fopen)                                                                                       \
    X(fstatat)                                                                                     \
    X(ftruncate)                                                                                   \
    X(linkat)                                                                                      \
    X(mkdirat)                                                                                     \
    X(mmap)                                                                                        \
    X(mprotect)                                                                                    \
    X(mremap)                                                                                      \
    X(msync)                                                                                       \
    X(munmap)                                                                                      \
    X(openat)                                                                                      \
    X(posix_fallocate)                                                                             \
    X(remove)                                                                                      \
    X(renameat2)                                                                                   \
    X(truncate)                                                                                    \
    X(unlinkat)                                                                                    \
    X(utime)                                                                                       \
    X(utimensat)                                                                                   \
    X(utimes)

struct libc {
#define DECLARE(name) __typeof__(name) *(name);
    REPLACED_FUNCTIONS(DECLARE)
#undef DECLARE
};

const struct libc *libc(void);

#endif
