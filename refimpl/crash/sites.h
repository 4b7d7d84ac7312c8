/* Places in the program's code, in a form that means the same in every process. */
#ifndef PERDURE_CRASH_SITES_H
#define PERDURE_CRASH_SITES_H

#include "support.h"

enum { SITE_FRAMES = 5, MODULE_SHIFT = 40 };

/*
 * Return addresses, innermost first, then zeros. Each is a module's number
 * above MODULE_SHIFT, and an offset in that module below.
 */
struct site {
    uint64_t frames[SITE_FRAMES];
};

/* `pc` and the calls that have led this thread to it. */
struct site site_at(uintptr_t pc);

/* Of the instrumented function that is running, or 0. */
uintptr_t sites_return_address(void);

/* What an instrumented function must restore when it returns. */
struct frame {
    uintptr_t return_address;
    uintptr_t stack;
    uintptr_t block;
    bool is_guarded;
};

void sites_enter(struct frame frame);

/* NULL if the function was entered before the run began, or too deep to be remembered. */
const struct frame *sites_leave(void);

#endif
