#include "files.h"

#include "libc.h"

#include <string.h>

bool files_next_data(int descriptor, struct extent *extent)
{
    extent->start = lseek(descriptor, extent->end, SEEK_DATA);
    if (extent->start < 0)
        return false;
    extent->end = lseek(descriptor, extent->start, SEEK_HOLE);
    return true;
}

void files_copy(int from, int to)
{
    static char buffer[16 * PAGE];
    for (struct extent data = {0}; files_next_data(from, &data);)
        for (off_t offset = data.start; offset < data.end;) {
            ssize_t size = pread(from, buffer, sizeof buffer, offset);
            require(size > 0, "read a file");
            bool is_zero = !buffer[0] && memcmp(buffer, buffer + 1, (size_t)size - 1) == 0;
            require(is_zero || pwrite(to, buffer, (size_t)size, offset) == size, "copy a file");
            offset += size;
        }
    require(libc()->ftruncate(to, lseek(from, 0, SEEK_END)) == 0, "copy a file");
}

struct blob files_save_blob(int descriptor)
{
    static uint32_t saved;
    struct blob blob = {session.level, saved++};
    char path[PATH_MAX];
    libc()->remove(trace_blob_path(path, blob));
    int copy = libc()->openat(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    require(copy >= 0, "copy a file");
    files_copy(descriptor, copy);
    close(copy);
    return blob;
}

int files_open_blob(struct blob blob)
{
    char path[PATH_MAX];
    int descriptor = libc()->openat(AT_FDCWD, trace_blob_path(path, blob), O_RDONLY);
    require(descriptor >= 0, "open the copy of a file");
    return descriptor;
}
