/*
 * Px86, in its synchronous form (Raad et al. 2020; Khyzha and Lahav 2021).
 *
 * Flushes and sfences pass through the store buffer as stores do. A core's
 * `owed` is the stores that its clflushopts have marked. Where the papers say
 * that an entry makes stores durable as it leaves, here it waits until they
 * are; the two give the same crash states, since they may always persist.
 */
#include "state.h"

static bool holds_back(const struct entry *earlier, const struct entry *later)
{
    bool same_line = earlier->location == later->location;
    if (earlier->action == PERDURE_SFENCE || later->action == PERDURE_SFENCE)
        return true;
    if (later->action == PERDURE_CLFLUSHOPT)
        return earlier->action != PERDURE_CLFLUSHOPT && same_line;
    if (earlier->action == PERDURE_CLFLUSHOPT)
        return later->action == PERDURE_CLFLUSH && same_line;
    return true;
}

static bool may_leave(const struct perdure_machine *machine, uint32_t thread, uint32_t number)
{
    const struct entry *entry = &machine->entries[slot_of(machine, thread, number)];
    for (uint32_t earlier = machine->cores[thread].oldest; earlier < number; earlier++) {
        uint32_t slot = slot_of(machine, thread, earlier);
        if (set_has(&machine->buffered, slot) && holds_back(&machine->entries[slot], entry))
            return false;
    }
    if (entry->action == PERDURE_CLFLUSH)
        return !is_pending(machine, machine->cells[entry->location].last);
    return entry->action != PERDURE_SFENCE || owes_nothing(machine, thread);
}

static bool allows(const struct perdure_machine *machine, const struct perdure_step *step)
{
    switch (step->action) {
    case PERDURE_DRAIN:
        return may_leave(machine, step->thread, step->entry);
    case PERDURE_RMW:
    case PERDURE_MFENCE:
        return buffer_is_empty(machine, step->thread) && owes_nothing(machine, step->thread);
    default:
        return true;
    }
}

static void drain(struct perdure_machine *machine, uint32_t thread, uint32_t slot)
{
    const struct entry *entry = &machine->entries[slot];
    uint32_t newest = machine->cells[entry->location].last;
    /* A line persists in order, so to mark its newest store is to mark them all. */
    if (entry->action == PERDURE_CLFLUSHOPT && newest != NO_SLOT)
        set_add(&machine->cores[thread].owed, newest);
    state_leave_buffer(machine, slot);
}

static void take(struct perdure_machine *machine, const struct perdure_step *step)
{
    switch (step->action) {
    case PERDURE_STORE:
    case PERDURE_SFENCE:
    case PERDURE_CLFLUSH:
    case PERDURE_CLFLUSHOPT:
        state_issue(machine, step->action, step);
        break;
    case PERDURE_RMW:
        state_leave_buffer(machine, state_issue(machine, PERDURE_STORE, step));
        break;
    case PERDURE_DRAIN:
        drain(machine, step->thread, slot_of(machine, step->thread, step->entry));
        break;
    default: /* a load changes nothing, and an mfence only waits */
        break;
    }
}

const struct model px86_model = {
    .actions = 1 << PERDURE_STORE | 1 << PERDURE_LOAD | 1 << PERDURE_RMW | 1 << PERDURE_MFENCE |
               1 << PERDURE_SFENCE | 1 << PERDURE_CLFLUSH | 1 << PERDURE_CLFLUSHOPT |
               1 << PERDURE_DRAIN | 1 << PERDURE_PERSIST,
    .allows = allows,
    .take = take,
};
