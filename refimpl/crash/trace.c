#include "trace.h"

#include "libc.h"

#include <stdlib.h>
#include <string.h>

struct trace traces[MAX_CRASHES];

static struct {
    char *folder;
    char *memory;
    size_t size;
} files[MAX_CRASHES];

/* After its header, a file holds these arrays. */
#define ARRAYS(X, count)                                                                           \
    X(stores, (count).stores)                                                                      \
    X(words, (count).words)                                                                        \
    X(clocks, (count).clocks)                                                                      \
    X(entries, (count).entries)                                                                    \
    X(sites, (count).sites)                                                                        \
    X(tallies, (count).sites)                                                                      \
    X(forced, (count).stores *(count).width)

void trace_locate(unsigned level, const char *folder)
{
    free(files[level].folder);
    files[level].folder = strdup(folder);
    require(files[level].folder != NULL, "allocate memory");
}

char *trace_blob_path(char *path, struct blob blob)
{
    return format_path(path, "%s/blob-%u-%u", files[blob.level].folder, blob.level, blob.number);
}

static char *trace_path(char *path, unsigned level)
{
    return format_path(path, "%s/trace-%u", files[level].folder, level);
}

static void write_array(FILE *file, const void *items, size_t size, size_t count)
{
    require(count == 0 || fwrite(items, size, count, file) == count, "write a trace");
}

void trace_save(const struct trace *trace, unsigned level)
{
    char path[PATH_MAX];
    libc()->remove(trace_path(path, level));
    FILE *file = libc()->fopen(path, "w");
    require(file != NULL, "write a trace");
    write_array(file, &trace->count, sizeof trace->count, 1);
#define WRITE(array, length) write_array(file, trace->array, sizeof *trace->array, length);
    ARRAYS(WRITE, trace->count)
    require(fclose(file) == 0, "write a trace");
}

void trace_load(unsigned level)
{
    if (files[level].memory)
        libc()->munmap(files[level].memory, files[level].size);
    char path[PATH_MAX];
    int file = libc()->openat(AT_FDCWD, trace_path(path, level), O_RDONLY);
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    char *next = libc()->mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    require(next != MAP_FAILED, "read a trace");
    close(file);
    files[level].memory = next;
    files[level].size = size;

    struct trace *trace = &traces[level];
    memcpy(&trace->count, next, sizeof trace->count);
    next += sizeof trace->count;
#define PLACE(array, length) trace->array = (void *)next, next += sizeof *trace->array * (length);
    ARRAYS(PLACE, trace->count)
}

/* Most reads are of a word just after the last one, so that is tried first. */
const struct word *trace_find(struct trace *trace, uint64_t key)
{
    const struct word *words = trace->words;
    size_t low = 0, high = trace->count.words, near = trace->last_found;
    if (near + 1 < high && words[near].key < key && key <= words[near + 1].key)
        low = high = near + 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (words[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == trace->count.words || words[low].key != key)
        return NULL;
    trace->last_found = low;
    return &words[low];
}
