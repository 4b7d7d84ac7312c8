/*
 * What every part of the runtime shares.
 *
 * `perdure crash` starts the program once for each core and command line. The
 * runtime takes over before main() and becomes a server (server.c), which forks
 * one child for each *run*. The first run has level 0, and the recovery after
 * the nth crash has level n. A run that a crash may follow leaves a trace
 * (trace.h), from which the next level's reads are answered (images.h).
 *
 * Started any other way, the program runs as if it were not instrumented.
 */
#ifndef PERDURE_CRASH_SESSION_H
#define PERDURE_CRASH_SESSION_H

#include "sites.h"

#include <limits.h>

enum { MAX_CRASHES = 8, MAX_THREADS = 32 };

enum model { PX86, TSO_BEP };

struct session {
    enum model model;
    unsigned crashes;
    unsigned preemptions;
    unsigned hang_seconds;
    bool audits_all, has_foreign_code; /* see guard.h */
    char root[PATH_MAX]; /* the program's scratch folder, or empty outside `perdure crash` */
    const char *origin;  /* the folder in which the user gave the command */

    unsigned level;
    bool is_watching;  /* this process is a run, and its hooks are on */
    bool is_recording; /* and a crash may follow it */
    bool is_forked;    /* this process is a child of the program's own */
};

/* What a run leaves for its server, in shared memory, so that it outlasts any kind of death. */
struct outcome {
    bool has_finished; /* it ended through one of the exits that the runtime knows */
    bool has_trace;
    bool has_changed_folder;
    bool has_deadlocked;
    bool has_given_up;
    bool is_repeat; /* other runs cover all that it could have led to */
    bool uses_pm_h;
    unsigned pools_mapped;
    unsigned threads;
    uint64_t reads;   /* of persistent words */
    struct site site; /* where it failed or gave up */
    char reason[512]; /* why it gave up */
};

extern struct session session;
extern struct outcome *outcome;

/* The program was started as any other is, so each function must do just what the real one does. */
static inline bool runs_alone(void)
{
    return !session.root[0];
}

/* Ends the search with no answer. `pc` is the place in the program to blame, or 0. */
__attribute__((format(printf, 2, 3))) _Noreturn void give_up(uintptr_t pc, const char *format, ...);

/* For the server: does once what every run would have to. */
void run_prepare(void);

/* Turns this process, a fresh child of the server, into a run. */
void run_begin(void);

/* Ends a run whose latest choice leads only to what other runs cover. */
_Noreturn void run_end_as_repeat(void);

/* Notes where the run is about to fail. */
void run_fails_at(uintptr_t pc);

/* Tells `perdure crash` that the server has given up. */
void server_reply_no_answer(void);

#endif
