/* What can be known of a program before it runs. */
#ifndef PERDURE_PLAN_H
#define PERDURE_PLAN_H

#include "../machine/set.h"

#include <perdure/program.h>

enum { NO_LOCATION = PERDURE_MAX_LOCATIONS };

_Static_assert((int)PERDURE_MAX_REGISTERS <= (int)SET_CAPACITY, "a set holds any registers");

/* All that a thread may yet do, from one instruction on. Every field is a set. */
struct outlook {
    struct set registers; /* whose present values matter */
    uint64_t opcodes;
    uint64_t loops;
    uint64_t loads;  /* locations */
    uint64_t uses;   /* those of `loads` whose values matter */
    uint64_t stores; /* locations */
};

struct thread_plan {
    const struct perdure_instruction *code;
    uint32_t length;
    struct outlook *outlooks; /* one for each instruction, and one for the end */
    uint8_t *loops;           /* for the target of a backward jump, the number of its counter */
};

struct plan {
    const struct perdure_program *program;
    uint32_t observer; /* its index in `threads`, behind the others */
    struct thread_plan threads[PERDURE_MAX_THREADS + 1];
    uint32_t loop_count;
    uint64_t probed;     /* locations whose final values are part of the outcome */
    uint64_t read_crash; /* locations that the observer may read, each way */
    uint64_t read_seen;
};

/* Checks the program. `plan` starts all zero, and must be released even after a failure. */
enum perdure_status plan_make(struct plan *plan, const struct perdure_program *program);

void plan_release(struct plan *plan);

/* The location at an address, or NO_LOCATION. */
uint32_t plan_locate(const struct plan *plan, perdure_value address);

#endif
