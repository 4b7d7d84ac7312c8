/* The locks and other waits of pthreads, under the scheduler. */
#ifndef PERDURE_CRASH_LOCKS_H
#define PERDURE_CRASH_LOCKS_H

#include "support.h"

/* A locked update of an object: a fence in Px86, and a load and a store in TSO-BEP. */
void locks_synchronise(void *object, size_t size, uintptr_t pc);

#endif
