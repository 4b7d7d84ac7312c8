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

/* For each basic block: checks that the thread is one of ours, and ends its time slice. */
void threads_tick(uintptr_t pc);

/* The thread is about to do something that another could notice, and may be preempted. */
void threads_offer_switch(const void *address, uintptr_t pc);

/* Shared memory has changed, so a thread that was spinning may now get on. */
void threads_note_progress(void);

/* Waits to be woken. A wait that may time out does so, and is false, when nothing else can run. */
bool threads_wait(const void *object, bool may_time_out, uintptr_t pc);

void threads_wake_all(const void *object);
void threads_wake_one(const void *object, uintptr_t pc);

#endif
