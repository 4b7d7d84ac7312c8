/*
 * TSO-BEP (Haria 2019, section 3.3), and strict persistency.
 *
 * A core's `owed` is all of its stores, and its `ordered` is the stores that
 * epoch-happen-before its next one. Each store takes that set as its `after`,
 * and passes it on to the threads that read it.
 */
#include "state.h"

static bool allows(const struct perdure_machine *machine, const struct perdure_step *step)
{
    switch (step->action) {
    case PERDURE_DRAIN:
        return step->entry == machine->cores[step->thread].oldest;
    case PERDURE_RMW:
    case PERDURE_MFENCE:
        return buffer_is_empty(machine, step->thread);
    case PERDURE_DFENCE:
        return buffer_is_empty(machine, step->thread) && owes_nothing(machine, step->thread);
    default:
        return true;
    }
}

/* Equation 3.8. */
static void end_epoch(struct core *core)
{
    set_add_all(&core->ordered, &core->owed);
}

/* Equation 3.9. The load inherits what precedes the store it reads, but not that store. */
static void load(struct perdure_machine *machine, const struct perdure_step *step)
{
    uint32_t source = state_source(machine, step->thread, step->location);
    if (source != NO_SLOT)
        set_add_all(&machine->cores[step->thread].ordered, &machine->entries[source].after);
}

/* Equation 3.10. */
static uint32_t store(struct perdure_machine *machine, const struct perdure_step *step)
{
    struct core *core = &machine->cores[step->thread];
    uint32_t slot = state_issue(machine, PERDURE_STORE, step);
    machine->entries[slot].after = core->ordered;
    set_add(&core->owed, slot);
    return slot;
}

static void drain(struct perdure_machine *machine, uint32_t slot)
{
    if (machine->model == &strict_model)
        set_add_all(&machine->entries[slot].after, &machine->pending);
    state_leave_buffer(machine, slot);
}

static void take(struct perdure_machine *machine, const struct perdure_step *step)
{
    switch (step->action) {
    case PERDURE_STORE:
        store(machine, step);
        break;
    case PERDURE_LOAD:
        load(machine, step);
        break;
    case PERDURE_RMW:
        load(machine, step);
        drain(machine, store(machine, step));
        break;
    case PERDURE_OFENCE:
    case PERDURE_DFENCE:
        end_epoch(&machine->cores[step->thread]);
        break;
    case PERDURE_DRAIN:
        drain(machine, slot_of(machine, step->thread, step->entry));
        break;
    default: /* an mfence only waits */
        break;
    }
}

enum {
    ACTIONS = 1 << PERDURE_STORE | 1 << PERDURE_LOAD | 1 << PERDURE_RMW | 1 << PERDURE_MFENCE |
              1 << PERDURE_OFENCE | 1 << PERDURE_DFENCE | 1 << PERDURE_DRAIN | 1 << PERDURE_PERSIST
};

const struct model tso_bep_model = {ACTIONS, allows, take};
const struct model strict_model = {ACTIONS, allows, take};
