/* Seeded random operations match a model: across reopening, a full heap, and kill -9. */
#include "mod/model.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { AMPLE = 16 << 20 };

/* The linker sends the library's hashing here, so that a test can make keys collide. */
static uint32_t hash_mask = UINT32_MAX;
/* NOLINTBEGIN(bugprone-reserved-identifier) */
uint32_t __real_mod_hash(struct mod_bytes key, uint64_t seed);
uint32_t __wrap_mod_hash(struct mod_bytes key, uint64_t seed)
{
    return __real_mod_hash(key, seed) & hash_mask;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void run(struct trial *trial, size_t steps)
{
    while (steps--)
        trial_step(trial);
}

/* Recovery counts live bytes afresh, so a leak or a double free shows as a difference. */
static struct trial *reopen(struct trial *old)
{
    uint64_t live = trial_close(old);
    struct trial *trial = trial_open(HEAP, 0, old->seed);
    assert_true(trial_agrees(old, trial));
    assert_int_equal(mod_heap_stats(trial->heap).live_bytes, live);
    trial->may_fill = old->may_fill;
    trial->fills = old->fills;
    trial->largest = old->largest;
    free(old);
    return trial;
}

static void run_with_reopening(uint64_t size, uint64_t seed, size_t rounds, size_t steps)
{
    struct trial *trial = trial_open(HEAP, size, seed);
    trial->may_fill = size < AMPLE;
    while (rounds--) {
        run(trial, steps);
        trial = reopen(trial);
    }
    assert_true(trial->may_fill ? trial->fills > 100 : trial->largest > 300 || steps < 1000);
    trial_close(trial);
    free(trial);
}

static void operations_match_the_model(void **state)
{
    (void)state;
    run_with_reopening(AMPLE, 1, 40, 5000);
}

static void colliding_keys_match_the_model(void **state)
{
    (void)state;
    hash_mask = 0x01041043; /* two or four ways at each level, and so 64 buckets */
    run_with_reopening(AMPLE, 2, 20, 5000);
    hash_mask = UINT32_MAX;
}

static void a_full_heap_keeps_the_old_version(void **state)
{
    (void)state;
    run_with_reopening(48 << 10, 3, 20, 4000);
}

static void an_ordinary_filesystem_matches_the_model(void **state)
{
    (void)state;
    unsetenv("PMEM2_FORCE_GRANULARITY");
    run_with_reopening(AMPLE, 4, 3, 100);
}

/* Kills a child once it has made `steps` calls, wherever it then is. Returns how many it made. */
static size_t run_and_kill(uint64_t seed, size_t steps)
{
    _Atomic size_t *done =
        mmap(NULL, sizeof *done, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        for (struct trial *trial = trial_open(HEAP, AMPLE, seed); *done < steps + 5000; ++*done)
            trial_step(trial);
        raise(SIGKILL);
    }
    int status = 0;
    while (*done < steps && waitpid(child, &status, WNOHANG) == 0)
        usleep(100);
    if (status == 0) {
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
    }
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    size_t made = *done;
    munmap((void *)done, sizeof *done);
    return made;
}

static void a_killed_process_loses_no_commit(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 25; seed++) {
        size_t made = run_and_kill(seed, seed * 60);
        struct trial *found = trial_open(HEAP, AMPLE, ~seed);
        struct trial *twin = trial_open(OTHER_HEAP, AMPLE, seed);
        run(twin, made);
        if (!trial_agrees(found, twin))
            trial_step(twin); /* the call that was cut off may have committed */
        assert_true(trial_agrees(found, twin));

        run(found, 300);
        found = reopen(found);
        trial_close(found);
        trial_close(twin);
        free(found);
        free(twin);
        assert_int_equal(unlink(HEAP) | unlink(OTHER_HEAP), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(operations_match_the_model),        TEST(colliding_keys_match_the_model),
        TEST(a_full_heap_keeps_the_old_version), TEST(an_ordinary_filesystem_matches_the_model),
        TEST(a_killed_process_loses_no_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
