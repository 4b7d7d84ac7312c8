/* A tree's constructor never flushes the root. After DICL/FAST_FAIR issue 13. */
#include "pattern.h"

struct node {
    OWN_LINE uint64_t capacity;
};

struct pool {
    OWN_LINE uint64_t is_built;
    OWN_LINE uint64_t root;
    struct node nodes[2];
};

static void run(struct pool *pool)
{
    pool->nodes[1].capacity = 7;
    PERSIST(pool->nodes[1]);
    pool->root = 1; /* lost */
#ifdef MENDED
    PERSIST(pool->root);
#endif
    pool->is_built = 1; /* survives */
    PERSIST(pool->is_built);
}

static void recover(struct pool *pool)
{
    if (pool->is_built)
        assert(pool->nodes[pool->root].capacity == 7);
}
