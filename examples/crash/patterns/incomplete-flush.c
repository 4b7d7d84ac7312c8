/* A resize flushes only the first bucket's chain. After utsaslab/RECIPE commit 950ae0e. */
#include "pattern.h"

enum { BUCKETS = 4, CHAIN = 3, KEYS = BUCKETS * CHAIN };

struct link {
    OWN_LINE uint64_t key;
};

struct pool {
    OWN_LINE uint64_t is_resized;
    struct link chains[BUCKETS][CHAIN];
};

static void run(struct pool *pool)
{
    for (uint64_t key = 0; key < KEYS; key++)
        pool->chains[key % BUCKETS][key / BUCKETS].key = key + 1; /* lost */

    for (int bucket = 0; bucket < BUCKETS; bucket++) {
#ifdef MENDED
        struct link *chain = pool->chains[bucket];
#else
        struct link *chain = pool->chains[0];
#endif
        pmem_flush(chain, CHAIN * sizeof *chain);
    }
    pmem_drain();
    pool->is_resized = 1; /* survives */
    PERSIST(pool->is_resized);
}

static void recover(struct pool *pool)
{
    for (uint64_t key = 0; pool->is_resized && key < KEYS; key++)
        assert(pool->chains[key % BUCKETS][key / BUCKETS].key == key + 1);
}
