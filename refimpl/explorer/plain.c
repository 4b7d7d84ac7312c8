/* The search as the model defines it: any step at any time, and a crash anywhere. */
#include "strategy.h"

size_t enabled_steps(const struct plan *plan, const struct run *run,
                     struct perdure_step steps[MAX_STEPS])
{
    size_t count = perdure_machine_background(&run->machine, steps);
    for (uint32_t thread = 0; thread < plan->observer; thread++)
        if (run_request(plan, run, thread, &steps[count]) &&
            perdure_machine_allows(&run->machine, &steps[count]))
            count++;
    return count;
}

static void settle(struct context *context, struct run *run)
{
    (void)context;
    (void)run;
}

static size_t list_moves(const struct plan *plan, struct run *run, struct move moves[MAX_MOVES])
{
    struct perdure_step steps[MAX_STEPS];
    size_t count = enabled_steps(plan, run, steps);
    for (size_t i = 0; i < count; i++)
        moves[i] = (struct move){MOVE_STEP, steps[i]};
    if (!run->cpu.crashed)
        moves[count++] = (struct move){.kind = MOVE_CRASH};
    return count;
}

static bool make(struct context *context, struct run *run, const struct move *move)
{
    if (move->kind == MOVE_CRASH)
        run_crash(context, run);
    else
        run_step(context, run, &move->step);
    return true;
}

const struct strategy plain_strategy = {MAX_MOVES, settle, list_moves, make, run_key};
