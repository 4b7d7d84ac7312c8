/*
 * Px86, in its synchronous form (Raad et al. 2020; Khyzha and Lahav 2021).
 *
 * Flushes and sfences pass through the store buffer as stores do. A core's
 * `owed` is the stores that its clflushopts have marked. Where the papers say
 * that an entry makes stores durable as it leaves, here it waits until they
 * are; the two give the same crash states, since they may always persist.
 */
#include "state.h"

/* The visible store of each location on a line. The line's other stores persist before these. */
static struct set newest_on_line(const struct perdure_machine *machine, uint32_t location)
{
    struct set newest = {0};
    for (uint32_t other = 0; other < machine->location_count; other++) {
        const struct cell *cell = &machine->cells[other];
        if (cell->line == machine->cells[location].line && cell->last != NO_SLOT)
            set_add(&newest, cell->last);
    }
    return newest;
}

static bool holds_back(const struct cell *cells, const struct entry *earlier,
                       const struct entry *later)
{
    bool same_line = cells[earlier->location].line == cells[later->location].line;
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
        if (set_has(&machine->buffered, slot) &&
            holds_back(machine->cells, &machine->entries[slot], entry))
            return false;
    }
    if (entry->action == PERDURE_CLFLUSH) {
        struct set newest = newest_on_line(machine, entry->location);
        return !sets_meet(&newest, &machine->pending);
    }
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
    struct entry *entry = &machine->entries[slot];
    struct set newest = newest_on_line(machine, entry->location);
    /* A line persists in order, so to mark its newest stores is to mark them all. */
    if (entry->action == PERDURE_STORE)
        entry->after = newest;
    if (entry->action == PERDURE_CLFLUSHOPT)
        set_add_all(&machine->cores[thread].owed, &newest);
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
        drain(machine, step->thread, state_issue(machine, PERDURE_STORE, step));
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
