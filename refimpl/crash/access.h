/*
 * Loads and stores. A load from an inherited pool first fills in the bytes that
 * it will see. A store is announced before it happens, without its value, so it
 * stays *pending* until the next announcement, and only then is recorded.
 */
#ifndef PERDURE_CRASH_ACCESS_H
#define PERDURE_CRASH_ACCESS_H

#include "pools.h"

/* The program's own code is about to make this access. */
void access_load(const void *address, size_t size, bool is_volatile, uintptr_t pc);
void access_store(void *address, size_t size, bool is_volatile, uintptr_t pc);

/*
 * The runtime makes an access for the program in three steps. It reaches it,
 * where another thread may take over; says what it will read and overwrite, after
 * which it may touch that memory; and says when it is done.
 */
void access_reach(const void *address, const void *other, uintptr_t pc);
void access_reach_shared(const void *address, uintptr_t pc);
void access_reach_load(const void *address, uintptr_t pc);
void access_read(const void *address, size_t size, uintptr_t pc);
void access_write(void *address, size_t size, uintptr_t pc);
void access_done(void);

/* All three steps of memmove() and memset(). */
void access_copy(void *to, const void *from, size_t size, uintptr_t pc);
void access_fill(void *to, int byte, size_t size, uintptr_t pc);

/* strnlen(), for the program. libc_strings.c has it. */
size_t access_string_length(const char *string, size_t limit, uintptr_t pc);

/* Before a flush, a fence or an acknowledgement. */
void access_reach_barrier(uintptr_t pc);

/* A system call is about to read a pool's file, or has just written it. */
void access_read_file(struct pool *pool, uint64_t offset, uint64_t size, uintptr_t pc);
void access_wrote_file(struct pool *pool, uint64_t offset, uint64_t size, uintptr_t pc);

/* For the guard: an instruction is about to read these bytes, or to replace them unread. */
void access_fill_in(const void *address, size_t size, uintptr_t pc);
void access_replace(const void *address, size_t size);

/* For the guard: an instruction is about to store, and has not announced it. */
void access_store_unannounced(void *address, size_t size, uintptr_t pc);

extern bool access_is_pending;

/* Where inline assembly has just fenced, or 0. thunks.S sets it. */
extern uintptr_t access_fence_pc;

void access_record_pending(void);

/* Records the pending store and fence, if there are any. */
static inline void access_settle(void)
{
    if (access_is_pending || access_fence_pc)
        access_record_pending();
}

#endif
