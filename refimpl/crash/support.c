#include "support.h"

#include "libc.h"
#include "session.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 16, FIRST_PRIVATE_DESCRIPTOR = 512 };

struct slot {
    uint64_t key_plus_one; /* 0 marks a free slot */
    uint64_t value;
};

void require(bool succeeded, const char *attempt)
{
    if (!succeeded)
        give_up(0, "cannot %s: %s", attempt, strerror(errno));
}

/* It exists, though no header declares it. */
_Noreturn void __chk_fail(void);

void check_room(size_t size, size_t room)
{
    if (size > room)
        __chk_fail();
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(MAX(count, 1), MAX(size, 1));
    require(memory != NULL, "allocate memory");
    return memory;
}

void *reserve(size_t size, int sharing)
{
    int flags = sharing | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = libc()->mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    require(memory != MAP_FAILED, "reserve address space");
    return memory;
}

void *with_room(void *items, uint32_t count, uint32_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = MAX(FIRST_CAPACITY, 2 * count);
    void *larger = reallocarray(items, *capacity, item_size);
    require(larger != NULL, "allocate memory");
    return larger;
}

static struct slot *find(const struct table *table, uint64_t key)
{
    size_t index = key * UINT64_C(0x9e3779b97f4a7c15) >> __builtin_clzl(table->capacity - 1);
    while (table->slots[index].key_plus_one && table->slots[index].key_plus_one != key + 1)
        index = (index + 1) & (table->capacity - 1);
    return &table->slots[index];
}

uint64_t table_get(const struct table *table, uint64_t key)
{
    return table->count ? find(table, key)->value : 0;
}

static void grow(struct table *table)
{
    struct table old = *table;
    table->capacity = MAX(FIRST_CAPACITY, 2 * old.capacity);
    table->slots = allocate(table->capacity, sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key_plus_one)
            *find(table, old.slots[i].key_plus_one - 1) = old.slots[i];
    free(old.slots);
}

uint64_t *table_at(struct table *table, uint64_t key)
{
    if (2 * table->count >= table->capacity)
        grow(table);
    struct slot *slot = find(table, key);
    table->count += !slot->key_plus_one;
    slot->key_plus_one = key + 1;
    return &slot->value;
}

void table_clear(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}

int set_aside(int descriptor)
{
    require(descriptor >= 0, "open a file");
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, FIRST_PRIVATE_DESCRIPTOR);
    require(moved >= 0, "duplicate a descriptor");
    close(descriptor);
    return moved;
}

char *format_path(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX)
        give_up(0, "a path is longer than %d bytes", PATH_MAX);
    return path;
}
