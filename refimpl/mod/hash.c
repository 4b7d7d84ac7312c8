#include "format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t mod_checksum(const void *data, size_t size, uint64_t place)
{
    /* On inputs of a node's size, XXH3 is several times faster in pieces than whole. */
    enum { PIECE = 128 };
    uint64_t sum = 0;
    for (size_t at = 0; at < size; at += PIECE) {
        size_t piece = size - at < PIECE ? size - at : PIECE;
        sum += XXH3_64bits_withSeed((const char *)data + at, piece, place << 32 | at);
    }
    return (uint32_t)sum;
}

uint32_t mod_hash(struct mod_bytes key, uint64_t seed)
{
    return (uint32_t)XXH3_64bits_withSeed(key.data, key.size, seed);
}
