#include "threads.h"

#include "access.h"
#include "guard.h"
#include "locks.h"
#include "models.h"
#include "path.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

enum {
    REMEMBERED_POINTS = 16,
    /* A thread that comes to one point again and again, while nothing changes, */
    PREEMPTIBLE_VISITS = 3, /* is not preempted there after this many visits, */
    SPINNING_VISITS = 256,  /* and after this many gives way. */
    TIME_SLICE = 1 << 20    /* basic blocks */
};

enum state { RUNNABLE, SPINNING, WAITING, DONE };

struct visit {
    const void *address;
    uintptr_t pc;
    unsigned count;
};

struct thread {
    enum state state;
    sem_t turn;
    pthread_t handle;
    void *(*start)(void *);
    void *argument;
    const void *awaited;
    bool may_time_out, has_timed_out;
    unsigned exit_rounds, blocks_run;
    uint64_t progress_seen;
    unsigned visit_count;
    struct visit visits[REMEMBERED_POINTS];
};

static struct thread threads[MAX_THREADS];
static _Thread_local struct thread *self;
static unsigned preemptions;
static uint64_t progress;

/* The thread for which the last switch preempted another, and what it has begun since. */
static struct usurper {
    const struct thread *thread;
    unsigned peeks, other_steps;
    bool could_have_come_earlier; /* by one step of the other's, which no peek can see */
} usurper;

/* The running thread's last step was on a pool, and it could have been preempted before that. */
static bool follows_pool_step;

static pthread_key_t exit_key;

unsigned threads_current(void)
{
    return (unsigned)(self - threads);
}

static void await_turn(void)
{
    int error = errno;
    while (sem_wait(&self->turn) != 0)
        continue;
    errno = error;
    self->blocks_run = 0;
    guard_resume_thread();
}

static void switch_to(struct thread *next)
{
    next->state = RUNNABLE;
    if (next == self)
        return;
    follows_pool_step = false;
    bool is_done = self->state == DONE;
    sem_post(&next->turn);
    if (!is_done)
        await_turn();
}

/* The threads in a state, starting with the one after this thread and ending with it. */
struct queue {
    unsigned count;
    struct thread *at[MAX_THREADS];
};

static struct queue those(enum state state, const void *awaited)
{
    struct queue queue = {0};
    for (unsigned step = 1; step <= outcome->threads; step++) {
        struct thread *thread = &threads[(threads_current() + step) % outcome->threads];
        if (thread->state == SPINNING && thread->progress_seen != progress)
            thread->state = RUNNABLE;
        if (thread->state == state && (!awaited || thread->awaited == awaited))
            queue.at[queue.count++] = thread;
    }
    return queue;
}

bool threads_are_running(void)
{
    return those(RUNNABLE, NULL).count > 1;
}

static struct thread *any_of(const struct queue *queue, uintptr_t pc)
{
    return queue->at[queue->count > 1 ? path_choose(queue->count, pc)->pick : 0];
}

static struct thread *time_one_out(const struct queue *waiting)
{
    for (unsigned i = 0; i < waiting->count; i++)
        if (waiting->at[i]->may_time_out) {
            waiting->at[i]->has_timed_out = true;
            return waiting->at[i];
        }
    return NULL;
}

/* This thread cannot go on, so the switch is free. False if no thread is left. */
static bool give_way(uintptr_t pc)
{
    struct queue runnable = those(RUNNABLE, NULL);
    struct queue spinning = those(SPINNING, NULL), waiting = those(WAITING, NULL);
    struct thread *next = NULL;
    usurper.thread = NULL;
    follows_pool_step = false;
    if (runnable.count > 0)
        next = self->state == SPINNING ? runnable.at[0] : any_of(&runnable, pc);
    else if (spinning.count > 0 && spinning.at[0] != self)
        next = spinning.at[0];
    else if (!(next = time_one_out(&waiting)) && spinning.count > 0)
        next = self;

    if (!next && waiting.count > 0) {
        outcome->has_deadlocked = true;
        run_fails_at(pc);
        _exit(1);
    }
    if (next)
        switch_to(next);
    return next != NULL;
}

static void spin(uintptr_t pc)
{
    self->state = SPINNING;
    self->progress_seen = progress;
    give_way(pc);
}

void threads_tick(uintptr_t pc)
{
    if (!self)
        give_up(pc, "a thread that pthread_create() in the program did not start is running its "
                    "code; OpenMP and the threads of C11 and C++ are not scheduled");
    if (threads_started() && ++self->blocks_run > TIME_SLICE) {
        self->blocks_run = 0;
        access_settle();
        spin(pc);
    }
}

static unsigned count_visit(const void *address, uintptr_t pc)
{
    if (self->progress_seen != progress)
        self->visit_count = 0;
    self->progress_seen = progress;
    for (unsigned i = 0; i < MIN(self->visit_count, REMEMBERED_POINTS); i++)
        if (self->visits[i].address == address && self->visits[i].pc == pc)
            return ++self->visits[i].count;
    self->visits[self->visit_count++ % REMEMBERED_POINTS] = (struct visit){address, pc, 1};
    return 1;
}

static bool is_preempted(uintptr_t pc)
{
    struct queue runnable = those(RUNNABLE, NULL);
    uint32_t pick = runnable.count > 1 ? path_choose(runnable.count, pc)->pick : 0;
    if (pick == 0)
        return false;
    preemptions++;
    usurper = (struct usurper){runnable.at[pick - 1], 0, 0, follows_pool_step};
    switch_to(runnable.at[pick - 1]);
    return true;
}

void threads_offer_switch(enum step step, const void *address, uintptr_t pc)
{
    unsigned visits = count_visit(address, pc);
    if (visits > SPINNING_VISITS)
        spin(pc);
    bool is_offered = visits <= PREEMPTIBLE_VISITS && preemptions < session.preemptions;
    follows_pool_step = is_offered && !is_preempted(pc) && step == STEP_ON_POOL;
    if (step == STEP_PEEK)
        usurper.peeks++;
    else
        usurper.other_steps++;
}

void threads_note_refusal(void)
{
    if (usurper.thread != self || usurper.other_steps != 1)
        return;
    /* With a third thread, the switch to it that now comes free would have had a price. */
    if (usurper.peeks == 0 || (usurper.could_have_come_earlier && those(RUNNABLE, NULL).count == 2))
        run_end_as_repeat();
}

void threads_note_progress(void)
{
    progress++;
}

bool threads_wait(const void *object, bool may_time_out, uintptr_t pc)
{
    self->state = WAITING;
    self->awaited = object;
    self->may_time_out = may_time_out;
    self->has_timed_out = false;
    give_way(pc);
    usurper.other_steps++;
    return !self->has_timed_out;
}

void threads_wake_all(const void *object)
{
    struct queue waiting = those(WAITING, object);
    for (unsigned i = 0; i < waiting.count; i++)
        waiting.at[i]->state = RUNNABLE;
}

void threads_wake_one(const void *object, uintptr_t pc)
{
    struct queue waiting = those(WAITING, object);
    if (waiting.count > 0)
        any_of(&waiting, pc)->state = RUNNABLE;
}

/* Ending and joining are fences, which other threads need to get ahead of only after a flush. */
static void reach_fence(uintptr_t pc)
{
    access_settle();
    if (px86_has_marks())
        access_reach_shared(NULL, pc);
}

/* The program's own destructors of thread-local data must run first, so this one asks again. */
static void on_thread_exit(void *thread)
{
    if (!session.is_watching)
        return;
    if (++self->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, thread);
        return;
    }
    reach_fence(0);
    locks_synchronise(&self->handle, sizeof self->handle, 0);
    threads_wake_all(self);
    self->state = DONE;
    if (!give_way(0))
        self->state = RUNNABLE; /* it is the last, and will call exit() */
}

static void enter(struct thread *thread)
{
    self = thread;
    pthread_setspecific(exit_key, thread);
}

void threads_begin(void)
{
    pthread_key_create(&exit_key, on_thread_exit);
    threads[0].handle = pthread_self();
    sem_init(&threads[0].turn, 0, 0);
    enter(&threads[0]);
}

static void *start_thread(void *thread)
{
    enter(thread);
    await_turn();
    locks_synchronise(&self->handle, sizeof self->handle, 0);
    return self->start(self->argument);
}

EXPORT int WRAPPER(pthread_create)(pthread_t *handle, const pthread_attr_t *attributes,
                                   void *(*start)(void *), void *argument)
{
    if (!session.is_watching)
        return pthread_create(handle, attributes, start, argument);
    access_reach_shared(handle, CALLER);
    if (outcome->threads == MAX_THREADS)
        give_up(CALLER, "the limit is %d threads in a run", MAX_THREADS);
    struct thread *thread = &threads[outcome->threads];
    *thread = (struct thread){.start = start, .argument = argument};
    sem_init(&thread->turn, 0, 0);
    int error = pthread_create(&thread->handle, attributes, start_thread, thread);
    if (error)
        return error;
    outcome->threads++;
    locks_synchronise(&thread->handle, sizeof thread->handle, CALLER);
    access_copy(handle, &thread->handle, sizeof *handle, CALLER);
    return 0;
}

EXPORT int WRAPPER(pthread_join)(pthread_t handle, void **result)
{
    /* Handles are reused, so the newest thread that has this one is meant. */
    for (unsigned i = session.is_watching ? outcome->threads : 0; i-- > 0;) {
        struct thread *thread = &threads[i];
        if (!pthread_equal(thread->handle, handle) || thread == self)
            continue;
        reach_fence(CALLER);
        while (thread->state != DONE)
            threads_wait(thread, false, CALLER);
        locks_synchronise(&thread->handle, sizeof thread->handle, CALLER);
        break;
    }
    return pthread_join(handle, result);
}

EXPORT int WRAPPER(pthread_cancel)(pthread_t handle)
{
    if (session.is_watching)
        give_up(CALLER, "pthread_cancel() is not modelled");
    return pthread_cancel(handle);
}

/* In a run, a sleep takes no time. It is a place for another thread to go on. */
static bool skips_sleep(uintptr_t pc)
{
    if (session.is_watching)
        access_reach_shared(NULL, pc);
    return session.is_watching;
}

EXPORT int WRAPPER(sched_yield)(void)
{
    return skips_sleep(CALLER) ? 0 : sched_yield();
}

EXPORT unsigned WRAPPER(sleep)(unsigned seconds)
{
    return skips_sleep(CALLER) ? 0 : sleep(seconds);
}

EXPORT int WRAPPER(usleep)(useconds_t microseconds)
{
    return skips_sleep(CALLER) ? 0 : usleep(microseconds);
}

EXPORT int WRAPPER(nanosleep)(const struct timespec *time, struct timespec *left)
{
    return skips_sleep(CALLER) ? 0 : nanosleep(time, left);
}
