/* The main() of the tests' programs. They need no library. */
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <immintrin.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct pair {
    long a, b;
};

struct pool {
    _Alignas(64) long flag;
    _Alignas(64) long data;
    _Alignas(64) long more;
    _Alignas(64) char text[64];
    _Alignas(64) struct pair pair;
    _Alignas(64) long many[];
};

static int file;

static inline void persist(const void *start, size_t size)
{
    for (uintptr_t line = (uintptr_t)start & ~63UL; line < (uintptr_t)start + size; line += 64)
        _mm_clwb((void *)line);
    _mm_sfence();
}

#define PERSIST(object) persist(&(object), sizeof(object))

static void run(struct pool *p);
static void recover(struct pool *p);

int main(int count, char **arguments)
{
    enum { SIZE = 1 << 20 };
    file = open(arguments[count - 1], O_RDWR | O_CREAT, 0600);
    if (file < 0 || ftruncate(file, SIZE) != 0)
        return 9;
    struct pool *p = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    (strcmp(arguments[1], "run") == 0 ? run : recover)(p);
    return 0;
}
