/* What a link points to is flushed, and the link is not. After utsaslab/RECIPE commit 80f0808. */
#include "pattern.h"

struct leaf {
    OWN_LINE uint64_t key;
};

struct pool {
    OWN_LINE uint64_t size;
    OWN_LINE uint64_t child;
    struct leaf leaves[2];
};

static void run(struct pool *pool)
{
    pool->leaves[1].key = 42;
    PERSIST(pool->leaves[1]);
    pool->child = 1; /* lost */
#ifdef MENDED
    PERSIST(pool->child);
#else
    PERSIST(pool->leaves[pool->child]);
#endif
    pool->size = 1; /* survives */
    PERSIST(pool->size);
}

static void recover(struct pool *pool)
{
    if (pool->size == 1)
        assert(pool->leaves[pool->child].key == 42);
}
