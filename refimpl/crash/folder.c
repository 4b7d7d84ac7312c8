#include "folder.h"

#include "files.h"
#include "libc.h"
#include "record.h"

#include <errno.h>
#include <ftw.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>

enum { OPEN_FOLDERS = 16 };

static int events;
static bool is_out_of_date;
static uint32_t snapshots;

void folder_begin(void)
{
    int descriptor = inotify_init1(IN_NONBLOCK);
    require(descriptor >= 0, "start inotify (a smaller --jobs needs fewer instances)");
    events = set_aside(descriptor);
}

const char *folder_relative(const char *path)
{
    size_t length = strlen(session.root);
    if (strncmp(path, session.root, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static int watch(const char *path, uint32_t mask)
{
    int number = inotify_add_watch(events, path, mask);
    require(number >= 0, "watch a file");
    return number;
}

void folder_watch(const char *path, bool is_folder)
{
    watch(path, is_folder ? IN_CREATE | IN_DELETE | IN_MOVE : IN_MODIFY);
}

int folder_watch_pool(int descriptor)
{
    char path[PATH_MAX];
    return watch(format_path(path, "/proc/self/fd/%d", descriptor), IN_MODIFY | IN_ACCESS);
}

void folder_note_change(void)
{
    is_out_of_date = session.is_watching;
    outcome->has_changed_folder = true;
}

static void take_in(const struct inotify_event *event, const struct pool *excused)
{
    struct pool *pool = NULL;
    for (unsigned number = 0; number < pools_count(); number++)
        if (pools_by_number(number) && pools_by_number(number)->watch == event->wd)
            pool = pools_by_number(number);

    if (event->mask & IN_ACCESS) {
        if (pool && pool != excused && pool->is_inherited)
            give_up(0,
                    "recovery read the file of the pool `%s` in a way that was not seen: only "
                    "a mapping, read(), pread() and fread() are followed",
                    pool->name);
    } else if (pool && event->mask & IN_MODIFY) {
        if (pools_resize(pool))
            folder_note_change();
        if (pool->is_live && pool != excused)
            give_up(0,
                    "the file of the pool `%s` was written in a way that was not seen: only "
                    "a mapping, write(), pwrite() and fwrite() are followed",
                    pool->name);
    } else if (!(event->mask & IN_IGNORED)) {
        folder_note_change();
    }
}

static ssize_t read_events(char *buffer, size_t size)
{
    /* Asking first leaves errno alone, which is the program's. */
    int waiting = 0;
    require(ioctl(events, FIONREAD, &waiting) == 0, "use a descriptor that the program has closed");
    return waiting > 0 ? read(events, buffer, size) : 0;
}

void folder_poll_excusing(const struct pool *pool)
{
    _Alignas(struct inotify_event) char buffer[PAGE];
    for (ssize_t size; (size = read_events(buffer, sizeof buffer)) > 0;)
        for (const char *next = buffer; next < buffer + size;) {
            const struct inotify_event *event = (const void *)next;
            take_in(event, pool);
            next += sizeof *event + event->len;
        }
}

void folder_poll(void)
{
    folder_poll_excusing(NULL);
}

void folder_forget(void)
{
    char buffer[PAGE];
    while (read_events(buffer, sizeof buffer) > 0)
        continue;
}

static uint64_t version(void)
{
    return (uint64_t)session.level << 32 | snapshots;
}

/* A symbolic link's target follows its name. */
static void describe_link(struct entry *entry, const char *path)
{
    size_t used = strlen(entry->name) + 1;
    ssize_t length = readlink(path, entry->name + used, MAX_NAME - used);
    if (length < 0 || (size_t)length >= MAX_NAME - used)
        give_up(0, "the link `%s` is too long", entry->name);
}

static void describe_file(struct entry *entry, const char *path, const struct stat *status)
{
    const struct pool *pool = pools_by_status(status);
    if (pool) {
        entry->pool = pool->number;
        entry->blob = pool->blob;
        return;
    }
    int file = libc()->openat(AT_FDCWD, path, O_RDONLY);
    require(file >= 0, "open a file in the scratch folder");
    entry->blob = files_save_blob(file);
    close(file);
    folder_watch(path, false);
}

static int add_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    if (type == FTW_D)
        folder_watch(path, true);
    if (place->level == 0 || !(type == FTW_D || type == FTW_SL || S_ISREG(status->st_mode)))
        return 0;
    struct entry entry = {version(), (uint64_t)status->st_size, status->st_mode, NO_POOL, {0}, ""};
    if (snprintf(entry.name, MAX_NAME, "%s", folder_relative(path)) >= MAX_NAME - 1)
        give_up(0, "a file's name is longer than %d bytes", MAX_NAME - 2);
    if (type == FTW_SL)
        describe_link(&entry, path);
    else if (type == FTW_F)
        describe_file(&entry, path, status);
    record_entry(&entry);
    return 0;
}

void folder_record_changes(void)
{
    folder_poll();
    if (!is_out_of_date)
        return;
    int error = errno;
    is_out_of_date = false;
    snapshots++;
    require(nftw(session.root, add_entry, OPEN_FOLDERS, FTW_PHYS) == 0, "list the scratch folder");
    record_fact(key_of(FOLDER, 0), version(), 0);
    errno = error;
}
