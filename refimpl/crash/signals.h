/* The runtime keeps the signals of faults for itself, and hands on those that are the program's. */
#ifndef PERDURE_CRASH_SIGNALS_H
#define PERDURE_CRASH_SIGNALS_H

#include <signal.h>

void signals_take(int signal, void handler(int, siginfo_t *, void *));

/* Calls the program's handler, or lets the signal end the run. */
void signals_pass_on(int signal, siginfo_t *information, void *context);

#endif
