/*
 * Every rule of both models has the form "if this holds, so does that":
 *
 *  1. If a store survived, the crash fell no earlier than its `time`.
 *  2. If the crash fell no earlier than a store's `durable`, it survived.
 *  3. If a store survived, so did the earlier ones to its word.
 *  4. Px86: and so did the earlier ones to its line, if neither is non-temporal.
 *  5. TSO-BEP: and so did all that its clock `needs`.
 *
 * A read learns that one store survived and that the next did not. The first
 * fact raises lower bounds, and the second lowers upper bounds. Since clocks and
 * `durable` are already closed under the rules, and every rule points back in
 * time, any store between the bounds can be the last survivor of its word. So
 * the search never meets a dead end, and a read costs two binary searches.
 */
#include "images.h"

/* Times of the newest store known to have survived, and of the oldest known to be lost. */
struct window {
    uint32_t kept, lost;
};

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

static void narrow(struct images *images, const struct sighting *sighting)
{
    const struct trace *trace = &images->history->traces[sighting->level];
    struct bounds *bound = &images->bounds[sighting->level];
    size_t width = trace->count.width;

    const struct store *kept = &trace->stores[sighting->kept];
    struct window word = {kept->time, NEVER}, line = {kept->cached_before, NEVER};
    bound->crash_from = MAX(bound->crash_from, kept->time);
    for (size_t t = 0; t < width; t++)
        bound->kept.upto[t] = MAX(bound->kept.upto[t], trace->clocks[kept->needs].upto[t]);

    if (sighting->missed) {
        const struct store *missed = &trace->stores[sighting->missed];
        const uint32_t *forced = &trace->forced[sighting->missed * width];
        word.lost = missed->time;
        line.lost = missed->cached_after;
        bound->crash_before = MIN(bound->crash_before, missed->durable);
        for (size_t t = 0; t < width; t++)
            bound->lost.upto[t] = MIN(bound->lost.upto[t], forced[t]);
    }
    narrow_window(&bound->words, sighting->key, word);
    if (images->history->model == PX86 && pool_of(sighting->key) < MAX_POOLS)
        narrow_window(&bound->lines, line_of(sighting->key), line);
}

void images_rewind(struct images *images)
{
    for (unsigned level = 0; level < images->history->level; level++) {
        struct bounds *bound = &images->bounds[level];
        table_clear(&bound->words);
        table_clear(&bound->lines);
        bound->crash_from = (uint32_t)images->history->traces[level].count.start;
        bound->crash_before = NEVER;
        for (size_t t = 0; t < MAX_THREADS; t++) {
            bound->kept.upto[t] = 0;
            bound->lost.upto[t] = NEVER;
        }
    }
    for (uint32_t i = 0; i < images->path->position; i++)
        if (images->path->choices[i].is_read)
            narrow(images, &images->path->choices[i].sighting);
}

/* A word that is read in parts counts once: for the read that missed its oldest lost store. */
uint32_t images_lost(const struct images *images)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < images->path->position; i++) {
        const struct sighting *sighting = &images->path->choices[i].sighting;
        if (!images->path->choices[i].is_read || !sighting->missed)
            continue;
        const struct bounds *bound = &images->bounds[sighting->level];
        uint32_t time = images->history->traces[sighting->level].stores[sighting->missed].time;
        count += time <= bound->crash_from && time == window_of(&bound->words, sighting->key).lost;
    }
    return count;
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
        store->cached_after < question->line.kept)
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
        store->cached_before > question->line.lost)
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

static struct candidates candidates_for(const struct images *images, unsigned level,
                                        const struct word *word)
{
    const struct trace *trace = &images->history->traces[level];
    const struct bounds *bound = &images->bounds[level];
    if (trace->stores[word->last].durable <= bound->crash_from)
        return (struct candidates){word->last, word->last};
    struct question question = {trace, bound, window_of(&bound->words, word->key),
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

/*
 * Options count back from the newest store, so the first image tried has lost nothing. Work is
 * split between options blindly, so one may look just like the one before, and is then false.
 */
static bool take_option(struct images *images, struct choice *choice, struct candidates range)
{
    struct sighting *sighting = &choice->sighting;
    struct candidates rest = {range.oldest, range.newest - choice->pick};
    const struct store *stores = images->history->traces[sighting->level].stores;
    sighting->kept = oldest_alike(stores, rest, sighting->bytes);
    sighting->missed = choice->pick > 0 ? rest.newest + 1 : 0;
    choice->next = range.newest - sighting->kept + 1;
    struct candidates pair = {rest.newest, sighting->missed};
    if (sighting->missed && oldest_alike(stores, pair, sighting->bytes) == pair.oldest)
        return false;
    choice->is_read = true;
    narrow(images, sighting);
    return true;
}

/* Returns the survivor, or NEVER if the run is not needed. */
static uint32_t branch(struct images *images, struct sighting sighting, struct candidates range)
{
    struct choice *choice = path_choose(images->path, range.newest - range.oldest + 1);
    choice->sighting = sighting;
    if (images->here)
        choice->sighting.site = images->here();
    if (!take_option(images, choice, range) ||
        (images->most_lost != NEVER && images_lost(images) > images->most_lost))
        return NEVER;
    return choice->sighting.kept;
}

uint32_t images_foresee(struct images *images)
{
    struct path *path = images->path;
    struct choice *last = &path->choices[path->length - 1];
    path->position = path->length - 1;
    images_rewind(images);
    last->next = last->pick + 1;
    if (last->is_read) {
        unsigned level = last->sighting.level;
        const struct word *word = trace_find(&images->history->traces[level], last->sighting.key);
        take_option(images, last, candidates_for(images, level, word));
    }
    path->position++;
    return images_lost(images);
}

enum when_undecided { BRANCH, REFUSE, TAKE_OLDEST };

/* Bytes that a level's run neither read nor wrote come from the level before. */
static bool resolve(struct images *images, uint64_t key, uint8_t bytes, uint64_t first,
                    enum when_undecided policy, uint64_t *value)
{
    *value = 0;
    for (unsigned level = images->history->level; bytes && level-- > 0;) {
        struct trace *trace = &images->history->traces[level];
        const struct word *word = trace_find(trace, key);
        if (!word)
            continue;
        const struct store *stores = trace->stores, *last = &stores[word->last];
        if (bytes == ALL_BYTES && last->known == ALL_BYTES &&
            last->durable <= images->bounds[level].crash_from) {
            *value = last->value; /* as for most words */
            return true;
        }
        struct candidates range = candidates_for(images, level, word);
        uint32_t survivor = range.oldest;
        if (policy != TAKE_OLDEST && oldest_alike(stores, range, bytes) != range.oldest) {
            if (policy == REFUSE)
                return false;
            survivor = branch(images, (struct sighting){.key = key, .level = level, .bytes = bytes},
                              range);
            if (survivor == NEVER)
                return false;
        }
        *value |= stores[survivor].value & bits_of(bytes & stores[survivor].known);
        bytes &= (uint8_t)~stores[survivor].known;
    }
    if (bytes)
        *value |= first & bits_of(bytes);
    return true;
}

uint64_t images_read(struct images *images, uint64_t key, uint8_t bytes, uint64_t first)
{
    uint64_t value;
    if (!images_try_read(images, key, bytes, first, &value))
        stop_run(STOP_NOT_NEEDED, "the image is not needed");
    return value;
}

bool images_try_read(struct images *images, uint64_t key, uint8_t bytes, uint64_t first,
                     uint64_t *value)
{
    return resolve(images, key, bytes, first, BRANCH, value);
}

bool images_agree(struct images *images, uint64_t key, uint8_t bytes, uint64_t first,
                  uint64_t *value)
{
    return resolve(images, key, bytes, first, REFUSE, value);
}

uint64_t images_least(struct images *images, uint64_t key, uint64_t first)
{
    uint64_t value;
    resolve(images, key, ALL_BYTES, first, TAKE_OLDEST, &value);
    return value;
}

bool images_vary(struct images *images, uint64_t from, uint64_t to)
{
    for (unsigned level = 0; level < images->history->level; level++) {
        struct trace *trace = &images->history->traces[level];
        const struct word *word = trace_seek(trace, from);
        if (word < trace->words + trace->count.words && word->key < to)
            return true;
    }
    return false;
}
