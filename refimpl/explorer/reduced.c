/*
 * The same outcomes from far fewer runs. Any run can be reordered, with no
 * change to its outcome, into one that obeys these rules:
 *
 * 1. A store that survives persists as soon as it is visible. All that it must
 *    follow became visible earlier, and survives too. So a store left pending
 *    stays pending until the crash, and no set of images is ever enumerated.
 * 2. A store persists at once, if it can, when the observer will not read it,
 *    and always after the crash: persisting disables no step.
 * 3. The crash falls as late as it can: at the end, or when a pending store
 *    holds up a step. That leaves the image as it was, by rule 1, though not
 *    what is visible, so an observer with `seen` reads gets every instant.
 * 4. A step that no other thread can affect or notice is taken at once.
 */
#include "strategy.h"

static const uint64_t storing = 1U << PERDURE_OP_STORE | 1U << PERDURE_OP_RMW;

static const struct outlook *outlook_of(const struct plan *plan, const struct run *run,
                                        uint32_t thread)
{
    return &plan->threads[thread].outlooks[run->cpu.pc[thread]];
}

static bool may_yet_store(const struct plan *plan, const struct run *run, uint32_t thread,
                          uint32_t location)
{
    return (outlook_of(plan, run, thread)->stores & bit(location)) ||
           state_source(&run->machine, thread, location) != run->machine.cells[location].last;
}

/* Whether a load does the same whenever it is taken. */
static bool load_is_timeless(const struct plan *plan, const struct run *run,
                             const struct perdure_step *load)
{
    const struct thread_plan *thread = &plan->threads[load->thread];
    uint32_t pc = run->cpu.pc[load->thread];
    const struct outlook *after = &thread->outlooks[pc + 1];
    bool value_matters = set_has(&after->registers, (uint32_t)thread->code[pc].destination);
    bool order_matters = !run->cpu.crashed && (after->opcodes & storing);
    if (!value_matters && !order_matters)
        return true;

    for (uint32_t other = 0; other < plan->observer; other++)
        if (other != load->thread && may_yet_store(plan, run, other, load->location))
            return false;
    return true;
}

static bool is_private(const struct plan *plan, const struct run *run,
                       const struct perdure_step *step)
{
    return step->action == PERDURE_LOAD ? load_is_timeless(plan, run, step)
                                        : step->action != PERDURE_RMW;
}

static void persist_everything(struct context *context, struct run *run)
{
    struct perdure_step steps[PERDURE_MAX_BACKGROUND_STEPS];
    while (!set_is_empty(&run->machine.pending)) {
        size_t count = perdure_machine_background(&run->machine, steps);
        for (size_t i = 0; i < count; i++)
            if (steps[i].action == PERDURE_PERSIST)
                run_step(context, run, &steps[i]);
    }
}

static void settle(struct context *context, struct run *run)
{
    const struct plan *plan = &context->plan;
    struct perdure_step step;
    if (run->cpu.crashed)
        persist_everything(context, run);
    for (uint32_t thread = 0; thread < plan->observer; thread++) {
        /* One round of a loop at a time, so that the search sees a spin's state come again. */
        uint64_t rounds = run->rounds;
        while (!run->cpu.discard && context->status == PERDURE_OK && run->rounds == rounds &&
               run_request(plan, run, thread, &step) && is_private(plan, run, &step) &&
               perdure_machine_allows(&run->machine, &step))
            run_step(context, run, &step);
    }
}

static size_t without_persists(struct perdure_step *steps, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (steps[i].action != PERDURE_PERSIST)
            steps[kept++] = steps[i];
    return kept;
}

/* Whether more than `enabled` steps could be taken if no store were pending. */
static bool is_held_up(const struct plan *plan, struct run *run, size_t enabled)
{
    struct set pending = run->machine.pending;
    bool owes = run->machine.model == &px86_model; /* there, flushes in a buffer wait too */
    for (uint32_t thread = 0; thread < plan->observer; thread++)
        owes |= (outlook_of(plan, run, thread)->opcodes & bit(PERDURE_OP_DFENCE)) != 0;
    if (!owes || set_is_empty(&pending))
        return false;

    struct perdure_step steps[MAX_STEPS];
    run->machine.pending = (struct set){0};
    size_t unhindered = enabled_steps(plan, run, steps);
    run->machine.pending = pending;
    return unhindered > enabled;
}

static bool makes_a_store_visible(const struct run *run, const struct perdure_step *step)
{
    const struct perdure_machine *machine = &run->machine;
    return step->action == PERDURE_RMW ||
           (step->action == PERDURE_DRAIN &&
            machine->entries[slot_of(machine, step->thread, step->entry)].action == PERDURE_STORE);
}

static size_t list_moves(const struct plan *plan, struct run *run, struct move moves[MAX_MOVES])
{
    struct perdure_step steps[MAX_STEPS];
    size_t enabled = without_persists(steps, enabled_steps(plan, run, steps));
    size_t count = 0;
    if (!run->cpu.crashed && (enabled == 0 || plan->read_seen || is_held_up(plan, run, enabled)))
        moves[count++] = (struct move){.kind = MOVE_CRASH};

    for (size_t i = 0; i < enabled; i++) {
        const struct cell *cell = &run->machine.cells[steps[i].location];
        moves[count++] = (struct move){MOVE_STEP, steps[i]};
        if (!run->cpu.crashed && makes_a_store_visible(run, &steps[i]) &&
            (plan->read_crash & bit(steps[i].location)) && !cell->is_volatile &&
            !is_pending(&run->machine, cell->last))
            moves[count++] = (struct move){MOVE_STEP_AND_PERSIST, steps[i]};
    }
    return count;
}

static bool make(struct context *context, struct run *run, const struct move *move)
{
    if (move->kind == MOVE_CRASH) {
        run_crash(context, run);
        return true;
    }
    struct perdure_step step = move->step;
    bool persists =
        move->kind == MOVE_STEP_AND_PERSIST ||
        (makes_a_store_visible(run, &step) && !(context->plan.read_crash & bit(step.location)));
    run_step(context, run, &step);
    if (!persists)
        return true;

    uint32_t slot = slot_of(&run->machine, step.thread, step.entry);
    if (slot == NO_SLOT || state_persistable(&run->machine, step.location) != slot)
        return move->kind == MOVE_STEP;
    step.action = PERDURE_PERSIST;
    run_step(context, run, &step);
    return true;
}

const struct strategy reduced_strategy = {MAX_MOVES, settle, list_moves, make, digest};
