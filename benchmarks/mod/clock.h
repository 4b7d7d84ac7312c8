#ifndef CLOCK_H
#define CLOCK_H

#include <time.h>

/* The thread's own time, user and system. Nothing measured sleeps, and neighbours do not count. */
static inline double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#endif
