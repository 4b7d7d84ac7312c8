/*
 * What the patterns share. Each has one bug, which -DMENDED takes out:
 *
 *     perdure crash leak.c --run 'run pool' --recover 'recover pool'
 *     perdure crash leak.c --run 'run pool' --recover 'recover pool' -DMENDED
 */
#include <assert.h>
#include <libpmem.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Stores to one cache line persist in order on x86, which would hide some of these bugs. */
#define OWN_LINE _Alignas(64)

#define PERSIST(object) pmem_persist(&(object), sizeof(object))

enum { POOL_SIZE = 1 << 20 };

struct pool;

static void run(struct pool *pool);
static void recover(struct pool *pool);

int main(int count, char **arguments)
{
    if (count != 3) {
        fprintf(stderr, "usage: %s run|recover POOL\n", arguments[0]);
        return 2;
    }
    struct pool *pool = pmem_map_file(arguments[2], POOL_SIZE, PMEM_FILE_CREATE, 0600, NULL, NULL);
    if (!pool) {
        perror(arguments[2]);
        return 2;
    }
    if (strcmp(arguments[1], "run") == 0)
        run(pool);
    else
        recover(pool);
    return 0;
}
