/* The C machine's state as the variables of TsoBep.tla. */
#include "json.h"

/* The spec forgets a store once it is durable, and never names a volatile one. */
static bool is_awaited(const struct perdure_machine *machine, uint32_t slot)
{
    bool is_persistent = !machine->cells[machine->entries[slot].location].is_volatile;
    return is_pending(machine, slot) || (is_persistent && set_has(&machine->buffered, slot));
}

static void put_id(struct json *json, const char *name, const struct entry *store)
{
    json_open(json, name, '[');
    json_number(json, NULL, store->thread);
    json_number(json, NULL, store->number);
    json_close(json, ']');
}

static void put_ids(struct json *json, const char *name, const struct perdure_machine *machine,
                    const struct set *stores)
{
    json_open(json, name, '[');
    for (uint32_t thread = 0; thread < machine->thread_count; thread++)
        for (uint32_t number = 0; number < machine->cores[thread].issued; number++) {
            uint32_t slot = slot_of(machine, thread, number);
            if (set_has(stores, slot) && is_awaited(machine, slot))
                put_id(json, NULL, &machine->entries[slot]);
        }
    json_close(json, ']');
}

static void put_store(struct json *json, const struct perdure_machine *machine, uint32_t slot)
{
    const struct entry *store = &machine->entries[slot];
    json_open(json, NULL, '{');
    put_id(json, "id", store);
    json_number(json, "loc", store->location);
    json_number(json, "value", store->value);
    put_ids(json, "after", machine, &store->after);
    json_close(json, '}');
}

static void put_threads(struct json *json, const struct perdure_machine *machine)
{
    json_open(json, "issued", '[');
    for (uint32_t thread = 0; thread < machine->thread_count; thread++)
        json_number(json, NULL, machine->cores[thread].issued);
    json_close(json, ']');

    json_open(json, "ordered", '[');
    for (uint32_t thread = 0; thread < machine->thread_count; thread++)
        put_ids(json, NULL, machine, &machine->cores[thread].ordered);
    json_close(json, ']');

    json_open(json, "buffer", '[');
    for (uint32_t thread = 0; thread < machine->thread_count; thread++) {
        const struct core *core = &machine->cores[thread];
        json_open(json, NULL, '[');
        for (uint32_t number = core->oldest; number < core->issued; number++)
            put_store(json, machine, slot_of(machine, thread, number));
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void put_pending(struct json *json, const struct perdure_machine *machine,
                        const struct cell *cell)
{
    uint32_t newest_first[PERDURE_MAX_STORES];
    size_t count = 0;
    for (uint32_t slot = cell->last; is_pending(machine, slot);
         slot = machine->entries[slot].previous)
        newest_first[count++] = slot;
    json_open(json, NULL, '[');
    while (count > 0)
        put_store(json, machine, newest_first[--count]);
    json_close(json, ']');
}

void describe_tso_bep(struct json *json, const struct perdure_machine *machine)
{
    static const struct set nothing;
    const struct cell *end = machine->cells + machine->location_count;
    put_threads(json, machine);

    json_open(json, "visible", '[');
    for (const struct cell *cell = machine->cells; cell < end; cell++) {
        json_open(json, NULL, '{');
        json_number(json, "value", cell->visible);
        put_ids(json, "after", machine,
                cell->last == NO_SLOT ? &nothing : &machine->entries[cell->last].after);
        json_close(json, '}');
    }
    json_close(json, ']');

    json_open(json, "pending", '[');
    for (const struct cell *cell = machine->cells; cell < end; cell++)
        put_pending(json, machine, cell);
    json_close(json, ']');

    json_open(json, "durable", '[');
    for (const struct cell *cell = machine->cells; cell < end; cell++)
        json_number(json, NULL, cell->durable);
    json_close(json, ']');
}
