#include "races.h"

static void report(struct races *races, place instruction)
{
    struct new_races *found = races->found;
    if (table_get(&races->known, instruction) || found->count == MAX_NEW_RACES)
        return;
    for (uint32_t i = 0; i < found->count; i++)
        if (found->at[i] == instruction)
            return;
    found->at[found->count] = instruction;
    found->count++;
}

static void join(struct clock *clock, const struct clock *other)
{
    for (size_t t = 0; t < MAX_THREADS; t++)
        clock->upto[t] = MAX(clock->upto[t], other->upto[t]);
}

/* A thread's own entry counts its releases, and another's clock covers the uses below it. */
static void compare_with_uses(struct races *races, unsigned thread, uint64_t word,
                              struct access access)
{
    const struct clock *clock = &races->clocks[thread];
    uint64_t *first = table_at(&races->first_use, word);
    bool is_listed = false;
    for (uint32_t number = (uint32_t)*first; number; number = races->uses.at[number - 1].next) {
        struct use *use = &races->uses.at[number - 1];
        if (use->thread == thread && use->instruction == access.instruction &&
            use->writes == access.writes) {
            use->time = clock->upto[thread];
            is_listed = true;
        } else if (use->thread != thread && (use->writes || access.writes) &&
                   use->time >= clock->upto[use->thread]) {
            report(races, use->instruction);
            report(races, access.instruction);
        }
    }
    struct use use = {access.instruction, (uint32_t)*first, clock->upto[thread], (uint8_t)thread,
                      access.writes};
    if (!is_listed)
        *first = PUSH(races->uses, use) + 1;
}

void races_note(struct races *races, unsigned thread, uint64_t word, struct access access)
{
    compare_with_uses(races, thread, word, access);
    if (!access.synchronises)
        return;
    struct clock *clock = &races->clocks[thread];
    uint64_t *number = table_at(&races->released_number, word);
    if (access.reads && *number)
        join(clock, &races->released.at[*number - 1]);
    if (access.writes) {
        clock->upto[thread]++;
        if (!*number)
            *number = PUSH(races->released, *clock) + 1;
        races->released.at[*number - 1] = *clock;
    }
}

void races_order(struct races *races, unsigned earlier, unsigned later)
{
    races->clocks[earlier].upto[earlier]++;
    join(&races->clocks[later], &races->clocks[earlier]);
}
