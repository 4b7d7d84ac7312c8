/* The heap's file: locking it, creating a heap in it, and checking its header. */
#include "disk.h"
#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_SLOTS = 64, MIN_NODE_LINES = 64 };

static uint64_t whole_pages(uint64_t size)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

static bool is_possible(const struct header *header)
{
    return header->size >= MOD_MIN_HEAP_SIZE && header->size <= MOD_MAX_HEAP_SIZE &&
           header->size == whole_pages(header->size) && header->slots > 0 &&
           header->slots <= MOD_MAX_NAMES &&
           first_node_line(header->slots) + MIN_NODE_LINES <= header->size / LINE;
}

/* Zeros at the start prove nothing: many formats begin so, and so may a damaged heap. */
static enum mod_status classify_zeros(int file)
{
    static const char zeros[1 << 14];
    char block[sizeof zeros];
    ssize_t size = 0;
    for (off_t at = 0; (size = pread(file, block, sizeof block, at)) > 0; at += size) {
        if (memcmp(block, zeros, (size_t)size) != 0)
            return MOD_FOREIGN;
    }
    return size < 0 ? MOD_SYSTEM : MOD_BLANK;
}

/* Reads, and does not map: a mapping of a file that is cut short would fault. */
static enum mod_status read_header(int file, struct header *header)
{
    struct stat info;
    if (fstat(file, &info) != 0)
        return MOD_SYSTEM;
    if (!S_ISREG(info.st_mode))
        return MOD_FOREIGN;
    *header = (struct header){0};
    ssize_t size = pread(file, header, sizeof *header, 0);
    if (size < 0)
        return MOD_SYSTEM;

    if (header->magic == 0)
        return classify_zeros(file);
    if (header->magic == MAGIC_UNFINISHED)
        return MOD_BLANK;
    if (memcmp(header, &(uint64_t){MAGIC}, size < 8 ? (size_t)size : 8) != 0)
        return MOD_FOREIGN;
    if (header->version > MOD_FORMAT_VERSION)
        return MOD_NEWER;
    if (size < (ssize_t)sizeof *header)
        return MOD_TRUNCATED;
    if (header->version == 0 || header->check != header_check(header) || !is_possible(header))
        return MOD_CORRUPT;
    return (uint64_t)info.st_size < header->size ? MOD_TRUNCATED : MOD_OK;
}

/* Sets `*file` before any thread can fork, so that a child knows to close it. */
static bool open_into(int *file, const char *path, int flags)
{
    if (!mod_process_enter())
        return false;
    *file = open(path, flags | O_CLOEXEC | O_NOCTTY, 0666);
    mod_process_leave();
    return *file >= 0;
}

static bool sync_folder_of(const char *path)
{
    char *real = realpath(path, NULL);
    int folder = -1;
    bool is_open = real && open_into(&folder, dirname(real), O_RDONLY | O_DIRECTORY);
    free(real);
    if (!is_open)
        return false;
    bool synced = fsync(folder) == 0;
    close(folder);
    return synced;
}

static bool size_file(int file, const char *path, off_t size)
{
    if (ftruncate(file, size) != 0)
        return false;
    if (!mod_disk_reserve(file, (uint64_t)size)) {
        int error = errno;
        (void)!ftruncate(file, 0); /* give back what it did take */
        errno = error;
        return false;
    }
    return fsync(file) == 0 && sync_folder_of(path);
}

static enum mod_status map_heap(struct mod_heap *heap, size_t size)
{
    if (!mod_process_enter()) /* libpmem2 reads files in /sys */
        return MOD_SYSTEM;
    enum mod_status status = mod_medium_map(&heap->medium, heap->file, size);
    mod_process_leave();
    if (!status && heap->medium.uses_msync)
        heap->medium.may_copy_on_write = mod_disk_may_copy_on_write(heap->file);
    return status;
}

static void store_magic(struct medium *medium, uint64_t magic)
{
    mod_medium_store(medium, (uint64_t *)medium->base, magic);
    mod_medium_flush(medium, medium->base, sizeof magic);
    mod_medium_fence(medium);
}

/* The file is blank until the last store: first by its zeros, then by its magic number. */
static void format(struct mod_heap *heap, const struct header *header)
{
    struct medium *medium = &heap->medium;
    store_magic(medium, MAGIC_UNFINISHED);
    if (!medium_prepare(medium, medium->base, sizeof *header))
        return;

    size_t skipped = sizeof header->magic;
    memcpy(medium->base + skipped, (const char *)header + skipped, sizeof *header - skipped);
    for (uint32_t word = 0; word < FIRST_ROOT_WORD + header->slots; word++)
        mod_medium_store(medium, word_at(heap, word), word_for(0, word));
    mod_medium_flush(medium, medium->base, first_name_line(header->slots) * LINE);
    mod_medium_fence(medium); /* the header, before its magic number */

    store_magic(medium, MAGIC);
}

static struct header header_for(const struct mod_options *options)
{
    struct header header = {
        .magic = MAGIC,
        .version = MOD_FORMAT_VERSION,
        .slots = options->max_names ? options->max_names : DEFAULT_SLOTS,
        .size = whole_pages(options->create_size),
        .hash_seed = options->hash_seed,
    };
    header.check = header_check(&header);
    return header;
}

enum mod_status mod_file_open(struct mod_heap *heap, const char *path,
                              const struct mod_options *options)
{
    bool may_create = options->create_size > 0;
    struct header wanted = header_for(options);
    if (may_create && !is_possible(&wanted))
        return MOD_INVALID;

    if (!open_into(&heap->file, path, O_RDWR | (may_create ? O_CREAT : 0)))
        return MOD_SYSTEM;
    if (flock(heap->file, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? MOD_BUSY : MOD_SYSTEM;

    struct header header;
    enum mod_status status = read_header(heap->file, &header);
    bool creates = status == MOD_BLANK && may_create;
    if (creates) {
        header = wanted;
        status = size_file(heap->file, path, (off_t)header.size) ? MOD_OK : MOD_SYSTEM;
    } else if (!status && !mod_disk_reserve(heap->file, header.size)) {
        status = MOD_SYSTEM;
    }
    if (!status)
        status = map_heap(heap, header.size);
    if (status)
        return status;

    heap->slots = header.slots;
    heap->hash_seed = header.hash_seed;
    if (creates)
        format(heap, &header);
    return heap->medium.failed ? MOD_IO_FAILED : MOD_OK;
}
