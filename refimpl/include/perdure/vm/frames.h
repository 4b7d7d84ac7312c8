/*
 * Physical memory: who holds each frame, and what is in it.
 *
 * A policy chooses frames, and is not trusted. This ledger refuses a choice that is out of range or
 * already held, and does the clearing itself, so no policy can break isolation.
 * specs/tla/dvm/Frames.tla states the same rules.
 *
 * One 64-bit word stands for a frame's contents.
 */
#ifndef PERDURE_VM_FRAMES_H
#define PERDURE_VM_FRAMES_H

#include <perdure/vm/types.h>

#define PERDURE_NOBODY UINT32_MAX

struct perdure_frame_request {
    uint32_t process;
    uint64_t count; /* contiguous frames */
    /* Where they will be mapped. For an identity mapping, that follows from the answer. */
    uint64_t page;
    bool is_identity;
    /* A frame that this process was the last and only one to hold may stay as it left it. */
    bool accepts_own_data;
};

/* Which frames to hand out, and which to take back. */
struct perdure_policy {
    void *context;
    /* Names the first of request->count free frames, and stops counting them as free. */
    bool (*hand_out)(void *context, const struct perdure_frame_request *request, uint64_t *first);
    /* These frames, all handed out before but perhaps not together, are free again. */
    void (*freed)(void *context, uint64_t first, uint64_t count);
    /*
     * May be NULL. Names a held frame to evict, after hand_out() has failed in a page fault. The
     * system evicts it, which calls freed(), and asks hand_out() again.
     */
    bool (*take_back)(void *context, const struct perdure_frame_request *request, uint64_t *frame);
};

struct perdure_frame_counts {
    uint64_t held; /* now */
    uint64_t granted, cleared, copied;
};

struct perdure_frames;

/* Frames 0 to count - 1, all free. NULL unless 0 < count <= PERDURE_PAGE_LIMIT. */
struct perdure_frames *perdure_frames_create(uint64_t count, struct perdure_policy policy);
void perdure_frames_destroy(struct perdure_frames *frames);

/*
 * Asks the policy for frames, clears them, and makes the process their one holder.
 * Fails with PERDURE_VM_INVALID, PERDURE_VM_NO_MEMORY or PERDURE_VM_BAD_POLICY.
 */
enum perdure_vm_status perdure_frames_grant(struct perdure_frames *frames,
                                            const struct perdure_frame_request *request,
                                            uint64_t *first);

/* Adds a holder to each frame. Fails with PERDURE_VM_INVALID unless all are held. */
enum perdure_vm_status perdure_frames_share(struct perdure_frames *frames, uint64_t first,
                                            uint64_t count);

/*
 * Takes a holder from each frame, and returns those with none left to the policy. No table, cache
 * or access in flight of that holder may still lead to them.
 * Fails with PERDURE_VM_INVALID unless all are held.
 */
enum perdure_vm_status perdure_frames_release(struct perdure_frames *frames, uint64_t first,
                                              uint64_t count);

/* The functions below take frames that are in range. */

uint32_t perdure_frames_holders(const struct perdure_frames *frames, uint64_t frame);

/* The process that holds the frame. PERDURE_NOBODY if it is free, or has been shared since. */
uint32_t perdure_frames_owner(const struct perdure_frames *frames, uint64_t frame);

/* How many frames from `first` on, and below `end`, have its holders and owner. */
uint64_t perdure_frames_run(const struct perdure_frames *frames, uint64_t first, uint64_t end);

/* The memory bus. It checks nothing: that is the MMU's job. */
uint64_t perdure_frames_read(const struct perdure_frames *frames, uint64_t frame);
void perdure_frames_write(struct perdure_frames *frames, uint64_t frame, uint64_t value);
void perdure_frames_copy(struct perdure_frames *frames, uint64_t from, uint64_t to);

struct perdure_frame_counts perdure_frames_counts(const struct perdure_frames *frames);

#endif
