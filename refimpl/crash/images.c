/*
 * Every rule of both models has the form "if this holds, so does that":
 *
 *  1. If a store survived, the crash fell no earlier than its `time`.
 *  2. If the crash fell no earlier than a store's `durable`, it survived.
 *  3. If a store survived, so did the earlier ones to its word.
 *  4. Px86: and so did the earlier ones to its line.
 *  5. TSO-BEP: and so did all that its clock `needs`.
 *
 * A read learns that one store survived and that the next did not. The first
 * fact raises lower bounds, and the second lowers upper bounds. Since clocks and
 * `durable` are already closed under the rules, and every rule points back in
 * time, any store between the bounds can be the last survivor of its word. So
 * the search never meets a dead end, and a read costs two binary searches.
 */
#include "images.h"

#include "path.h"
#include "pools.h"

/* Times of the newest store known to have survived, and of the oldest known to be lost. */
struct window {
    uint32_t kept, lost;
};

static struct bounds {
    uint32_t crash_from, crash_before;
    struct clock kept;
    struct clock lost; /* no survivor's clock reaches any of these times */
    struct table words, lines;
} bounds[MAX_CRASHES];

/* `lost` is kept inverted, so that a table's 0 is the widest window. */
static struct window window_of(const struct table *table, uint64_t key)
{
    uint64_t packed = table_get(table, key);
    return (struct window){(uint32_t)packed, ~(uint32_t)(packed >> 32)};
}

static void narrow_window(struct table *table, uint64_t key, struct window to)
{
    struct window old = window_of(table, key);
    *table_at(table, key) = MAX(old.kept, to.kept) | (uint64_t)~MIN(old.lost, to.lost) << 32;
}

static bool persists_by_line(uint64_t key)
{
    return session.model == PX86 && pool_of(key) < MAX_POOLS;
}

static void narrow(const struct sighting *sighting)
{
    const struct trace *trace = &traces[sighting->level];
    struct bounds *bound = &bounds[sighting->level];
    size_t width = trace->count.width;

    const struct store *kept = &trace->stores[sighting->kept];
    struct window window = {kept->time, NEVER};
    bound->crash_from = MAX(bound->crash_from, kept->time);
    for (size_t t = 0; t < width; t++)
        bound->kept.upto[t] = MAX(bound->kept.upto[t], trace->clocks[kept->needs].upto[t]);

    if (sighting->missed) {
        const struct store *missed = &trace->stores[sighting->missed];
        const uint32_t *forced = &trace->forced[sighting->missed * width];
        window.lost = missed->time;
        bound->crash_before = MIN(bound->crash_before, missed->durable);
        for (size_t t = 0; t < width; t++)
            bound->lost.upto[t] = MIN(bound->lost.upto[t], forced[t]);
    }
    narrow_window(&bound->words, sighting->key, window);
    if (persists_by_line(sighting->key))
        narrow_window(&bound->lines, line_of(sighting->key), window);
}

void images_rewind(void)
{
    for (unsigned level = 0; level < session.level; level++) {
        struct bounds *bound = &bounds[level];
        table_clear(&bound->words);
        table_clear(&bound->lines);
        *bound = (struct bounds){.crash_from = (uint32_t)traces[level].count.start,
                                 .crash_before = NEVER};
        for (size_t t = 0; t < MAX_THREADS; t++)
            bound->lost.upto[t] = NEVER;
    }
    for (uint32_t i = 0; i < path->position; i++)
        if (path->choices[i].is_read)
            narrow(&path->choices[i].sighting);
}

/* One word at one level. */
struct question {
    const struct trace *trace;
    const struct bounds *bound;
    struct window word, line;
};

/* The pieces of one wide store share a time, and the line's window leaves them unordered. */

static bool must_survive(const struct question *question, uint32_t index)
{
    const struct store *store = &question->trace->stores[index];
    if (store->durable <= question->bound->crash_from || store->time <= question->word.kept ||
        store->time < question->line.kept)
        return true;
    size_t width = question->trace->count.width;
    for (size_t t = 0; t < width; t++)
        if (question->trace->forced[index * width + t] <= question->bound->kept.upto[t])
            return true;
    return false;
}

static bool may_survive(const struct question *question, uint32_t index)
{
    const struct store *store = &question->trace->stores[index];
    if (store->time >= question->bound->crash_before || store->time >= question->word.lost ||
        store->time > question->line.lost)
        return false;
    for (size_t t = 0; t < question->trace->count.width; t++)
        if (question->trace->clocks[store->needs].upto[t] >= question->bound->lost.upto[t])
            return false;
    return true;
}

/* `holds` is true of the store `low`, and once false stays false. */
static inline uint32_t last_that(bool holds(const struct question *, uint32_t),
                                 const struct question *question, uint32_t low, uint32_t high)
{
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (holds(question, middle))
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* The stores of a word that could be its last survivor. */
struct candidates {
    uint32_t oldest, newest;
};

static struct candidates candidates_for(unsigned level, const struct word *word)
{
    const struct bounds *bound = &bounds[level];
    if (traces[level].stores[word->last].durable <= bound->crash_from)
        return (struct candidates){word->last, word->last};
    struct question question = {&traces[level], bound, window_of(&bound->words, word->key),
                                window_of(&bound->lines, line_of(word->key))};
    uint32_t oldest = last_that(must_survive, &question, word->first, word->last);
    return (struct candidates){oldest, last_that(may_survive, &question, oldest, word->last)};
}

/* Goes back from `newest` over stores that the read cannot tell from it. */
static uint32_t oldest_alike(const struct store *stores, struct candidates range, uint8_t bytes)
{
    const struct store *newest = &stores[range.newest];
    uint64_t bits = bits_of(bytes & newest->known);
    uint32_t index = range.newest;
    while (index > range.oldest && ((stores[index - 1].known ^ newest->known) & bytes) == 0 &&
           ((stores[index - 1].value ^ newest->value) & bits) == 0)
        index--;
    return index;
}

/* Options count back from the newest store, so the first image tried has lost nothing. */
static uint32_t branch(struct sighting sighting, struct candidates range, uintptr_t pc)
{
    struct choice *choice = path_choose(range.newest - range.oldest + 1, pc);
    struct candidates rest = {range.oldest, range.newest - choice->pick};
    const struct store *stores = traces[sighting.level].stores;
    sighting.kept = oldest_alike(stores, rest, sighting.bytes);
    sighting.missed = choice->pick > 0 ? rest.newest + 1 : 0;
    sighting.site = site_at(pc);
    choice->next = range.newest - sighting.kept + 1;
    /* Work is split between options blindly, so this one may look just like the one before. */
    struct candidates pair = {rest.newest, sighting.missed};
    if (sighting.missed && oldest_alike(stores, pair, sighting.bytes) == pair.oldest)
        run_end_as_repeat();
    choice->sighting = sighting;
    choice->is_read = true;
    narrow(&sighting);
    return sighting.kept;
}

enum when_undecided { BRANCH, REFUSE, TAKE_OLDEST };

/* Bytes that a level's run neither read nor wrote come from the level before. */
static bool resolve(uint64_t key, uint8_t bytes, enum when_undecided policy, uintptr_t pc,
                    uint64_t *value)
{
    *value = 0;
    for (unsigned level = session.level; bytes && level-- > 0;) {
        const struct word *word = trace_find(&traces[level], key);
        if (!word)
            continue;
        const struct store *stores = traces[level].stores;
        struct candidates range = candidates_for(level, word);
        uint32_t survivor = range.oldest;
        if (policy != TAKE_OLDEST && oldest_alike(stores, range, bytes) != range.oldest) {
            if (policy == REFUSE)
                return false;
            survivor =
                branch((struct sighting){.key = key, .level = level, .bytes = bytes}, range, pc);
        }
        *value |= stores[survivor].value & bits_of(bytes & stores[survivor].known);
        bytes &= (uint8_t)~stores[survivor].known;
    }
    if (bytes)
        *value |= pools_first_value(key) & bits_of(bytes);
    return true;
}

uint64_t images_read(uint64_t key, uint8_t bytes, uintptr_t pc)
{
    uint64_t value;
    resolve(key, bytes, BRANCH, pc, &value);
    return value;
}

bool images_agree(uint64_t key, uint8_t bytes, uint64_t *value)
{
    return resolve(key, bytes, REFUSE, 0, value);
}

uint64_t images_least(uint64_t key)
{
    uint64_t value;
    resolve(key, ALL_BYTES, TAKE_OLDEST, 0, &value);
    return value;
}

uint32_t images_crash_time(unsigned level)
{
    return bounds[level].crash_from;
}
