/*
 * Keeps the program from changing any file outside its scratch folder.
 *
 * The first call that would change /a/b copies it to "%a%b" in the scratch folder,
 * and leaves a marker, "%a%b%". From then on every call that names /a/b gets the
 * copy. Both are ordinary files to the snapshots, so crashes and replay just work.
 * A change that does not come through here is refused: see ../confine/confine.h.
 */
#include "access.h"
#include "files.h"
#include "folder.h"
#include "libc.h"
#include "mappings.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum intent { LOOK, CHANGE };

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool exists(const char *path)
{
    return libc()->faccessat(AT_FDCWD, path, F_OK, 0) == 0;
}

/* realpath() for a file that need not exist. */
static void resolve(char *resolved, int folder, const char *path)
{
    char whole[PATH_MAX], known[PATH_MAX];
    if (path[0] == '/')
        format_path(whole, "%s", path);
    else if (folder == AT_FDCWD)
        format_path(whole, "./%s", path);
    else
        format_path(whole, "/proc/self/fd/%d/%s", folder, path);

    for (size_t length = strlen(whole);; length--) {
        char separator = whole[length];
        if (length > 0 && separator != '/' && separator != '\0')
            continue;
        whole[length] = '\0';
        bool is_found = length > 0 && realpath(whole, known);
        whole[length] = separator;
        if (is_found || length == 0) {
            format_path(resolved, "%s%s", is_found && known[1] ? known : "", whole + length);
            return;
        }
    }
}

static bool is_a_file_system(const char *path)
{
    if (starts_with(path, "/dev/dax") || starts_with(path, "/dev/pmem"))
        give_up(0, "%s is a device; give the program a file for its pool", path);
    return !starts_with(path, "/proc/") && !starts_with(path, "/sys/") &&
           (!starts_with(path, "/dev/") || starts_with(path, "/dev/shm/"));
}

static void take_over(const char *original, const char *copy, const char *marker)
{
    int from = libc()->openat(AT_FDCWD, original, O_RDONLY | O_NONBLOCK);
    struct stat status;
    if (from >= 0 && fstat(from, &status) == 0 && S_ISDIR(status.st_mode)) {
        libc()->mkdirat(AT_FDCWD, copy, S_IRWXU);
    } else if (from >= 0) {
        int to = libc()->openat(AT_FDCWD, copy, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
        files_copy(from, to);
        close(to);
    }
    close(from);
    close(libc()->openat(AT_FDCWD, marker, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR));
}

static const char *choose(char *buffer, int folder, const char *path, enum intent intent)
{
    char original[PATH_MAX], name[PATH_MAX], marker[PATH_MAX];
    resolve(original, folder, path);
    if (folder_relative(original))
        return path;
    /* A path that climbs out of the scratch folder means what it would have to the user. */
    if (folder == AT_FDCWD && starts_with(path, "../")) {
        resolve(original, folder, format_path(name, "%s/%s", session.origin, path));
        path = format_path(buffer, "%s", original);
    }
    if (!is_a_file_system(original))
        return path;
    for (char *slash = format_path(name, "%s", original); (slash = strchr(slash, '/'));)
        *slash = '%';
    bool is_taken_over = exists(format_path(marker, "%s/%s%%", session.root, name));
    if (!is_taken_over && intent == LOOK)
        return path;
    format_path(buffer, "%s/%s", session.root, name);
    if (!is_taken_over)
        take_over(original, buffer, marker);
    return buffer;
}

/* The path to use in place of `path`. `buffer` has PATH_MAX bytes of zeros. */
static const char *redirect(char *buffer, int folder, const char *path, enum intent intent)
{
    if (session.is_watching)
        access_settle();
    if (session.is_watching && mappings_at(path)) {
        size_t length = access_string_length(path, PATH_MAX - 1, 0);
        access_copy(buffer, path, length, 0);
        path = buffer;
    }
    if (runs_alone() || !path[0])
        return path;
    int error = errno;
    const char *chosen = choose(buffer, folder, path, intent);
    errno = error;
    return chosen;
}

#define REDIRECT(folder, path, intent) redirect((char[PATH_MAX]){""}, folder, path, intent)

static int open_file(int folder, const char *path, int flags, mode_t mode)
{
    /* A file with no name is made in the scratch folder, where it can be linked. */
    if (session.root[0] && (flags & O_TMPFILE) == O_TMPFILE)
        return libc()->openat(AT_FDCWD, session.root, flags, mode);
    bool changes = (flags & O_ACCMODE) != O_RDONLY || flags & (O_CREAT | O_TRUNC);
    return libc()->openat(folder, REDIRECT(folder, path, changes ? CHANGE : LOOK), flags, mode);
}

static mode_t mode_in(va_list arguments, int flags)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
}

EXPORT int openat(int folder, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = mode_in(arguments, flags);
    va_end(arguments);
    return open_file(folder, path, flags, mode);
}
ALIAS(openat64, openat);

EXPORT int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = mode_in(arguments, flags);
    va_end(arguments);
    return open_file(AT_FDCWD, path, flags, mode);
}
ALIAS(open64, open);

/* _FORTIFY_SOURCE's names for the same. */
EXPORT int __open_2(const char *path, int flags)
{
    return open_file(AT_FDCWD, path, flags, 0);
}
ALIAS(__open64_2, __open_2);

EXPORT int __openat_2(int folder, const char *path, int flags)
{
    return open_file(folder, path, flags, 0);
}
ALIAS(__openat64_2, __openat_2);

EXPORT int creat(const char *path, mode_t mode)
{
    return open_file(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}
ALIAS(creat64, creat);

/* The names are the same each time, as the rest of a run is. */
EXPORT int mkstemp(char *template)
{
    enum { DIGITS = 6, NAMES = 1000000 };
    if (runs_alone())
        return mkostemp(template, 0);
    size_t length = strlen(template);
    errno = length >= DIGITS && strcmp(template + length - DIGITS, "XXXXXX") == 0 ? EEXIST : EINVAL;
    int file = -1;
    for (unsigned number = 0; file < 0 && errno == EEXIST && number < NAMES; number++) {
        (void)snprintf(template + length - DIGITS, DIGITS + 1, "%06u", number);
        file = open_file(AT_FDCWD, template, O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    }
    return file;
}
ALIAS(mkstemp64, mkstemp);

/* A pool's stream has no buffer, so that each fread() reads just what it asks for. */
EXPORT FILE *fopen(const char *path, const char *mode)
{
    enum intent intent = mode[0] != 'r' || strchr(mode, '+') ? CHANGE : LOOK;
    FILE *stream = libc()->fopen(REDIRECT(AT_FDCWD, path, intent), mode);
    if (stream && pools_by_descriptor(fileno(stream)))
        (void)setvbuf(stream, NULL, _IONBF, 0);
    return stream;
}
ALIAS(fopen64, fopen);

EXPORT int truncate(const char *path, off_t size)
{
    if (runs_alone())
        return libc()->truncate(path, size);
    int file = open_file(AT_FDCWD, path, O_WRONLY, 0);
    if (file < 0)
        return -1;
    int result = ftruncate(file, size);
    close(file);
    return result;
}
ALIAS(truncate64, truncate);

EXPORT int unlinkat(int folder, const char *path, int flags)
{
    return libc()->unlinkat(folder, REDIRECT(folder, path, CHANGE), flags);
}

EXPORT int unlink(const char *path)
{
    return unlinkat(AT_FDCWD, path, 0);
}

EXPORT int remove(const char *path)
{
    return libc()->remove(REDIRECT(AT_FDCWD, path, CHANGE));
}

EXPORT int mkdir(const char *path, mode_t mode)
{
    return libc()->mkdirat(AT_FDCWD, REDIRECT(AT_FDCWD, path, CHANGE), mode);
}

EXPORT int renameat2(int folder, const char *path, int new_folder, const char *new_path,
                     unsigned flags)
{
    return libc()->renameat2(folder, REDIRECT(folder, path, CHANGE), new_folder,
                             REDIRECT(new_folder, new_path, CHANGE), flags);
}

EXPORT int renameat(int folder, const char *path, int new_folder, const char *new_path)
{
    return renameat2(folder, path, new_folder, new_path, 0);
}

EXPORT int rename(const char *path, const char *new_path)
{
    return renameat2(AT_FDCWD, path, AT_FDCWD, new_path, 0);
}

EXPORT int linkat(int folder, const char *path, int new_folder, const char *new_path, int flags)
{
    return libc()->linkat(folder, REDIRECT(folder, path, CHANGE), new_folder,
                          REDIRECT(new_folder, new_path, CHANGE), flags);
}

EXPORT int link(const char *path, const char *new_path)
{
    return linkat(AT_FDCWD, path, AT_FDCWD, new_path, 0);
}

EXPORT int fchmodat(int folder, const char *path, mode_t mode, int flags)
{
    return libc()->fchmodat(folder, REDIRECT(folder, path, CHANGE), mode, flags);
}

EXPORT int chmod(const char *path, mode_t mode)
{
    return fchmodat(AT_FDCWD, path, mode, 0);
}

EXPORT int fchownat(int folder, const char *path, uid_t user, gid_t group, int flags)
{
    return libc()->fchownat(folder, REDIRECT(folder, path, CHANGE), user, group, flags);
}

EXPORT int chown(const char *path, uid_t user, gid_t group)
{
    return fchownat(AT_FDCWD, path, user, group, 0);
}

EXPORT int utimensat(int folder, const char *path, const struct timespec times[2], int flags)
{
    return libc()->utimensat(folder, REDIRECT(folder, path, CHANGE), times, flags);
}

EXPORT int utimes(const char *path, const struct timeval times[2])
{
    return libc()->utimes(REDIRECT(AT_FDCWD, path, CHANGE), times);
}

EXPORT int utime(const char *path, const struct utimbuf *times)
{
    return libc()->utime(REDIRECT(AT_FDCWD, path, CHANGE), times);
}

EXPORT int faccessat(int folder, const char *path, int mode, int flags)
{
    return libc()->faccessat(folder, REDIRECT(folder, path, LOOK), mode, flags);
}

EXPORT int access(const char *path, int mode)
{
    return faccessat(AT_FDCWD, path, mode, 0);
}

EXPORT int fstatat(int folder, const char *path, struct stat *status, int flags)
{
    return libc()->fstatat(folder, REDIRECT(folder, path, LOOK), status, flags);
}

EXPORT int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, 0);
}

EXPORT int lstat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

/* On x86-64 the two structs are the same. */
EXPORT int stat64(const char *path, struct stat64 *status)
{
    return stat(path, (struct stat *)status);
}

EXPORT int lstat64(const char *path, struct stat64 *status)
{
    return lstat(path, (struct stat *)status);
}
