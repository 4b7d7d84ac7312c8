/*
 * A log has two parts, which a commit clears one after the other. Recovery finds the
 * first clear and skips the second, which the next rollback would then apply.
 * After pmem/pmdk issue 5461.
 */
#include "pattern.h"

/* An old balance plus one, or 0 for no entry. */
struct part {
    OWN_LINE uint64_t saved;
};

struct pool {
    struct part log[2];
    OWN_LINE uint64_t balances[2];
};

static void clear_first_part(struct pool *pool)
{
    pool->log[0].saved = 0; /* survives */
    PERSIST(pool->log[0]);
}

static void clear_second_part(struct pool *pool)
{
    pool->log[1].saved = 0; /* lost */
    PERSIST(pool->log[1]);
}

static void run(struct pool *pool)
{
    for (int i = 0; i < 2; i++) {
        pool->log[i].saved = pool->balances[i] + 1;
        PERSIST(pool->log[i]);
        pool->balances[i] += 5;
        PERSIST(pool->balances[i]);
    }
    clear_first_part(pool); /* the commit */
    clear_second_part(pool);
}

static void recover(struct pool *pool)
{
    if (pool->log[0].saved) {
        for (int i = 0; i < 2 && pool->log[i].saved; i++)
            pool->balances[i] = pool->log[i].saved - 1;
        PERSIST(pool->balances);
        clear_second_part(pool);
        clear_first_part(pool);
    }
#ifdef MENDED
    clear_second_part(pool);
#endif
    assert(pool->balances[0] == pool->balances[1]);
    assert(!pool->log[0].saved && !pool->log[1].saved);
}
