/* A value wider than a word survives in part. After lenovo/memcached-pmem pull 5. */
#include "pattern.h"

static const char old_value[24] = "the old value, in full";
static const char new_value[24] = "A NEW ONE TAKES OVER";

struct pool {
    OWN_LINE uint64_t current; /* 0 if there is no value */
    OWN_LINE char values[3][24];
};

static void put_in(struct pool *pool, uint64_t slot, const char *value)
{
    pmem_memcpy_persist(pool->values[slot], value, sizeof old_value); /* lost, survives */
    pool->current = slot;
    PERSIST(pool->current);
}

static void run(struct pool *pool)
{
    put_in(pool, 1, old_value);
#ifdef MENDED
    put_in(pool, 2, new_value);
#else
    put_in(pool, 1, new_value);
#endif
}

static void recover(struct pool *pool)
{
    const char *value = pool->values[pool->current];
    if (pool->current)
        assert(strcmp(value, old_value) == 0 || strcmp(value, new_value) == 0);
}
