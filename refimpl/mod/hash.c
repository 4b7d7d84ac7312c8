#include "format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t mod_checksum(const void *data, size_t size, uint64_t place)
{
    /* XXH3's own seeding is slow on long inputs. The odd factor keeps places apart. */
    return (uint32_t)(XXH3_64bits(data, size) + place * XXH_PRIME32_1);
}

uint32_t mod_hash(struct mod_bytes key, uint64_t seed)
{
    return (uint32_t)XXH3_64bits_withSeed(key.data, key.size, seed);
}
