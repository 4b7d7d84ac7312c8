/*
 * The README's example: a record that is marked valid too early. -DMENDED takes the bug out.
 *
 *     perdure crash record.c --run save --recover load
 */
#include <assert.h>
#include <libpmem.h>
#include <stdio.h>
#include <string.h>

/* The fields lie on two cache lines, so that either can reach memory first. */
struct record {
    _Alignas(64) long data;
    _Alignas(64) long valid;
};

static void save(struct record *record)
{
    record->data = 42;
#ifdef MENDED
    pmem_persist(&record->data, sizeof record->data);
#endif
    record->valid = 1;
    pmem_persist(record, sizeof *record);
}

static void load(const struct record *record)
{
    if (record->valid)
        assert(record->data == 42);
}

int main(int count, char **arguments)
{
    if (count != 2) {
        fprintf(stderr, "usage: record save|load\n");
        return 2;
    }
    struct record *record =
        pmem_map_file("pool", sizeof *record, PMEM_FILE_CREATE, 0600, NULL, NULL);
    if (!record) {
        perror("pool");
        return 2;
    }
    if (strcmp(arguments[1], "save") == 0)
        save(record);
    else
        load(record);
    return 0;
}
