#include "access.h"

#include "guard.h"
#include "images.h"
#include "mappings.h"
#include "models.h"
#include "threads.h"

#include <string.h>

enum { STACK_REACH = 1 << 20 };

bool access_is_pending;
__attribute__((used)) uintptr_t access_fence_pc;

static struct {
    VECTOR(struct span) spans;
    struct origin origin;
} pending;

/* The words of a span, each with a mask of the bytes that the span covers. */
struct cursor {
    uint64_t word;
    uint8_t bytes;
};

static struct cursor cursor_at(struct span span, uint64_t word)
{
    uint64_t start = MAX(span.offset, word * WORD);
    uint64_t end = MIN(span.offset + span.size, (word + 1) * WORD);
    unsigned bytes = start < end ? ((1U << (end - start)) - 1) << start % WORD : 0;
    return (struct cursor){word, (uint8_t)bytes};
}

#define EACH_WORD(at, span)                                                                        \
    for (struct cursor at = cursor_at(span, (span).offset / WORD); (at).bytes;                     \
         (at) = cursor_at(span, (at).word + 1))

#define EACH_SPAN(span, address, size)                                                             \
    for (struct span span = {0}; mappings_next(address, size, &(span));)

static uint64_t blend(uint64_t old, uint64_t new, uint8_t bytes)
{
    return old ^ ((old ^ new) & bits_of(bytes));
}

static void set_shadow(struct pool *pool, struct cursor at, uint64_t value)
{
    pool->shadow[at.word] = blend(pool->shadow[at.word], value, at.bytes);
    if (pool->is_inherited)
        pool->shadowed[at.word] |= at.bytes;
}

static void fill(struct pool *pool, struct cursor at, uint64_t value)
{
    /* The last recovery often left the same value, and then the page stays clean. */
    uint64_t word = blend(pool->words[at.word], value, at.bytes);
    if (word != pool->words[at.word])
        pool->words[at.word] = word;
    pool->filled[at.word] |= at.bytes;
    if (session.is_recording)
        set_shadow(pool, at, value);
}

static struct cursor unfilled(const struct pool *pool, struct cursor at)
{
    return (struct cursor){at.word, at.bytes & (uint8_t)~pool->filled[at.word]};
}

static void read_span(struct span span, uintptr_t pc)
{
    struct pool *pool = span.pool;
    if (!pool->is_inherited)
        return;
    EACH_WORD (at, span) {
        outcome->reads++;
        struct cursor missing = unfilled(pool, at);
        if (missing.bytes)
            fill(pool, missing, images_read(key_of(pool->number, at.word), missing.bytes, pc));
    }
}

/* Fills in what needs no choice. False if that is not all. */
static bool fill_decided(struct span span)
{
    bool is_all = true;
    EACH_WORD (at, span) {
        struct cursor missing = unfilled(span.pool, at);
        uint64_t value;
        if (!missing.bytes)
            continue;
        if (images_agree(key_of(span.pool->number, at.word), missing.bytes, &value))
            fill(span.pool, missing, value);
        else
            is_all = false;
    }
    return is_all;
}

static void replace_span(struct span span)
{
    if (span.pool->is_inherited)
        EACH_WORD (at, span)
            span.pool->filled[at.word] |= at.bytes;
}

static void make_pending(struct span span, uintptr_t pc)
{
    if (!access_is_pending)
        pending.origin = record_origin(pc);
    access_is_pending = true;
    PUSH(pending.spans, span);
}

static void begin_store(struct span span, uintptr_t pc)
{
    if (!session.is_recording)
        return;
    make_pending(span, pc);
    EACH_WORD (at, span)
        pools_check_word(span.pool, at.word, pc);
}

static struct value shadow_of(const struct pool *pool, uint64_t word)
{
    return (struct value){pool->shadow[word],
                          pool->is_inherited ? pool->shadowed[word] : ALL_BYTES};
}

static void record_span(struct span span)
{
    struct pool *pool = span.pool;
    EACH_WORD (at, span) {
        struct cursor stored = {at.word,
                                pool->is_inherited ? at.bytes & pool->filled[at.word] : at.bytes};
        if (!stored.bytes)
            continue;
        struct value before = shadow_of(pool, at.word);
        if (pool->is_inherited || before.bits != pool->words[at.word])
            set_shadow(pool, stored, pool->words[at.word]);
        record_piece(pending.origin, key_of(pool->number, at.word), before,
                     shadow_of(pool, at.word));
    }
}

void access_record_pending(void)
{
    for (uint32_t i = 0; i < pending.spans.count; i++)
        record_span(pending.spans.at[i]);
    pending.spans.count = 0;
    access_is_pending = false;

    uintptr_t fence = access_fence_pc;
    access_fence_pc = 0;
    if (fence)
        record_fence(DFENCE, false, fence);
}

/* gcc announces the store of `*a = *b` before its load, so a pending store may be yet to come. */
static bool pending_store_is_done(void)
{
    for (uint32_t i = 0; i < pending.spans.count; i++) {
        const struct pool *pool = pending.spans.at[i].pool;
        EACH_WORD (at, pending.spans.at[i]) {
            struct value old = shadow_of(pool, at.word);
            uint8_t bytes = pool->is_inherited ? at.bytes & pool->filled[at.word] : at.bytes;
            if (bytes & ~old.known || (old.bits ^ pool->words[at.word]) & bits_of(bytes))
                return true;
        }
    }
    return false;
}

static bool carries_order(void)
{
    return session.model == TSO_BEP && session.is_recording && threads_started();
}

static void share(const void *address, size_t size)
{
    if (carries_order())
        tso_bep_publish(address, size);
}

static bool is_on_stack(const void *address)
{
    return (uintptr_t)address - (uintptr_t)__builtin_frame_address(0) < STACK_REACH;
}

static void note_progress(const void *address)
{
    if (threads_started() && !is_on_stack(address))
        threads_note_progress();
}

static void observe(const void *address, size_t size, uintptr_t pc)
{
    if (carries_order())
        tso_bep_observe(address, size);
    if (mappings_are_near(address, size))
        access_fill_in(address, size, pc);
}

void access_load(const void *address, size_t size, bool is_volatile, uintptr_t pc)
{
    if (threads_started() && (!access_is_pending || access_fence_pc || pending_store_is_done())) {
        access_settle();
        if (is_volatile || mappings_at(address))
            access_reach_load(address, pc);
    }
    observe(address, size, pc);
    guard_expect_load(address, size);
}

void access_store(void *address, size_t size, bool is_volatile, uintptr_t pc)
{
    if (is_volatile)
        access_reach_shared(address, pc);
    else
        access_reach(address, NULL, pc);
    note_progress(address);
    share(address, size);
    if (!mappings_are_near(address, size))
        return;
    guard_expect_store(address, size);
    EACH_SPAN (span, address, size) {
        /* What gcc announces as a store may keep some old bits, as one to a bit-field does. If
         * those are undecided, let the guard look at the instruction rather than branch here. */
        if (span.pool->is_inherited && !fill_decided(span))
            guard_set(true);
        begin_store(span, pc);
    }
}

void access_reach(const void *address, const void *other, uintptr_t pc)
{
    access_settle();
    if (threads_started() && (mappings_at(address) || mappings_at(other)))
        threads_offer_switch(STEP_ON_POOL, address, pc);
}

static void reach(enum step step, const void *address, uintptr_t pc)
{
    access_settle();
    if (threads_started())
        threads_offer_switch(step, address, pc);
}

void access_reach_shared(const void *address, uintptr_t pc)
{
    reach(STEP_OTHER, address, pc);
}

void access_reach_load(const void *address, uintptr_t pc)
{
    reach(mappings_at(address) ? STEP_ON_POOL : STEP_PEEK, address, pc);
}

void access_reach_barrier(uintptr_t pc)
{
    reach(STEP_ON_POOL, NULL, pc);
}

static void unguard(const void *address, size_t size)
{
    if (mappings_are_near(address, size) && mappings_next(address, size, &(struct span){0}))
        guard_suspend(true);
}

void access_read(const void *address, size_t size, uintptr_t pc)
{
    observe(address, size, pc);
    unguard(address, size);
}

void access_write(void *address, size_t size, uintptr_t pc)
{
    share(address, size);
    EACH_SPAN (span, address, size) {
        /* The next recovery need not branch on a store of the value that was there. */
        if (span.pool->is_inherited && session.is_recording)
            fill_decided(span);
        begin_store(span, pc);
        replace_span(span);
    }
    unguard(address, size);
}

void access_done(void)
{
    access_settle();
    guard_suspend(false);
}

void access_copy(void *to, const void *from, size_t size, uintptr_t pc)
{
    if (session.is_watching) {
        access_reach(to, from, pc);
        access_read(from, size, pc);
        access_write(to, size, pc);
        note_progress(to);
    }
    memmove(to, from, size);
    if (session.is_watching)
        access_done();
}

void access_fill(void *to, int byte, size_t size, uintptr_t pc)
{
    if (session.is_watching) {
        access_reach(to, NULL, pc);
        access_write(to, size, pc);
        note_progress(to);
    }
    memset(to, byte, size);
    if (session.is_watching)
        access_done();
}

void access_read_file(struct pool *pool, uint64_t offset, uint64_t size, uintptr_t pc)
{
    if (offset < pool->size)
        read_span((struct span){pool, offset, MIN(size, pool->size - offset), 0}, pc);
}

void access_wrote_file(struct pool *pool, uint64_t offset, uint64_t size, uintptr_t pc)
{
    struct span span = {pool, offset, size, 0};
    replace_span(span);
    if (session.is_recording)
        make_pending(span, pc);
    access_settle();
}

void access_fill_in(const void *address, size_t size, uintptr_t pc)
{
    EACH_SPAN (span, address, size)
        read_span(span, pc);
}

void access_replace(const void *address, size_t size)
{
    EACH_SPAN (span, address, size)
        replace_span(span);
}

void access_store_unannounced(void *address, size_t size, uintptr_t pc)
{
    access_settle();
    share(address, size);
    EACH_SPAN (span, address, size)
        begin_store(span, pc);
}
