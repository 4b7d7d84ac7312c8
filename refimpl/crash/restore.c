#include "restore.h"

#include "files.h"
#include "folder.h"
#include "images.h"
#include "libc.h"

#include <ftw.h>
#include <inttypes.h>
#include <string.h>

enum { OPEN_FOLDERS = 16 };

static uint64_t restored; /* the version in the scratch folder, or 0 */

void restore_invalidate(void)
{
    restored = 0;
}

void restore_forget_level(unsigned level)
{
    if (restored >> 32 >= level)
        restore_invalidate();
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type;
    return place->level > 0 ? libc()->remove(path) : 0;
}

static void copy_blob(struct blob blob, int to)
{
    int from = files_open_blob(blob);
    files_copy(from, to);
    close(from);
}

/* Calls `visit` on each word of the pool that some run has changed, with its value in the image. */
static void each_word(unsigned pool, void visit(uint64_t word, uint64_t value, int file), int file)
{
    for (const struct trace *trace = traces; trace < traces + session.level; trace++)
        for (size_t i = 0; i < trace->count.words; i++)
            if (pool_of(trace->words[i].key) == pool)
                visit(word_of(trace->words[i].key), images_least(trace->words[i].key), file);
}

static void write_word(uint64_t word, uint64_t value, int file)
{
    require(pwrite(file, &value, WORD, (off_t)(word * WORD)) == WORD, "write an image");
}

static void write_acknowledgement(uint64_t key, uint64_t value, int file)
{
    require(!value || dprintf(file, "%" PRIu64 " %" PRIu64 "\n", key, value) > 0, "write an image");
}

static int create(const char *path, mode_t mode)
{
    int file = libc()->openat(AT_FDCWD, path, O_RDWR | O_CREAT | O_EXCL, mode & ACCESSPERMS);
    require(file >= 0, "restore a file");
    return file;
}

static void make_file(const struct entry *entry, const char *path, bool is_image)
{
    int file = create(path, entry->mode);
    if (is_image || entry->pool == NO_POOL)
        copy_blob(entry->blob, file);
    if (is_image)
        each_word(entry->pool, write_word, file);
    require(libc()->ftruncate(file, (off_t)entry->size) == 0, "restore a file");
    if (!is_image && entry->pool != NO_POOL) {
        pools_inherit(entry, file);
        return;
    }
    close(file);
    if (!is_image)
        folder_watch(path, false);
}

static void make_entries(uint64_t version, const char *folder, bool is_image)
{
    const struct trace *trace = &traces[version >> 32];
    const char *first_names[MAX_POOLS + 1] = {0};
    for (size_t i = 0; i < trace->count.entries; i++) {
        const struct entry *entry = &trace->entries[i];
        if (entry->version != version)
            continue;
        char path[PATH_MAX], twin[PATH_MAX];
        format_path(path, "%s/%s", folder, entry->name);
        if (S_ISDIR(entry->mode)) {
            require(libc()->mkdirat(AT_FDCWD, path, S_IRWXU) == 0, "restore a folder");
            if (!is_image)
                folder_watch(path, true);
        } else if (S_ISLNK(entry->mode)) {
            require(symlink(strchr(entry->name, '\0') + 1, path) == 0, "restore a link");
        } else if (entry->pool != NO_POOL && first_names[entry->pool]) {
            format_path(twin, "%s/%s", folder, first_names[entry->pool]);
            require(libc()->linkat(AT_FDCWD, twin, AT_FDCWD, path, 0) == 0, "restore a link");
        } else {
            first_names[entry->pool] = entry->name;
            make_file(entry, path, is_image);
        }
    }
}

void restore_scratch(uint64_t version)
{
    if (version == restored)
        return;
    pools_drop_all();
    require(nftw(session.root, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0,
            "empty the scratch folder");
    make_entries(version, session.root, false);
    folder_watch(session.root, true);
    folder_forget();
    restored = version;
}

void restore_image(const char *folder)
{
    uint64_t version = images_least(key_of(FOLDER, 0));
    restore_scratch(version); /* for the pools' first values */
    make_entries(version, folder, true);
    char path[PATH_MAX];
    int file = create(format_path(path, "%s/" ACKNOWLEDGED_FILE, folder), DEFFILEMODE);
    each_word(ACKNOWLEDGEMENTS, write_acknowledgement, file);
    close(file);
}
