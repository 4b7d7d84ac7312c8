/*
 * A libFuzzer target: whatever a file holds, opening it and then using it is safe.
 *
 * It replaces hash.c, with checksums that are all zero, so that mutations reach the
 * checks behind them. It replaces medium.c too, with a heap in memory that ASan guards.
 * Started with --seed FILE, it writes a first input.
 */
#include "../../mod/format.h"
#include "../../mod/medium.h"
#include "sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

uint32_t mod_checksum(const void *data, size_t size, uint64_t place)
{
    (void)place;
    (void)((const volatile char *)data)[size - 1]; /* as far as the real one reads */
    return 0;
}

/* Four ways at each level, so that tries are deep. */
uint32_t mod_hash(struct mod_bytes key, uint64_t seed)
{
    uint32_t hash = (uint32_t)seed;
    for (size_t i = 0; i < key.size; i++)
        hash = (hash + ((const uint8_t *)key.data)[i]) * 0x9e3779b1;
    return hash & 0x01041043;
}

static int mapped_file;

enum mod_status mod_medium_map(struct medium *medium, int file, size_t size)
{
    *medium = (struct medium){.base = aligned_alloc(LINE, size), .size = size};
    mapped_file = file;
    return pread(file, medium->base, size, 0) == (ssize_t)size ? MOD_OK : MOD_SYSTEM;
}

void mod_medium_unmap(struct medium *medium)
{
    if (medium->base && pwrite(mapped_file, medium->base, medium->size, 0) < 0)
        abort();
    free(medium->base);
}

void mod_medium_store(struct medium *medium, uint64_t *word, uint64_t value)
{
    (void)medium;
    *word = value;
}

void mod_medium_flush(struct medium *medium, const void *start, size_t size)
{
    (void)medium, (void)start, (void)size;
}

void mod_medium_fence(struct medium *medium)
{
    (void)medium;
}

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    if (*count == 3 && strcmp((*arguments)[1], "--seed") == 0)
        exit(!sample_write((*arguments)[2]));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("heap", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (write(file, data, size) != (ssize_t)size)
        abort();

    struct mod_heap *heap = NULL;
    if (mod_open(path, NULL, &heap) == MOD_OK) {
        sample_exercise(heap);
        uint64_t live = mod_heap_stats(heap).live_bytes;
        /* What was valid stays valid, and nothing has leaked. */
        if (mod_close(heap) || mod_open(path, NULL, &heap) ||
            mod_heap_stats(heap).live_bytes != live || mod_close(heap))
            abort();
    }
    close(file);
    return 0;
}
