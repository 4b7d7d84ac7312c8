#include "sample.h"

enum { ITEMS = 30, ELEMENT = 40 };

static const char *const names[] = {"map", "shared", "set", "lists/vector", "lists/stack", "queue"};
enum { MAP, SHARED, SET, VECTOR, STACK, QUEUE, NAMES };

static bool fill(struct mod_ds *const ds[NAMES])
{
    bool failed = false;
    for (uint32_t i = 0; i < ITEMS; i++) {
        uint32_t element[ELEMENT / sizeof i] = {i};
        failed |=
            mod_map_put(ds[MAP], MOD_BYTES(i), MOD_BYTES(i)) ||
            mod_set_add(ds[SET], MOD_BYTES(i)) || mod_vector_push(ds[VECTOR], MOD_BYTES(element)) ||
            mod_stack_push(ds[STACK], MOD_BYTES(i)) || mod_queue_push(ds[QUEUE], MOD_BYTES(i));
    }
    return !failed;
}

bool sample_write(const char *path)
{
    struct mod_heap *heap = NULL;
    struct mod_ds *ds[NAMES];
    struct mod_options options = {.create_size = SAMPLE_SIZE, .max_names = 8, .hash_seed = 7};
    bool failed =
        mod_open(path, &options, &heap) || mod_begin(heap) || mod_map(heap, names[MAP], &ds[MAP]) ||
        mod_map(heap, names[SHARED], &ds[SHARED]) || mod_set(heap, names[SET], &ds[SET]) ||
        mod_vector(heap, names[VECTOR], ELEMENT, &ds[VECTOR]) ||
        mod_stack(heap, names[STACK], &ds[STACK]) || mod_queue(heap, names[QUEUE], &ds[QUEUE]) ||
        !fill(ds) || mod_assign(ds[SHARED], ds[MAP]) || mod_commit(heap);
    return !mod_close(heap) && !failed;
}

static bool holds(struct mod_ds *const ds[NAMES], uint32_t i)
{
    uint32_t got[4] = {0}, element[ELEMENT / sizeof i] = {0};
    return !mod_map_get(ds[MAP], MOD_BYTES(i), MOD_INTO(got[0])) && got[0] == i &&
           !mod_map_get(ds[SHARED], MOD_BYTES(i), MOD_INTO(got[1])) && got[1] == i &&
           !mod_set_find(ds[SET], MOD_BYTES(i)) &&
           !mod_vector_get(ds[VECTOR], i, MOD_INTO(element)) && element[0] == i &&
           !mod_stack_pop(ds[STACK], MOD_INTO(got[2])) && got[2] == ITEMS - 1 - i &&
           !mod_queue_pop(ds[QUEUE], MOD_INTO(got[3])) && got[3] == i;
}

bool sample_is_whole(struct mod_heap *heap)
{
    struct mod_ds *ds[NAMES];
    bool whole = !mod_begin(heap);
    for (int i = 0; i < NAMES; i++)
        whole = whole && !mod_find(heap, names[i], &ds[i]) && mod_count(ds[i]) == ITEMS;
    for (uint32_t i = 0; i < ITEMS; i++)
        whole = whole && holds(ds, i);
    mod_abort(heap);
    return whole;
}

/* Sharing lets a small heap hold billions of elements, so every loop has a limit. */
static void read_all(struct mod_ds *ds)
{
    static char copy[SAMPLE_SIZE];
    struct mod_iterator *iterator = NULL;
    if (mod_iterate(ds, &iterator))
        return;
    struct mod_item item;
    for (int i = 0; i < 2 * ITEMS && !mod_next(iterator, &item); i++) {
        if (item.value.size > 0)
            memcpy(copy, item.value.data, item.value.size);
        mod_map_get(ds, item.key, MOD_INTO(copy));
        if (i % 3 > 0 && mod_map_remove(ds, item.key))
            mod_set_remove(ds, item.key);
    }
    mod_iterator_close(iterator);
}

static void update(struct mod_ds *ds, uint32_t i)
{
    char element[ELEMENT] = {0};
    mod_map_put(ds, MOD_BYTES(i), MOD_BYTES(i));
    mod_set_add(ds, MOD_BYTES(i));
    mod_vector_swap(ds, i, mod_count(ds) - 1);
    if (i % 4 == 0) {
        mod_vector_push(ds, MOD_BYTES(element));
        mod_stack_push(ds, MOD_BYTES(i));
        mod_queue_push(ds, MOD_BYTES(i));
    }
    mod_vector_pop(ds, MOD_INTO(element));
    mod_stack_pop(ds, MOD_INTO(element));
    mod_queue_pop(ds, MOD_INTO(element));
}

void sample_exercise(struct mod_heap *heap)
{
    char name[MOD_MAX_NAME + 1];
    struct mod_ds *ds = NULL;
    for (size_t position = 0; !mod_next_name(heap, &position, name);) {
        if (mod_find(heap, name, &ds))
            continue;
        read_all(ds);
        for (uint32_t i = 0; i < ITEMS; i++)
            update(ds, i);
        if (position % 2)
            mod_drop(ds);
    }
    mod_map(heap, "lists/new", &ds);
}
