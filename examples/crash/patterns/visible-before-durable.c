/*
 * A second thread builds on a root that a crash can still lose.
 * After utsaslab/RECIPE commit 94dc38f.
 */
#include "pattern.h"

#include <pthread.h>

struct pool {
    OWN_LINE uint64_t root;
    OWN_LINE uint64_t keys_under_new_root;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *grow(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&lock);
    pool->root = 1; /* lost */
#ifdef MENDED
    PERSIST(pool->root);
    pthread_mutex_unlock(&lock);
#else
    pthread_mutex_unlock(&lock);
    PERSIST(pool->root);
#endif
    return NULL;
}

static void run(struct pool *pool)
{
    pthread_t grower;
    pthread_create(&grower, NULL, grow, pool);

    pthread_mutex_lock(&lock);
    if (pool->root == 1) {
        pool->keys_under_new_root = 1; /* survives */
        PERSIST(pool->keys_under_new_root);
    }
    pthread_mutex_unlock(&lock);
    pthread_join(grower, NULL);
}

static void recover(struct pool *pool)
{
    if (pool->keys_under_new_root > 0)
        assert(pool->root == 1);
}
