#include <perdure/paging/user.h>

#include "pool.h"

struct guest {
    struct perdure_table *own, *nested;
    struct perdure_context *context; /* the MMU's, for the nested table */
    uint64_t guarantee, wanted;
    struct pile granted, returned;
    perdure_pressure_handler *handler;
    void *handler_context;
    struct perdure_user_counts counts;
};

struct perdure_user_kernel {
    struct pool pool;
    struct perdure_frames *frames;
    struct perdure_table_pool *tables;
    struct perdure_mmu *mmu;
    COLUMN(struct guest) guests;
    uint32_t count;
    uint64_t guaranteed;
    enum perdure_pressure pressure; /* the next to apply */
};

static void set_nested(struct perdure_user_kernel *kernel, struct guest *guest, uint64_t frame,
                       enum perdure_permission permission)
{
    perdure_table_set(guest->nested, frame, 1, (struct perdure_translation){frame, permission});
    perdure_mmu_invalidate(kernel->mmu, guest->context, frame, 1);
}

/* The process names the frame, so it may be anyone's or none at all. */
static bool take(struct perdure_user_kernel *kernel, uint32_t process, uint64_t frame)
{
    if (frame >= kernel->pool.size || perdure_frames_owner(kernel->frames, frame) != process)
        return false;
    struct guest *guest = &kernel->guests.at[process];
    set_nested(kernel, guest, frame, PERDURE_NO_PERMISSION);
    perdure_frames_release(kernel->frames, frame, 1);
    guest->counts.held--;
    return true;
}

/* Grants what the process wants, until it holds `ceiling` frames or there are none. */
static void grant(struct perdure_user_kernel *kernel, uint32_t process, uint64_t ceiling)
{
    struct guest *guest = &kernel->guests.at[process];
    struct perdure_frame_request request = {
        .process = process, .count = 1, .is_identity = true, .accepts_own_data = true};
    uint64_t cleared = perdure_frames_counts(kernel->frames).cleared;
    uint64_t frame = 0;
    while (guest->wanted > 0 && guest->counts.held < ceiling &&
           perdure_frames_grant(kernel->frames, &request, &frame) == PERDURE_VM_OK) {
        set_nested(kernel, guest, frame, PERDURE_READ_WRITE);
        pile_push(&guest->granted, frame);
        guest->wanted--;
        guest->counts.held++;
    }
    guest->counts.cleared += perdure_frames_counts(kernel->frames).cleared - cleared;
}

/* Returns whether every request is now met. Guarantees come first. */
static bool exchange(struct perdure_user_kernel *kernel)
{
    for (uint32_t process = 0; process < kernel->count; process++)
        for (struct pile *returned = &kernel->guests.at[process].returned; returned->count > 0;)
            take(kernel, process, pile_pop(returned));
    for (uint32_t process = 0; process < kernel->count; process++)
        grant(kernel, process, kernel->guests.at[process].guarantee);
    bool all_met = true;
    for (uint32_t process = 0; process < kernel->count; process++) {
        grant(kernel, process, UINT64_MAX);
        all_met &= kernel->guests.at[process].wanted == 0;
    }
    return all_met;
}

static void signal_pressure(struct guest *guest, enum perdure_pressure pressure)
{
    guest->counts.signals++;
    if (guest->handler)
        guest->handler(guest->handler_context, pressure);
}

/* The frames that are both wanted and guaranteed. */
static uint64_t owed(const struct perdure_user_kernel *kernel)
{
    uint64_t sum = 0;
    for (uint32_t process = 0; process < kernel->count; process++) {
        const struct guest *guest = &kernel->guests.at[process];
        uint64_t held = guest->counts.held;
        uint64_t room = guest->guarantee > held ? guest->guarantee - held : 0;
        sum += guest->wanted < room ? guest->wanted : room;
    }
    return sum;
}

static void revoke(struct perdure_user_kernel *kernel)
{
    uint64_t missing = owed(kernel);
    for (uint32_t process = 0; process < kernel->count; process++) {
        struct guest *guest = &kernel->guests.at[process];
        uint64_t held = guest->counts.held;
        for (uint64_t frame = 0; missing > 0 && guest->counts.held > guest->guarantee; frame++)
            missing -= take(kernel, process, frame);
        guest->counts.revoked += held - guest->counts.held;
        if (guest->counts.held < held)
            signal_pressure(guest, PERDURE_PRESSURE_REVOKED);
    }
}

bool perdure_user_serve(struct perdure_user_kernel *kernel)
{
    enum perdure_pressure pressure = kernel->pressure;
    kernel->pressure = PERDURE_PRESSURE_MILD;
    if (exchange(kernel))
        return false;
    if (pressure == PERDURE_PRESSURE_REVOKED) {
        revoke(kernel);
        exchange(kernel);
        return false;
    }
    for (struct guest *guest = kernel->guests.at; guest < kernel->guests.at + kernel->count;
         guest++)
        if (guest->counts.held > 0)
            signal_pressure(guest, pressure);
    if (pressure == PERDURE_PRESSURE_URGENT && exchange(kernel))
        return false;
    kernel->pressure = pressure + 1;
    return true;
}

struct perdure_user_kernel *perdure_user_create(uint64_t frames)
{
    if (frames == 0 || frames > PERDURE_PAGE_LIMIT)
        return NULL;
    struct perdure_user_kernel *kernel = host_zeroed(1, sizeof *kernel);
    kernel->pool.size = frames;
    kernel->frames = perdure_frames_create(frames, pool_policy(&kernel->pool));
    kernel->tables = perdure_table_pool_create();
    kernel->mmu = perdure_mmu_create(PERDURE_MMU_AVC, kernel->tables, frames);
    return kernel;
}

void perdure_user_destroy(struct perdure_user_kernel *kernel)
{
    if (!kernel)
        return;
    for (uint32_t process = 0; process < kernel->count; process++) {
        struct guest *guest = &kernel->guests.at[process];
        perdure_context_destroy(guest->context);
        perdure_table_destroy(guest->own);
        perdure_table_destroy(guest->nested);
        pile_free(&guest->granted);
        pile_free(&guest->returned);
    }
    free(kernel->guests.at);
    perdure_mmu_destroy(kernel->mmu);
    perdure_table_pool_destroy(kernel->tables);
    perdure_frames_destroy(kernel->frames);
    pile_free(&kernel->pool.freed);
    free(kernel);
}

enum perdure_vm_status perdure_user_spawn(struct perdure_user_kernel *kernel, uint64_t guarantee,
                                          perdure_pressure_handler *handler, void *context,
                                          uint32_t *process)
{
    if (!perdure_range_within(kernel->guaranteed, guarantee, kernel->pool.size))
        return PERDURE_VM_NO_MEMORY;
    kernel->guaranteed += guarantee;
    *process = kernel->count++;
    column_reach(kernel->guests, *process);
    struct perdure_table *nested = perdure_table_create(kernel->tables, PERDURE_TABLE_COMPACT);
    kernel->guests.at[*process] =
        (struct guest){.own = perdure_table_create(kernel->tables, PERDURE_TABLE_4K),
                       .nested = nested,
                       .context = perdure_context_create(kernel->mmu, nested),
                       .guarantee = guarantee,
                       .handler = handler,
                       .handler_context = context};
    return PERDURE_VM_OK;
}

void perdure_user_exit(struct perdure_user_kernel *kernel, uint32_t process)
{
    struct guest *guest = &kernel->guests.at[process];
    for (uint64_t frame = 0; guest->counts.held > 0; frame++)
        take(kernel, process, frame);
    kernel->guaranteed -= guest->guarantee;
    guest->guarantee = guest->wanted = guest->granted.count = 0;
    guest->handler = NULL;
}

struct perdure_table *perdure_user_table(struct perdure_user_kernel *kernel, uint32_t process)
{
    return kernel->guests.at[process].own;
}

void perdure_user_request(struct perdure_user_kernel *kernel, uint32_t process, uint64_t frames)
{
    kernel->guests.at[process].wanted = frames;
    kernel->guests.at[process].counts.calls++;
}

void perdure_user_return(struct perdure_user_kernel *kernel, uint32_t process,
                         const uint64_t *frames, size_t count)
{
    struct guest *guest = &kernel->guests.at[process];
    for (size_t i = 0; i < count; i++)
        pile_push(&guest->returned, frames[i]);
    guest->counts.calls++;
}

bool perdure_user_collect(struct perdure_user_kernel *kernel, uint32_t process, uint64_t *frame)
{
    struct pile *granted = &kernel->guests.at[process].granted;
    if (granted->count == 0)
        return false;
    *frame = pile_pop(granted);
    return true;
}

enum perdure_vm_status perdure_user_access(struct perdure_user_kernel *kernel, uint32_t process,
                                           struct perdure_access *access)
{
    struct guest *guest = &kernel->guests.at[process];
    struct perdure_translation to =
        perdure_table_walk(guest->own, access->address >> PERDURE_PAGE_SHIFT);
    if (!perdure_permits(to.permission, access->kind))
        return PERDURE_VM_UNMAPPED;
    to = perdure_mmu_translate(kernel->mmu, guest->context, to.frame << PERDURE_PAGE_SHIFT);
    if (to.permission == PERDURE_NO_PERMISSION)
        return PERDURE_VM_DENIED;
    access->frame = to.frame;
    if (access->kind == PERDURE_WRITE)
        perdure_frames_write(kernel->frames, to.frame, access->value);
    else
        access->value = perdure_frames_read(kernel->frames, to.frame);
    return PERDURE_VM_OK;
}

struct perdure_user_counts perdure_user_counts(const struct perdure_user_kernel *kernel,
                                               uint32_t process)
{
    return kernel->guests.at[process].counts;
}

const struct perdure_frames *perdure_user_frames(const struct perdure_user_kernel *kernel)
{
    return kernel->frames;
}
