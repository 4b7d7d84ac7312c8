/* The C machine's state as the variables of Hops.tla, each of which is an array. */
#include "../hops/hops.h"
#include "json.h"

typedef void element(struct json *json, const struct perdure_machine *machine, uint32_t index);

static void put_tuples(struct json *json, const char *name, const struct tuples *tuples)
{
    json_open(json, name, '[');
    for (uint32_t source = 0; source < PERDURE_MAX_THREADS; source++)
        if (tuples->of[source] != 0) {
            json_open(json, NULL, '[');
            json_number(json, NULL, source);
            json_number(json, NULL, tuples->of[source] - 1);
            json_close(json, ']');
        }
    json_close(json, ']');
}

static void put_cores(struct json *json, const char *name, uint64_t cores)
{
    json_open(json, name, '[');
    for (uint32_t core = 0; core < PERDURE_MAX_THREADS; core++)
        if (cores & bit(core))
            json_number(json, NULL, core);
    json_close(json, ']');
}

/* Leaves the record open for more fields. */
static void open_write(struct json *json, uint32_t location, perdure_value value)
{
    json_open(json, NULL, '{');
    json_number(json, "loc", location);
    json_number(json, "value", value);
}

static void core_of(struct json *json, const struct perdure_machine *machine, uint32_t thread)
{
    json_number(json, NULL, machine->hops.core_of[thread]);
}

static void write_buffer(struct json *json, const struct perdure_machine *machine, uint32_t core)
{
    json_open(json, NULL, '[');
    for (uint32_t i = 0; i < machine->hops.cores[core].store_count; i++) {
        const struct hops_store *store = store_at(&machine->hops, core, i);
        open_write(json, store->location, store->value);
        json_truth(json, "endsEpoch", store->ends_epoch);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void local_ts(struct json *json, const struct perdure_machine *machine, uint32_t core)
{
    json_number(json, NULL, machine->hops.cores[core].local_ts);
}

static void global_ts(struct json *json, const struct perdure_machine *machine, uint32_t core)
{
    json_number(json, NULL, machine->hops.cores[core].global_ts);
}

static void acked_ts(struct json *json, const struct perdure_machine *machine, uint32_t core)
{
    json_number(json, NULL, machine->hops.cores[core].acked_ts);
}

static void held(struct json *json, const struct perdure_machine *machine, uint32_t core)
{
    put_tuples(json, NULL, &machine->hops.cores[core].held);
}

static void persist_buffer(struct json *json, const struct perdure_machine *machine, uint32_t core)
{
    static const char *const stages[] = {
        [WAITING] = "waiting", [SENT] = "sent", [WRITTEN] = "written"};
    json_open(json, NULL, '[');
    for (uint32_t i = 0; i < machine->hops.cores[core].entry_count; i++) {
        const struct hops_entry *entry = entry_at(&machine->hops, core, i);
        open_write(json, entry->location, entry->value);
        json_number(json, "ts", entry->ts);
        put_tuples(json, "tuples", &entry->tuples);
        json_word(json, "stage", stages[entry->stage]);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void directory(struct json *json, const struct perdure_machine *machine, uint32_t index)
{
    static const char *const states[] = {
        [UNCACHED] = "uncached", [SHARED] = "shared", [EXCLUSIVE] = "exclusive"};
    const struct hops_line *line = &machine->hops.lines[index];
    json_open(json, NULL, '{');
    json_word(json, "state", states[line->state]);
    put_cores(json, "holders", line->holders);
    put_cores(json, "owner", line->owner == NO_CORE ? 0 : bit(line->owner));
    json_close(json, '}');
}

static void data(struct json *json, const struct perdure_machine *machine, uint32_t location)
{
    json_number(json, NULL, machine->cells[location].visible);
}

static void queue(struct json *json, const struct perdure_machine *machine, uint32_t controller)
{
    const struct hops *hops = &machine->hops;
    json_open(json, NULL, '[');
    for (uint32_t i = 0; i < hops->queue_length; i++)
        if (hops_controller_of(hops, hops->queue[i].location) == controller) {
            open_write(json, hops->queue[i].location, hops->queue[i].value);
            json_close(json, '}');
        }
    json_close(json, ']');
}

static void device(struct json *json, const struct perdure_machine *machine, uint32_t location)
{
    json_number(json, NULL, machine->cells[location].durable);
}

void describe_hops(struct json *json, const struct perdure_machine *machine)
{
    const struct {
        const char *name;
        element *put;
        uint32_t length;
    } variables[] = {
        {"coreOf", core_of, machine->thread_count},
        {"writeBuffer", write_buffer, machine->thread_count},
        {"localTS", local_ts, machine->thread_count},
        {"globalTS", global_ts, machine->thread_count},
        {"ackedTS", acked_ts, machine->thread_count},
        {"held", held, machine->thread_count},
        {"persistBuffer", persist_buffer, machine->thread_count},
        {"directory", directory, machine->hops.line_count},
        {"data", data, machine->location_count},
        {"queue", queue, machine->hops.controllers},
        {"device", device, machine->location_count},
    };
    for (size_t v = 0; v < sizeof variables / sizeof variables[0]; v++) {
        json_open(json, variables[v].name, '[');
        for (uint32_t i = 0; i < variables[v].length; i++)
            variables[v].put(json, machine, i);
        json_close(json, ']');
    }
}
