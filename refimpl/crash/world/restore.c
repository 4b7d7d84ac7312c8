/* Turns a version of the scratch folder back into files. */
#include "world.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void restore_forget_level(struct world *world, unsigned level)
{
    if (world->restored >> 32 >= level)
        world->restored = 0;
}

static void remove_entry(void *unused, const char *path, const struct stat *status)
{
    (void)unused, (void)status;
    require(remove(path) == 0, "empty the scratch folder");
}

typedef void word_writer(int file, uint64_t word, uint64_t value);

/* Writes each word of the pool that some run has changed, with its value in the image. */
static void write_words(struct world *world, unsigned pool, word_writer put, int file)
{
    for (unsigned level = 0; level < world->history->level; level++) {
        const struct trace *trace = &world->history->traces[level];
        for (const struct word *at = trace->words; at < trace->words + trace->count.words; at++) {
            if (pool_of(at->key) != pool)
                continue;
            uint64_t word = word_of(at->key);
            uint64_t first = pool < MAX_POOLS ? pools_first_value(&world->pools[pool], word) : 0;
            put(file, word, images_least(world->images, at->key, first));
        }
    }
}

static void write_word(int file, uint64_t word, uint64_t value)
{
    require(pwrite(file, &value, WORD, (off_t)(word * WORD)) == WORD, "write an image");
}

static void write_acknowledgement(int file, uint64_t key, uint64_t value)
{
    require(!value || dprintf(file, "%" PRIu64 " %" PRIu64 "\n", key, value) > 0, "write an image");
}

static int create(const char *path, mode_t mode)
{
    int file = open(path, O_RDWR | O_CREAT | O_EXCL, mode & ACCESSPERMS);
    require(file >= 0, "restore a file");
    return file;
}

static void make_whole_file(struct world *world, const struct entry *entry, int file)
{
    if (entry->pool == NO_POOL) {
        blob_id blob = images_least(world->images, key_of(CONTENTS, entry->file), 0);
        history_copy_blob(world->history, blob, file);
    } else {
        history_copy_blob(world->history, entry->blob, file);
        write_words(world, entry->pool, write_word, file);
        require(ftruncate(file, (off_t)entry->size) == 0, "write an image");
    }
    close(file);
}

static void make_undecided_file(struct world *world, const struct entry *entry, int file)
{
    if (entry->pool != NO_POOL) {
        require(ftruncate(file, (off_t)entry->size) == 0, "restore a file");
        pools_inherit(world, entry, file);
        return;
    }
    struct stat status = {0};
    require(file >= 0 && fstat(file, &status) == 0, "restore a file");
    PUSH(world->files, ((struct file){status.st_ino, entry->file, .is_undecided = true}));
    close(file);
}

/* An earlier name of the same file, in a version that begins at `first`. */
static const struct entry *twin_of(const struct entry *entry, const struct entry *first)
{
    for (; first < entry; first++)
        if (S_ISREG(first->mode) && first->pool == entry->pool && first->file == entry->file)
            return first;
    return NULL;
}

typedef void file_maker(struct world *world, const struct entry *entry, int file);

static void make_entries(struct world *world, uint64_t version, const char *folder,
                         file_maker make_file)
{
    const struct trace *trace = &world->history->traces[version >> 32];
    const struct entry *first = NULL, *twin;
    world->pool_names = 0;
    for (size_t i = 0; i < trace->count.entries; i++) {
        const struct entry *entry = &trace->entries[i];
        if (entry->version != version)
            continue;
        first = first ? first : entry;
        world->pool_names += entry->pool == NO_POOL ? 0 : entry_digest(entry);
        char path[PATH_MAX], other[PATH_MAX];
        format_path(path, "%s/%s", folder, entry->name);
        if (S_ISDIR(entry->mode))
            require(mkdir(path, S_IRWXU) == 0, "restore a folder");
        else if (S_ISLNK(entry->mode))
            require(symlink(strchr(entry->name, '\0') + 1, path) == 0, "restore a link");
        else if ((twin = twin_of(entry, first)))
            require(link(format_path(other, "%s/%s", folder, twin->name), path) == 0,
                    "restore a link");
        else
            make_file(world, entry, create(path, entry->mode));
    }
}

void restore_scratch(struct world *world, uint64_t version)
{
    if (version == world->restored)
        return;
    pools_drop_all(world);
    world->files.count = 0;
    files_walk(world->root, FOLDER_LAST, remove_entry, NULL);
    make_entries(world, version, world->root, make_undecided_file);
    world->restored = version;
}

void restore_image(struct world *world, const char *folder)
{
    uint64_t version = images_least(world->images, key_of(NAMES, 0), 0);
    restore_scratch(world, version); /* for the pools' first values */
    make_entries(world, version, folder, make_whole_file);
    char path[PATH_MAX];
    int file = create(format_path(path, "%s/.acknowledged", folder), DEFFILEMODE);
    write_words(world, ACKNOWLEDGEMENTS, write_acknowledgement, file);
    close(file);
}
