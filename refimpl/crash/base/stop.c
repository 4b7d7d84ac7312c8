#include "stop.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void (*stop_handler)(enum stop, const char *);

void stop_on(void handler(enum stop why, const char *reason))
{
    stop_handler = handler;
}

void stop_run(enum stop why, const char *reason)
{
    if (stop_handler)
        stop_handler(why, reason);
    dprintf(STDERR_FILENO, "%s\n", reason);
    _exit(NO_ANSWER_STATUS);
}

void give_up(const char *format, ...)
{
    char reason[MAX_REASON];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong when given several files */
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    stop_run(STOP_NO_ANSWER, reason);
}

void require(bool succeeded, const char *attempt)
{
    if (!succeeded)
        give_up("cannot %s: %s", attempt, strerror(errno));
}
