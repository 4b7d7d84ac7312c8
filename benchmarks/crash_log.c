/* The workload of crash.py: appends to a log, and checks all of it. */
#include <perdure/pm.h>

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct log {
    _Alignas(64) uint64_t length;
    _Alignas(64) uint64_t entries[];
};

/* crash_log POOL BYTES [OPERATIONS] */
int main(int count, char **arguments)
{
    size_t size = strtoul(arguments[2], NULL, 10);
    int file = open(arguments[1], O_RDWR | O_CREAT, 0600);
    if (count > 3 && ftruncate(file, (off_t)size) != 0)
        return 2;
    struct log *log = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    for (uint64_t i = 0, end = count > 3 ? strtoul(arguments[3], NULL, 10) : 0; i < end; i++) {
        log->entries[i] = ~i;
        perdure_flush(&log->entries[i], sizeof(uint64_t));
        perdure_ofence();
        log->length = i + 1;
        perdure_flush(&log->length, sizeof(uint64_t));
        perdure_dfence();
    }
    for (uint64_t i = 0, length = log->length; i < length; i++)
        if (log->entries[i] != ~i)
            return 1;
    return 0;
}
