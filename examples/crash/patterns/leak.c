/* A crash during allocation loses the block. After microsoft/pmwcas pull 8. */
#include "pattern.h"

enum { BLOCKS = 3 };

struct pool {
    OWN_LINE uint64_t is_taken[BLOCKS];
    OWN_LINE uint64_t is_owned[BLOCKS];
    OWN_LINE uint64_t in_transit; /* a block's number plus one */
};

static void run(struct pool *pool)
{
    for (uint64_t block = 0; block < BLOCKS; block++) {
#ifdef MENDED
        pool->in_transit = block + 1;
        PERSIST(pool->in_transit);
#endif
        pool->is_taken[block] = 1; /* survives */
        PERSIST(pool->is_taken[block]);
        pool->is_owned[block] = 1; /* lost */
        PERSIST(pool->is_owned[block]);
    }
}

static void recover(struct pool *pool)
{
    if (pool->in_transit && !pool->is_owned[pool->in_transit - 1]) {
        pool->is_taken[pool->in_transit - 1] = 0;
        PERSIST(pool->is_taken);
    }
    for (int block = 0; block < BLOCKS; block++)
        assert(pool->is_taken[block] == pool->is_owned[block]);
}
