#ifndef PERDURE_CRASH_IMPORTS_H
#define PERDURE_CRASH_IMPORTS_H

#include "support.h"

/*
 * Makes each call from instrumented code to a library raise the guard first, so that
 * no function needs a wrapper for its reads to be seen. Sets session.has_foreign_code
 * if the program calls a library that is not known.
 */
void imports_guard(void);

/* Whether a function that the program imports starts another program. */
bool imports_is_launcher(uintptr_t function);

#endif
