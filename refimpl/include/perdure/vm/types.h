/*
 * The vocabulary of the virtual-memory model. Its layers, lowest first:
 *
 *     ranges.h   a sparse map from numbers to values
 *     frames.h   who holds each frame, and the policy that picks frames
 *     buddy.h    DVM's policy
 *     table.h    page tables, with or without Permission Entries
 *     mmu.h      the hardware that walks and caches them
 *     system.h   the operating system that keeps all of these in step
 *
 * A "page" or "frame" is a number; an "address" counts bytes. Objects belong to one thread of the
 * caller at a time, and every destroy function accepts NULL. Running out of modelled memory is
 * reported; if the host's malloc fails, the program aborts.
 */
#ifndef PERDURE_VM_TYPES_H
#define PERDURE_VM_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PERDURE_PAGE_SHIFT = 12,
    PERDURE_PAGE_BYTES = 1 << PERDURE_PAGE_SHIFT,
    /* Processes own the lower half of x86-64's 48-bit address space. */
    PERDURE_PAGE_NUMBER_BITS = 47 - PERDURE_PAGE_SHIFT
};

/* Pages and frames are numbered below this. */
#define PERDURE_PAGE_LIMIT (UINT64_C(1) << PERDURE_PAGE_NUMBER_BITS)

/* A call that does not return PERDURE_VM_OK has changed nothing, unless it says otherwise. */
enum perdure_vm_status {
    PERDURE_VM_OK,
    PERDURE_VM_INVALID,    /* EINVAL: empty, misaligned, not canonical, or overflowing */
    PERDURE_VM_NO_MEMORY,  /* ENOMEM: no frames, addresses or room for tables */
    PERDURE_VM_OCCUPIED,   /* EEXIST: a fixed mapping would overlap another */
    PERDURE_VM_UNMAPPED,   /* part of the range, or the address, is not mapped */
    PERDURE_VM_DENIED,     /* the address is mapped, without that permission */
    PERDURE_VM_NO_PROCESS, /* ESRCH */
    PERDURE_VM_BAD_POLICY  /* the policy named a frame that it may not */
};

/* The 2-bit encoding of Haria (2019), section 5.3. */
enum perdure_permission {
    PERDURE_NO_PERMISSION,
    PERDURE_READ_ONLY,
    PERDURE_READ_WRITE,
    PERDURE_READ_EXECUTE
};

enum perdure_access_kind { PERDURE_READ, PERDURE_WRITE, PERDURE_EXECUTE };

/* What a page leads to. With no permission, the frame is 0 and means nothing. */
struct perdure_translation {
    uint64_t frame;
    enum perdure_permission permission;
};

static inline bool perdure_permits(enum perdure_permission permission,
                                   enum perdure_access_kind kind)
{
    if (kind == PERDURE_READ)
        return permission != PERDURE_NO_PERMISSION;
    return permission == (kind == PERDURE_WRITE ? PERDURE_READ_WRITE : PERDURE_READ_EXECUTE);
}

/* Whether first, ..., first + count - 1 are all below limit, with no overflow. */
static inline bool perdure_range_within(uint64_t first, uint64_t count, uint64_t limit)
{
    return first <= limit && count <= limit - first;
}

#endif
