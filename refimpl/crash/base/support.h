/*
 * Containers and small helpers. The runtime may interrupt the program inside malloc(), so it
 * has memory of its own. None is ever freed, since a run is a short-lived process.
 */
#ifndef PERDURE_CRASH_SUPPORT_H
#define PERDURE_CRASH_SUPPORT_H

#include "stop.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { WORD = 8, LINE = 64, PAGE = 4096, ALL_BYTES = 0xff };

/* Descriptors from here on are the runtime's. */
enum { FIRST_PRIVATE_DESCRIPTOR = 512 };

#define LENGTH(array) (sizeof(array) / sizeof *(array))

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

/* What _FORTIFY_SOURCE's functions do about a buffer that is too small. */
void check_room(size_t size, size_t room);

bool starts_with(const char *text, const char *start);

/* Adds bytes to a hash, which starts from 0. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

/* A mask of the bytes of a word that lie in a range. `word` counts words, and the rest bytes. */
static inline uint8_t bytes_in(uint64_t word, uint64_t start, uint64_t size)
{
    uint64_t from = MAX(start, word * WORD), to = MIN(start + size, (word + 1) * WORD);
    return (uint8_t)(from < to ? ((1U << (to - from)) - 1) << from % WORD : 0);
}

#define EACH_WORD(word, start, size)                                                               \
    for (uint64_t word = (start) / WORD; (size) > 0 && WORD * (word) < (start) + (size); (word)++)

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

static inline uint64_t blend(uint64_t old, uint64_t new, uint8_t bytes)
{
    return old ^ ((old ^ new) & bits_of(bytes));
}

#endif
