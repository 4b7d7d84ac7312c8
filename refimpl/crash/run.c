/* How a run begins, and every way in which it can end. */
#include "access.h"
#include "folder.h"
#include "guard.h"
#include "libc.h"
#include "pools.h"
#include "record.h"
#include "session.h"
#include "threads.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { NO_ANSWER = 3 };

struct session session;
struct outcome *outcome;

void give_up(uintptr_t pc, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (outcome) {
        (void)vsnprintf(outcome->reason, sizeof outcome->reason, format, arguments);
        outcome->site = pc ? site_at(pc) : (struct site){0};
        outcome->has_given_up = true;
    } else {
        (void)vfprintf(stderr, format, arguments);
    }
    va_end(arguments);
    if (outcome && !session.is_watching && !session.is_forked)
        server_reply_no_answer();
    _exit(NO_ANSWER);
}

/* A process that the program forks is not followed, so it must leave the pools alone. */
static void on_fork(void)
{
    if (!session.is_watching)
        return;
    session.is_watching = false;
    session.is_forked = true;
    guard_set(true);
}

void run_prepare(void)
{
    pthread_atfork(NULL, NULL, on_fork);
    threads_begin();
}

void run_begin(void)
{
    if (session.level > 0) {
        struct rlimit seconds = {session.hang_seconds, session.hang_seconds + 1};
        setrlimit(RLIMIT_CPU, &seconds);
    }
    /* Levels share a server's layout. Shift this one's, as a new process would be shifted. */
    if (session.level > 1)
        reserve((size_t)session.level << 32, MAP_PRIVATE);
    outcome->threads = 1;
    session.is_recording = session.level < session.crashes;
    session.is_watching = true;
}

void run_end_as_repeat(void)
{
    outcome->is_repeat = outcome->has_finished = true;
    _exit(0);
}

void run_fails_at(uintptr_t pc)
{
    if (session.is_watching && !outcome->site.frames[0])
        outcome->site = site_at(pc);
}

/* The program depends on the runtime, so this comes after its own destructors and atexit(). */
__attribute__((destructor)) static void finish(void)
{
    if (!session.is_watching || outcome->has_finished)
        return;
    if (threads_are_running())
        access_reach_shared(NULL, 0);
    access_settle();
    guard_check_system_calls();
    if (session.is_recording) {
        pools_check_unchanged();
        folder_record_changes();
        outcome->has_trace = record_finish();
        session.is_recording = false;
    }
    outcome->has_finished = true;
}

EXPORT _Noreturn void WRAPPER(exit)(int status)
{
    if (status != 0)
        run_fails_at(CALLER);
    exit(status);
}

EXPORT _Noreturn void WRAPPER(_exit)(int status)
{
    if (status != 0)
        run_fails_at(CALLER);
    finish();
    _exit(status);
}
__attribute__((noreturn)) ALIAS(WRAPPER(_Exit), WRAPPER(_exit));

/* Handlers run last to first. */
__attribute__((constructor(101))) static void finish_after_quick_exit(void)
{
    (void)at_quick_exit(finish);
}

/* What the program printed before it aborted belongs in the report. */
static void prepare_to_abort(uintptr_t pc)
{
    run_fails_at(pc);
    if (session.is_watching)
        (void)fflush(stdout);
}

EXPORT _Noreturn void WRAPPER(abort)(void)
{
    prepare_to_abort(CALLER);
    abort();
}

/* <assert.h> declares this only without NDEBUG. */
_Noreturn void __assert_fail(const char *, const char *, unsigned, const char *);

EXPORT _Noreturn void WRAPPER(__assert_fail)(const char *condition, const char *file, unsigned line,
                                             const char *function)
{
    prepare_to_abort(CALLER);
    __assert_fail(condition, file, line, function);
}
