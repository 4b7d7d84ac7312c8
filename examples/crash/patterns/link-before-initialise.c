/* An item is reachable before its fields are set. After lenovo/memcached-pmem issue 4. */
#include "pattern.h"

enum { ITEMS = 4 };

struct item {
    OWN_LINE uint64_t next;
    uint64_t length;
};

struct pool {
    OWN_LINE uint64_t head;
    struct item items[ITEMS];
};

static void initialise(struct item *item)
{
    item->length = 24; /* lost */
    PERSIST(*item);
}

static void link_in(struct pool *pool, uint64_t index)
{
    pool->items[index].next = pool->head;
    PERSIST(pool->items[index]);
    pool->head = index; /* survives */
    PERSIST(pool->head);
}

static void run(struct pool *pool)
{
    for (uint64_t index = 1; index < ITEMS; index++) {
#ifdef MENDED
        initialise(&pool->items[index]);
        link_in(pool, index);
#else
        link_in(pool, index);
        initialise(&pool->items[index]);
#endif
    }
}

static void recover(struct pool *pool)
{
    for (uint64_t index = pool->head; index != 0; index = pool->items[index].next)
        assert(pool->items[index].length == 24);
}
