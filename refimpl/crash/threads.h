/*
 * The scheduler. Threads are real, but only one runs at a time, and the path says
 * which. Switching away from a thread that could go on is a preemption, and a run
 * has at most session.preemptions of them (Musuvathi and Qadeer 2007).
 */
#ifndef PERDURE_CRASH_THREADS_H
#define PERDURE_CRASH_THREADS_H

#include "session.h"

/* Makes the caller thread 0. */
void threads_begin(void);

unsigned threads_current(void);

static inline bool threads_started(void)
{
    return outcome->threads > 1;
}

/* Whether a thread other than this one could go on. */
bool threads_are_running(void);

/* For each basic block: checks that the thread is one of ours, and ends its time slice. */
void threads_tick(uintptr_t pc);

enum step {
    STEP_ON_POOL, /* a plain access to a pool, a flush, a fence or an acknowledgement */
    STEP_PEEK,    /* an atomic or volatile load from any other memory */
    STEP_OTHER
};

/* The thread is about to do something that another could notice, and may be preempted. */
void threads_offer_switch(enum step step, const void *address, uintptr_t pc);

/* Shared memory has changed, so a thread that was spinning may now get on. */
void threads_note_progress(void);

/*
 * The thread has found a lock taken, and will wait. If that is all that came of a
 * preemption, the run ends here: a schedule without it, or with it a step earlier,
 * does the same.
 */
void threads_note_refusal(void);

/* Waits to be woken. A wait that may time out does so, and is false, when nothing else can run. */
bool threads_wait(const void *object, bool may_time_out, uintptr_t pc);

void threads_wake_all(const void *object);
void threads_wake_one(const void *object, uintptr_t pc);

#endif
