/*
 * For LD_PRELOAD: the kernel answers that it has version $LANDLOCK of Landlock, or none for 0.
 * A ruleset then behaves as on that version, since it names only that version's rights.
 * With $NO_SUPERVISOR, seccomp has given its one listener to somebody else.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum { CREATE_RULESET = 444, ASK_VERSION = 1, ARGUMENTS = 6 };

long syscall(long number, ...)
{
    long given[ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < ARGUMENTS; i++)
        given[i] = va_arg(arguments, long);
    va_end(arguments);

    if (number == SYS_seccomp && (unsigned)given[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER &&
        getenv("NO_SUPERVISOR")) {
        errno = EBUSY;
        return -1;
    }
    long (*real)(long, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    long result = real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
    const char *version = getenv("LANDLOCK");
    if (number != CREATE_RULESET || (int)given[2] != ASK_VERSION || !version)
        return result;
    long limit = strtol(version, NULL, 10);
    errno = ENOSYS;
    return limit == 0 ? -1 : result < limit ? result : limit;
}
