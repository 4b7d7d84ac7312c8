#include <perdure/machine.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { X, Y, Z, FLAG, LOCATION_COUNT };

static struct perdure_machine *machine;

static void start(enum perdure_model model)
{
    const struct perdure_location locations[LOCATION_COUNT] = {
        [Z] = {.initial = 7}, [FLAG] = {.is_volatile = true}};
    assert_int_equal(perdure_machine_create(&machine, model, 2, locations, LOCATION_COUNT),
                     PERDURE_OK);
}

static int stop(void **state)
{
    (void)state;
    perdure_machine_destroy(machine);
    machine = NULL;
    return 0;
}

/* Compound literals, so that a step can be written in place. */
#define STEP(...) (&(struct perdure_step){__VA_ARGS__})
#define STORE(t, x) STEP(.action = PERDURE_STORE, .thread = (t), .location = (x), .value = 1)
#define ACCESS(a, t, x) STEP(.action = (a), .thread = (t), .location = (x))
#define FENCE(a, t) STEP(.action = (a), .thread = (t))
#define DRAIN(t, n) STEP(.action = PERDURE_DRAIN, .thread = (t), .entry = (n))
#define PERSIST(x) STEP(.action = PERDURE_PERSIST, .location = (x))

#define take(step) assert_int_equal(perdure_machine_take(machine, step), PERDURE_OK)
#define refuse(step) assert_int_equal(perdure_machine_take(machine, step), PERDURE_NOT_ENABLED)

static void a_store_is_forwarded_then_visible_then_durable(void **state)
{
    (void)state;
    start(PERDURE_TSO_BEP);
    take(STORE(0, Z));
    assert_int_equal(perdure_machine_read(machine, 0, Z), 1);
    assert_int_equal(perdure_machine_read(machine, 1, Z), 7);
    refuse(PERSIST(Z));
    take(DRAIN(0, 0));
    assert_int_equal(perdure_machine_visible(machine, Z), 1);
    assert_int_equal(perdure_machine_durable(machine, Z), 7);
    take(PERSIST(Z));
    assert_int_equal(perdure_machine_durable(machine, Z), 1);
}

static void an_ofence_orders_persists_without_waiting(void **state)
{
    (void)state;
    start(PERDURE_TSO_BEP);
    take(STORE(0, X));
    take(FENCE(PERDURE_OFENCE, 0));
    take(STORE(0, Y));
    refuse(DRAIN(0, 1));
    take(DRAIN(0, 0));
    take(DRAIN(0, 1));
    refuse(PERSIST(Y));
    take(PERSIST(X));
    take(PERSIST(Y));
}

static void a_dfence_waits_for_durability_and_an_mfence_does_not(void **state)
{
    (void)state;
    start(PERDURE_TSO_BEP);
    take(STORE(0, X));
    refuse(FENCE(PERDURE_MFENCE, 0));
    take(DRAIN(0, 0));
    take(FENCE(PERDURE_MFENCE, 0));
    refuse(FENCE(PERDURE_DFENCE, 0));
    take(FENCE(PERDURE_DFENCE, 1));
    take(PERSIST(X));
    take(FENCE(PERDURE_DFENCE, 0));
}

static void order_passes_through_a_volatile_flag(void **state)
{
    (void)state;
    start(PERDURE_TSO_BEP);
    take(STORE(0, X));
    take(FENCE(PERDURE_OFENCE, 0));
    take(STORE(0, FLAG));
    take(DRAIN(0, 0));
    take(DRAIN(0, 1));
    take(ACCESS(PERDURE_LOAD, 1, FLAG));
    take(STORE(1, Y));
    take(DRAIN(1, 0));

    struct perdure_step steps[PERDURE_MAX_BACKGROUND_STEPS];
    assert_int_equal(perdure_machine_background(machine, steps), 1);
    assert_int_equal(steps[0].action, PERDURE_PERSIST);
    assert_int_equal(steps[0].location, X);
}

static void strict_persists_follow_visibility(void **state)
{
    (void)state;
    start(PERDURE_STRICT);
    take(STORE(0, X));
    take(STORE(1, Y));
    take(DRAIN(1, 0));
    take(DRAIN(0, 0));
    refuse(PERSIST(X));
    take(PERSIST(Y));
    take(PERSIST(X));
}

static void a_store_passes_a_clflushopt_but_not_an_sfence(void **state)
{
    (void)state;
    start(PERDURE_PX86);
    refuse(FENCE(PERDURE_OFENCE, 0));
    take(STORE(0, X));
    take(ACCESS(PERDURE_CLFLUSHOPT, 0, X));
    take(STORE(0, Y));
    take(FENCE(PERDURE_SFENCE, 0));
    take(STORE(0, Z));
    refuse(DRAIN(0, 1));
    take(DRAIN(0, 0));
    take(DRAIN(0, 2));
    take(DRAIN(0, 1));
    refuse(DRAIN(0, 3));
    refuse(DRAIN(0, 4));
    take(PERSIST(X));
    take(DRAIN(0, 3));
    take(DRAIN(0, 4));
}

static void a_crash_keeps_only_what_is_durable(void **state)
{
    (void)state;
    start(PERDURE_TSO_BEP);
    take(STORE(0, X));
    take(STORE(0, Z));
    take(STORE(0, FLAG));
    for (uint32_t entry = 0; entry < 3; entry++)
        take(DRAIN(0, entry));
    take(PERSIST(X));
    take(STORE(1, Y));
    perdure_machine_crash(machine);

    const perdure_value expected[LOCATION_COUNT] = {[X] = 1, [Z] = 7};
    for (uint32_t location = 0; location < LOCATION_COUNT; location++)
        assert_int_equal(perdure_machine_read(machine, 1, location), expected[location]);
    take(FENCE(PERDURE_DFENCE, 0));
}

static void limits_and_bad_arguments_are_refused(void **state)
{
    (void)state;
    assert_int_equal(
        perdure_machine_create(&machine, PERDURE_TSO_BEP, PERDURE_MAX_THREADS + 1, NULL, 0),
        PERDURE_INVALID);
    start(PERDURE_TSO_BEP);
    refuse(STORE(2, X));
    refuse(STORE(0, LOCATION_COUNT));
    refuse(DRAIN(0, 0));
    for (int i = 0; i < PERDURE_MAX_STORES / 2; i++)
        take(STORE(0, X));
    assert_int_equal(perdure_machine_take(machine, STORE(0, X)), PERDURE_TOO_MANY_STORES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_store_is_forwarded_then_visible_then_durable, stop),
        cmocka_unit_test_teardown(an_ofence_orders_persists_without_waiting, stop),
        cmocka_unit_test_teardown(a_dfence_waits_for_durability_and_an_mfence_does_not, stop),
        cmocka_unit_test_teardown(order_passes_through_a_volatile_flag, stop),
        cmocka_unit_test_teardown(strict_persists_follow_visibility, stop),
        cmocka_unit_test_teardown(a_store_passes_a_clflushopt_but_not_an_sfence, stop),
        cmocka_unit_test_teardown(a_crash_keeps_only_what_is_durable, stop),
        cmocka_unit_test_teardown(limits_and_bad_arguments_are_refused, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
