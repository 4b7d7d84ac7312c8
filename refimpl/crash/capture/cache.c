#include "cache.h"

#include <string.h>
#include <sys/mman.h>

void cache_begin(void)
{
    static bool is_mapped;
    int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE;
    require(mmap(cache(), sizeof *cache(), PROT_READ | PROT_WRITE | PROT_EXEC,
                 flags | (is_mapped ? MAP_FIXED : MAP_FIXED_NOREPLACE), -1, 0) == cache(),
            "map memory for translated code");
    is_mapped = true;
    cache()->probes[PROBE_OF_LOOKUP].kind = PROBE_LOOKUP;
    cache()->probes[PROBE_OF_FAULT].kind = PROBE_FAULT;
    cache()->probe_count = PROBE_OF_FAULT + 1;
}

void cache_forget_blocks(void)
{
    memset(cache()->buckets, 0, sizeof cache()->buckets);
}

uintptr_t cache_find(enum mode mode, uintptr_t pc)
{
    for (uintptr_t code = cache()->buckets[mode][pc % BUCKETS]; code;) {
        const struct block *block = (const struct block *)code - 1;
        if (block->pc == pc)
            return block->body;
        code = block->next;
    }
    return 0;
}

const struct origin *cache_origin_of(uintptr_t code)
{
    if (code - (uintptr_t)cache()->code >= cache()->used)
        return NULL;
    uint32_t low = 0, high = cache()->origin_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        if (cache()->origins[middle].code <= code)
            low = middle;
        else
            high = middle;
    }
    return &cache()->origins[low];
}
