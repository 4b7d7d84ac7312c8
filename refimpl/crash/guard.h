/*
 * The guard catches the accesses that nothing announces: those of inline
 * assembly, of libraries that were not instrumented, and the few that compilers
 * leave out, such as passing a struct by value.
 *
 * While it is up, the pools are unmapped in effect, and each access faults and is
 * single-stepped. That is slow, so it is up only
 *
 *  - during each call of a library (imports.h);
 *  - always, if the user asks or the program has *foreign code*: inline assembly,
 *    or functions that were not instrumented, outside the libraries that we know;
 *  - for a server's first accesses, which are all there are in a small search;
 *  - for the first runs of each basic block from each of its callers;
 *  - for ever in a block that has once made such an access.
 *
 * The last three are for what the compiler leaves out. Foreign code may flush and
 * fence unseen, so a store by it ends the search with no answer.
 */
#ifndef PERDURE_CRASH_GUARD_H
#define PERDURE_CRASH_GUARD_H

#include "sites.h"

/* For the server. */
void guard_begin(void);

void guard_enter_block(uintptr_t pc);
void guard_enter_function(uintptr_t return_address, uintptr_t stack);
void guard_leave_function(void);

/* Raises or lowers it, for this thread, until the next basic block. */
void guard_set(bool is_up);

/* Lifts it while the runtime itself touches a pool. */
void guard_suspend(bool is_suspended);

/* Puts it as this thread wants it, after another has run. */
void guard_resume_thread(void);

/* Extends it over a new mapping. */
void guard_cover(uintptr_t start, uintptr_t end);

/* These accesses have been announced. */
void guard_expect_load(const void *address, size_t size);
void guard_expect_store(const void *address, size_t size);

/* The kernel does not fault on a guarded page, but fails the call. Gives up if it has. */
void guard_check_system_calls(void);

/* For thunks.S. */
void guard_enter_library(uintptr_t pc, uintptr_t function);

#endif
