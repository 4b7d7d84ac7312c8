#include "key.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { OFFSET_BITS = 40, FIRST_TABLE_SIZE = 256, FIRST_ARENA_SIZE = 4096 };

static const uint64_t offset_mask = (UINT64_C(1) << OFFSET_BITS) - 1;

void key_put_sparse(struct key *key, const void *memory, size_t size)
{
    size_t gap = 1;
    for (size_t at = 0; at < size; at += sizeof(uint64_t), gap++) {
        uint64_t word;
        memcpy(&word, (const uint8_t *)memory + at, sizeof word);
        if (word != 0) {
            key_put(key, gap);
            key_put(key, word);
            gap = 0;
        }
    }
    key_put(key, 0);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15); /* 2^64 over the golden ratio */
    return hash ^ (hash >> 32);
}

static uint64_t hash_of(const uint8_t *bytes, size_t length)
{
    uint64_t hash = length;
    uint64_t word = 0;
    for (; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | bytes[length - 1];
    return mix(mix(hash, word), 0);
}

static size_t length_at(const struct key_set *set, size_t offset)
{
    uint16_t length;
    memcpy(&length, set->arena + offset - sizeof length, sizeof length);
    return length;
}

/* The table's cell that holds these bytes, or else the free one where they belong. */
static uint64_t *find(const struct key_set *set, uint64_t hash, const uint8_t *bytes, size_t length)
{
    for (size_t at = hash;; at++) {
        uint64_t *cell = &set->table[at & (set->table_size - 1)];
        size_t offset = *cell & offset_mask;
        if (*cell == 0 || ((*cell ^ hash) <= offset_mask && length_at(set, offset) == length &&
                           memcmp(set->arena + offset, bytes, length) == 0))
            return cell;
    }
}

static bool grow_table(struct key_set *set, uint64_t *spare_bytes)
{
    size_t size = set->table_size == 0 ? FIRST_TABLE_SIZE : 2 * set->table_size;
    uint64_t *table = size * sizeof *table <= *spare_bytes ? calloc(size, sizeof *table) : NULL;
    if (table == NULL)
        return false;
    *spare_bytes -= (size - set->table_size) * sizeof *table;
    free(set->table);
    set->table = table;
    set->table_size = size;

    for (size_t end = 0; end < set->arena_used;) {
        size_t offset = end + sizeof(uint16_t);
        size_t length = length_at(set, offset);
        uint64_t hash = hash_of(set->arena + offset, length);
        *find(set, hash, set->arena + offset, length) = (hash & ~offset_mask) | offset;
        end = offset + length;
    }
    return true;
}

static bool grow_arena(struct key_set *set, size_t needed, uint64_t *spare_bytes)
{
    size_t more = FIRST_ARENA_SIZE + needed + set->arena_size / 4;
    if (more > *spare_bytes || set->arena_size + more > offset_mask)
        return false;
    uint8_t *arena = realloc(set->arena, set->arena_size + more);
    if (arena == NULL)
        return false;
    *spare_bytes -= more;
    set->arena = arena;
    set->arena_size += more;
    return true;
}

enum key_insertion key_set_add(struct key_set *set, const struct key *key, uint64_t *spare_bytes)
{
    uint16_t length = (uint16_t)key->length;
    size_t needed = sizeof length + length;
    if (set->arena_size - set->arena_used < needed && !grow_arena(set, needed, spare_bytes))
        return KEY_NO_ROOM;
    if (set->count >= set->table_size / 4 * 3 && !grow_table(set, spare_bytes))
        return KEY_NO_ROOM;

    uint64_t hash = hash_of(key->bytes, length);
    uint64_t *cell = find(set, hash, key->bytes, length);
    if (*cell != 0)
        return KEY_PRESENT;

    size_t offset = set->arena_used + sizeof length;
    memcpy(set->arena + set->arena_used, &length, sizeof length);
    memcpy(set->arena + offset, key->bytes, length);
    set->arena_used += needed;
    set->count++;
    *cell = (hash & ~offset_mask) | offset;
    return KEY_ADDED;
}

void key_set_release(struct key_set *set)
{
    free(set->table);
    free(set->arena);
}
