#include <perdure/hops.h>
#include <perdure/trace.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { X, Y, FLAG, LOCATION_COUNT };

static const struct perdure_location locations[LOCATION_COUNT] = {[FLAG] = {.is_volatile = true}};
static struct perdure_machine *machine;

#define OPTIONS(...) (&(struct perdure_hops_options){__VA_ARGS__})
#define create(options) perdure_hops_create(&machine, options, 2, locations, LOCATION_COUNT)
#define attempt(name, ...) perdure_trace_take(machine, name, (perdure_value[3]){__VA_ARGS__})
#define take(...) assert_int_equal(attempt(__VA_ARGS__), PERDURE_OK)
#define refuse(...) assert_int_equal(attempt(__VA_ARGS__), PERDURE_NOT_ENABLED)

static int stop(void **state)
{
    (void)state;
    perdure_machine_destroy(machine);
    machine = NULL;
    return 0;
}

static void write_back_oldest(perdure_value core)
{
    take("send", core, 0);
    take("write", core, 0);
    take("ack", core, 0);
}

static void a_dependent_store_waits_for_global_ts(void **state)
{
    (void)state;
    assert_int_equal(create(NULL), PERDURE_OK);
    take("rmw", 0, X, 1);
    take("rmw", 1, X, 2);
    refuse("send", 1, 0);
    write_back_oldest(0);
    refuse("send", 1, 0);
    take("report", 0);
    write_back_oldest(1);
    assert_int_equal(perdure_machine_durable(machine, X), 2);
}

static void the_persist_buffer_holds_32_entries_by_default(void **state)
{
    (void)state;
    assert_int_equal(create(NULL), PERDURE_OK);
    for (int value = 1; value <= 32; value++)
        take("rmw", 0, X, value);
    take("store", 0, Y, 1);
    refuse("drain", 0);
    write_back_oldest(0);
    take("drain", 0);
}

static void a_miss_stalls_until_the_write_is_acknowledged(void **state)
{
    (void)state;
    assert_int_equal(create(OPTIONS(.lines = (uint32_t[]){0, 0, 1})), PERDURE_OK);
    take("rmw", 0, X, 1);
    take("evict", 0, 0);
    take("discard", 0);
    refuse("load", 1, Y);
    write_back_oldest(0);
    take("load", 1, Y);
    assert_int_equal(perdure_machine_read(machine, 1, X), 1);
}

static void a_queued_write_survives_a_crash(void **state)
{
    (void)state;
    assert_int_equal(create(OPTIONS(.write_queue = true)), PERDURE_OK);
    take("rmw", 0, Y, 1);
    write_back_oldest(0);
    refuse("retire", 0);
    take("crash", 0);
    refuse("retire", 1);
    assert_int_equal(perdure_machine_read(machine, 1, Y), 1);
}

static void bad_options_and_steps_are_refused(void **state)
{
    (void)state;
    assert_int_equal(create(OPTIONS(.variant = "unheard-of")), PERDURE_INVALID);
    assert_int_equal(create(OPTIONS(.controllers = 17)), PERDURE_INVALID);
    assert_int_equal(create(OPTIONS(.lines = (uint32_t[]){0, 0, 2})), PERDURE_INVALID);
    assert_int_equal(create(OPTIONS(.lines = (uint32_t[]){0, 1, 1})), PERDURE_INVALID);
    assert_int_equal(create(OPTIONS(.migration = true)), PERDURE_OK);
    assert_int_equal(attempt("clwb", 0, X), PERDURE_INVALID);
    refuse("persist", X);
    refuse("store", -1, X, 1);
    refuse("store", 0, INT64_C(1) << 32, 1);
    refuse("send", 0, 0);
    refuse("evict", 0, 64);
    refuse("switch", 0, 2);
}

static void a_write_buffer_is_bounded(void **state)
{
    (void)state;
    assert_int_equal(create(NULL), PERDURE_OK);
    for (int i = 0; i < PERDURE_MAX_STORES / 2; i++)
        take("store", 1, X, i);
    assert_int_equal(attempt("store", 1, X, 0), PERDURE_TOO_MANY_STORES);
}

static void a_description_is_cut_to_fit(void **state)
{
    (void)state;
    char whole[2048];
    char start[9];
    assert_int_equal(create(NULL), PERDURE_OK);
    take("rmw", 0, X, INT64_MIN);
    size_t length = perdure_trace_describe(machine, whole, sizeof whole);
    assert_int_equal(length, strlen(whole));
    assert_non_null(strstr(whole, "\"data\":[-9223372036854775808,0,0]"));
    assert_int_equal(perdure_trace_describe(machine, NULL, 0), length);
    assert_int_equal(perdure_trace_describe(machine, start, sizeof start), length);
    assert_string_equal(start, "{\"state\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_dependent_store_waits_for_global_ts, stop),
        cmocka_unit_test_teardown(the_persist_buffer_holds_32_entries_by_default, stop),
        cmocka_unit_test_teardown(a_miss_stalls_until_the_write_is_acknowledged, stop),
        cmocka_unit_test_teardown(a_queued_write_survives_a_crash, stop),
        cmocka_unit_test_teardown(bad_options_and_steps_are_refused, stop),
        cmocka_unit_test_teardown(a_write_buffer_is_bounded, stop),
        cmocka_unit_test_teardown(a_description_is_cut_to_fit, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
