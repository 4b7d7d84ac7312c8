#include "support.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 16, CHUNK = 1 << 24 };

#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

struct slot {
    uint64_t key_plus_one; /* 0 marks a free slot */
    uint64_t value;
};

void *reserve(size_t size, int sharing)
{
    int flags = sharing | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    require(memory != MAP_FAILED, "reserve address space");
    madvise(memory, size, MADV_NOHUGEPAGE); /* each fork would clear or copy a whole one */
    return memory;
}

void *allocate(size_t count, size_t size)
{
    static char *next;
    static size_t left;
    size_t total = (count * size / LINE + 1) * LINE;
    if (total > left) {
        left = MAX(total, CHUNK);
        next = reserve(left, MAP_PRIVATE);
    }
    left -= total;
    next += total;
    return next - total;
}

void *with_room(void *items, uint32_t count, uint32_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = MAX(FIRST_CAPACITY, 2 * count);
    void *larger = allocate(*capacity, item_size);
    return count > 0 ? memcpy(larger, items, count * item_size) : larger;
}

static struct slot *find(const struct table *table, uint64_t key)
{
    size_t index = key * GOLDEN >> __builtin_clzl(table->capacity - 1);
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
    if (table->count)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->count = 0;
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
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong when given several files */
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX)
        give_up("a path is longer than %d bytes", PATH_MAX);
    return path;
}

bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += WORD) {
        uint64_t word = 0;
        if (size - done >= WORD)
            memcpy(&word, (const char *)bytes + done, WORD);
        else
            memcpy(&word, (const char *)bytes + done, size - done);
        hash = (hash + word + size) * GOLDEN;
        hash ^= hash >> 29;
    }
    return hash;
}
