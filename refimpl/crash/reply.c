#include "reply.h"

#include "images.h"
#include "modules.h"
#include "path.h"
#include "pools.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum { OUTPUT_TAIL = 2000, MAX_LOSSES = 16 };

static FILE *replies;

/* Writes JSON, in which the format's single quotes stand for double ones. */
__attribute__((format(printf, 1, 2))) static void put(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *next = text; *next; next++)
        (void)putc(*next == '\'' ? '"' : *next, replies);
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
static void put_bytes(const char *name, const char *bytes, size_t size)
{
    put(",'%s':'", name);
    for (size_t i = 0; i < size; i++)
        put("\\u%04x", (unsigned char)bytes[i]);
    put("'");
}

static void put_site(const char *name, const struct site *site)
{
    put(",'%s':[", name);
    for (size_t i = 0; i < SITE_FRAMES && site->frames[i]; i++)
        put("%s%" PRIu64, comma(i), site->frames[i]);
    put("]");
}

static void put_path(void)
{
    put(",'path':[");
    for (uint32_t i = 0; i < path->length; i++) {
        const struct choice *choice = &path->choices[i];
        put("%s[%u,%u,%u,%u]", comma(i), choice->span, choice->pick, choice->next, choice->end);
    }
    put("]");
}

void reply_flush(void)
{
    (void)fflush(replies);
}

void reply_begin(int descriptor)
{
    replies = fdopen(set_aside(descriptor), "w");
    put("{'type':'Hello','modules':[");
    for (unsigned i = 0; modules_by_number(i); i++) {
        const struct module *module = modules_by_number(i);
        put("%s{'is_instrumented':%s", comma(i), boolean(module->kind == MODULE_INSTRUMENTED));
        put_bytes("path", module->path, strlen(module->path));
        put("}");
    }
    put("]}\n");
    reply_flush();
}

static void put_store(const char *name, const struct sighting *sighting, uint32_t index)
{
    const struct trace *trace = &traces[sighting->level];
    const struct store *store = &trace->stores[index];
    const struct pool *pool = pools_by_number(pool_of(sighting->key));
    const char *kind = pool_of(sighting->key) == ACKNOWLEDGEMENTS ? "acknowledgement"
                       : pool_of(sighting->key) == FOLDER         ? "files"
                                                                  : "store";
    put(",'%s':{'kind':'%s','time':%u,'thread':%u", name, kind, store->time, store->thread);
    put(",'word':%" PRIu64 ",'bytes':%u", word_of(sighting->key), sighting->bytes);
    put(",'stored':%" PRIu64 ",'seen':%" PRIu64, store->value, trace->stores[sighting->kept].value);
    put(",'known':%u", trace->stores[sighting->kept].known);
    if (pool)
        put_bytes("pool", pool->name, strlen(pool->name));
    put_site("site", &trace->sites[store->site]);
    put_site("read_site", &sighting->site);
    if (store->flushed != NEVER) {
        put(",'flush_time':%u", store->flushed);
        put_site("flush_site", &trace->sites[store->flush_site]);
    }
    put("}");
}

static const struct sighting *sighting_at(uint32_t index, unsigned level)
{
    const struct choice *choice = &path->choices[index];
    return choice->is_read && choice->sighting.level == level ? &choice->sighting : NULL;
}

static uint32_t time_kept(const struct sighting *sighting)
{
    return sighting ? traces[sighting->level].stores[sighting->kept].time : 0;
}

static uint32_t time_missed(const struct sighting *sighting)
{
    return sighting && sighting->missed ? traces[sighting->level].stores[sighting->missed].time
                                        : NEVER;
}

/* The read that saw the earliest survivor no older than `time`. */
static const struct sighting *survivor_from(uint32_t time, unsigned level)
{
    const struct sighting *best = NULL;
    for (uint32_t i = 0; i < path->length; i++) {
        const struct sighting *sighting = sighting_at(i, level);
        if (time_kept(sighting) >= MAX(time, 1) && (!best || time_kept(sighting) < time_kept(best)))
            best = sighting;
    }
    return best;
}

/* What recovery's reads have shown of one crash, which is put as early as they allow. */
static void put_crash(unsigned level)
{
    uint32_t time = images_crash_time(level);
    const struct sighting *last = survivor_from(time, level), *next = NULL;
    put("%s{'time':%u,'losses':[", comma(level), time);
    for (uint32_t i = path->length, count = 0; i-- > 0;) {
        const struct sighting *sighting = sighting_at(i, level);
        const struct sighting *survivor = NULL;
        if (time_missed(sighting) <= time && count < MAX_LOSSES)
            survivor = survivor_from(time_missed(sighting), level);
        if (survivor) {
            put("%s{'rank':%u", comma(count), count);
            put_store("lost", sighting, sighting->missed);
            put_store("survived", survivor, survivor->kept);
            put("}");
            count++;
        } else if (time_missed(sighting) < time_missed(next)) {
            next = sighting;
        }
    }
    put("]");
    if (last)
        put_store("last", last, last->kept);
    if (next)
        put_store("next", next, next->missed);
    put("}");
}

void reply_failure(struct ending ending)
{
    const char *how = ending.has_hung              ? "hang"
                      : outcome->has_deadlocked    ? "deadlock"
                      : WIFSIGNALED(ending.status) ? "signal"
                                                   : "exit";
    put("{'type':'Failure','how':'%s','code':%d", how,
        WIFSIGNALED(ending.status) ? WTERMSIG(ending.status) : WEXITSTATUS(ending.status));
    put_site("site", &outcome->site);
    size_t shown = MIN(ending.output_size, OUTPUT_TAIL);
    put_bytes("output", ending.output + ending.output_size - shown, shown);
    put_path();
    put(",'crashes':[");
    for (unsigned level = 0; level < session.level; level++)
        put_crash(level);
    put("]}\n");
}

void reply_output(struct ending ending)
{
    put("{'type':'Output'");
    put_bytes("text", ending.output, ending.output_size);
    put("}\n");
}

void reply_recorded(void)
{
    put("{'type':'Recorded','has_trace':%s,'uses_pm_h':%s,'tallies':[", boolean(outcome->has_trace),
        boolean(outcome->uses_pm_h));
    for (size_t i = 0, count = 0; outcome->has_trace && i < traces[0].count.sites; i++) {
        const struct tally *tally = &traces[0].tallies[i];
        if (tally->flushes + tally->fences == 0)
            continue;
        put("%s{'flushes':%u,'idle_flushes':%u,'fences':%u,'idle_fences':%u", comma(count++),
            tally->flushes, tally->idle_flushes, tally->fences, tally->idle_fences);
        put_site("site", &traces[0].sites[i]);
        put("}");
    }
    put("]}\n");
}

void reply_done(struct totals totals, bool has_more)
{
    put("{'type':'Done','recoveries':%" PRIu64 ",'reads':%" PRIu64 ",'pools_mapped':%" PRIu64,
        totals.recoveries, totals.reads, totals.pools_mapped);
    put(",'threads':%u", totals.threads);
    if (has_more)
        put_path();
    put("}\n");
    reply_flush();
}

void server_reply_no_answer(void)
{
    put("{'type':'NoAnswer'");
    put_bytes("reason", outcome->reason, strlen(outcome->reason));
    put_site("site", &outcome->site);
    put("}\n");
    reply_flush();
}
