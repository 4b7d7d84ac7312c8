/* The range map, the buddy allocator, the ledger, tables and caches, each on its own. */
#include <perdure/vm/buddy.h>
#include <perdure/vm/mmu.h>
#include <perdure/vm/ranges.h>

#include "../vm/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define KB (UINT64_C(1) << 10)
#define PAGES(bytes) ((bytes) / PERDURE_PAGE_BYTES)
#define FIELD PAGES(128 * KB)
#define MB_2 PAGES(2 * KB * KB)
#define GB_1 PAGES(KB *KB *KB)

static struct perdure_table_pool *pool;
static struct perdure_table *table;

static void start(enum perdure_table_format format)
{
    pool = perdure_table_pool_create();
    table = perdure_table_create(pool, format);
}

static int stop(void **state)
{
    (void)state;
    perdure_table_destroy(table);
    assert_int_equal(perdure_table_pool_pages(pool), 0);
    perdure_table_pool_destroy(pool);
    return 0;
}

static void map(uint64_t page, uint64_t count, uint64_t frame, enum perdure_permission permission)
{
    struct perdure_translation to = {frame, permission};
    assert_int_equal(perdure_table_set(table, page, count, to), PERDURE_VM_OK);
}

static void ranges_agree_with_an_array(void **state)
{
    (void)state;
    enum { ORDER = 7, KEYS = 1 << ORDER };
    uint64_t values[KEYS] = {0};
    uint64_t random = 1;
    struct perdure_ranges *ranges = perdure_ranges_create(ORDER);
    for (int step = 0; step < 2000; step++) {
        uint64_t first = random_below(&random, KEYS);
        uint64_t count = random_below(&random, (KEYS - first) / 2 + 2);
        uint64_t value = random_below(&random, 3);
        perdure_ranges_set(ranges, first, count, value);
        for (uint64_t key = first; key < first + count; key++)
            values[key] = value;

        uint64_t key = random_below(&random, KEYS);
        uint64_t run = 1;
        while (key + run < KEYS && values[key + run] == values[key])
            run++;
        assert_int_equal(perdure_ranges_get(ranges, key), values[key]);
        assert_int_equal(perdure_ranges_run(ranges, key, KEYS), run);
    }
    perdure_ranges_destroy(ranges);
}

static uint64_t grant(struct perdure_frames *frames, uint32_t process, uint64_t count)
{
    struct perdure_frame_request request = {process, count, .accepts_own_data = true};
    uint64_t first = 0;
    return perdure_frames_grant(frames, &request, &first) == PERDURE_VM_OK ? first : UINT64_MAX;
}

static void buddy_returns_the_excess_and_coalesces(void **state)
{
    (void)state;
    struct perdure_buddy *buddy = perdure_buddy_create(0, 16);
    struct perdure_frames *frames = perdure_frames_create(16, perdure_buddy_policy(buddy));
    assert_int_equal(grant(frames, 0, 5), 0);
    assert_int_equal(grant(frames, 0, 2), 6);
    assert_int_equal(grant(frames, 0, 1), 5);
    assert_int_equal(grant(frames, 0, 9), UINT64_MAX);
    assert_int_equal(perdure_frames_release(frames, 0, 9), PERDURE_VM_INVALID);
    assert_int_equal(perdure_frames_release(frames, 0, 8), PERDURE_VM_OK);
    assert_int_equal(grant(frames, 0, 9), 0);
    perdure_frames_destroy(frames);
    perdure_buddy_destroy(buddy);
}

static void a_frame_keeps_data_only_for_its_one_owner(void **state)
{
    (void)state;
    struct perdure_buddy *buddy = perdure_buddy_create(0, 1);
    struct perdure_frames *frames = perdure_frames_create(1, perdure_buddy_policy(buddy));
    const struct {
        uint32_t next;
        bool is_shared;
        uint64_t seen;
    } cases[] = {{0, false, 7}, {1, false, 0}, {0, true, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        perdure_frames_write(frames, grant(frames, 0, 1), 7);
        if (cases[i].is_shared) {
            perdure_frames_share(frames, 0, 1);
            perdure_frames_release(frames, 0, 1);
        }
        perdure_frames_release(frames, 0, 1);
        assert_int_equal(perdure_frames_read(frames, grant(frames, cases[i].next, 1)),
                         cases[i].seen);
        perdure_frames_release(frames, 0, 1);
    }
    perdure_frames_destroy(frames);
    perdure_buddy_destroy(buddy);
}

static void permission_entries_have_sixteen_fields_at_each_level(void **state)
{
    (void)state;
    start(PERDURE_TABLE_COMPACT);
    for (unsigned level = 2; level <= PERDURE_LEVELS; level++) {
        uint64_t field = FIELD << 9 * (level - 2);
        map(field, 2 * field, field, PERDURE_READ_WRITE);
        map(15 * field, field, 15 * field, PERDURE_READ_EXECUTE);
        assert_int_equal(perdure_table_entry(table, 0, level), 0x80000000c0000028);
        assert_int_equal(perdure_table_pages(table, 0), PERDURE_LEVELS + 1 - level);
        map(0, PERDURE_PAGE_LIMIT, 0, PERDURE_NO_PERMISSION);
    }
}

static void one_stray_page_splits_an_entry_until_it_is_put_back(void **state)
{
    (void)state;
    start(PERDURE_TABLE_COMPACT);
    map(0, 512 * GB_1, 0, PERDURE_READ_WRITE);
    map(77, 1, 5, PERDURE_READ_ONLY);
    assert_int_equal(perdure_table_pages(table, 0), 4);
    assert_int_equal(perdure_table_walk(table, 77).frame, 5);
    assert_int_equal(perdure_table_walk(table, 78).frame, 78);
    map(77, 1, 77, PERDURE_READ_WRITE);
    assert_int_equal(perdure_table_pages(table, 0), 1);
}

static void huge_pages_need_aligned_frames(void **state)
{
    (void)state;
    start(PERDURE_TABLE_1G);
    map(0, GB_1, GB_1, PERDURE_READ_ONLY);
    assert_int_equal(perdure_table_pages(table, 0), 2);
    map(0, GB_1, MB_2, PERDURE_READ_ONLY);
    assert_int_equal(perdure_table_pages(table, 0), 3);
    map(0, GB_1, 1, PERDURE_READ_ONLY);
    assert_int_equal(perdure_table_pages(table, 1), 512);
    assert_int_equal(perdure_table_walk(table, GB_1 - 1).frame, GB_1);
    for (uint64_t page = 0; page < GB_1; page += MB_2 / 2)
        map(page, MB_2 / 2, GB_1 + page, PERDURE_READ_ONLY);
    assert_int_equal(perdure_table_pages(table, 0), 2);
}

static void ranges_that_overflow_are_refused(void **state)
{
    (void)state;
    start(PERDURE_TABLE_COMPACT);
    struct perdure_translation low = {0, PERDURE_READ_ONLY};
    struct perdure_translation high = {PERDURE_PAGE_LIMIT - 1, PERDURE_READ_ONLY};
    assert_int_equal(perdure_table_set(table, 2, UINT64_MAX, low), PERDURE_VM_INVALID);
    assert_int_equal(perdure_table_set(table, PERDURE_PAGE_LIMIT, 1, low), PERDURE_VM_INVALID);
    assert_int_equal(perdure_table_set(table, 0, 2, high), PERDURE_VM_INVALID);
    assert_int_equal(perdure_table_pages(table, 0), 1);
}

/* Memory references in the second of two sweeps over so many pages. */
static uint64_t references_when_warm(enum perdure_mmu_design design, uint64_t pages)
{
    struct perdure_mmu *mmu = perdure_mmu_create(design, pool, GB_1);
    struct perdure_context *context = perdure_context_create(mmu, table);
    uint64_t before = 0;
    for (int sweep = 0; sweep < 2; sweep++) {
        before = perdure_mmu_counts(mmu).memory_references;
        for (uint64_t page = 0; page < pages; page++)
            assert_int_equal(perdure_mmu_translate(mmu, context, page * 4 * KB).frame, page);
    }
    uint64_t references = perdure_mmu_counts(mmu).memory_references - before;
    perdure_context_destroy(context);
    perdure_mmu_destroy(mmu);
    return references;
}

static void caches_reach_as_far_as_their_sizes_say(void **state)
{
    (void)state;
    start(PERDURE_TABLE_4K);
    map(0, 16 * MB_2, 0, PERDURE_READ_ONLY);
    assert_int_equal(references_when_warm(PERDURE_MMU_TLB, 128), 0);
    assert_int_equal(references_when_warm(PERDURE_MMU_TLB, 129), 129);
    /* Sixteen blocks of 256 pages. One more makes all five of its set miss. */
    assert_int_equal(references_when_warm(PERDURE_MMU_BITMAP, 4096), 0);
    assert_int_equal(references_when_warm(PERDURE_MMU_BITMAP, 4097), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_agree_with_an_array),
        cmocka_unit_test(buddy_returns_the_excess_and_coalesces),
        cmocka_unit_test(a_frame_keeps_data_only_for_its_one_owner),
        cmocka_unit_test_teardown(permission_entries_have_sixteen_fields_at_each_level, stop),
        cmocka_unit_test_teardown(one_stray_page_splits_an_entry_until_it_is_put_back, stop),
        cmocka_unit_test_teardown(huge_pages_need_aligned_frames, stop),
        cmocka_unit_test_teardown(ranges_that_overflow_are_refused, stop),
        cmocka_unit_test_teardown(caches_reach_as_far_as_their_sizes_say, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
