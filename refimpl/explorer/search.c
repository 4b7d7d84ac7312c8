/* Depth-first search with its stack on the heap, so that it can stop and go on. */
#include "strategy.h"

#include <stdlib.h>

enum { MOVES_BETWEEN_PAUSES = 1 << 16, ROUNDS_BETWEEN_PAUSES = 1 << 20, ROUNDS_A_STATE = 64 };

struct frame {
    struct frame *parent;
    struct frame *child; /* kept for reuse once the search has left it */
    size_t move_count;
    size_t moves_made;
    struct run run;
    struct move moves[];
};

struct perdure_search {
    struct context context;
    const struct strategy *strategy;
    struct perdure_machine *fresh_machine;
    struct frame *root;
    struct frame *top; /* NULL before the first state and after the last */
    bool started;
    struct key_set states;
    struct key_set outcomes;
    uint64_t max_states;
    uint64_t spare_bytes;
    struct key key;
    struct run replay;
};

static const struct strategy *strategy_for(const struct perdure_search_options *options)
{
    if (options->model == PERDURE_HOPS)
        return options->reduce ? &reduced_hops_strategy : &plain_hops_strategy;
    return options->reduce ? &reduced_strategy : &plain_strategy;
}

static enum perdure_status create_machine(struct perdure_machine **machine,
                                          const struct perdure_program *program,
                                          const struct perdure_search_options *options)
{
    if (options->model == PERDURE_HOPS)
        return perdure_hops_create(machine, options->hops, program->thread_count,
                                   program->locations, program->location_count);
    return perdure_machine_create(machine, options->model, program->thread_count,
                                  program->locations, program->location_count);
}

enum perdure_status perdure_search_create(struct perdure_search **search,
                                          const struct perdure_program *program,
                                          const struct perdure_search_options *options)
{
    struct perdure_search *made = calloc(1, sizeof *made);
    if (made == NULL)
        return PERDURE_MEMORY_LIMIT;
    made->strategy = strategy_for(options);
    made->max_states = options->max_states;
    made->spare_bytes = options->max_bytes;
    made->context.max_rounds = options->max_rounds;

    enum perdure_status status = plan_make(&made->context.plan, program);
    if (status == PERDURE_OK)
        status = create_machine(&made->fresh_machine, program, options);
    /* A thread would wait for ever at a fence that the model lacks. */
    for (size_t thread = 0; status == PERDURE_OK && thread < program->thread_count; thread++)
        if (made->context.plan.threads[thread].outlooks[0].opcodes &
            ~made->fresh_machine->model->actions & (bit(PERDURE_DRAIN) - 1))
            status = PERDURE_INVALID;

    if (status == PERDURE_OK)
        *search = made;
    else
        perdure_search_destroy(made);
    return status;
}

void perdure_search_destroy(struct perdure_search *search)
{
    if (search == NULL)
        return;
    while (search->root != NULL) {
        struct frame *child = search->root->child;
        free(search->root);
        search->root = child;
    }
    key_set_release(&search->states);
    key_set_release(&search->outcomes);
    plan_release(&search->context.plan);
    perdure_machine_destroy(search->fresh_machine);
    free(search);
}

static struct frame *frame_above_top(struct perdure_search *search)
{
    struct frame **link = search->top == NULL ? &search->root : &search->top->child;
    size_t size = sizeof **link + search->strategy->max_moves * sizeof(struct move);
    if (*link == NULL && search->spare_bytes >= size) {
        *link = malloc(size);
        if (*link != NULL) {
            (*link)->parent = search->top;
            (*link)->child = NULL;
            search->spare_bytes -= size;
        }
    }
    return *link;
}

/* Adds the search's key to a set, and says whether it is new there. */
static bool is_new(struct perdure_search *search, struct key_set *set)
{
    enum key_insertion result = key_set_add(set, &search->key, &search->spare_bytes);
    search->key.length = 0;
    if (result == KEY_NO_ROOM)
        search->context.status = PERDURE_MEMORY_LIMIT;
    return result == KEY_ADDED;
}

static bool has_new_outcome(struct perdure_search *search, const struct run *run,
                            perdure_value *outcome)
{
    const struct perdure_program *program = search->context.plan.program;
    for (size_t i = 0; i < program->probe_count; i++) {
        struct perdure_probe probe = program->probes[i];
        outcome[i] = probe.is_register ? run->cpu.registers[probe.index]
                                       : perdure_machine_visible(&run->machine, probe.index);
        key_put(&search->key, (uint64_t)outcome[i]);
    }
    return is_new(search, &search->outcomes);
}

/* Puts the frame on top if its state is worth a visit, and says whether it has a new outcome. */
static bool enter(struct perdure_search *search, struct frame *frame, perdure_value *outcome)
{
    const struct plan *plan = &search->context.plan;
    struct run *run = &frame->run;
    search->strategy->settle(&search->context, run);
    search->context.discards |= run->cpu.discard;
    if (search->states.count + search->context.rounds / ROUNDS_A_STATE > search->max_states)
        search->context.status = PERDURE_STATE_LIMIT;
    if (run->cpu.discard || search->context.status != PERDURE_OK)
        return false;

    bool is_over = run->cpu.crashed && run_has_ended(plan, run);
    if (!is_over) {
        search->strategy->key(plan, run, &search->key);
        if (!is_new(search, &search->states))
            return false;
    }
    frame->move_count = is_over ? 0 : search->strategy->moves(plan, run, frame->moves);
    frame->moves_made = 0;
    search->top = frame;
    return is_over && has_new_outcome(search, run, outcome);
}

/* Tries the next move, and says whether it gave a new outcome. */
static bool advance(struct perdure_search *search, perdure_value *outcome)
{
    struct frame *top = search->top;
    if (search->started && top->moves_made == top->move_count) {
        search->top = top->parent;
        return false;
    }
    struct frame *next = frame_above_top(search);
    if (next == NULL) {
        search->context.status = PERDURE_MEMORY_LIMIT;
        return false;
    }

    if (!search->started) {
        search->started = true;
        run_start(&search->context, &next->run, search->fresh_machine);
    } else {
        run_copy(&search->context.plan, &next->run, &top->run);
        if (!search->strategy->make(&search->context, &next->run, &top->moves[top->moves_made++]))
            return false;
    }
    return enter(search, next, outcome);
}

enum perdure_status perdure_search_next(struct perdure_search *search, perdure_value *outcome)
{
    uint64_t last_round = search->context.rounds + ROUNDS_BETWEEN_PAUSES;
    for (int i = 0; i < MOVES_BETWEEN_PAUSES && search->context.rounds < last_round; i++) {
        if (search->context.status != PERDURE_OK)
            return search->context.status;
        if (search->started && search->top == NULL)
            return PERDURE_FINISHED;
        if (advance(search, outcome))
            return PERDURE_OK;
    }
    return PERDURE_PAUSED;
}

size_t perdure_search_witness(struct perdure_search *search, struct perdure_event *events,
                              size_t capacity)
{
    if (search->top == NULL)
        return 0;
    struct context recorder = search->context;
    recorder.events = events;
    recorder.event_capacity = capacity;
    recorder.event_count = 0;

    run_start(&recorder, &search->replay, search->fresh_machine);
    search->strategy->settle(&recorder, &search->replay);
    for (const struct frame *frame = search->root; frame != search->top; frame = frame->child) {
        search->strategy->make(&recorder, &search->replay, &frame->moves[frame->moves_made - 1]);
        search->strategy->settle(&recorder, &search->replay);
    }
    return recorder.event_count;
}

struct perdure_search_report perdure_search_report(const struct perdure_search *search)
{
    return (struct perdure_search_report){search->states.count, search->context.discards};
}
