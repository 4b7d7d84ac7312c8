/*
 * TSO-BEP (Haria 2019, section 3.3), with vector clocks.
 *
 * Epoch-happens-before only ever relates a whole prefix of a thread's stores to
 * a later store, so a clock can stand for it. Coherence adds single stores to a
 * persist order; a store's `needs` takes in their clocks, and images.c's rule 3
 * takes care of the stores themselves.
 */
#include "models.h"
#include "threads.h"

#include <string.h>

/* The clock that each byte's last store passes on to those who read it. */
struct published {
    uint32_t bytes[WORD];
};

static VECTOR(struct clock) clocks; /* never changed once made; the first is empty */
static VECTOR(struct published) published;
static struct table published_numbers;

static struct core {
    uint32_t ordered; /* what epoch-happens-before the thread's next store */
    uint32_t owed;    /* what the thread's own stores need */
    bool is_in_epoch, awaits_dfence;
    VECTOR(uint32_t) stores;
    uint32_t durable_count;
} cores[MAX_THREADS];

static void begin(void)
{
    if (clocks.count == 0)
        PUSH(clocks, (struct clock){0});
}

static uint32_t join(uint32_t a, uint32_t b)
{
    if (a == b || !a || !b)
        return MAX(a, b);
    struct clock both;
    for (size_t t = 0; t < MAX_THREADS; t++)
        both.upto[t] = MAX(clocks.at[a].upto[t], clocks.at[b].upto[t]);
    if (memcmp(&both, &clocks.at[a], sizeof both) == 0)
        return a;
    return memcmp(&both, &clocks.at[b], sizeof both) == 0 ? b : PUSH(clocks, both);
}

uint32_t tso_bep_ordered(void)
{
    return cores[threads_current()].ordered;
}

/* Equations 3.5 to 3.7, and 3.10. */
void tso_bep_store(uint32_t number, uint32_t previous, uint32_t ordered)
{
    struct core *core = &cores[threads_current()];
    core->is_in_epoch = core->awaits_dfence = true;
    if (!number)
        return;
    uint32_t needs = join(ordered, previous ? recorded_store(previous)->needs : 0);
    recorded_store(number)->needs = needs;
    core->owed = join(core->owed, needs);
    PUSH(core->stores, number);
}

static void make_durable(const struct clock *clock, uint32_t time)
{
    for (size_t t = 0; t < outcome->threads; t++)
        for (struct core *core = &cores[t]; core->durable_count < core->stores.count;
             core->durable_count++) {
            struct store *store = recorded_store(core->stores.at[core->durable_count]);
            if (store->time > clock->upto[t])
                break;
            store->durable = time;
        }
}

/* Equation 3.8. */
bool tso_bep_fence(enum fence kind, uint32_t time)
{
    begin();
    struct core *core = &cores[threads_current()];
    bool was_needed = kind == DFENCE ? core->awaits_dfence : core->is_in_epoch;
    if (core->is_in_epoch) {
        struct clock epoch = clocks.at[core->owed];
        epoch.upto[threads_current()] = time;
        core->owed = PUSH(clocks, epoch);
        core->ordered = join(core->ordered, core->owed);
        core->is_in_epoch = false;
    }
    if (kind == DFENCE) {
        make_durable(&clocks.at[core->owed], time);
        core->awaits_dfence = false;
    }
    return was_needed;
}

void tso_bep_publish(const void *address, size_t size)
{
    uint32_t ordered = tso_bep_ordered();
    for (uintptr_t byte = (uintptr_t)address, end = byte + size; byte < end;) {
        uintptr_t word = byte / WORD, stop = MIN(end, (word + 1) * WORD);
        uint64_t number = table_get(&published_numbers, word);
        if (!number && ordered)
            number = *table_at(&published_numbers, word) =
                PUSH(published, (struct published){0}) + 1;
        for (; number && byte < stop; byte++)
            published.at[number - 1].bytes[byte % WORD] = ordered;
        byte = stop;
    }
}

/* Equation 3.9. The load inherits what precedes the store it reads, but not that store. */
void tso_bep_observe(const void *address, size_t size)
{
    struct core *core = &cores[threads_current()];
    uint32_t joined = 0;
    for (uintptr_t byte = (uintptr_t)address, end = byte + size; byte < end;) {
        uintptr_t word = byte / WORD, stop = MIN(end, (word + 1) * WORD);
        uint64_t number = table_get(&published_numbers, word);
        for (; number && byte < stop; byte++)
            if (published.at[number - 1].bytes[byte % WORD] != joined) {
                joined = published.at[number - 1].bytes[byte % WORD];
                core->ordered = join(core->ordered, joined);
            }
        byte = stop;
    }
}

struct clock *tso_bep_clocks(uint64_t *count)
{
    begin();
    *count = clocks.count;
    return clocks.at;
}
