#include "world.h"

#include "paths.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FILLED_SIZE (MAX_POOL_SIZE / WORD)
#define PAGES_SIZE (MAX_POOL_SIZE / PAGE)

enum { PAGE_WORDS = PAGE / WORD, READ_AHEAD = 128 /* words */ };

struct pool *pools_by_status(struct world *world, const struct stat *status)
{
    for (struct pool *pool = world->pools; pool < world->pools + world->pool_count; pool++)
        if (pool->is_live && pool->inode == status->st_ino && world->device == status->st_dev)
            return pool;
    return NULL;
}

struct pool *pools_by_descriptor(struct world *world, int descriptor)
{
    struct stat status;
    bool may_be = world->pool_count > 0 && fstat(descriptor, &status) == 0;
    return may_be ? pools_by_status(world, &status) : NULL;
}

static void open_pool(struct world *world, struct pool *pool, const char *name)
{
    struct stat status;
    require(fstat(pool->descriptor, &status) == 0, "look at a pool");
    (void)snprintf(pool->name, sizeof pool->name, "%s", name);
    pool->is_live = true;
    pool->inode = status.st_ino;
    pool->size = (uint64_t)status.st_size;
    pool->words = mmap(NULL, MAX_POOL_SIZE, PROT_READ | (pool->is_inherited ? PROT_WRITE : 0),
                       MAP_SHARED | MAP_NORESERVE, pool->descriptor, 0);
    require(pool->words != MAP_FAILED, "map a pool");
    madvise(pool->words, MAX_POOL_SIZE, MADV_RANDOM); /* reading ahead only zeroes holes */
    pool->first = history_map_blob(world->history, pool->blob, &pool->first_size);
}

struct pool *pools_adopt(struct world *world, int descriptor)
{
    struct pool *pool = pools_by_descriptor(world, descriptor);
    if (pool) {
        world->news->pools_mapped++;
        return pool;
    }
    char link[PATH_MAX], target[PATH_MAX] = "";
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        readlink(format_path(link, "/proc/self/fd/%d", descriptor), target, PATH_MAX - 1) < 0)
        return NULL;
    const char *name = paths_relative(world->root, target);
    if (!name) {
        if (status.st_nlink > 0 && (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY)
            give_up("the program maps %s, which is outside its scratch folder", target);
        return NULL;
    }

    world->news->pools_mapped++;
    if (!world->recorder)
        return NULL;
    if (world->pool_count == MAX_POOLS || (uint64_t)status.st_size > MAX_POOL_SIZE)
        give_up("the limit is %d pools of 64 GiB each", MAX_POOLS);
    pool = &world->pools[world->pool_count];
    *pool = (struct pool){.number = world->pool_count++,
                          .descriptor = files_reopen(descriptor, O_RDONLY)};
    pool->blob = folder_blob_of(world, pool->descriptor);
    open_pool(world, pool, name);
    folder_record_names(world);
    return pool;
}

void pools_inherit(struct world *world, const struct entry *entry, int descriptor)
{
    struct pool *pool = &world->pools[entry->pool];
    *pool = (struct pool){.number = entry->pool,
                          .is_inherited = true,
                          .descriptor = set_aside(descriptor),
                          .blob = entry->blob,
                          .is_fresh = reserve(PAGES_SIZE, MAP_SHARED)};
    pool->pages = reserve(PAGES_SIZE + FILLED_SIZE, MAP_PRIVATE);
    pool->filled = pool->pages + PAGES_SIZE;
    open_pool(world, pool, entry->name);
    world->pool_count = MAX(world->pool_count, entry->pool + 1);
}

void pools_drop_all(struct world *world)
{
    for (struct pool *pool = world->pools; pool < world->pools + world->pool_count; pool++) {
        if (!pool->words)
            continue;
        munmap(pool->words, MAX_POOL_SIZE);
        munmap(pool->pages, PAGES_SIZE + FILLED_SIZE);
        munmap(pool->is_fresh, PAGES_SIZE);
        if (pool->first)
            munmap(pool->first, pool->first_size);
        close(pool->descriptor);
        *pool = (struct pool){0};
    }
    world->pool_count = 0;
}

void pools_resize(struct world *world, struct pool *pool)
{
    uint64_t old = pool->size;
    pool->size = (uint64_t)lseek(pool->descriptor, 0, SEEK_END);
    if (pool->size > MAX_POOL_SIZE)
        give_up("the pool `%s` grew past the limit of 64 GiB", pool->name);
    bool is_in_use = pool->size > 0;
    for (uint32_t i = 0; i < world->mappings.count; i++)
        is_in_use |= world->mappings.at[i].pool == pool;
    if (pool->size < old && is_in_use)
        give_up("the pool `%s` was cut short, which is not modelled", pool->name);
    pool->is_live = pool->size >= old;
    if (!pool->is_live)
        folder_note_new(world, &(struct stat){.st_ino = pool->inode});
    if (pool->size != old)
        folder_record_names(world);
}

uint64_t pools_first_value(const struct pool *pool, uint64_t word)
{
    return word * WORD < pool->first_size ? pool->first[word] : 0;
}

static void see_page(struct world *world, struct pool *pool, uint64_t page)
{
    uint64_t start = page * PAGE_WORDS;
    if (images_vary(world->images, key_of(pool->number, start),
                    key_of(pool->number, start + PAGE_WORDS))) {
        pool->pages[page] = PAGE_VARIES;
        pool->is_fresh[page] = false;
        return;
    }
    for (uint64_t word = start; !pool->is_fresh[page] && word < start + PAGE_WORDS; word++)
        if (pool->words[word] != pools_first_value(pool, word))
            pool->words[word] = pools_first_value(pool, word);
    pool->is_fresh[page] = true;
    pool->pages[page] = PAGE_READ;
}

static bool varies(struct world *world, struct pool *pool, uint64_t word)
{
    if (pool->pages[word / PAGE_WORDS] == PAGE_UNSEEN)
        see_page(world, pool, word / PAGE_WORDS);
    return pool->pages[word / PAGE_WORDS] == PAGE_VARIES;
}

static void fill(struct pool *pool, uint64_t word, uint8_t bytes, uint64_t value)
{
    /* The last recovery often left the same value, and then the page stays clean. */
    uint64_t whole = blend(pool->words[word], value, bytes);
    if (whole != pool->words[word])
        pool->words[word] = whole;
    pool->filled[word] |= bytes;
}

/* False if some bytes are still missing. */
static bool fill_if_decided(struct world *world, struct pool *pool, uint64_t word)
{
    uint8_t missing = (uint8_t)~pool->filled[word];
    uint64_t value;
    if (missing && images_agree(world->images, key_of(pool->number, word), missing,
                                pools_first_value(pool, word), &value))
        fill(pool, word, missing, value);
    return pool->filled[word] == ALL_BYTES;
}

void pools_read(struct world *world, struct span span)
{
    struct pool *pool = span.pool;
    if (!pool->is_inherited)
        return;
    EACH_WORD (word, span.offset, span.size) {
        if (!varies(world, pool, word))
            continue;
        uint8_t missing = bytes_in(word, span.offset, span.size) & (uint8_t)~pool->filled[word];
        if (!missing)
            continue;
        fill(pool, word, missing,
             images_read(world->images, key_of(pool->number, word), missing,
                         pools_first_value(pool, word)));
        uint64_t next = word + 1;
        while (next % READ_AHEAD != 0 && fill_if_decided(world, pool, next))
            next++;
    }
}

void pools_prepare_store(struct world *world, struct span span)
{
    struct pool *pool = span.pool;
    if (!pool->is_inherited)
        return;
    EACH_WORD (word, span.offset, span.size) {
        if (!varies(world, pool, word)) {
            pool->pages[word / PAGE_WORDS] = PAGE_WRITTEN;
            pool->is_fresh[word / PAGE_WORDS] = false;
        } else if (world->recorder) {
            /* The next recovery need not branch on a store of the value that was there. */
            fill_if_decided(world, pool, word);
        }
    }
}

struct value pools_old_value(const struct pool *pool, uint64_t word)
{
    bool is_partial = pool->is_inherited && pool->pages[word / PAGE_WORDS] == PAGE_VARIES;
    uint8_t known = is_partial ? pool->filled[word] : ALL_BYTES;
    return (struct value){pool->words[word] & bits_of(known), known};
}

void pools_overwrite(struct span span)
{
    if (span.pool->is_inherited)
        EACH_WORD (word, span.offset, span.size)
            if (span.pool->pages[word / PAGE_WORDS] == PAGE_VARIES)
                span.pool->filled[word] |= bytes_in(word, span.offset, span.size);
}

static void expect(const struct pool *pool, uint64_t word, uint64_t found, uint64_t expected)
{
    if (found != expected)
        give_up("the pool `%s` has changed at offset %" PRIu64 " in a way that was not seen, "
                "such as by another process",
                pool->name, word * WORD);
}

static void check_pool(const struct recorder *recorder, const struct pool *pool)
{
    for (uint32_t i = 0; i < recorder->pieces.count; i++) {
        const struct piece *piece = &recorder->pieces.at[i];
        uint64_t word = word_of(piece->key);
        if (pool_of(piece->key) != pool->number)
            continue;
        if (!piece->previous)
            expect(pool, word, piece->store.value, pools_first_value(pool, word));
        if (table_get(&recorder->newest_of_word, piece->key) == i + 1)
            expect(pool, word, pool->words[word], piece->store.value);
    }
    for (struct extent data = {0}; files_next_data(pool->descriptor, &data);)
        EACH_WORD (word, (uint64_t)data.start, (uint64_t)(data.end - data.start))
            if (pool->words[word] != pools_first_value(pool, word) &&
                !table_get(&recorder->newest_of_word, key_of(pool->number, word)))
                expect(pool, word, pool->words[word], pools_first_value(pool, word));
}

void pools_check_unchanged(struct world *world)
{
    for (struct pool *pool = world->pools; pool < world->pools + world->pool_count; pool++) {
        if (pool->is_live && !pool->is_inherited)
            pools_resize(world, pool);
        if (pool->is_live && !pool->is_inherited)
            check_pool(world->recorder, pool);
    }
}
