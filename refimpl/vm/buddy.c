#include <perdure/vm/buddy.h>
#include <perdure/vm/ranges.h>

#include "host.h"

enum { FREE, TAKEN };

/* The map's blocks of zeros split and coalesce just as a buddy allocator's free blocks do. */
struct perdure_buddy {
    struct perdure_ranges *frames;
};

struct perdure_buddy *perdure_buddy_create(uint64_t first, uint64_t count)
{
    if (!perdure_range_within(first, count, PERDURE_PAGE_LIMIT))
        return NULL;
    unsigned order = perdure_order_of(first + count);
    struct perdure_buddy *buddy = host_zeroed(1, sizeof *buddy);
    buddy->frames = perdure_ranges_create(order);
    perdure_ranges_set(buddy->frames, 0, UINT64_C(1) << order, TAKEN);
    perdure_ranges_set(buddy->frames, first, count, FREE);
    return buddy;
}

void perdure_buddy_destroy(struct perdure_buddy *buddy)
{
    if (buddy)
        perdure_ranges_destroy(buddy->frames);
    free(buddy);
}

static bool hand_out(void *context, const struct perdure_frame_request *request, uint64_t *first)
{
    struct perdure_buddy *buddy = context;
    if (!perdure_ranges_find_vacant(buddy->frames, request->count, PERDURE_BEST_FIT, first))
        return false;
    perdure_ranges_set(buddy->frames, *first, request->count, TAKEN);
    return true;
}

static void freed(void *context, uint64_t first, uint64_t count)
{
    struct perdure_buddy *buddy = context;
    perdure_ranges_set(buddy->frames, first, count, FREE);
}

struct perdure_policy perdure_buddy_policy(struct perdure_buddy *buddy)
{
    return (struct perdure_policy){.context = buddy, .hand_out = hand_out, .freed = freed};
}
