#include <perdure/vm/frames.h>
#include <perdure/vm/ranges.h>

#include "host.h"

struct perdure_frames {
    uint64_t count;
    struct perdure_policy policy;
    struct perdure_ranges *ledger; /* of records */
    struct perdure_ranges *contents;
    struct perdure_frame_counts counts;
};

/* A free frame keeps its last owner, so that a grant knows whose data is in it. */
struct record {
    uint32_t holders, owner;
};

static struct record record_at(const struct perdure_frames *frames, uint64_t frame)
{
    uint64_t packed = perdure_ranges_get(frames->ledger, frame);
    return (struct record){(uint32_t)packed, ~(uint32_t)(packed >> 32)};
}

static void set_records(struct perdure_frames *frames, uint64_t first, uint64_t count,
                        struct record record)
{
    uint64_t packed = (uint64_t)~record.owner << 32 | record.holders;
    perdure_ranges_set(frames->ledger, first, count, packed);
}

struct perdure_frames *perdure_frames_create(uint64_t count, struct perdure_policy policy)
{
    if (count == 0 || count > PERDURE_PAGE_LIMIT)
        return NULL;
    struct perdure_frames *frames = host_zeroed(1, sizeof *frames);
    frames->count = count;
    frames->policy = policy;
    frames->ledger = perdure_ranges_create(perdure_order_of(count));
    frames->contents = perdure_ranges_create(perdure_order_of(count));
    return frames;
}

void perdure_frames_destroy(struct perdure_frames *frames)
{
    if (frames) {
        perdure_ranges_destroy(frames->ledger);
        perdure_ranges_destroy(frames->contents);
    }
    free(frames);
}

/* Whether these frames exist, and are all held or all free. */
static bool all_are(const struct perdure_frames *frames, uint64_t first, uint64_t count, bool held)
{
    if (!perdure_range_within(first, count, frames->count))
        return false;
    for (uint64_t at = first, end = first + count; at < end;
         at += perdure_frames_run(frames, at, end))
        if ((record_at(frames, at).holders > 0) != held)
            return false;
    return true;
}

enum perdure_vm_status perdure_frames_grant(struct perdure_frames *frames,
                                            const struct perdure_frame_request *request,
                                            uint64_t *first)
{
    uint64_t chosen = 0;
    if (request->count == 0 || request->process == PERDURE_NOBODY)
        return PERDURE_VM_INVALID;
    if (!frames->policy.hand_out(frames->policy.context, request, &chosen))
        return PERDURE_VM_NO_MEMORY;
    if (!all_are(frames, chosen, request->count, false))
        return PERDURE_VM_BAD_POLICY;

    for (uint64_t at = chosen, end = chosen + request->count, run; at < end; at += run) {
        run = perdure_frames_run(frames, at, end);
        if (!request->accepts_own_data || record_at(frames, at).owner != request->process) {
            perdure_ranges_set(frames->contents, at, run, 0);
            frames->counts.cleared += run;
        }
    }
    set_records(frames, chosen, request->count, (struct record){1, request->process});
    frames->counts.granted += request->count;
    frames->counts.held += request->count;
    *first = chosen;
    return PERDURE_VM_OK;
}

enum perdure_vm_status perdure_frames_share(struct perdure_frames *frames, uint64_t first,
                                            uint64_t count)
{
    if (!all_are(frames, first, count, true))
        return PERDURE_VM_INVALID;
    for (uint64_t at = first, end = first + count, run; at < end; at += run) {
        run = perdure_frames_run(frames, at, end);
        set_records(frames, at, run,
                    (struct record){record_at(frames, at).holders + 1, PERDURE_NOBODY});
    }
    return PERDURE_VM_OK;
}

enum perdure_vm_status perdure_frames_release(struct perdure_frames *frames, uint64_t first,
                                              uint64_t count)
{
    if (!all_are(frames, first, count, true))
        return PERDURE_VM_INVALID;
    for (uint64_t at = first, end = first + count, run; at < end; at += run) {
        run = perdure_frames_run(frames, at, end);
        struct record record = record_at(frames, at);
        record.holders--;
        set_records(frames, at, run, record);
        if (record.holders == 0) {
            frames->counts.held -= run;
            frames->policy.freed(frames->policy.context, at, run);
        }
    }
    return PERDURE_VM_OK;
}

uint32_t perdure_frames_holders(const struct perdure_frames *frames, uint64_t frame)
{
    return record_at(frames, frame).holders;
}

uint32_t perdure_frames_owner(const struct perdure_frames *frames, uint64_t frame)
{
    struct record record = record_at(frames, frame);
    return record.holders ? record.owner : PERDURE_NOBODY;
}

uint64_t perdure_frames_run(const struct perdure_frames *frames, uint64_t first, uint64_t end)
{
    return perdure_ranges_run(frames->ledger, first, end);
}

uint64_t perdure_frames_read(const struct perdure_frames *frames, uint64_t frame)
{
    return perdure_ranges_get(frames->contents, frame);
}

void perdure_frames_write(struct perdure_frames *frames, uint64_t frame, uint64_t value)
{
    perdure_ranges_set(frames->contents, frame, 1, value);
}

void perdure_frames_copy(struct perdure_frames *frames, uint64_t from, uint64_t to)
{
    perdure_frames_write(frames, to, perdure_frames_read(frames, from));
    frames->counts.copied++;
}

struct perdure_frame_counts perdure_frames_counts(const struct perdure_frames *frames)
{
    return frames->counts;
}
