/* The names in the scratch folder, and the contents of its files that are not pools. */
#include "world.h"

#include "paths.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct file *find_file(struct world *world, ino_t inode)
{
    for (uint32_t i = world->files.count; i-- > 0;)
        if (world->files.at[i].inode == inode)
            return &world->files.at[i];
    return NULL;
}

static struct file *add_file(struct world *world, ino_t inode)
{
    uint32_t index = PUSH(world->files, ((struct file){inode, .number = world->file_count++}));
    return &world->files.at[index];
}

static struct file *file_of(struct world *world, ino_t inode)
{
    struct file *file = find_file(world, inode);
    return file ? file : add_file(world, inode);
}

static void record(struct world *world, struct event fact, bool is_durable)
{
    fact.kind = EVENT_FACT;
    recorder_take(world->recorder, &fact);
    if (is_durable)
        recorder_take(world->recorder,
                      &(struct event){EVENT_SYNC, .continues = true, .key = fact.key});
}

static uint32_t site_here(struct world *world)
{
    struct site site = world->here();
    return recorder_site(world->recorder, &site);
}

static void record_contents(struct world *world, struct file *file, int descriptor, uint32_t site,
                            bool is_durable)
{
    file->blob = history_save_blob(world->history, ++world->blob_count, descriptor);
    file->has_blob = true;
    record(world,
           (struct event){.key = key_of(CONTENTS, file->number), .value = file->blob, .site = site},
           is_durable);
}

void folder_decide(struct world *world, const char *path, const struct stat *status)
{
    struct file *file = status->st_dev == world->device ? find_file(world, status->st_ino) : NULL;
    if (!file || !file->is_undecided)
        return;
    file->blob = images_read(world->images, key_of(CONTENTS, file->number), ALL_BYTES, 0);
    file->is_undecided = false;
    file->has_blob = true;
    world->news->files_read++;
    if (!(status->st_mode & S_IWUSR))
        chmod(path, status->st_mode | S_IWUSR);
    int descriptor = open(path, O_WRONLY | O_TRUNC);
    require(descriptor >= 0, "restore a file");
    history_copy_blob(world->history, file->blob, descriptor);
    close(descriptor);
    if (!(status->st_mode & S_IWUSR))
        chmod(path, status->st_mode);
}

void folder_note_new(struct world *world, const struct stat *status)
{
    folder_record_writes(world);
    struct file *old = find_file(world, status->st_ino);
    if (old)
        old->inode = 0;
    add_file(world, status->st_ino)->has_blob = true;
}

void folder_record_writes(struct world *world)
{
    if (!world->written.is_open)
        return;
    world->written.is_open = false;
    struct stat status;
    require(fstat(world->written.descriptor, &status) == 0, "look at a file");
    record_contents(world, file_of(world, status.st_ino), world->written.descriptor,
                    world->written.site, false);
    close(world->written.descriptor);
}

void folder_note_write(struct world *world, int descriptor)
{
    struct stat status, last;
    if (!world->recorder || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_dev != world->device)
        return;
    if (!world->written.is_open || fstat(world->written.descriptor, &last) != 0 ||
        last.st_ino != status.st_ino) {
        folder_record_writes(world);
        world->written.descriptor = files_reopen(descriptor, O_RDONLY);
        world->written.is_open = true;
    }
    world->written.site = site_here(world);
}

blob_id folder_blob_of(struct world *world, int descriptor)
{
    folder_record_writes(world);
    struct stat status;
    require(fstat(descriptor, &status) == 0, "look at a file");
    const struct file *file = file_of(world, status.st_ino);
    return file->has_blob ? file->blob
                          : history_save_blob(world->history, ++world->blob_count, descriptor);
}

struct listing {
    struct world *world;
    uint64_t version;
    bool saves_contents;
    uint64_t pool_names;
};

/* A symbolic link's target follows its name. */
static void describe_link(struct entry *entry, const char *path)
{
    size_t used = strlen(entry->name) + 1;
    ssize_t length = readlink(path, entry->name + used, MAX_NAME - used);
    if (length < 0 || (size_t)length >= MAX_NAME - used)
        give_up("the link `%s` is too long", entry->name);
}

static void describe_file(struct listing *listing, struct entry *entry, const char *path,
                          const struct stat *status)
{
    struct world *world = listing->world;
    const struct pool *pool = pools_by_status(world, status);
    if (pool) {
        entry->pool = pool->number;
        entry->blob = pool->blob;
        entry->size = pool->size;
        listing->pool_names += entry_digest(entry);
        return;
    }
    struct file *file = file_of(world, status->st_ino);
    entry->file = file->number;
    if (!file->is_undecided && (listing->saves_contents || !file->has_blob)) {
        int descriptor = open(path, O_RDONLY);
        require(descriptor >= 0, "open a file in the scratch folder");
        record_contents(world, file, descriptor, 0, true);
        close(descriptor);
    }
}

static void add_entry(void *context, const char *path, const struct stat *status)
{
    struct listing *listing = context;
    if (!S_ISDIR(status->st_mode) && !S_ISLNK(status->st_mode) && !S_ISREG(status->st_mode))
        return;
    struct entry entry = {listing->version, .mode = status->st_mode, .pool = NO_POOL};
    const char *name = paths_relative(listing->world->root, path);
    if (snprintf(entry.name, MAX_NAME, "%s", name) >= MAX_NAME - 1)
        give_up("a file's name is longer than %d bytes", MAX_NAME - 2);
    if (S_ISLNK(status->st_mode))
        describe_link(&entry, path);
    else if (S_ISREG(status->st_mode))
        describe_file(listing, &entry, path, status);
    PUSH(listing->world->recorder->entries, entry);
}

static void record_names(struct world *world, bool is_all_durable)
{
    world->news->has_changed_folder = true;
    if (!world->recorder)
        return;
    folder_record_writes(world);
    uint64_t version = (uint64_t)world->history->level << 32 | ++world->version_count;
    struct listing listing = {world, version, is_all_durable, 0};
    files_walk(world->root, FOLDER_FIRST, add_entry, &listing);
    record(world,
           (struct event){.key = key_of(NAMES, 0), .value = version, .site = site_here(world)},
           is_all_durable || listing.pool_names != world->pool_names);
    world->pool_names = listing.pool_names;
}

void folder_record_names(struct world *world)
{
    record_names(world, false);
}

void folder_take_as_durable(struct world *world)
{
    record_names(world, true);
}

static void sync_word(struct world *world, uint64_t key)
{
    recorder_take(world->recorder, &(struct event){EVENT_SYNC, .key = key});
}

void folder_sync(struct world *world, const struct stat *status)
{
    if (!world->recorder || (status && status->st_dev != world->device))
        return;
    folder_record_writes(world);
    if (!status || S_ISDIR(status->st_mode))
        sync_word(world, key_of(NAMES, 0));
    for (uint32_t i = 0; i < world->files.count; i++)
        if (!status || world->files.at[i].inode == status->st_ino)
            sync_word(world, key_of(CONTENTS, world->files.at[i].number));
}
