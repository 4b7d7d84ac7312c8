/* What MOD's tests share. */
#ifndef MOD_TESTS_SUPPORT_H
#define MOD_TESTS_SUPPORT_H

#include <perdure/mod.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#define assert_status(call, status)                                                                \
    assert_string_equal(mod_status_text(call), mod_status_text(status))
#define assert_ok(call) assert_status(call, MOD_OK)

#define HEAP "heap"
#define OTHER_HEAP "other-heap"

/* Each test has an empty folder to work in, where fences are flushes and not slow msyncs. */
static inline int enter_folder(void **state)
{
    char name[] = "mod-XXXXXX";
    if (!mkdtemp(name) || chdir(name) != 0)
        return -1;
    *state = strdup(name);
    return setenv("PMEM2_FORCE_GRANULARITY", "CACHE_LINE", 1);
}

static inline int leave_folder(void **state)
{
    unlink(HEAP);
    unlink(OTHER_HEAP);
    int failed = chdir("..") || rmdir(*state);
    free(*state);
    return failed;
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, enter_folder, leave_folder)

/* Creates it if it is missing and `size` is not 0. */
static inline struct mod_heap *open_heap(const char *path, uint64_t size)
{
    struct mod_heap *heap = NULL;
    assert_ok(mod_open(path, &(struct mod_options){.create_size = size}, &heap));
    return heap;
}

/* SplitMix64. */
static inline size_t random_below(uint64_t *seed, size_t limit)
{
    uint64_t x = *seed += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return (size_t)((x ^ x >> 31) % limit);
}

#endif
