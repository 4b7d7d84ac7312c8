#include "pools.h"

#include "files.h"
#include "folder.h"
#include "libc.h"
#include "mappings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* One reservation holds `shadow`, `filled` and `shadowed`. */
#define TABLES_SIZE (MAX_POOL_SIZE + 2 * (MAX_POOL_SIZE / WORD))

static struct pool pools[MAX_POOLS];
static unsigned adopted;

unsigned pools_count(void)
{
    return adopted + (session.level > 0 ? (unsigned)traces[session.level - 1].count.pools : 0);
}

struct pool *pools_by_number(unsigned number)
{
    return number < MAX_POOLS && pools[number].is_live ? &pools[number] : NULL;
}

struct pool *pools_by_status(const struct stat *status)
{
    for (struct pool *pool = pools; pool < pools + pools_count(); pool++)
        if (pool->is_live && pool->inode == status->st_ino && pool->device == status->st_dev)
            return pool;
    return NULL;
}

struct pool *pools_by_descriptor(int descriptor)
{
    struct stat status;
    if (!session.is_watching || pools_count() == 0 || fstat(descriptor, &status) != 0 ||
        !pools_by_status(&status))
        return NULL;
    folder_poll(); /* it may have been emptied as it was opened */
    return pools_by_status(&status);
}

static void *map_file(void *address, size_t size, int protection, int flags, int descriptor)
{
    void *memory = libc()->mmap(address, size, protection, flags | MAP_NORESERVE, descriptor, 0);
    require(memory != MAP_FAILED, "map a pool");
    madvise(memory, size, MADV_RANDOM); /* reading ahead in a sparse file only zeroes pages */
    return memory;
}

static void open_pool(struct pool *pool, const char *name)
{
    struct stat status;
    require(fstat(pool->descriptor, &status) == 0, "look at a pool");
    (void)snprintf(pool->name, sizeof pool->name, "%s", name);
    pool->is_live = true;
    pool->device = status.st_dev;
    pool->inode = status.st_ino;
    pool->size = (uint64_t)status.st_size;
    pool->watch = folder_watch_pool(pool->descriptor);
    pool->words = map_file(NULL, MAX_POOL_SIZE, PROT_READ | (pool->is_inherited ? PROT_WRITE : 0),
                           MAP_SHARED, pool->descriptor);
    pool->shadow = reserve(TABLES_SIZE, MAP_PRIVATE);
    pool->filled = (uint8_t *)pool->shadow + MAX_POOL_SIZE;
    pool->shadowed = pool->filled + MAX_POOL_SIZE / WORD;

    int blob = files_open_blob(pool->blob);
    pool->first_size = (uint64_t)lseek(blob, 0, SEEK_END);
    if (pool->first_size > 0 && pool->is_inherited)
        pool->first = map_file(NULL, pool->first_size, PROT_READ, MAP_SHARED, blob);
    else if (pool->first_size > 0)
        map_file(pool->shadow, pool->first_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
                 blob);
    close(blob);
}

struct pool *pools_adopt(int descriptor, uintptr_t pc)
{
    struct pool *pool = pools_by_descriptor(descriptor);
    if (pool) {
        outcome->pools_mapped++;
        return pool;
    }
    char link[PATH_MAX], target[PATH_MAX] = "";
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        readlink(format_path(link, "/proc/self/fd/%d", descriptor), target, PATH_MAX - 1) < 0)
        return NULL;
    const char *name = folder_relative(target);
    if (!name) {
        if (status.st_nlink > 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
            give_up(pc, "the program maps %s, which is outside its scratch folder", target);
        return NULL;
    }

    outcome->pools_mapped++;
    folder_poll();
    folder_note_change();
    if (!session.is_recording)
        return NULL;
    if (pools_count() == MAX_POOLS || (uint64_t)status.st_size > MAX_POOL_SIZE)
        give_up(pc, "the limit is %d pools of 64 GiB each", MAX_POOLS);
    pool = &pools[pools_count()];
    /* Opened afresh, so that it shares neither a lock nor an offset with the program's. */
    *pool = (struct pool){.number = pools_count(),
                          .descriptor = set_aside(libc()->openat(AT_FDCWD, link, O_RDONLY))};
    adopted++;
    pool->blob = files_save_blob(pool->descriptor);
    open_pool(pool, name);
    return pool;
}

void pools_inherit(const struct entry *entry, int descriptor)
{
    pools[entry->pool] = (struct pool){.number = entry->pool,
                                       .is_inherited = true,
                                       .descriptor = set_aside(descriptor),
                                       .blob = entry->blob};
    open_pool(&pools[entry->pool], entry->name);
}

void pools_drop_all(void)
{
    for (struct pool *pool = pools; pool < pools + MAX_POOLS; pool++) {
        if (!pool->words)
            continue;
        libc()->munmap(pool->words, MAX_POOL_SIZE);
        libc()->munmap(pool->shadow, TABLES_SIZE);
        if (pool->first)
            libc()->munmap((void *)pool->first, pool->first_size);
        close(pool->descriptor);
        *pool = (struct pool){0};
    }
}

bool pools_resize(struct pool *pool)
{
    uint64_t old = pool->size;
    pool->size = (uint64_t)lseek(pool->descriptor, 0, SEEK_END);
    if (pool->size > MAX_POOL_SIZE)
        give_up(0, "the pool `%s` grew past the limit of 64 GiB", pool->name);
    if (pool->size < old && (pool->size > 0 || mappings_include(pool)))
        give_up(0, "the pool `%s` was cut short, which is not modelled", pool->name);
    pool->is_live = pool->size >= old;
    return pool->size != old;
}

uint64_t pools_first_value(uint64_t key)
{
    const struct pool *pool = pools_by_number(pool_of(key));
    return pool && word_of(key) * WORD < pool->first_size ? pool->first[word_of(key)] : 0;
}

void pools_check_word(const struct pool *pool, uint64_t word, uintptr_t pc)
{
    if (word * WORD >= pool->size)
        return;
    uint8_t bytes = pool->is_inherited ? pool->filled[word] & pool->shadowed[word] : ALL_BYTES;
    if ((pool->words[word] ^ pool->shadow[word]) & bits_of(bytes))
        give_up(pc,
                "the pool `%s` has changed at offset %" PRIu64 " in a way that was not seen: by "
                "inline assembly, code that was not instrumented, or another process",
                pool->name, word * WORD);
}

void pools_check_unchanged(void)
{
    folder_poll();
    for (const struct pool *pool = pools; pool < pools + pools_count(); pool++) {
        if (!pool->is_live || pool->is_inherited)
            continue;
        for (struct extent data = {0}; files_next_data(pool->descriptor, &data);)
            for (off_t word = data.start / WORD; word * WORD < data.end; word++)
                pools_check_word(pool, (uint64_t)word, 0);
    }
}
