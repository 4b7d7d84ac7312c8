/* Ending a run early, from any layer. What then happens is up to the top one. */
#ifndef PERDURE_CRASH_STOP_H
#define PERDURE_CRASH_STOP_H

#include <stdbool.h>

enum stop {
    STOP_NO_ANSWER,
    STOP_NOT_NEEDED, /* other runs cover all that this one could lead to, or a bound excludes it */
    STOP_DEADLOCK
};

enum { NO_ANSWER_STATUS = 3, MAX_REASON = 512 };

/* If there is no handler, or it returns, the reason is printed and the process exits. */
void stop_on(void handler(enum stop why, const char *reason));

_Noreturn void stop_run(enum stop why, const char *reason);

/* Ends the search with no answer. */
__attribute__((format(printf, 1, 2))) _Noreturn void give_up(const char *format, ...);

/* Gives up, with errno's message, unless a system call has succeeded. */
void require(bool succeeded, const char *attempt);

#endif
