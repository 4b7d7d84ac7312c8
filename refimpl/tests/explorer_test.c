#include <perdure/explore.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { X, Y, LOCATIONS, THREADS = 2, LENGTH = 4, REGISTERS = LOCATIONS + THREADS };

static const struct perdure_location locations[LOCATIONS];
static const perdure_value addresses[LOCATIONS] = {X, Y}, registers[REGISTERS];

/* The observer's two registers, and then one for each thread. */
static const struct perdure_probe probes[REGISTERS] = {{true, 0}, {true, 1}, {true, 2}, {true, 3}};

/* Every value is 0 or 1, so an outcome is a number below 16, and a set of them is a word. */
typedef uint32_t outcomes;

static struct perdure_instruction make(enum perdure_opcode opcode, int location, int32_t reg)
{
    bool reads =
        opcode == PERDURE_OP_LOAD || opcode == PERDURE_OP_RMW || opcode == PERDURE_OP_READ_CRASH;
    return (struct perdure_instruction){
        .opcode = opcode,
        .bits = 64,
        .destination = reads ? reg : PERDURE_NO_REGISTER,
        .address = {PERDURE_NO_REGISTER, location},
        .operands = {{PERDURE_NO_REGISTER, 1}, {PERDURE_NO_REGISTER, 0}}};
}

static struct perdure_search_options options_for(enum perdure_model model, bool reduce)
{
    return (struct perdure_search_options){
        .model = model, .reduce = reduce, .max_states = 1 << 24, .max_bytes = 1 << 30};
}

static enum perdure_status explore(const struct perdure_thread *threads, size_t count,
                                   struct perdure_search_options options, outcomes *found)
{
    const struct perdure_instruction observer[] = {make(PERDURE_OP_READ_CRASH, X, 0),
                                                   make(PERDURE_OP_READ_CRASH, Y, 1)};
    const struct perdure_program program = {.threads = threads,
                                            .thread_count = count,
                                            .observer = {observer, LOCATIONS},
                                            .locations = locations,
                                            .addresses = addresses,
                                            .location_count = LOCATIONS,
                                            .registers = registers,
                                            .register_count = REGISTERS,
                                            .probes = probes,
                                            .probe_count = REGISTERS};
    struct perdure_search *search = NULL;
    enum perdure_status status = perdure_search_create(&search, &program, &options);
    *found = 0;
    while (status == PERDURE_OK || status == PERDURE_PAUSED) {
        perdure_value values[REGISTERS];
        status = perdure_search_next(search, values);
        if (status != PERDURE_OK)
            continue;
        outcomes one = 1U << (values[0] | values[1] << 1 | values[2] << 2 | values[3] << 3);
        assert_false(*found & one);
        *found |= one;

        struct perdure_event events[128];
        size_t length = perdure_search_witness(search, events, 128), crashes = 0;
        assert_in_range(length, 1, 128);
        for (size_t i = 0; i < length; i++)
            crashes += events[i].is_crash;
        assert_int_equal(crashes, 1);
    }
    perdure_search_destroy(search);
    return status;
}

static outcomes all_of(const struct perdure_thread *threads, size_t count, enum perdure_model model,
                       bool reduce)
{
    outcomes found;
    assert_int_equal(explore(threads, count, options_for(model, reduce), &found), PERDURE_FINISHED);
    return found;
}

static void only_an_ofence_keeps_the_flag_behind_the_data(void **state)
{
    (void)state;
    enum { NEITHER = 1 << 0, ONLY_X = 1 << 1, ONLY_Y = 1 << 2, BOTH = 1 << 3 };
    struct perdure_instruction code[] = {
        make(PERDURE_OP_STORE, X, 0), make(PERDURE_OP_OFENCE, 0, 0), make(PERDURE_OP_STORE, Y, 0)};
    const struct perdure_thread thread = {code, 3};
    assert_int_equal(all_of(&thread, 1, PERDURE_TSO_BEP, true), NEITHER | ONLY_X | BOTH);
    code[1].opcode = PERDURE_OP_MFENCE;
    assert_int_equal(all_of(&thread, 1, PERDURE_TSO_BEP, true), NEITHER | ONLY_X | ONLY_Y | BOTH);
}

static void a_bad_program_and_a_limit_are_not_a_finished_search(void **state)
{
    (void)state;
    struct perdure_instruction code[] = {make(PERDURE_OP_STORE, X, 0),
                                         make(PERDURE_OP_STORE, Y, 0)};
    const struct perdure_thread thread = {code, 2};
    struct perdure_search_options options = options_for(PERDURE_TSO_BEP, false);
    outcomes found;
    options.max_states = 2;
    assert_int_equal(explore(&thread, 1, options, &found), PERDURE_STATE_LIMIT);
    code[1] = make(PERDURE_OP_LOAD, Y, REGISTERS);
    assert_int_equal(explore(&thread, 1, options, &found), PERDURE_INVALID);
}

static uint32_t below(uint32_t bound)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % bound;
}

static void draw(struct perdure_instruction code[THREADS][LENGTH], bool is_x86)
{
    const enum perdure_opcode opcodes[] = {PERDURE_OP_STORE,
                                           PERDURE_OP_STORE,
                                           PERDURE_OP_LOAD,
                                           PERDURE_OP_RMW,
                                           is_x86 ? PERDURE_OP_SFENCE : PERDURE_OP_OFENCE,
                                           is_x86 ? PERDURE_OP_CLFLUSHOPT : PERDURE_OP_DFENCE};
    for (int t = 0; t < THREADS; t++)
        for (int i = 0; i < LENGTH; i++) {
            enum perdure_opcode opcode = opcodes[below(sizeof opcodes / sizeof *opcodes)];
            code[t][i] = make(opcode, (int)below(LOCATIONS), LOCATIONS + t);
        }
}

static void reductions_change_nothing_and_stronger_models_allow_less(void **state)
{
    (void)state;
    struct perdure_instruction code[THREADS][LENGTH];
    const struct perdure_thread threads[THREADS] = {{code[0], LENGTH}, {code[1], LENGTH}};
    for (int round = 0; round < 40; round++) {
        draw(code, true);
        assert_int_equal(all_of(threads, THREADS, PERDURE_PX86, true),
                         all_of(threads, THREADS, PERDURE_PX86, false));
        draw(code, false);
        outcomes allowed = all_of(threads, THREADS, PERDURE_TSO_BEP, false);
        assert_int_equal(all_of(threads, THREADS, PERDURE_TSO_BEP, true), allowed);
        assert_false(all_of(threads, THREADS, PERDURE_STRICT, true) & ~allowed);
        assert_false(all_of(threads, THREADS, PERDURE_HOPS, true) & ~allowed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_an_ofence_keeps_the_flag_behind_the_data),
        cmocka_unit_test(a_bad_program_and_a_limit_are_not_a_finished_search),
        cmocka_unit_test(reductions_change_nothing_and_stronger_models_allow_less),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
