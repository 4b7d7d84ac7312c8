/*
 * A depth persists before the directory that it describes.
 * After a bug in CCEH, number 24 in the list of cosmoss-jigu/witcher.
 */
#include "pattern.h"

struct pool {
    OWN_LINE uint64_t depth; /* the directory has 2^depth entries */
    OWN_LINE uint64_t directory[2];
};

static void double_directory(struct pool *pool)
{
    pool->directory[1] = pool->directory[0]; /* lost */
    PERSIST(pool->directory);
}

static void deepen(struct pool *pool)
{
    pool->depth = 1; /* survives */
    PERSIST(pool->depth);
}

static void run(struct pool *pool)
{
    pool->directory[0] = 9;
    PERSIST(pool->directory);
#ifdef MENDED
    double_directory(pool);
    deepen(pool);
#else
    deepen(pool);
    double_directory(pool);
#endif
}

static void recover(struct pool *pool)
{
    if (pool->depth == 1)
        assert(pool->directory[1] == 9);
}
