/* How a search moves from state to state, and which states it takes for the same. */
#ifndef PERDURE_STRATEGY_H
#define PERDURE_STRATEGY_H

#include "run.h"

enum move_kind {
    MOVE_STEP,
    MOVE_STEP_AND_PERSIST, /* the store that the step makes visible persists at once */
    MOVE_CRASH
};

struct move {
    enum move_kind kind;
    struct perdure_step step;
};

enum {
    MAX_STEPS = PERDURE_MAX_THREADS + PERDURE_MAX_BACKGROUND_STEPS,
    MAX_MOVES = 2 * MAX_STEPS + 1
};

struct strategy {
    size_t max_moves; /* from any one state */
    /* Takes whatever steps are not worth a choice. */
    void (*settle)(struct context *context, struct run *run);
    size_t (*moves)(const struct plan *plan, struct run *run, struct move *moves);
    /* False if the move turns out to be impossible. */
    bool (*make)(struct context *context, struct run *run, const struct move *move);
    void (*key)(const struct plan *plan, const struct run *run, struct key *key);
};

extern const struct strategy plain_strategy;
extern const struct strategy reduced_strategy;
extern const struct strategy plain_hops_strategy;
extern const struct strategy reduced_hops_strategy;

/* Every request and background step that the machine allows. */
size_t enabled_steps(const struct plan *plan, const struct run *run,
                     struct perdure_step steps[MAX_STEPS]);

/* A key that runs share if they have the same outcomes ahead under `reduced_strategy`. */
void digest(const struct plan *plan, const struct run *run, struct key *key);

#endif
