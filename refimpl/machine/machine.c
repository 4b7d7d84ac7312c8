/* The public face of the machine: checks arguments, and hands steps to the model. */
#include "hops/hops.h"

#include <stdlib.h>
#include <string.h>

static const struct model *const models[] = {
    [PERDURE_TSO_BEP] = &tso_bep_model,
    [PERDURE_STRICT] = &strict_model,
    [PERDURE_PX86] = &px86_model,
    [PERDURE_HOPS] = &hops_model,
};

static uint16_t first_on_line(const struct perdure_location *locations, uint16_t location)
{
    if (locations[location].line == 0)
        return location;
    uint16_t first = 0;
    while (locations[first].line != locations[location].line)
        first++;
    return first;
}

static enum perdure_status create(struct perdure_machine **machine, enum perdure_model model,
                                  const struct perdure_hops_options *options, size_t thread_count,
                                  const struct perdure_location *locations, size_t location_count)
{
    if ((size_t)model >= sizeof models / sizeof models[0] || thread_count > PERDURE_MAX_THREADS ||
        location_count > PERDURE_MAX_LOCATIONS)
        return PERDURE_INVALID;
    struct perdure_machine *made = calloc(1, sizeof *made);
    if (made == NULL)
        return PERDURE_MEMORY_LIMIT;

    made->model = models[model];
    made->thread_count = (uint32_t)thread_count;
    made->location_count = (uint32_t)location_count;
    for (size_t i = 0; i < location_count; i++) {
        made->cells[i].durable = locations[i].initial;
        made->cells[i].is_volatile = locations[i].is_volatile;
        made->cells[i].line = first_on_line(locations, (uint16_t)i);
    }
    if (is_hops(made) && !hops_configure(made, options)) {
        free(made);
        return PERDURE_INVALID;
    }
    perdure_machine_crash(made); /* a new machine is one that has just come up */
    *machine = made;
    return PERDURE_OK;
}

enum perdure_status perdure_machine_create(struct perdure_machine **machine,
                                           enum perdure_model model, size_t thread_count,
                                           const struct perdure_location *locations,
                                           size_t location_count)
{
    return create(machine, model, NULL, thread_count, locations, location_count);
}

enum perdure_status perdure_hops_create(struct perdure_machine **machine,
                                        const struct perdure_hops_options *options,
                                        size_t thread_count,
                                        const struct perdure_location *locations,
                                        size_t location_count)
{
    return create(machine, PERDURE_HOPS, options, thread_count, locations, location_count);
}

void perdure_machine_destroy(struct perdure_machine *machine)
{
    free(machine);
}

void perdure_machine_crash(struct perdure_machine *machine)
{
    if (is_hops(machine))
        hops_crash(machine);
    machine->slots_used = 0;
    machine->buffered = machine->pending = (struct set){0};
    memset(machine->cores, 0, sizeof machine->cores);
    for (uint32_t i = 0; i < machine->location_count; i++) {
        machine->cells[i].visible = machine->cells[i].durable;
        machine->cells[i].last = NO_SLOT;
    }
}

static bool is_in_range(const struct perdure_machine *machine, const struct perdure_step *step)
{
    bool has_thread = step->thread < machine->thread_count;
    bool has_location = step->location < machine->location_count;
    switch (step->action) {
    case PERDURE_STORE:
    case PERDURE_LOAD:
    case PERDURE_RMW:
    case PERDURE_CLFLUSH:
    case PERDURE_CLFLUSHOPT:
        return has_thread && has_location;
    case PERDURE_MFENCE:
    case PERDURE_OFENCE:
    case PERDURE_DFENCE:
    case PERDURE_SFENCE:
        return has_thread;
    case PERDURE_DRAIN:
        return has_thread && step->entry < machine->cores[step->thread].issued &&
               set_has(&machine->buffered, slot_of(machine, step->thread, step->entry));
    case PERDURE_PERSIST:
        return has_location;
    default:
        return false;
    }
}

bool perdure_machine_allows(const struct perdure_machine *machine, const struct perdure_step *step)
{
    if (is_hops(machine))
        return hops_allows(machine, step);
    if (!is_in_range(machine, step) || !(machine->model->actions & bit(step->action)))
        return false;
    if (step->action == PERDURE_PERSIST)
        return state_persistable(machine, step->location) != NO_SLOT;
    return machine->model->allows(machine, step);
}

static struct perdure_step step_of(const struct perdure_machine *machine,
                                   enum perdure_action action, uint32_t slot)
{
    return (struct perdure_step){
        .action = action,
        .thread = machine->entries[slot].thread,
        .entry = machine->entries[slot].number,
        .location = machine->entries[slot].location,
        .value = machine->entries[slot].value,
    };
}

size_t perdure_machine_background(const struct perdure_machine *machine,
                                  struct perdure_step steps[PERDURE_MAX_BACKGROUND_STEPS])
{
    if (is_hops(machine))
        return hops_background(machine, steps);
    size_t count = 0;
    for (uint32_t thread = 0; thread < machine->thread_count; thread++) {
        const struct core *core = &machine->cores[thread];
        for (uint32_t number = core->oldest; number < core->issued; number++) {
            steps[count] = step_of(machine, PERDURE_DRAIN, slot_of(machine, thread, number));
            if (perdure_machine_allows(machine, &steps[count]))
                count++;
        }
    }
    for (uint32_t location = 0; location < machine->location_count; location++) {
        uint32_t slot = state_persistable(machine, location);
        if (slot != NO_SLOT)
            steps[count++] = step_of(machine, PERDURE_PERSIST, slot);
    }
    return count;
}

static bool lacks_a_slot(const struct perdure_machine *machine, const struct perdure_step *step)
{
    switch (step->action) {
    case PERDURE_STORE:
    case PERDURE_RMW:
    case PERDURE_SFENCE:
    case PERDURE_CLFLUSH:
    case PERDURE_CLFLUSHOPT:
        return machine->cores[step->thread].issued >= PERDURE_MAX_STORES / machine->thread_count;
    default:
        return false;
    }
}

enum perdure_status perdure_machine_take(struct perdure_machine *machine,
                                         const struct perdure_step *step)
{
    if (is_hops(machine))
        return hops_take(machine, step);
    if (!perdure_machine_allows(machine, step))
        return PERDURE_NOT_ENABLED;
    if (lacks_a_slot(machine, step))
        return PERDURE_TOO_MANY_STORES;

    if (step->action == PERDURE_PERSIST)
        state_persist(machine, state_persistable(machine, step->location));
    else
        machine->model->take(machine, step);
    return PERDURE_OK;
}

perdure_value perdure_machine_read(const struct perdure_machine *machine, uint32_t thread,
                                   uint32_t location)
{
    if (is_hops(machine))
        return hops_read(machine, thread, location);
    uint32_t source = state_source(machine, thread, location);
    return source == NO_SLOT ? machine->cells[location].visible : machine->entries[source].value;
}

perdure_value perdure_machine_visible(const struct perdure_machine *machine, uint32_t location)
{
    return machine->cells[location].visible;
}

perdure_value perdure_machine_durable(const struct perdure_machine *machine, uint32_t location)
{
    return is_hops(machine) ? hops_stored(machine, location) : machine->cells[location].durable;
}
