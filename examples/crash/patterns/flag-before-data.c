/*
 * A slot's valid bit is set before its key and value are flushed.
 * After a bug in level hashing, number 7 in the list of cosmoss-jigu/witcher.
 */
#include "pattern.h"

enum { SLOTS = 3 };

struct slot {
    OWN_LINE char key[16];
    char value[16];
};

struct pool {
    OWN_LINE uint8_t is_valid[SLOTS];
    struct slot slots[SLOTS];
};

static const char *const keys[SLOTS] = {"ash", "birch", "cedar"};

static void run(struct pool *pool)
{
    for (int i = 0; i < SLOTS; i++) {
        memcpy(pool->slots[i].key, keys[i], strlen(keys[i]) + 1); /* lost */
        strcpy(pool->slots[i].value, "a tree");
#ifdef MENDED
        PERSIST(pool->slots[i]);
        pool->is_valid[i] = 1;
#else
        pool->is_valid[i] = 1; /* survives */
        PERSIST(pool->slots[i]);
#endif
        PERSIST(pool->is_valid[i]);
    }
}

static void recover(struct pool *pool)
{
    for (int i = 0; i < SLOTS; i++)
        if (pool->is_valid[i]) {
            assert(strcmp(pool->slots[i].key, keys[i]) == 0);
            assert(strcmp(pool->slots[i].value, "a tree") == 0);
        }
}
