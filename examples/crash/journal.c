/*
 * The program of docs/tutorials/crash.md: an append-only journal, mended step by step.
 *
 *     perdure crash journal.c -DSTEP=0 --run 'append pool' --recover 'check pool'
 */
#include <perdure/pm.h>

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef ENTRIES
#define ENTRIES 3
#endif

struct journal {
    _Alignas(64) uint64_t length;
    _Alignas(64) uint64_t entries[ENTRIES];
};

static void append(struct journal *journal, uint64_t entry)
{
    uint64_t *slot = &journal->entries[journal->length];
    *slot = entry;
    perdure_flush(slot, sizeof *slot);
#if STEP >= 1
    perdure_ofence();
#endif
    journal->length++;
    perdure_flush(&journal->length, sizeof journal->length);
#if STEP >= 2
    perdure_dfence();
#else
    perdure_ofence();
#endif
}

static void check(const struct journal *journal)
{
    for (uint64_t i = 0; i < journal->length; i++)
        assert(journal->entries[i] == 100 + i);
#if STEP >= 1
    assert(journal->length >= perdure_acknowledged(0));
#endif
}

static struct journal *map(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT, 0600);
    if (file < 0 || ftruncate(file, sizeof(struct journal)) != 0)
        return MAP_FAILED;
    return mmap(NULL, sizeof(struct journal), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

int main(int count, char **arguments)
{
    struct journal *journal = count == 3 ? map(arguments[2]) : MAP_FAILED;
    if (journal == MAP_FAILED) {
        fprintf(stderr, "usage: journal append|check POOL\n");
        return 2;
    }
    while (strcmp(arguments[1], "append") == 0 && journal->length < ENTRIES) {
        append(journal, 100 + journal->length);
        perdure_acknowledge(0, journal->length);
    }
    check(journal);
    return 0;
}
