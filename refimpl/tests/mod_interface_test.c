/* What mod.h promises of costs, names, errors and threads. */
#include "mod/support.h"

#include <pthread.h>
#include <stdio.h>

enum { SIZE = 1 << 20 };

static struct mod_ds *map_named(struct mod_heap *heap, const char *name)
{
    struct mod_ds *map = NULL;
    assert_ok(mod_map(heap, name, &map));
    return map;
}

static uint64_t fences_to_change(struct mod_heap *heap, const char *first, const char *second)
{
    struct mod_ds *a = map_named(heap, first), *b = map_named(heap, second);
    uint64_t before = mod_heap_stats(heap).fences;
    assert_ok(mod_begin(heap));
    assert_ok(mod_map_put(a, mod_text("k"), mod_text("1")));
    assert_ok(mod_map_put(b, mod_text("l"), mod_text("2")));
    assert_ok(mod_commit(heap));
    return mod_heap_stats(heap).fences - before;
}

static void each_commit_has_its_stated_fences(void **state)
{
    (void)state;
    struct mod_heap *heap = open_heap(HEAP, SIZE);
    assert_int_equal(fences_to_change(heap, "a", "a"), 1);
    assert_int_equal(fences_to_change(heap, "p/a", "p/b"), 1);
    assert_int_equal(fences_to_change(heap, "a", "p/a"), 3);

    struct mod_stats before = mod_heap_stats(heap);
    assert_true(before.retired_bytes > 0 && before.unrelated_commits == 1);
    assert_ok(mod_sync(heap));
    assert_ok(mod_sync(heap));
    assert_int_equal(mod_heap_stats(heap).fences, before.fences + 1);
    assert_int_equal(mod_heap_stats(heap).retired_bytes, 0);
    assert_ok(mod_close(heap));
}

/* Out of place, these writes would need 40 times the heap. */
static void a_section_changes_its_shadow_in_place(void **state)
{
    (void)state;
    struct mod_heap *heap = open_heap(HEAP, MOD_MIN_HEAP_SIZE);
    struct mod_ds *vector = NULL;
    assert_ok(mod_vector(heap, "v", sizeof(size_t), &vector));
    assert_ok(mod_vector_push(vector, MOD_BYTES((size_t){0})));
    uint64_t before = mod_heap_stats(heap).flushed_lines;
    assert_ok(mod_begin(heap));
    for (size_t i = 0; i < 10000; i++)
        assert_ok(mod_vector_set(vector, 0, MOD_BYTES(i)));
    assert_ok(mod_commit(heap));
    assert_int_equal(mod_heap_stats(heap).flushed_lines - before, 2);
    assert_ok(mod_close(heap));
}

static void a_full_heap_can_be_emptied_and_filled_again(void **state)
{
    (void)state;
    struct mod_heap *heap = open_heap(HEAP, SIZE);
    struct mod_ds *map = map_named(heap, "m");
    for (int round = 0; round < 3; round++) {
        size_t count = 0;
        enum mod_status status = MOD_OK;
        while (!(status = mod_map_put(map, MOD_BYTES(count), MOD_BYTES(count))))
            count++;
        assert_status(status, MOD_FULL);
        assert_int_equal(mod_count(map), count);
        assert_true(mod_heap_stats(heap).live_bytes > SIZE * 3 / 4);
        while (count--)
            assert_ok(mod_map_remove(map, MOD_BYTES(count)));
        assert_int_equal(mod_heap_stats(heap).live_bytes, 64);
    }
    assert_ok(mod_close(heap));
}

static void a_failed_update_undoes_its_section(void **state)
{
    (void)state;
    static char large[SIZE];
    struct mod_heap *heap = open_heap(HEAP, SIZE);
    struct mod_ds *map = map_named(heap, "m");
    struct mod_bytes too_large = {large, MOD_MAX_BYTES + 1};
    assert_status(mod_map_put(map, too_large, mod_text("")), MOD_TOO_LARGE);
    assert_status(mod_map_get(map, too_large, NULL), MOD_NOT_FOUND);

    assert_ok(mod_begin(heap));
    assert_status(mod_begin(heap), MOD_INVALID);
    struct mod_ds *made = map_named(heap, "made");
    assert_ok(mod_map_put(map, mod_text("a"), mod_text("1")));
    assert_status(mod_map_put(map, mod_text("b"), MOD_BYTES(large)), MOD_FULL);
    assert_status(mod_map_put(map, mod_text("c"), mod_text("3")), MOD_FULL);
    assert_status(mod_map(heap, "later", &made), MOD_FULL);
    assert_status(mod_commit(heap), MOD_FULL);
    assert_status(mod_commit(heap), MOD_INVALID);
    assert_int_equal(mod_count(map), 0);
    assert_status(mod_clear(made), MOD_DROPPED);
    assert_ok(mod_close(heap));
}

static void names_are_checked_listed_and_reused(void **state)
{
    (void)state;
    struct mod_heap *heap = NULL;
    struct mod_ds *ds = NULL;
    assert_ok(mod_open(HEAP, &(struct mod_options){.create_size = SIZE, .max_names = 3}, &heap));
    char name[MOD_MAX_NAME + 2] = {0};
    memset(name, 'x', MOD_MAX_NAME + 1);
    const char *const bad[] = {NULL, "", "/a", "a/", "a/b/c", name};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_status(mod_map(heap, bad[i], &ds), MOD_INVALID);

    struct mod_ds *longest = map_named(heap, name + 1);
    map_named(heap, "p/a");
    assert_status(mod_set(heap, "p/a", &ds), MOD_WRONG_KIND);
    assert_status(mod_stack_push(longest, mod_text("")), MOD_WRONG_KIND);
    assert_status(mod_set(heap, "b", &ds), MOD_TOO_MANY_NAMES);
    assert_ok(mod_drop(longest));
    assert_ok(mod_set(heap, "b", &ds));

    size_t position = 0;
    assert_ok(mod_next_name(heap, &position, name));
    assert_string_equal(name, "b");
    assert_ok(mod_next_name(heap, &position, name));
    assert_string_equal(name, "p/a");
    assert_status(mod_next_name(heap, &position, name), MOD_NOT_FOUND);
    assert_ok(mod_close(heap));
}

static void a_short_buffer_removes_nothing(void **state)
{
    (void)state;
    struct mod_heap *heap = open_heap(HEAP, SIZE);
    struct mod_ds *queue = NULL;
    assert_ok(mod_queue(heap, "q", &queue));
    assert_ok(mod_queue_push(queue, mod_text("seven..")));
    char space[4];
    struct mod_buffer *buffer = MOD_INTO(space);
    assert_status(mod_queue_pop(queue, buffer), MOD_SHORT_BUFFER);
    assert_int_equal(buffer->size, 7);
    assert_int_equal(mod_count(queue), 1);
    assert_ok(mod_close(heap));
}

/* The thread's stack is far too small for a frame an element. */
static void *build_recover_and_free_a_long_list(void *unused)
{
    enum { LENGTH = 100000 };
    struct mod_heap *heap = open_heap(HEAP, 8 << 20);
    struct mod_ds *stack = NULL;
    assert_ok(mod_begin(heap));
    assert_ok(mod_stack(heap, "s", &stack));
    for (size_t i = 0; i < LENGTH; i++)
        assert_ok(mod_stack_push(stack, MOD_BYTES(i)));
    assert_ok(mod_commit(heap));
    assert_ok(mod_close(heap));

    heap = open_heap(HEAP, 0);
    assert_ok(mod_find(heap, "s", &stack));
    assert_int_equal(mod_count(stack), LENGTH);
    assert_ok(mod_drop(stack));
    assert_int_equal(mod_heap_stats(heap).live_bytes, 0);
    assert_ok(mod_close(heap));
    return unused;
}

static void nothing_recurses_along_a_list(void **state)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    assert_false(
        pthread_create(&thread, &attributes, build_recover_and_free_a_long_list, (void *)state));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static void no_pop_of_a_queue_is_slow(void **state)
{
    (void)state;
    enum { LENGTH = 30000 };
    struct mod_heap *heap = open_heap(HEAP, 4 << 20);
    struct mod_ds *queue = NULL;
    assert_ok(mod_queue(heap, "q", &queue));
    for (size_t i = 0; i < LENGTH; i++)
        assert_ok(mod_queue_push(queue, MOD_BYTES(i)));
    for (size_t i = 0, element = 0; i < LENGTH; i++) {
        uint64_t before = mod_heap_stats(heap).flushed_lines;
        assert_ok(mod_queue_pop(queue, MOD_INTO(element)));
        assert_int_equal(element, i);
        assert_in_range(mod_heap_stats(heap).flushed_lines - before, 1, 12);
    }
    assert_ok(mod_close(heap));
}

/* ---- Two writers move money between accounts, while two readers add it up ---- */

enum { ACCOUNTS = 200, TRANSFERS = 3000 };

struct teller {
    pthread_t thread;
    struct mod_heap *heap;
    struct mod_ds *accounts;
    uint64_t seed;
    size_t faults; /* cmocka's assertions are for one thread */
};

static void *transfer(void *argument)
{
    struct teller *teller = argument;
    for (int i = 0; i < TRANSFERS; i++) {
        teller->faults += mod_begin(teller->heap);
        for (long change = -1, balance = 0; change <= 1; change += 2) {
            size_t id = random_below(&teller->seed, ACCOUNTS);
            teller->faults += mod_map_get(teller->accounts, MOD_BYTES(id), MOD_INTO(balance));
            balance += change;
            teller->faults += mod_map_put(teller->accounts, MOD_BYTES(id), MOD_BYTES(balance));
        }
        teller->faults += mod_commit(teller->heap);
    }
    return NULL;
}

static void *audit(void *argument)
{
    struct teller *teller = argument;
    for (size_t i = 0; i < TRANSFERS; i++) {
        long total = 0, balance = 0;
        teller->faults += mod_map_get(teller->accounts, MOD_BYTES((size_t){i % ACCOUNTS}), NULL);
        struct mod_iterator *iterator = NULL;
        teller->faults += mod_iterate(teller->accounts, &iterator);
        for (struct mod_item item; mod_next(iterator, &item) == MOD_OK; total += balance)
            memcpy(&balance, item.value.data, sizeof balance);
        mod_iterator_close(iterator);
        teller->faults += total != 0;
    }
    return NULL;
}

static void readers_see_whole_commits_beside_two_writers(void **state)
{
    (void)state;
    struct mod_heap *heap = open_heap(HEAP, SIZE);
    struct mod_ds *accounts = map_named(heap, "accounts");
    for (size_t id = 0; id < ACCOUNTS; id++)
        assert_ok(mod_map_put(accounts, MOD_BYTES(id), MOD_BYTES((long){0})));
    uint64_t live = mod_heap_stats(heap).live_bytes;

    struct teller tellers[4];
    for (size_t i = 0; i < 4; i++) {
        tellers[i] = (struct teller){.heap = heap, .accounts = accounts, .seed = i};
        assert_false(
            pthread_create(&tellers[i].thread, NULL, i % 2 ? audit : transfer, &tellers[i]));
    }
    for (size_t i = 0; i < 4; i++)
        pthread_join(tellers[i].thread, NULL);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(tellers[i].faults, 0);
    assert_int_equal(mod_heap_stats(heap).live_bytes, live);
    assert_ok(mod_close(heap));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_commit_has_its_stated_fences),
        TEST(a_section_changes_its_shadow_in_place),
        TEST(a_full_heap_can_be_emptied_and_filled_again),
        TEST(a_failed_update_undoes_its_section),
        TEST(names_are_checked_listed_and_reused),
        TEST(a_short_buffer_removes_nothing),
        TEST(nothing_recurses_along_a_list),
        TEST(no_pop_of_a_queue_is_slow),
        TEST(readers_see_whole_commits_beside_two_writers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
