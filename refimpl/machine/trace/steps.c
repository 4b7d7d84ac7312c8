/* Steps by name, and the list of those that a machine can take. */
#include "../hops/hops.h"
#include "json.h"

#include <perdure/trace.h>

#include <string.h>

/* What a step's argument names. A thread and a core are numbered alike. */
enum argument { NONE, THREAD, OTHER_THREAD, LOCATION, LINE, ENTRY, CONTROLLER };

/* A store's value follows these arguments. */
static const struct form {
    const char *name;
    enum perdure_action action;
    enum argument arguments[2];
} forms[] = {
    {"store", PERDURE_STORE, {THREAD, LOCATION}},
    {"load", PERDURE_LOAD, {THREAD, LOCATION}},
    {"rmw", PERDURE_RMW, {THREAD, LOCATION}},
    {"mfence", PERDURE_MFENCE, {THREAD}},
    {"ofence", PERDURE_OFENCE, {THREAD}},
    {"dfence", PERDURE_DFENCE, {THREAD}},
    {"drain", PERDURE_DRAIN, {THREAD}},
    {"persist", PERDURE_PERSIST, {LOCATION}},
    {"send", PERDURE_SEND, {THREAD, ENTRY}},
    {"write", PERDURE_WRITE, {THREAD, ENTRY}},
    {"ack", PERDURE_ACK, {THREAD, ENTRY}},
    {"report", PERDURE_REPORT, {THREAD}},
    {"retire", PERDURE_RETIRE, {CONTROLLER}},
    {"evict", PERDURE_EVICT, {THREAD, LINE}},
    {"discard", PERDURE_DISCARD, {LINE}},
    {"switch", PERDURE_SWITCH, {THREAD, OTHER_THREAD}},
};

enum { FORM_COUNT = sizeof forms / sizeof forms[0] };

static struct perdure_step step_of(const struct perdure_machine *machine, const struct form *form,
                                   const perdure_value *arguments)
{
    struct perdure_step step = {.action = form->action};
    for (int i = 0; i < 2 && form->arguments[i] != NONE; i++) {
        enum argument kind = form->arguments[i];
        uint32_t number = (uint64_t)arguments[i] < UINT32_MAX ? (uint32_t)arguments[i] : UINT32_MAX;
        if (kind == THREAD)
            step.thread = number;
        else if (kind == LOCATION || kind == LINE)
            step.location = number;
        else
            step.entry = number;
    }
    if (step.action == PERDURE_STORE || step.action == PERDURE_RMW)
        step.value = arguments[2];
    if (step.action == PERDURE_DRAIN && step.thread < machine->thread_count)
        step.entry = machine->cores[step.thread].oldest;
    return step;
}

enum perdure_status perdure_trace_take(struct perdure_machine *machine, const char *name,
                                       const perdure_value *arguments)
{
    if (strcmp(name, "crash") == 0) {
        perdure_machine_crash(machine);
        return PERDURE_OK;
    }
    for (size_t i = 0; i < FORM_COUNT; i++)
        if (strcmp(name, forms[i].name) == 0) {
            struct perdure_step step = step_of(machine, &forms[i], arguments);
            return perdure_machine_take(machine, &step);
        }
    return PERDURE_INVALID;
}

/* How many values an argument can have, after the one given for the step's first. */
static uint32_t range_of(const struct perdure_machine *machine, enum argument kind,
                         perdure_value first)
{
    switch (kind) {
    case THREAD:
    case OTHER_THREAD:
        return machine->thread_count;
    case LOCATION:
        return machine->location_count;
    case LINE:
        return machine->hops.line_count;
    case ENTRY:
        return machine->hops.cores[first].entry_count;
    case CONTROLLER:
        return machine->hops.controllers;
    default:
        return 1;
    }
}

static void list_enabled(struct json *json, const struct perdure_machine *machine,
                         const struct form *form)
{
    for (perdure_value a = 0; a < range_of(machine, form->arguments[0], 0); a++)
        for (perdure_value b = 0; b < range_of(machine, form->arguments[1], a); b++) {
            struct perdure_step step = step_of(machine, form, (perdure_value[]){a, b, 0});
            if (!perdure_machine_allows(machine, &step))
                continue;
            json_open(json, NULL, '[');
            json_word(json, NULL, form->name);
            json_number(json, NULL, a);
            if (form->arguments[1] != NONE)
                json_number(json, NULL, b);
            json_close(json, ']');
        }
}

size_t perdure_trace_describe(const struct perdure_machine *machine, char *text, size_t capacity)
{
    struct json json = {.text = text, .capacity = capacity};
    if (capacity > 0)
        text[0] = '\0';
    json_open(&json, NULL, '{');

    json_open(&json, "state", '{');
    (is_hops(machine) ? describe_hops : describe_tso_bep)(&json, machine);
    json_close(&json, '}');

    json_open(&json, "image", '[');
    for (uint32_t location = 0; location < machine->location_count; location++)
        json_number(&json, NULL, perdure_machine_durable(machine, location));
    json_close(&json, ']');

    /* A store, an ofence and a crash can always be taken, and are not listed. */
    uint64_t listed = machine->model->actions & ~(bit(PERDURE_STORE) | bit(PERDURE_OFENCE));
    json_open(&json, "enabled", '[');
    for (size_t i = 0; i < FORM_COUNT; i++)
        if (listed & bit(forms[i].action))
            list_enabled(&json, machine, &forms[i]);
    json_close(&json, ']');

    json_close(&json, '}');
    return json.length;
}
