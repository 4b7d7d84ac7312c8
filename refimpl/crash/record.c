#include "record.h"

#include "access.h"
#include "folder.h"
#include "mappings.h"
#include "models.h"
#include "pools.h"
#include "threads.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_STORES = 1 << 24 };

struct piece {
    uint64_t key;
    struct store store;
};

static VECTOR(struct piece) pieces;
static VECTOR(struct entry) entries;
static VECTOR(struct site) sites;
static VECTOR(struct tally) tallies;
static struct table newest_of_word;
static struct table site_numbers;
static uint32_t now, first_store_time;

struct store *recorded_store(uint32_t number)
{
    return &pieces.at[number - 1].store;
}

static uint32_t tick(void)
{
    if (++now == NEVER)
        give_up(0, "the run made more than 2^32 stores, flushes and fences");
    return now;
}

static uint32_t intern_site(uintptr_t pc)
{
    struct site site = site_at(pc);
    uint64_t hash = 0;
    for (size_t i = 0; i < SITE_FRAMES; i++)
        hash = (hash ^ site.frames[i]) * UINT64_C(0x9e3779b97f4a7c15) >> 1;
    for (;; hash++) {
        uint64_t *number = table_at(&site_numbers, hash);
        if (!*number) {
            PUSH(tallies, (struct tally){0});
            *number = PUSH(sites, site) + 1;
        }
        if (memcmp(&sites.at[*number - 1], &site, sizeof site) == 0)
            return (uint32_t)*number - 1;
    }
}

/* Changes to files take their place in time before whatever follows them. */
struct origin record_origin(uintptr_t pc)
{
    folder_record_changes();
    return (struct origin){tick(), intern_site(pc), tso_bep_ordered()};
}

static uint32_t append(uint64_t key, struct value before, struct store store)
{
    if (pieces.count >= MAX_STORES)
        give_up(0, "the run stored more than %d persistent words", MAX_STORES);
    uint64_t *newest = table_at(&newest_of_word, key);
    if (!*newest)
        PUSH(pieces, ((struct piece){key, {.value = before.bits, .known = before.known}}));
    store.thread = (uint8_t)threads_current();
    store.flushed = NEVER;
    *newest = PUSH(pieces, ((struct piece){key, store})) + 1;
    return pieces.count;
}

void record_piece(struct origin origin, uint64_t key, struct value before, struct value after)
{
    if (!first_store_time)
        first_store_time = origin.time;
    /* A store that changes nothing matters only to TSO-BEP, where it can order two threads. */
    bool is_silent = before.known == after.known && before.bits == after.bits;
    uint32_t previous = (uint32_t)table_get(&newest_of_word, key), number = 0;
    if (!is_silent || (session.model == TSO_BEP && threads_started()))
        number = append(key, before,
                        (struct store){.value = after.bits,
                                       .known = after.known,
                                       .time = origin.time,
                                       .durable = NEVER,
                                       .site = origin.site});
    if (session.model == PX86)
        px86_store(line_of(key), number);
    else
        tso_bep_store(number, previous, origin.ordered);
}

void record_fact(uint64_t key, uint64_t value, uintptr_t pc)
{
    uint32_t time = tick();
    append(key, (struct value){0},
           (struct store){.value = value,
                          .known = ALL_BYTES,
                          .time = time,
                          .durable = time,
                          .site = intern_site(pc)});
}

void record_entry(const struct entry *entry)
{
    PUSH(entries, *entry);
}

static bool flush_lines(enum flush kind, struct span span, struct origin origin)
{
    bool was_needed = false;
    for (uint64_t line = span.offset / LINE; line * LINE < span.offset + span.size; line++)
        was_needed |= px86_flush(kind, key_of(span.pool->number, line * (LINE / WORD)), origin);
    return was_needed;
}

/* Readies the trace for a flush or fence. False if there is none to ready. */
static bool begin_barrier(void)
{
    if (!session.is_watching)
        return false;
    access_settle();
    return session.is_recording;
}

void record_flush(enum flush kind, const void *address, size_t size, uintptr_t pc)
{
    if (!begin_barrier())
        return;
    if (session.model == TSO_BEP) {
        /* A clflush is a dfence. One for each line of a loop is no fault of the program's. */
        if (kind == CLFLUSH)
            tso_bep_fence(DFENCE, record_origin(pc).time);
        return;
    }
    struct origin origin = record_origin(pc);
    bool was_needed = false;
    for (struct span span = {0}; mappings_next(address, size, &span);)
        was_needed |= flush_lines(kind, span, origin);
    tallies.at[origin.site].flushes++;
    tallies.at[origin.site].idle_flushes += !was_needed;
}

void record_flush_pool(unsigned pool, uintptr_t pc)
{
    if (!begin_barrier() || session.model != PX86)
        return;
    struct origin origin = record_origin(pc);
    for (uint32_t i = 0; i < pieces.count; i++)
        if (pool_of(pieces.at[i].key) == pool && pieces.at[i].store.durable == NEVER)
            px86_flush(CLWB, line_of(pieces.at[i].key), origin);
}

void record_fence(enum fence kind, bool follows_flush, uintptr_t pc)
{
    if (!begin_barrier() || (kind == LOCKED && (session.model != PX86 || !px86_has_marks())))
        return;
    struct origin origin = record_origin(pc);
    bool was_needed =
        session.model == PX86 ? px86_fence(origin.time) : tso_bep_fence(kind, origin.time);
    if (kind != LOCKED && !follows_flush) {
        tallies.at[origin.site].fences++;
        tallies.at[origin.site].idle_fences += !was_needed;
    }
}

static int by_word_and_time(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->store.time > b->store.time) - (a->store.time < b->store.time);
}

/* Whatever forces a store to survive forces the earlier ones to its word as well. */
static void close_word(struct trace *trace, const struct word *word)
{
    size_t width = trace->count.width;
    for (uint32_t i = word->last; i > word->first; i--) {
        struct store *store = &trace->stores[i];
        if (i < word->last)
            store->durable = MIN(store->durable, store[1].durable);
        uint32_t *forced = &trace->forced[i * width];
        for (size_t t = 0; t < width; t++)
            forced[t] = i < word->last ? forced[width + t] : NEVER;
        if (width > 0 && pool_of(word->key) < MAX_POOLS)
            forced[store->thread] = store->time;
    }
}

bool record_finish(void)
{
    if (pieces.count == 0 || (session.level == 0 && !first_store_time))
        return false;
    struct trace trace = {
        .count = {.start = session.level == 0 ? first_store_time : 0,
                  .pools = pools_count(),
                  .width = session.model == TSO_BEP ? outcome->threads : 0,
                  .stores = pieces.count,
                  .entries = entries.count,
                  .sites = sites.count},
        .stores = allocate(pieces.count, sizeof *trace.stores),
        .words = allocate(newest_of_word.count, sizeof *trace.words),
        .entries = entries.at,
        .sites = sites.at,
        .tallies = tallies.at,
    };
    trace.forced = allocate(pieces.count * trace.count.width, sizeof *trace.forced);
    trace.clocks = tso_bep_clocks(&trace.count.clocks);

    qsort(pieces.at, pieces.count, sizeof *pieces.at, by_word_and_time);
    for (uint32_t i = 0; i < pieces.count; i++) {
        trace.stores[i] = pieces.at[i].store;
        if (trace.stores[i].time == 0)
            trace.words[trace.count.words++] = (struct word){pieces.at[i].key, i, i};
        trace.words[trace.count.words - 1].last = i;
    }
    for (size_t i = 0; i < trace.count.words; i++)
        close_word(&trace, &trace.words[i]);
    trace_save(&trace, session.level);
    free(trace.stores);
    free(trace.words);
    free(trace.forced);
    return true;
}
