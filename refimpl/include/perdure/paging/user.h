/*
 * The kernel's side of user-mode page management (Douglas 2011, section 4.2), on the ledger, tables
 * and MMU of vm/. specs/tla/paging/UserPaging.tla is its specification.
 *
 *     page --(the process's table)--> frame --(the kernel's nested table)--> the same frame
 *
 * A process may write anything into its own table. The nested table identity-maps the frames that
 * it holds and no others, so it is a DVM table, Permission Entries and all.
 *
 * Requests and returns only join a queue. perdure_user_serve() stands for the kernel's work on
 * another core. Functions take processes that perdure_user_spawn() gave.
 */
#ifndef PERDURE_PAGING_USER_H
#define PERDURE_PAGING_USER_H

#include <perdure/vm/system.h>

/* Each call of perdure_user_serve() that leaves a request unmet goes one step further. */
enum perdure_pressure {
    PERDURE_PRESSURE_MILD,   /* please return some frames, in your own time */
    PERDURE_PRESSURE_URGENT, /* return all that you can, before your handler ends */
    PERDURE_PRESSURE_REVOKED /* some beyond your guarantee have been taken, in use or not */
};

/* It may call perdure_user_collect() and perdure_user_return(). */
typedef void perdure_pressure_handler(void *context, enum perdure_pressure pressure);

struct perdure_user_kernel;

/* NULL unless 0 < frames <= PERDURE_PAGE_LIMIT. */
struct perdure_user_kernel *perdure_user_create(uint64_t frames);
void perdure_user_destroy(struct perdure_user_kernel *kernel);

/*
 * The process can count on `guarantee` frames, whatever the others do. With no handler it ignores
 * pressure. Fails with PERDURE_VM_NO_MEMORY if the guarantees would add up to more than memory.
 */
enum perdure_vm_status perdure_user_spawn(struct perdure_user_kernel *kernel, uint64_t guarantee,
                                          perdure_pressure_handler *handler, void *context,
                                          uint32_t *process);

/* Takes back all that the process holds, and its guarantee. Its handler is not called again. */
void perdure_user_exit(struct perdure_user_kernel *kernel, uint32_t process);

struct perdure_table *perdure_user_table(struct perdure_user_kernel *kernel, uint32_t process);

/* Replaces any request that is still unmet; 0 withdraws it. */
void perdure_user_request(struct perdure_user_kernel *kernel, uint32_t process, uint64_t frames);

/* The kernel will pass over any that the process does not hold. */
void perdure_user_return(struct perdure_user_kernel *kernel, uint32_t process,
                         const uint64_t *frames, size_t count);

/* The next frame that has been granted. It is left in memory shared with the kernel: no call. */
bool perdure_user_collect(struct perdure_user_kernel *kernel, uint32_t process, uint64_t *frame);

/* Takes in returns and meets requests. False once it can do nothing more. */
bool perdure_user_serve(struct perdure_user_kernel *kernel);

/*
 * No fault is handled. Fails with PERDURE_VM_UNMAPPED if the process's table refuses, and with
 * PERDURE_VM_DENIED if the nested one does.
 */
enum perdure_vm_status perdure_user_access(struct perdure_user_kernel *kernel, uint32_t process,
                                           struct perdure_access *access);

struct perdure_user_counts {
    uint64_t held; /* now */
    uint64_t calls, signals, cleared, revoked;
};

struct perdure_user_counts perdure_user_counts(const struct perdure_user_kernel *kernel,
                                               uint32_t process);
const struct perdure_frames *perdure_user_frames(const struct perdure_user_kernel *kernel);

#endif
