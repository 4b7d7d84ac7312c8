/* System calls that name files. */
#include "capture.h"

#include "../world/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FCHMODAT2 = 452, CWD = -1, NONE = -2 };

enum result { LOOKS, CHANGES_DETAIL, CHANGES_NAMES, CHANGES_SIZE, OPENS };

/* The indices of the arguments that name a file. */
struct name {
    int8_t folder, path;
};

static const struct form {
    long number;
    enum result result;
    bool follows_link;
    struct name first, second;
} forms[] = {
/* clang-format off */
#define PATH {CWD, 0}, {NONE, 0}
#define AT {0, 1}, {NONE, 0}
    /* clang-format on */
    {SYS_open, OPENS, true, PATH},
    {SYS_openat, OPENS, true, AT},
    {SYS_newfstatat, LOOKS, true, AT},
    {SYS_statx, LOOKS, true, AT},
    {SYS_stat, LOOKS, true, PATH},
    {SYS_lstat, LOOKS, false, PATH},
    {SYS_statfs, LOOKS, true, PATH},
    {SYS_access, LOOKS, true, PATH},
    {SYS_faccessat, LOOKS, true, AT},
    {SYS_faccessat2, LOOKS, true, AT},
    {SYS_readlink, LOOKS, false, PATH},
    {SYS_readlinkat, LOOKS, false, AT},
    {SYS_truncate, CHANGES_SIZE, true, PATH},
    {SYS_chown, CHANGES_DETAIL, true, PATH},
    {SYS_lchown, CHANGES_DETAIL, false, PATH},
    {SYS_fchownat, CHANGES_DETAIL, true, AT},
    {SYS_utime, CHANGES_DETAIL, true, PATH},
    {SYS_utimes, CHANGES_DETAIL, true, PATH},
    {SYS_futimesat, CHANGES_DETAIL, true, AT},
    {SYS_utimensat, CHANGES_DETAIL, true, AT},
    {SYS_chmod, CHANGES_NAMES, true, PATH},
    {SYS_fchmodat, CHANGES_NAMES, true, AT},
    {FCHMODAT2, CHANGES_NAMES, true, AT},
    {SYS_unlink, CHANGES_NAMES, false, PATH},
    {SYS_unlinkat, CHANGES_NAMES, false, AT},
    {SYS_rmdir, CHANGES_NAMES, false, PATH},
    {SYS_mkdir, CHANGES_NAMES, false, PATH},
    {SYS_mkdirat, CHANGES_NAMES, false, AT},
    {SYS_mknod, CHANGES_NAMES, false, PATH},
    {SYS_mknodat, CHANGES_NAMES, false, AT},
    {SYS_symlink, CHANGES_NAMES, false, {CWD, 1}, {NONE, 0}},
    {SYS_symlinkat, CHANGES_NAMES, false, {1, 2}, {NONE, 0}},
    {SYS_rename, CHANGES_NAMES, false, {CWD, 0}, {CWD, 1}},
    {SYS_link, CHANGES_NAMES, false, {CWD, 0}, {CWD, 1}},
    {SYS_renameat, CHANGES_NAMES, false, {0, 1}, {2, 3}},
    {SYS_renameat2, CHANGES_NAMES, false, {0, 1}, {2, 3}},
    {SYS_linkat, CHANGES_NAMES, false, {0, 1}, {2, 3}},
};

/* A file that a call names, as it was just before. */
struct named {
    char buffer[PATH_MAX];
    bool exists;
    struct stat status;
};

static void read_text(struct capture *capture, uintptr_t address)
{
    for (; mappings_at(capture->world, address); address++) {
        memory_read_by_kernel(capture, address, 1);
        if (!*(char *)address)
            break;
    }
}

static void redirect(struct capture *capture, struct system_call *call, struct name name,
                     enum intent intent, bool follows_link, struct named *named)
{
    struct world *world = capture->world;
    const char *path = (const char *)call->arguments[name.path];
    int folder = name.folder == CWD ? AT_FDCWD : (int)call->arguments[name.folder];
    named->exists = false;
    read_text(capture, (uintptr_t)path);
    if (!path || !path[0] || strnlen(path, PATH_MAX) >= PATH_MAX - NAME_MAX)
        return;
    struct redirection redirection = {world->root, world->origin, false};
    path = paths_redirect(&redirection, named->buffer, folder, path, intent, follows_link);
    call->arguments[name.path] = (uintptr_t)path;
    if (redirection.has_copied) {
        folder_record_names(world);
        folder_sync(world, &(struct stat){.st_dev = world->device, .st_mode = S_IFDIR});
    }
    named->exists = fstatat(folder, path, &named->status, 0) == 0;
    if (!named->exists || !S_ISREG(named->status.st_mode) || world->history->level == 0)
        return;
    if (capture->is_forked && named->status.st_dev == world->device)
        give_up("a process that recovery forked uses a file, and is not followed");
    char whole[PATH_MAX];
    if (folder != AT_FDCWD && path[0] != '/')
        path = format_path(whole, "/proc/self/fd/%d/%s", folder, path);
    folder_decide(world, path, &named->status);
}

static void note_new_size(struct world *world, int descriptor)
{
    struct pool *pool = pools_by_descriptor(world, descriptor);
    if (pool) {
        pools_resize(world, pool);
    } else {
        folder_note_write(world, descriptor);
        folder_record_writes(world);
    }
}

static void open_file(struct capture *capture, struct system_call *call, struct name name)
{
    struct world *world = capture->world;
    uint64_t flags = call->arguments[name.path + 1];
    bool has_no_name = (flags & O_TMPFILE) == O_TMPFILE;
    bool changes = (flags & O_ACCMODE) != O_RDONLY || flags & (O_CREAT | O_TRUNC);
    struct named named = {.exists = false};
    /* A file with no name is made in the scratch folder, where it can be linked. */
    if (has_no_name)
        call->arguments[name.path] = (uintptr_t)world->root;
    else
        redirect(capture, call, name, changes ? CHANGE : LOOK, !(flags & O_NOFOLLOW), &named);
    if (flags & O_TRUNC)
        folder_record_writes(world);
    int descriptor = (int)calls_make(call);
    if (descriptor < 0 || !changes)
        return;
    if (descriptor >= FIRST_PRIVATE_DESCRIPTOR)
        give_up("the program has more than %d files open", FIRST_PRIVATE_DESCRIPTOR);
    if (!named.exists && fstat(descriptor, &named.status) == 0) {
        folder_note_new(world, &named.status);
        if (!has_no_name)
            folder_record_names(world);
    } else if (flags & O_TRUNC && named.status.st_size + world->history->level > 0) {
        note_new_size(world, descriptor);
    }
}

static void use_names(struct capture *capture, struct system_call *call, const struct form *form)
{
    struct world *world = capture->world;
    enum intent intent = form->result == LOOKS ? LOOK : CHANGE;
    struct named first, second;
    if (intent == CHANGE) {
        memory_drain(capture, call->probe, true);
        folder_record_writes(world);
    }
    redirect(capture, call, form->first, intent, form->follows_link, &first);
    if (form->second.folder != NONE)
        redirect(capture, call, form->second, intent, false, &second);
    /* A pool that is left among the arguments is a buffer, or the target of a link. */
    for (int i = 0; i < 3; i++)
        if (i != form->first.path && (form->second.folder == NONE || i != form->second.path) &&
            i <= form->first.path + (intent == LOOK) && mappings_at(world, call->arguments[i]))
            give_up("system call %ld uses memory in a pool, and is not followed", call->number);
    if (calls_make(call) < 0)
        return;
    if (form->result == CHANGES_NAMES)
        folder_record_names(world);
    if (form->result == CHANGES_SIZE) {
        int descriptor = open((const char *)call->arguments[0], O_PATH);
        note_new_size(world, descriptor);
        close(descriptor);
    }
}

bool naming_handle(struct capture *capture, struct system_call *call)
{
    if (call->number == SYS_openat2) {
        call->result = -ENOSYS; /* programs fall back on openat() */
        return true;
    }
    if (call->number == SYS_creat) {
        call->number = SYS_open;
        call->arguments[2] = call->arguments[1];
        call->arguments[1] = O_WRONLY | O_CREAT | O_TRUNC;
    }
    for (const struct form *form = forms; form < forms + LENGTH(forms); form++) {
        if (form->number != call->number)
            continue;
        if (form->result == OPENS)
            open_file(capture, call, form->first);
        else
            use_names(capture, call, form);
        return true;
    }
    return false;
}
