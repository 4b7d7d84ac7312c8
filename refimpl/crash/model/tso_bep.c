#include "tso_bep.h"

#include <string.h>

static uint32_t join(struct tso_bep *model, uint32_t a, uint32_t b)
{
    if (a == b || !a || !b)
        return MAX(a, b);
    const struct clock *clocks = model->clocks.at;
    struct clock both;
    for (size_t t = 0; t < MAX_THREADS; t++)
        both.upto[t] = MAX(clocks[a].upto[t], clocks[b].upto[t]);
    if (memcmp(&both, &clocks[a], sizeof both) == 0)
        return a;
    return memcmp(&both, &clocks[b], sizeof both) == 0 ? b : PUSH(model->clocks, both);
}

/* Equations 3.5 to 3.7, and 3.10. */
void tso_bep_store(struct tso_bep *model, unsigned thread, uint32_t number)
{
    struct core *core = &model->cores[thread];
    core->is_in_epoch = core->awaits_dfence = true;
    if (!number)
        return;
    struct piece *piece = piece_at(model->pieces, number);
    piece->store.needs =
        join(model, core->ordered, piece_at(model->pieces, piece->previous)->store.needs);
    core->owed = join(model, core->owed, piece->store.needs);
    PUSH(core->stores, number);
}

static void make_durable(struct tso_bep *model, const struct clock *clock, uint32_t time)
{
    for (size_t t = 0; t < MAX_THREADS; t++)
        for (struct core *core = &model->cores[t]; core->durable_count < core->stores.count;
             core->durable_count++) {
            struct piece *piece = piece_at(model->pieces, core->stores.at[core->durable_count]);
            if (piece->store.time > clock->upto[t])
                break;
            piece->store.durable = time;
        }
}

/* Equation 3.8. */
bool tso_bep_fence(struct tso_bep *model, unsigned thread, bool is_dfence, uint32_t time)
{
    struct core *core = &model->cores[thread];
    bool was_needed = is_dfence ? core->awaits_dfence : core->is_in_epoch;
    if (core->is_in_epoch) {
        struct clock epoch = model->clocks.at[core->owed];
        epoch.upto[thread] = time;
        core->owed = PUSH(model->clocks, epoch);
        core->ordered = join(model, core->ordered, core->owed);
        core->is_in_epoch = false;
    }
    if (is_dfence) {
        make_durable(model, &model->clocks.at[core->owed], time);
        core->awaits_dfence = false;
    }
    return was_needed;
}

void tso_bep_publish(struct tso_bep *model, const struct event *store)
{
    uint32_t ordered = model->cores[store->thread].ordered;
    uint64_t number = table_get(&model->published_numbers, store->address);
    if (!number && ordered)
        number = *table_at(&model->published_numbers, store->address) =
            PUSH(model->published, (struct published){0}) + 1;
    for (unsigned byte = 0; number && byte < WORD; byte++)
        if (store->bytes >> byte & 1)
            model->published.at[number - 1].bytes[byte] = ordered;
}

uint32_t tso_bep_published(struct tso_bep *model, uintptr_t address, uint8_t bytes)
{
    uint64_t number = table_get(&model->published_numbers, address);
    uint32_t clock = 0;
    for (unsigned byte = 0; number && byte < WORD; byte++)
        if (bytes >> byte & 1)
            clock = join(model, clock, model->published.at[number - 1].bytes[byte]);
    return clock;
}

/* Equation 3.9. The load inherits what precedes the store it reads, but not that store. */
void tso_bep_observe(struct tso_bep *model, unsigned thread, uint32_t clock)
{
    model->cores[thread].ordered = join(model, model->cores[thread].ordered, clock);
}
