/* Input and output in which the buffer, or the file, is a pool. */
#include "access.h"
#include "folder.h"
#include "libc.h"
#include "mappings.h"
#include "record.h"

#include <errno.h>
#include <stdlib.h>

enum { CURRENT_OFFSET = -1 };

/* A file as the program names it: by a descriptor, with or without an offset, or by a stream. */
struct channel {
    int descriptor;
    off_t offset;
    FILE *stream;
};

static ssize_t receive(struct channel from, void *buffer, size_t size)
{
    if (from.stream)
        return (ssize_t)fread(buffer, 1, size, from.stream);
    return from.offset == CURRENT_OFFSET ? read(from.descriptor, buffer, size)
                                         : pread(from.descriptor, buffer, size, from.offset);
}

static ssize_t transmit(struct channel to, const void *buffer, size_t size)
{
    if (to.stream)
        return (ssize_t)fwrite(buffer, 1, size, to.stream);
    return to.offset == CURRENT_OFFSET ? write(to.descriptor, buffer, size)
                                       : pwrite(to.descriptor, buffer, size, to.offset);
}

static off_t position(struct channel channel)
{
    if (channel.stream)
        return ftello(channel.stream);
    return channel.offset == CURRENT_OFFSET ? lseek(channel.descriptor, 0, SEEK_CUR)
                                            : channel.offset;
}

static struct pool *pool_behind(struct channel channel)
{
    if (!session.is_watching)
        return NULL;
    access_settle();
    return pools_by_descriptor(channel.descriptor);
}

/* The kernel cannot use a guarded page, so persistent buffers go through one on the heap. */

static ssize_t input(struct channel from, void *buffer, size_t size, uintptr_t pc)
{
    struct pool *pool = pool_behind(from);
    void *room = session.is_watching && mappings_at(buffer) ? allocate(size, 1) : buffer;
    if (pool)
        access_read_file(pool, (uint64_t)position(from), size, pc);
    ssize_t done = receive(from, room, size);
    if (pool) {
        /* A stream that was opened before its file was a pool has a buffer, and reads ahead. */
        bool is_exact = !from.stream || lseek(from.descriptor, 0, SEEK_CUR) == position(from);
        folder_poll_excusing(is_exact ? pool : NULL);
    }
    if (room != buffer) {
        access_copy(buffer, room, (size_t)MAX(done, 0), pc);
        free(room);
    }
    return done;
}

static ssize_t output(struct channel to, const void *buffer, size_t size, uintptr_t pc)
{
    void *copy = session.is_watching && mappings_at(buffer) ? allocate(size, 1) : NULL;
    if (copy)
        access_copy(copy, buffer, size, pc);
    struct pool *pool = pool_behind(to);
    ssize_t done = transmit(to, copy ? copy : buffer, size);
    free(copy);
    if (pool && done > 0) {
        if (to.stream)
            (void)fflush(to.stream);
        folder_poll_excusing(pool);
        off_t start = to.offset == CURRENT_OFFSET ? position(to) - done : to.offset;
        access_wrote_file(pool, (uint64_t)start, (uint64_t)done, pc);
    }
    return done;
}

static struct channel of_stream(FILE *stream)
{
    int error = errno, descriptor = fileno(stream);
    errno = error;
    return (struct channel){descriptor, CURRENT_OFFSET, stream};
}

EXPORT ssize_t WRAPPER(read)(int descriptor, void *buffer, size_t size)
{
    return input((struct channel){descriptor, CURRENT_OFFSET, NULL}, buffer, size, CALLER);
}

EXPORT ssize_t WRAPPER(__read_chk)(int descriptor, void *buffer, size_t size, size_t room)
{
    check_room(size, room);
    return input((struct channel){descriptor, CURRENT_OFFSET, NULL}, buffer, size, CALLER);
}

EXPORT ssize_t WRAPPER(pread)(int descriptor, void *buffer, size_t size, off_t offset)
{
    if (offset < 0)
        return pread(descriptor, buffer, size, offset);
    return input((struct channel){descriptor, offset, NULL}, buffer, size, CALLER);
}
ALIAS(WRAPPER(pread64), WRAPPER(pread));

EXPORT ssize_t WRAPPER(__pread_chk)(int descriptor, void *buffer, size_t size, off_t offset,
                                    size_t room)
{
    check_room(size, room);
    if (offset < 0)
        return pread(descriptor, buffer, size, offset);
    return input((struct channel){descriptor, offset, NULL}, buffer, size, CALLER);
}
ALIAS(WRAPPER(__pread64_chk), WRAPPER(__pread_chk));

EXPORT size_t WRAPPER(fread)(void *buffer, size_t size, size_t count, FILE *stream)
{
    return size ? (size_t)input(of_stream(stream), buffer, size * count, CALLER) / size : 0;
}

EXPORT size_t WRAPPER(__fread_chk)(void *buffer, size_t room, size_t size, size_t count,
                                   FILE *stream)
{
    check_room(count, size ? room / size : count);
    return size ? (size_t)input(of_stream(stream), buffer, size * count, CALLER) / size : 0;
}

EXPORT ssize_t WRAPPER(write)(int descriptor, const void *buffer, size_t size)
{
    return output((struct channel){descriptor, CURRENT_OFFSET, NULL}, buffer, size, CALLER);
}

EXPORT ssize_t WRAPPER(pwrite)(int descriptor, const void *buffer, size_t size, off_t offset)
{
    if (offset < 0)
        return pwrite(descriptor, buffer, size, offset);
    return output((struct channel){descriptor, offset, NULL}, buffer, size, CALLER);
}
ALIAS(WRAPPER(pwrite64), WRAPPER(pwrite));

EXPORT size_t WRAPPER(fwrite)(const void *buffer, size_t size, size_t count, FILE *stream)
{
    return size ? (size_t)output(of_stream(stream), buffer, size * count, CALLER) / size : 0;
}

static int put_string(const char *string, FILE *stream, uintptr_t pc)
{
    size_t length = access_string_length(string, PTRDIFF_MAX, pc);
    return (size_t)output(of_stream(stream), string, length, pc) == length ? 1 : EOF;
}

EXPORT int WRAPPER(fputs)(const char *string, FILE *stream)
{
    return runs_alone() ? fputs(string, stream) : put_string(string, stream, CALLER);
}

EXPORT int WRAPPER(puts)(const char *string)
{
    if (runs_alone())
        return puts(string);
    return put_string(string, stdout, CALLER) == EOF ? EOF : putchar('\n');
}

/* Any other file is durable already, so a run never waits for the disk. */
static int sync_file(int descriptor, uintptr_t pc)
{
    const struct pool *pool = pools_by_descriptor(descriptor);
    if (pool) {
        access_reach_barrier(pc);
        record_flush_pool(pool->number, pc);
        record_fence(DFENCE, true, pc);
    }
    return fcntl(descriptor, F_GETFD) < 0 ? -1 : 0;
}

EXPORT int WRAPPER(fsync)(int descriptor)
{
    return session.is_watching ? sync_file(descriptor, CALLER) : fsync(descriptor);
}

EXPORT int WRAPPER(fdatasync)(int descriptor)
{
    return session.is_watching ? sync_file(descriptor, CALLER) : fdatasync(descriptor);
}

/* These change a file's size. libpmem calls them too, so they are replaced by name. */

static int resized(const struct pool *pool, int result)
{
    if (pool)
        folder_poll_excusing(pool);
    return result;
}

EXPORT int ftruncate(int descriptor, off_t size)
{
    const struct pool *pool = pool_behind((struct channel){.descriptor = descriptor});
    return resized(pool, libc()->ftruncate(descriptor, size));
}
ALIAS(ftruncate64, ftruncate);

/* A scratch file needs only its size, and is the quicker to compare and remove without blocks. */
EXPORT int posix_fallocate(int descriptor, off_t offset, off_t size)
{
    struct stat status;
    if (!session.is_watching || offset < 0 || size <= 0 || fstat(descriptor, &status) != 0)
        return libc()->posix_fallocate(descriptor, offset, size);
    return offset + size <= status.st_size || ftruncate(descriptor, offset + size) == 0 ? 0 : errno;
}
ALIAS(posix_fallocate64, posix_fallocate);

EXPORT int fallocate(int descriptor, int mode, off_t offset, off_t size)
{
    const struct pool *pool = pool_behind((struct channel){.descriptor = descriptor});
    bool keeps_contents = !(mode & ~FALLOC_FL_KEEP_SIZE);
    return resized(keeps_contents ? pool : NULL, libc()->fallocate(descriptor, mode, offset, size));
}
ALIAS(fallocate64, fallocate);
