#include "recorder.h"

#include <string.h>

enum { MAX_STORES = 1 << 24 };

struct recorder *recorder_new(enum model model)
{
    struct recorder *recorder = allocate(1, sizeof *recorder);
    recorder->model = model;
    recorder->threads = 1;
    recorder->px86.pieces = recorder->tso_bep.pieces = &recorder->pieces;
    PUSH(recorder->tso_bep.clocks, (struct clock){0});
    recorder_site(recorder, &(struct site){0});
    return recorder;
}

uint32_t recorder_site(struct recorder *recorder, const struct site *site)
{
    for (uint64_t hash = hash_bytes(0, site, sizeof *site) >> 1;; hash++) {
        uint64_t *number = table_at(&recorder->site_numbers, hash);
        if (!*number) {
            PUSH(recorder->tallies, (struct tally){0});
            *number = PUSH(recorder->sites, *site) + 1;
        }
        if (memcmp(&recorder->sites.at[*number - 1], site, sizeof *site) == 0)
            return (uint32_t)*number - 1;
    }
}

static uint32_t tick(struct recorder *recorder)
{
    if (++recorder->now == NEVER)
        give_up("the run made more than 2^32 stores, flushes and fences");
    return recorder->now;
}

static uint32_t newest_of(const struct recorder *recorder, uint64_t key)
{
    return (uint32_t)table_get(&recorder->newest_of_word, key);
}

static uint32_t append(struct recorder *recorder, const struct event *event, struct value after)
{
    if (recorder->pieces.count >= MAX_STORES)
        give_up("the run stored more than %d persistent words", MAX_STORES);
    uint64_t *newest = table_at(&recorder->newest_of_word, event->key);
    struct piece piece = {event->key, .store = {event->old.bits, .known = event->old.known}};
    if (!*newest)
        *newest = PUSH(recorder->pieces, piece) + 1;
    piece.previous = (uint32_t)*newest;
    piece.store = (struct store){.value = after.bits,
                                 .known = after.known,
                                 .thread = event->thread,
                                 .time = recorder->now,
                                 .durable = NEVER,
                                 .flushed = NEVER,
                                 .site = event->site};
    *newest = PUSH(recorder->pieces, piece) + 1;
    return recorder->pieces.count;
}

/* A store that changes nothing can still order two threads, or persist by another way. */
static bool matters_if_silent(const struct recorder *recorder, const struct event *event,
                              const struct store *last)
{
    if (recorder->model == TSO_BEP)
        return recorder->threads > 1;
    if (event->kind == EVENT_STREAM)
        return last && last->durable == NEVER;
    return (last && last->durable == NEVER) || px86_is_dirty(&recorder->px86, event->key);
}

static void take_store(struct recorder *recorder, const struct event *event)
{
    if (!recorder->first_store_time)
        recorder->first_store_time = recorder->now;
    uint32_t number = newest_of(recorder, event->key);
    const struct store *last = number ? &piece_at(&recorder->pieces, number)->store : NULL;
    struct value before = last ? (struct value){last->value, last->known} : event->old;
    struct value after = {blend(before.bits, event->value, event->bytes),
                          before.known | event->bytes};
    bool is_silent = before.known == after.known && before.bits == after.bits;
    bool is_kept = !is_silent || matters_if_silent(recorder, event, last);
    number = is_kept ? append(recorder, event, after) : 0;
    if (recorder->model == PX86)
        px86_store(&recorder->px86, event, number);
    else
        tso_bep_store(&recorder->tso_bep, event->thread, number);
}

static void take_flush(struct recorder *recorder, const struct event *event)
{
    if (recorder->model == PX86) {
        struct tally *tally = &recorder->tallies.at[event->site];
        tally->flushes++;
        tally->idle_flushes += !px86_flush(&recorder->px86, event, recorder->now);
    } else if (event->kind == EVENT_CLFLUSH) {
        /* A clflush is a dfence. One for each line of a loop is no fault of the program's. */
        tso_bep_fence(&recorder->tso_bep, event->thread, true, recorder->now);
    }
}

static void take_fence(struct recorder *recorder, const struct event *event)
{
    bool was_needed = true;
    if (recorder->model == PX86)
        was_needed = px86_fence(&recorder->px86, event->thread, recorder->now);
    else if (event->kind != EVENT_LOCKED)
        was_needed = tso_bep_fence(&recorder->tso_bep, event->thread, event->kind == EVENT_DFENCE,
                                   recorder->now);
    if (event->kind != EVENT_LOCKED) {
        recorder->tallies.at[event->site].fences++;
        recorder->tallies.at[event->site].idle_fences += !was_needed;
    }
}

static void make_word_durable(struct recorder *recorder, uint64_t key)
{
    uint32_t number = newest_of(recorder, key);
    if (number) {
        struct store *store = &piece_at(&recorder->pieces, number)->store;
        store->durable = MIN(store->durable, recorder->now);
    }
}

void recorder_take(struct recorder *recorder, const struct event *event)
{
    if (!event->continues && event->kind != EVENT_VOLATILE && event->kind != EVENT_OBSERVE)
        tick(recorder);
    switch (event->kind) {
    case EVENT_STORE:
    case EVENT_STREAM:
        take_store(recorder, event);
        __attribute__((fallthrough));
    case EVENT_VOLATILE:
        if (recorder->model == TSO_BEP && recorder->threads > 1 && event->address)
            tso_bep_publish(&recorder->tso_bep, event);
        break;
    case EVENT_OBSERVE:
        tso_bep_observe(&recorder->tso_bep, event->thread, (uint32_t)event->value);
        break;
    case EVENT_CLWB:
    case EVENT_CLFLUSH:
        take_flush(recorder, event);
        break;
    case EVENT_OFENCE:
    case EVENT_DFENCE:
    case EVENT_LOCKED:
        take_fence(recorder, event);
        break;
    case EVENT_FACT:
        append(recorder, event, (struct value){event->value, ALL_BYTES});
        break;
    case EVENT_SYNC:
        make_word_durable(recorder, event->key);
        break;
    }
}

void recorder_write_back(struct recorder *recorder, unsigned thread, uint32_t site, uint64_t from,
                         uint64_t to)
{
    uint32_t time = tick(recorder);
    if (recorder->model == TSO_BEP) {
        if (from < to)
            tso_bep_fence(&recorder->tso_bep, thread, true, time);
        return;
    }
    for (uint32_t i = 0; i < recorder->pieces.count; i++) {
        struct piece *piece = &recorder->pieces.at[i];
        if (piece->store.durable != NEVER || piece->key < from || piece->key >= to)
            continue;
        piece->store.durable = time;
        if (piece->store.flushed == NEVER) {
            piece->store.flushed = time;
            piece->store.flush_site = site;
        }
    }
}

/* A radix sort, since qsort() calls malloc(). */
static struct word *sorted_by_key(struct word *words, size_t count)
{
    enum { DIGITS = 256 };
    struct word *spare = allocate(count, sizeof *spare);
    for (unsigned shift = 0; shift < 64; shift += 8) {
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(words[i].key >> shift) % DIGITS + 1]++;
        for (size_t digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            spare[starts[(words[i].key >> shift) % DIGITS]++] = words[i];
        struct word *filled = spare;
        spare = words;
        words = filled;
    }
    return words;
}

/* Whatever forces a store to survive forces the earlier ones to its word as well. */
static void close_word(struct trace *trace, const struct word *word)
{
    size_t width = trace->count.width;
    for (uint32_t i = word->last; i > word->first; i--) {
        struct store *store = &trace->stores[i];
        if (i < word->last)
            store->durable = MIN(store->durable, store[1].durable);
        uint32_t later = i < word->last ? store[1].cached_after : NEVER;
        store->cached_after = store->is_streamed ? later : store->time;
        uint32_t *forced = &trace->forced[i * width];
        for (size_t t = 0; t < width; t++)
            forced[t] = i < word->last ? forced[width + t] : NEVER;
        if (width > 0 && pool_of(word->key) < MAX_POOLS)
            forced[store->thread] = store->time;
    }
    for (struct store *store = &trace->stores[word->first + 1]; store <= &trace->stores[word->last];
         store++)
        store->cached_before = store->is_streamed ? store[-1].cached_before : store->time;
}

struct trace recorder_finish(struct recorder *recorder)
{
    const piece_list *pieces = &recorder->pieces;
    struct trace trace = {
        .count = {.width = recorder->model == TSO_BEP ? recorder->threads : 0,
                  .stores = pieces->count,
                  .clocks = recorder->tso_bep.clocks.count,
                  .entries = recorder->entries.count,
                  .sites = recorder->sites.count},
        .stores = allocate(pieces->count, sizeof *trace.stores),
        .words = allocate(recorder->newest_of_word.count, sizeof *trace.words),
        .clocks = recorder->tso_bep.clocks.at,
        .entries = recorder->entries.at,
        .sites = recorder->sites.at,
        .tallies = recorder->tallies.at,
    };
    trace.forced = allocate(pieces->count * trace.count.width, sizeof *trace.forced);
    for (uint32_t i = 0; i < pieces->count; i++)
        if (!pieces->at[i].previous)
            trace.words[trace.count.words++].key = pieces->at[i].key;
    trace.words = sorted_by_key(trace.words, trace.count.words);

    /* Each word's list runs backwards, so the array is filled from its end. */
    uint32_t next = pieces->count;
    for (struct word *word = trace.words + trace.count.words; word-- > trace.words;) {
        word->last = next - 1;
        for (uint32_t s = newest_of(recorder, word->key); s; s = piece_at(pieces, s)->previous)
            trace.stores[--next] = piece_at(pieces, s)->store;
        word->first = next;
        close_word(&trace, word);
    }
    return trace;
}
