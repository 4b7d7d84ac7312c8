/* A server's replies: a line of JSON each, which src/perdure/crash/protocol.py describes. */
#include "server.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>

enum { OUTPUT_TAIL = 2000, MAX_LOSSES = 16 };

/* Writes JSON, in which the format's single quotes stand for double ones. */
__attribute__((format(printf, 2, 3))) static void put(const struct server *server,
                                                      const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): wrong when given several files */
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *next = text; *next; next++)
        (void)putc_unlocked(*next == '\'' ? '"' : *next, server->replies);
}

static const char *comma(size_t index)
{
    return index > 0 ? "," : "";
}

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

/* A character for each byte, whatever the encoding. */
static void put_bytes(const struct server *server, const char *name, const char *bytes, size_t size)
{
    put(server, ",'%s':'", name);
    for (size_t i = 0; i < size; i++)
        if (bytes[i] >= ' ' && bytes[i] <= '~' && bytes[i] != '"' && bytes[i] != '\\')
            (void)putc_unlocked(bytes[i], server->replies);
        else
            put(server, "\\u%04x", (unsigned char)bytes[i]);
    put(server, "'");
}

static void put_site(const struct server *server, const char *name, const struct site *site)
{
    put(server, ",'%s':[", name);
    for (size_t i = 0; i < SITE_FRAMES && site->frames[i]; i++)
        put(server, "%s%" PRIu64, comma(i), site->frames[i]);
    put(server, "]");
}

static void put_author(const struct server *server, const struct site *site)
{
    static const char *const authors[] = {"program", "primitive", "library"};
    put(server, ",'author':'%s'", authors[site->author]);
}

/* With `is_alone`, the path stands for its own subtree and no other. */
static void put_path(const struct server *server, bool is_alone)
{
    put(server, ",'path':[");
    for (uint32_t i = 0; i < server->path->length; i++) {
        const struct choice *choice = &server->path->choices[i];
        put(server, "%s[%u,%u,%u,%u]", comma(i), choice->span, choice->pick, choice->next,
            is_alone ? choice->pick + 1 : choice->end);
    }
    put(server, "]");
}

static void put_module(const struct server *server, uint64_t number, const char *path)
{
    put(server, "{'type':'Module','number':%" PRIu64, number);
    put_bytes(server, "path", path, strlen(path));
    put(server, "}\n");
}

void reply_modules(struct server *server)
{
    const struct modules *modules = &server->capture->modules;
    for (; modules->late && server->modules_told < modules->early_count + modules->late->count;
         server->modules_told++) {
        unsigned i = server->modules_told, late = i - modules->early_count;
        if (i < modules->early_count)
            put_module(server, i, modules->all.at[i].path);
        else
            put_module(server, modules->late->at[late].number, modules->late->at[late].path);
    }
}

static const struct store *store_in(const struct server *server, const struct sighting *sighting,
                                    uint32_t index)
{
    return &server->history->traces[sighting->level].stores[index];
}

static const struct site *site_of(const struct server *server, const struct sighting *sighting,
                                  uint32_t index)
{
    return &server->history->traces[sighting->level].sites[store_in(server, sighting, index)->site];
}

static const char *kind_of(uint64_t key)
{
    switch (pool_of(key)) {
    case ACKNOWLEDGEMENTS:
        return "acknowledgement";
    case NAMES:
        return "names";
    case CONTENTS:
        return "contents";
    default:
        return "store";
    }
}

/* The newest name of the pool or file that a word is in, or NULL. */
static const char *name_of(const struct server *server, uint64_t key)
{
    for (unsigned level = server->history->level; level-- > 0;) {
        const struct trace *trace = &server->history->traces[level];
        for (const struct entry *at = trace->entries + trace->count.entries; at-- > trace->entries;)
            if (pool_of(key) == CONTENTS
                    ? S_ISREG(at->mode) && at->pool == NO_POOL && at->file == word_of(key)
                    : at->pool == pool_of(key))
                return at->name;
    }
    return NULL;
}

static void put_store(const struct server *server, const char *field,
                      const struct sighting *sighting, uint32_t index)
{
    const struct store *store = store_in(server, sighting, index);
    const struct store *kept = store_in(server, sighting, sighting->kept);
    const char *name = name_of(server, sighting->key);
    put(server, ",'%s':{'kind':'%s','time':%u,'thread':%u", field, kind_of(sighting->key),
        store->time, store->thread);
    put(server, ",'word':%" PRIu64 ",'bytes':%u", word_of(sighting->key), sighting->bytes);
    put(server, ",'stored':%" PRIu64 ",'seen':%" PRIu64 ",'known':%u,'is_streamed':%s",
        store->value, kept->value, kept->known, boolean(store->is_streamed));
    if (name)
        put_bytes(server, "pool", name, strlen(name));
    put_site(server, "site", site_of(server, sighting, index));
    put_author(server, site_of(server, sighting, index));
    put_site(server, "read_site", &sighting->site);
    if (store->flushed != NEVER) {
        put(server, ",'flush_time':%u", store->flushed);
        put_site(server, "flush_site",
                 &server->history->traces[sighting->level].sites[store->flush_site]);
    }
    put(server, "}");
}

static const struct sighting *sighting_at(const struct server *server, uint32_t index,
                                          unsigned level)
{
    const struct choice *choice = &server->path->choices[index];
    return choice->is_read && choice->sighting.level == level ? &choice->sighting : NULL;
}

static uint32_t time_kept(const struct server *server, const struct sighting *sighting)
{
    return sighting ? store_in(server, sighting, sighting->kept)->time : 0;
}

static uint32_t time_missed(const struct server *server, const struct sighting *sighting)
{
    return sighting && sighting->missed ? store_in(server, sighting, sighting->missed)->time
                                        : NEVER;
}

/* The read that saw the earliest survivor no older than `time`, unless it was made at `avoided`. */
static const struct sighting *survivor_from(const struct server *server, uint32_t time,
                                            unsigned level, const struct site *avoided)
{
    const struct sighting *best = NULL;
    for (uint32_t i = 0; i < server->path->position; i++) {
        const struct sighting *sighting = sighting_at(server, i, level);
        uint32_t kept = time_kept(server, sighting);
        if (kept >= MAX(time, 1) && (!best || kept < time_kept(server, best)) &&
            site_of(server, sighting, sighting->kept) != avoided)
            best = sighting;
    }
    return best;
}

/* Another piece of the same store is blamed only if nothing else has survived it. */
static const struct sighting *survivor_of(const struct server *server, const struct sighting *lost)
{
    uint32_t time = time_missed(server, lost);
    const struct sighting *other =
        survivor_from(server, time, lost->level, site_of(server, lost, lost->missed));
    return other ? other : survivor_from(server, time, lost->level, NULL);
}

/*
 * Recovery rolls back what a transaction has logged, or finds it durable. So a store of the
 * program's in a transaction is still in doubt when it is read only if it was not logged.
 */
static void put_unlogged(const struct server *server, unsigned level)
{
    for (uint32_t i = server->path->position; i-- > 0;) {
        const struct sighting *sighting = sighting_at(server, i, level);
        for (int side = 0; sighting && side < 2; side++) {
            uint32_t index = side == 0 ? sighting->missed : sighting->kept;
            const struct site *site = site_of(server, sighting, index);
            if (index && pool_of(sighting->key) < MAX_POOLS && site->is_in_transaction &&
                site->author != BY_LIBRARY) {
                put_store(server, "unlogged", sighting, index);
                return;
            }
        }
    }
}

/* What recovery's reads have shown of one crash, which is put as early as they allow. */
static void put_crash(const struct server *server, unsigned level)
{
    uint32_t time = server->images->bounds[level].crash_from;
    const struct sighting *last = survivor_from(server, time, level, NULL), *next = NULL;
    put(server, "%s{'time':%u,'losses':[", comma(level), time);
    for (uint32_t i = server->path->position, count = 0; i-- > 0;) {
        const struct sighting *sighting = sighting_at(server, i, level), *survivor = NULL;
        if (time_missed(server, sighting) <= time && count < MAX_LOSSES)
            survivor = survivor_of(server, sighting);
        if (survivor) {
            put(server, "%s{'rank':%u", comma(count), count);
            put_store(server, "lost", sighting, sighting->missed);
            put_store(server, "survived", survivor, survivor->kept);
            put(server, "}");
            count++;
        } else if (time_missed(server, sighting) < time_missed(server, next)) {
            next = sighting;
        }
    }
    put(server, "]");
    if (last)
        put_store(server, "last", last, last->kept);
    if (next)
        put_store(server, "next", next, next->missed);
    put_unlogged(server, level);
    put(server, "}");
}

static void put_story(const struct server *server, const char *how, struct ending ending)
{
    put(server, "{'type':'Failure','how':'%s','code':%d", how,
        WIFSIGNALED(ending.status) ? WTERMSIG(ending.status) : WEXITSTATUS(ending.status));
    put_site(server, "site", &server->outcome->site);
    size_t shown = MIN(ending.output_size, OUTPUT_TAIL);
    put_bytes(server, "output", ending.output + ending.output_size - shown, shown);
    put(server, ",'digest':%" PRIu64, hash_bytes(0, ending.output, ending.output_size));
    put_path(server, false);
    put(server, ",'crashes':[");
    for (unsigned level = 0; level < server->history->level; level++)
        put_crash(server, level);
    put(server, "]}\n");
}

void reply_failure(const struct server *server, struct ending ending)
{
    const char *how = ending.has_hung                   ? "hang"
                      : server->outcome->has_deadlocked ? "deadlock"
                      : WIFSIGNALED(ending.status)      ? "signal"
                                                        : "exit";
    put_story(server, how, ending);
}

/* In one request, each output is told once: with its story, if something was lost for it. */
void reply_output(struct server *server, struct ending ending)
{
    enum { AFTER_LOSS = 1, IN_ORDER };
    uint64_t digest = hash_bytes(0, ending.output, ending.output_size);
    uint64_t *told = table_at(&server->outputs_told, digest >> 1);
    uint64_t kind = images_lost(server->images) > 0 ? AFTER_LOSS : IN_ORDER;
    if (*told >= kind)
        return;
    *told = kind;
    put(server, "{'type':'Output','digest':%" PRIu64 ",'is_in_order':%s", digest,
        boolean(kind == IN_ORDER));
    put_bytes(server, "text", ending.output, server->lists_outputs ? ending.output_size : 0);
    put(server, "}\n");
    if (kind == AFTER_LOSS)
        put_story(server, "output", ending);
}

void reply_recorded(const struct server *server)
{
    const struct outcome *outcome = server->outcome;
    const struct trace *trace = &server->history->traces[0];
    put(server, "{'type':'Recorded','has_trace':%s,'uses_pm_h':%s,'tallies':[",
        boolean(outcome->has_trace), boolean(outcome->uses_pm_h));
    for (size_t i = 1, count = 0; outcome->has_trace && i < trace->count.sites; i++) {
        const struct tally *tally = &trace->tallies[i];
        if (tally->flushes + tally->fences == 0 || trace->sites[i].author == BY_LIBRARY)
            continue;
        put(server, "%s{'flushes':%u,'idle_flushes':%u,'fences':%u,'idle_fences':%u",
            comma(count++), tally->flushes, tally->idle_flushes, tally->fences, tally->idle_fences);
        put_site(server, "site", &trace->sites[i]);
        put(server, "}");
    }
    put(server, "]}\n");
}

void reply_deferred(const struct server *server, uint32_t losses)
{
    put(server, "{'type':'Deferred','losses':%u", losses);
    put_path(server, true);
    put(server, "}\n");
}

/* The read at which the path has most choices. */
static void put_busiest_read(struct server *server)
{
    const struct choice *choices = server->path->choices, *best = NULL;
    uint32_t most = 0;
    struct table *counts = &server->choices_by_read;
    table_clear(counts);
    for (const struct choice *at = choices; at < choices + server->path->length; at++) {
        uint64_t *count = table_at(counts, at->sighting.site.frames[0]);
        if (at->is_read && ++*count > most) {
            most = (uint32_t)*count;
            best = at;
        }
    }
    if (best) {
        put(server, ",'choices':%u", most);
        put_site(server, "busiest_read", &best->sighting.site);
    }
}

void reply_done(struct server *server, bool has_more)
{
    const struct totals *totals = &server->totals;
    reply_modules(server);
    put(server, "{'type':'Done','recoveries':%" PRIu64 ",'reads':%" PRIu64, totals->recoveries,
        totals->reads);
    put(server, ",'files_read':%" PRIu64, totals->files_read);
    put(server, ",'pools_mapped':%" PRIu64 ",'threads':%u,'races':[", totals->pools_mapped,
        totals->threads);
    for (uint32_t i = 0; i < server->races->count; i++)
        put(server, "%s%" PRIu64, comma(i), server->races->at[i]);
    put(server, "]");
    if (has_more) {
        put_path(server, false);
        put_busiest_read(server);
    }
    put(server, "}\n");
}

void reply_no_answer(struct server *server)
{
    reply_modules(server);
    put(server, "{'type':'NoAnswer'");
    put_bytes(server, "reason", server->outcome->reason, strlen(server->outcome->reason));
    put_site(server, "site", &server->outcome->site);
    put(server, "}\n");
    (void)fflush(server->replies);
}
