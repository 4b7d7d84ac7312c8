#include "signals.h"

#include "session.h"

#include <errno.h>
#include <pthread.h>

static sigset_t taken;
static struct sigaction programs_actions[NSIG];

void signals_take(int signal, void handler(int, siginfo_t *, void *))
{
    /* Not deferred, since the program's handler may use a pool, or never return. */
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_NODEFER};
    require(sigaction(signal, &action, NULL) == 0, "handle a signal");
    sigaddset(&taken, signal);
}

void signals_pass_on(int signal, siginfo_t *information, void *context)
{
    struct sigaction action = programs_actions[signal];
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        programs_actions[signal] = (struct sigaction){0};
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        run_fails_at((uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] + 1);
        sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        (void)raise(signal);
    } else if (action.sa_flags & SA_SIGINFO) {
        action.sa_sigaction(signal, information, context);
    } else {
        action.sa_handler(signal);
    }
}

static sigset_t without_taken(sigset_t set)
{
    for (int signal = 1; signal < NSIG; signal++)
        if (sigismember(&taken, signal) == 1)
            sigdelset(&set, signal);
    return set;
}

EXPORT int WRAPPER(sigaction)(int signal, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction wanted = action ? *action : (struct sigaction){0};
    if (sigismember(&taken, signal) != 1) {
        wanted.sa_mask = without_taken(wanted.sa_mask);
        return sigaction(signal, action ? &wanted : NULL, old);
    }
    if (old)
        *old = programs_actions[signal];
    if (action)
        programs_actions[signal] = wanted;
    return 0;
}

static sighandler_t set_handler(int signal, sighandler_t handler, unsigned flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
    return WRAPPER(sigaction)(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORT sighandler_t WRAPPER(signal)(int number, sighandler_t handler)
{
    return runs_alone() ? signal(number, handler) : set_handler(number, handler, SA_RESTART);
}

/* What signal() is called under -std=c11. */
EXPORT sighandler_t WRAPPER(__sysv_signal)(int signal, sighandler_t handler)
{
    if (runs_alone())
        return sysv_signal(signal, handler);
    return set_handler(signal, handler, SA_RESETHAND | SA_NODEFER);
}

EXPORT int WRAPPER(pthread_sigmask)(int how, const sigset_t *set, sigset_t *old)
{
    if (!set)
        return pthread_sigmask(how, NULL, old);
    sigset_t allowed = without_taken(*set);
    return pthread_sigmask(how, &allowed, old);
}

EXPORT int WRAPPER(sigprocmask)(int how, const sigset_t *set, sigset_t *old)
{
    int error = WRAPPER(pthread_sigmask)(how, set, old);
    if (error)
        errno = error;
    return error ? -1 : 0;
}
