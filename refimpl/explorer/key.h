/* Byte strings that identify states, and exact sets of them. */
#ifndef PERDURE_KEY_H
#define PERDURE_KEY_H

#include <stddef.h>
#include <stdint.h>

enum { KEY_CAPACITY = 57344, KEY_DIGIT_BITS = 7, KEY_MORE = 1 << KEY_DIGIT_BITS };

struct key {
    size_t length;
    uint8_t bytes[KEY_CAPACITY];
};

/* Small numbers take one byte, and no number's bytes are a prefix of another's. */
static inline void key_put(struct key *key, uint64_t number)
{
    for (; number >= KEY_MORE; number >>= KEY_DIGIT_BITS)
        key->bytes[key->length++] = (uint8_t)(number | KEY_MORE);
    key->bytes[key->length++] = (uint8_t)number;
}

/* Puts memory that is mostly zero. `size` is a multiple of 8. */
void key_put_sparse(struct key *key, const void *memory, size_t size);

/* Whole keys are kept and compared, so no collision can hide a state. All zero is empty. */
struct key_set {
    uint64_t count;
    uint64_t *table; /* a hash's high bits over an offset into `arena`; 0 is free */
    size_t table_size;
    uint8_t *arena; /* each key behind its length */
    size_t arena_used;
    size_t arena_size;
};

enum key_insertion { KEY_ADDED, KEY_PRESENT, KEY_NO_ROOM };

/* Growth is paid for from `spare_bytes`. */
enum key_insertion key_set_add(struct key_set *set, const struct key *key, uint64_t *spare_bytes);

void key_set_release(struct key_set *set);

#endif
