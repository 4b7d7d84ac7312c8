/* Splitting a chunk updates two headers in the wrong order. After pmem/pmdk issue 4945. */
#include "pattern.h"

enum { UNITS = 8, TAKEN = 3 };

/* A chunk's header says how far it is to the next. */
struct header {
    OWN_LINE uint64_t units;
};

struct pool {
    struct header headers[UNITS];
};

static void shrink_first(struct pool *pool)
{
    pool->headers[0].units = TAKEN; /* survives */
    PERSIST(pool->headers[0]);
}

static void describe_rest(struct pool *pool)
{
    pool->headers[TAKEN].units = UNITS - TAKEN; /* lost */
    PERSIST(pool->headers[TAKEN]);
}

static void run(struct pool *pool)
{
    pool->headers[0].units = UNITS;
    PERSIST(pool->headers[0]);
#ifdef MENDED
    describe_rest(pool);
    shrink_first(pool);
#else
    shrink_first(pool);
    describe_rest(pool);
#endif
}

static void recover(struct pool *pool)
{
    if (pool->headers[0].units == 0)
        return;
    for (uint64_t unit = 0; unit < UNITS; unit += pool->headers[unit].units)
        assert(pool->headers[unit].units > 0);
}
