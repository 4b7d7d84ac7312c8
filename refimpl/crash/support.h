/* Containers and small helpers. When memory runs out they end the search with no answer. */
#ifndef PERDURE_CRASH_SUPPORT_H
#define PERDURE_CRASH_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

/* `perdure cc` sends the program's calls of every function so defined here, with --wrap. */
#define WRAPPER(name) __wrap_##name

/* Exports `name` as a second name of `original`. */
#define ALIAS(name, original)                                                                      \
    EXPORT extern __typeof__(original)(name) __attribute__((alias(TEXT(original))))
#define TEXT(token) #token

/* In an entry point: where the program called it from. */
#define CALLER ((uintptr_t)__builtin_return_address(0))

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { WORD = 8, LINE = 64, PAGE = 4096, ALL_BYTES = 0xff };

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *at;                                                                                  \
        uint32_t count, capacity;                                                                  \
    }

#define PUSH(vector, item)                                                                         \
    ((vector).at =                                                                                 \
         with_room((vector).at, (vector).count, &(vector).capacity, sizeof *(vector).at),          \
     (vector).at[(vector).count] = (item), (vector).count++)

void *with_room(void *items, uint32_t count, uint32_t *capacity, size_t item_size);

/* A hash table of numbers. One that is all zero is empty. */
struct table {
    struct slot *slots;
    size_t count, capacity;
};

/* 0 for a key that was never set. */
uint64_t table_get(const struct table *table, uint64_t key);

/* The place of the key's value, until the next call. */
uint64_t *table_at(struct table *table, uint64_t key);

void table_clear(struct table *table);

/* Zeroed memory. */
void *allocate(size_t count, size_t size);

/* Zeroed memory that costs nothing until touched. `sharing` is MAP_PRIVATE or MAP_SHARED. */
void *reserve(size_t size, int sharing);

/* Moves a descriptor out of the range that the program expects to have to itself. */
int set_aside(int descriptor);

/* Writes a path into a buffer of PATH_MAX bytes, and returns the buffer. */
__attribute__((format(printf, 2, 3))) char *format_path(char *path, const char *format, ...);

/* Gives up, with errno's message, unless a system call has succeeded. */
void require(bool succeeded, const char *attempt);

/* What _FORTIFY_SOURCE's functions do about a buffer that is too small. */
void check_room(size_t size, size_t room);

/* Widens a mask with a bit for each byte of a word to one with a bit for each bit. */
static inline uint64_t bits_of(uint8_t bytes)
{
    if (bytes == ALL_BYTES)
        return UINT64_MAX;
    uint64_t bits = 0;
    for (unsigned byte = 0; byte < WORD; byte++)
        if (bytes >> byte & 1)
            bits |= UINT64_C(0xff) << 8 * byte;
    return bits;
}

#endif
