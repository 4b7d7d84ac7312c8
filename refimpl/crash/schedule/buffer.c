#include "buffer.h"

#include <string.h>

static void release(struct buffer *buffer, uint32_t count)
{
    if (count == 0)
        return;
    for (uint32_t i = 0; buffer->recorder && i < count; i++)
        recorder_take(buffer->recorder, &buffer->entries.at[i].event);
    buffer->entries.count -= count;
    buffer->overtaken -= MIN(buffer->overtaken, count);
    memmove(buffer->entries.at, buffer->entries.at + count,
            buffer->entries.count * sizeof *buffer->entries.at);
}

void buffer_drain(struct buffer *buffer)
{
    release(buffer, buffer->entries.count);
}

static bool begins_cut(const struct buffered *entry)
{
    return entry->is_shared && !entry->event.continues;
}

void buffer_put(struct buffer *buffer, struct buffered entry)
{
    if (buffer->entries.count >= BUFFER_SIZE && !entry.event.continues) {
        uint32_t count = 1;
        while (count < buffer->entries.count && !begins_cut(&buffer->entries.at[count]))
            count++;
        release(buffer, count);
    }
    if (buffer->entries.count > 0 || begins_cut(&entry))
        PUSH(buffer->entries, entry);
    else if (buffer->recorder)
        recorder_take(buffer->recorder, &entry.event);
}

static bool holds_back(const struct event *earlier, const struct event *clwb)
{
    switch (earlier->kind) {
    case EVENT_OFENCE:
    case EVENT_DFENCE:
        return true;
    case EVENT_STORE:
    case EVENT_STREAM:
    case EVENT_CLFLUSH:
        return line_of(earlier->key) == line_of(clwb->key);
    default:
        return false;
    }
}

void buffer_put_clwb(struct buffer *buffer, const struct event *event, bool races)
{
    uint32_t count = buffer->entries.count, at = count;
    while (at > 0 && !holds_back(&buffer->entries.at[at - 1].event, event))
        at--;
    while (at < count && buffer->entries.at[at].event.continues)
        at++;
    if (at == 0) {
        recorder_take(buffer->recorder, event);
    } else {
        PUSH(buffer->entries, (struct buffered){0});
        struct buffered *slot = &buffer->entries.at[at];
        memmove(slot + 1, slot, (count - at) * sizeof *slot);
        *slot = (struct buffered){.event = *event};
        buffer->overtaken += at < buffer->overtaken;
    }
    if (races && at < count)
        buffer->overtaken = buffer->entries.count;
}

void buffer_load(struct buffer *buffer, unsigned thread, uintptr_t address, uint8_t bytes,
                 bool races)
{
    bool carries_order = buffer->recorder && buffer->recorder->model == TSO_BEP;
    if (!races && !carries_order)
        return;
    for (uint32_t i = 0; i < buffer->entries.count; i++)
        if (buffer->entries.at[i].event.address == address)
            bytes &= (uint8_t)~buffer->entries.at[i].event.bytes; /* these are forwarded */
    if (bytes && races)
        buffer->overtaken = buffer->entries.count;
    uint32_t clock =
        carries_order ? tso_bep_published(&buffer->recorder->tso_bep, address, bytes) : 0;
    if (clock)
        buffer_put(buffer,
                   (struct buffered){.event = {EVENT_OBSERVE, (uint8_t)thread, .value = clock}});
}

uint32_t buffer_cuts(const struct buffer *buffer)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < buffer->overtaken; i++)
        count += begins_cut(&buffer->entries.at[i]);
    return count;
}

static void swap_with_memory(struct buffered *entry)
{
    if (!entry->is_undone)
        return;
    uint64_t *word = (uint64_t *)entry->event.address, bits = *word;
    *word = blend(bits, entry->other_bits, entry->event.bytes);
    entry->other_bits = bits;
}

void buffer_hide(struct buffer *buffer, uint32_t cut)
{
    uint32_t first = cut > 0 ? buffer->overtaken : buffer->entries.count;
    while (cut > 0)
        cut -= begins_cut(&buffer->entries.at[--first]);
    release(buffer, first);
    for (uint32_t i = buffer->entries.count; i-- > 0;)
        swap_with_memory(&buffer->entries.at[i]);
}

void buffer_show(struct buffer *buffer)
{
    for (uint32_t i = 0; i < buffer->entries.count; i++)
        swap_with_memory(&buffer->entries.at[i]);
}
