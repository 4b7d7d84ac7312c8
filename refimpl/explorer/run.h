/* A program part-way through a run on the machine. */
#ifndef PERDURE_RUN_H
#define PERDURE_RUN_H

#include "../machine/state.h"
#include "key.h"
#include "plan.h"

#include <perdure/explore.h>

struct cpu {
    uint16_t pc[PERDURE_MAX_THREADS + 1];
    uint16_t crashed; /* from the start, if there is no observer */
    uint16_t discard; /* why the run is over, or 0 */
    uint16_t stalled; /* as bits, the threads that HOPS holds in a dfence */
    uint8_t jumps[PERDURE_MAX_LOOPS];
    perdure_value registers[PERDURE_MAX_REGISTERS];
};

struct run {
    struct cpu cpu;
    uint64_t rounds; /* backward jumps so far, if loops are followed. No key holds it. */
    struct perdure_machine machine;
};

/* What stays the same through a search, and where its steps and faults are noted. */
struct context {
    struct plan plan;
    uint64_t max_rounds; /* 0 if loops are unrolled, not followed */
    uint64_t rounds;     /* of every run so far */
    enum perdure_status status;
    uint32_t discards;
    struct perdure_event *events; /* only while a witness is being written */
    size_t event_capacity;
    size_t event_count;
};

/* Sets the registers, and runs each thread up to its first access or fence. */
void run_start(struct context *context, struct run *run, const struct perdure_machine *machine);

void run_copy(const struct plan *plan, struct run *to, const struct run *from);

/* What the thread asks of the machine next. False if it has ended. */
bool run_request(const struct plan *plan, const struct run *run, uint32_t thread,
                 struct perdure_step *step);

/* Takes a step that the machine allows: a thread's request, or one in the background. */
void run_step(struct context *context, struct run *run, const struct perdure_step *step);

/* Runs the observer on what a crash now would leave. */
void run_crash(struct context *context, struct run *run);

/* Whether every thread has ended and every store is visible. */
bool run_has_ended(const struct plan *plan, const struct run *run);

/* A key that only identical runs share. */
void run_key(const struct plan *plan, const struct run *run, struct key *key);

#endif
