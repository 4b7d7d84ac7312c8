#include "medium.h"

#include "format.h"

#include <errno.h>
#include <sys/mman.h>

static int map_file(struct pmem2_map **map, int file, size_t size)
{
    struct pmem2_source *source = NULL;
    struct pmem2_config *config = NULL;
    int error = pmem2_source_from_fd(&source, file);
    if (!error)
        error = pmem2_config_new(&config);
    if (!error)
        error = pmem2_config_set_required_store_granularity(config, PMEM2_GRANULARITY_PAGE);
    if (!error)
        error = pmem2_config_set_length(config, size);
    if (!error)
        error = pmem2_map_new(map, config, source);
    if (config)
        pmem2_config_delete(&config);
    if (source)
        pmem2_source_delete(&source);
    return error;
}

enum mod_status mod_medium_map(struct medium *medium, int file, size_t size)
{
    struct pmem2_map *map = NULL;
    int error = map_file(&map, file, size);
    if (error) {
        errno = error > PMEM2_E_UNKNOWN ? -error : ENOTSUP; /* its own codes are the lowest */
        return MOD_SYSTEM;
    }
    *medium = (struct medium){
        .base = pmem2_map_get_address(map),
        .size = size,
        .map = map,
        .flush = pmem2_get_flush_fn(map),
        .drain = pmem2_get_drain_fn(map),
        .uses_msync = pmem2_map_get_store_granularity(map) == PMEM2_GRANULARITY_PAGE,
    };
    return MOD_OK;
}

void mod_medium_unmap(struct medium *medium)
{
    if (medium->map)
        pmem2_map_delete(&medium->map);
}

void mod_medium_store(struct medium *medium, uint64_t *word, uint64_t value)
{
    if (medium_prepare(medium, word, sizeof *word))
        *(volatile uint64_t *)word = value;
}

void mod_medium_flush(struct medium *medium, const void *start, size_t size)
{
    medium->flushed_lines += lines_for((uintptr_t)start % LINE + size);
    if (!medium->uses_msync)
        medium->flush(start, size);
}

/*
 * On an ordinary filesystem, libpmem2 makes each flush an msync, and aborts if
 * one fails. One msync at the fence writes the same dirty pages, and can report.
 */
void mod_medium_fence(struct medium *medium)
{
    medium->fences++;
    if (!medium->uses_msync)
        medium->drain();
    else if (msync(medium->base, medium->size, MS_SYNC) != 0)
        medium->failed = true;
}
