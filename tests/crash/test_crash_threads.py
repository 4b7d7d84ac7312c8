import pytest

CHECK = "if (p->flag) assert(p->data == 7);"


def with_thread(write, other, main, recover=CHECK, shared=""):
    before = f"{shared}\nvoid *other(void *pool) {{ struct pool *p = pool; {other} return p; }}"
    run = f"pthread_t t; pthread_create(&t, NULL, other, p); {main} pthread_join(t, NULL);"
    return write(run, recover, before)


def test_bug_that_needs_two_preemptions_is_missed_with_one_and_the_bound_is_stated(write, crash):
    other = "if (turn == 1) { turn = 2; turn = 3; }"
    main = "p->data = 7; turn = 1; if (turn == 2) p->flag = 1;"
    source = with_thread(write, other, main, shared="_Atomic int turn;")
    [result] = crash(source, "--preemptions=1").results
    assert (result["verdict"], result["coverage"]["preemptions"]) == ("safe", 1)
    assert "up to 1 preemption were checked" in result["summary"]
    assert crash(source).returncode == 1


#: How one thread says that it is ready, and how the other waits for that.
HANDOVERS = {
    "spinning": ("ready = 1;", "while (!ready) {}"),
    "sleeping": ("ready = 1;", "while (!ready) usleep(1000000);"),
    "pipe": ('assert(write(ends[1], "", 1) == 1);', "assert(read(ends[0], &(char){0}, 1) == 1);"),
    "semaphore": ("sem_post(&semaphore);", "sem_wait(&semaphore);"),
    "condition": (
        "pthread_mutex_lock(&lock); ready = 1; pthread_cond_signal(&changed);"
        "pthread_mutex_unlock(&lock);",
        "pthread_mutex_lock(&lock); while (!ready) pthread_cond_wait(&changed, &lock);"
        "pthread_mutex_unlock(&lock);",
    ),
}
SHARED = """
#include <semaphore.h>
volatile int ready; sem_t semaphore; pthread_mutex_t lock; pthread_cond_t changed;
int ends[2]; __attribute__((constructor)) void make_pipe(void) { assert(!pipe(ends)); }
"""


@pytest.mark.parametrize("kind", HANDOVERS)
def test_handover_needs_the_data_to_persist_first(write, crash, kind):
    signal, wait = HANDOVERS[kind]
    other = f"p->data = 7; if (MENDED) PERSIST(p->data); {signal} PERSIST(p->data);"
    source = with_thread(write, other, f"{wait} p->flag = 1;", shared=SHARED)
    for mended, verdict in enumerate(["unsafe", "safe"]):
        done = crash(source, f"-DMENDED={mended}", "--model=px86", "--model=tso-bep")
        assert [result["verdict"] for result in done.results] == [verdict] * 2


@pytest.mark.parametrize(
    "other",
    [
        "p->data = 7; _mm_clwb(&p->data); ready = 1;",
        'p->data = 7; _mm_clwb(&p->data); ready = 1; asm volatile("sfence" ::: "memory");',
        'p->data = 7; ready = 1; asm volatile("clflush %0" : "+m"(p->data));',
    ],
    ids=["exit", "assembly fence", "assembly flush"],
)
def test_thread_is_preempted_before_each_flush_and_fence(write, crash, other):
    source = with_thread(write, other, "if (ready) p->flag = 1;", shared=SHARED)
    assert [bug["cause"] for bug in crash(source).bugs] == ["visible before durable"]


def test_look_before_a_lock_is_tried_at_each_value(write, crash):
    """Preemptions that lead only to a taken lock are skipped, but not if they read news."""
    other = "int old = ready; pthread_mutex_lock(&lock); p->flag = old == 1; " + (
        "pthread_mutex_unlock(&lock);"
    )
    main = "pthread_mutex_lock(&lock); p->data = 7; ready = 1; p->more = 1; ready = 2; " + (
        "pthread_mutex_unlock(&lock);"
    )
    assert crash(with_thread(write, other, main, shared=SHARED), "--preemptions=1").returncode == 1


def test_race_that_fails_with_no_crash_is_bad_input(write, crash):
    source = with_thread(write, "p->data = 7;", "assert(p->data == 0);")
    done = crash(source)
    assert done.returncode == 2
    assert "under some schedules" in done.stderr


def test_error_checking_mutex_refuses_and_does_not_deadlock(write, crash):
    shared = "pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;"
    twice = "assert(!pthread_mutex_lock(&lock) && pthread_mutex_lock(&lock));"
    other = f"{twice} p->data = 7; PERSIST(p->data); p->flag = 1; pthread_mutex_unlock(&lock);"
    main = "assert(pthread_mutex_unlock(&lock));"
    assert crash(with_thread(write, other, main, shared=shared)).returncode == 0


def test_threads_of_recovery_are_scheduled_too(write, crash):
    before = (
        "volatile long seen; void *look(void *p) { seen = ((struct pool *)p)->data; return p; }"
    )
    recover = """
        pthread_t t; pthread_create(&t, NULL, look, p);
        long early = seen;
        pthread_join(t, NULL);
        assert(early != 1);
    """
    source = write("p->data = 1; PERSIST(p->data); p->data = 2;", recover, before)
    assert [crash(source, f"--preemptions={n}").returncode for n in (0, 1)] == [0, 1]


def test_cancelled_thread_gives_no_answer(write, crash):
    other = (
        "pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, 0); ready = 1; sem_wait(&semaphore);"
    )
    done = crash(with_thread(write, other, "while (!ready) {} pthread_cancel(t);", shared=SHARED))
    assert done.returncode == 3
    assert "pthread_cancel()" in done.stopped
