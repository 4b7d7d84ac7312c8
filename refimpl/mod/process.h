/*
 * What a heap shares with the rest of its process: descriptors, and children.
 *
 * A lock from flock() lasts while any process has the descriptor or a mapping made
 * from it. So a child of fork() gives up both, before fork() returns in it.
 */
#ifndef MOD_PROCESS_H
#define MOD_PROCESS_H

#include "heap.h"

/*
 * Every call that opens a descriptor, here or in libpmem2, goes between these two. Meanwhile
 * no thread forks, and descriptors 0, 1 and 2 are all taken: what a thread prints to one
 * that was closed still fails, and cannot reach a heap. If the first fails, it sets errno
 * and the second is not called. The second keeps errno.
 */
bool mod_process_enter(void);
void mod_process_leave(void);

/* Makes this process the heap's owner. Fails with MOD_NO_MEMORY. */
enum mod_status mod_process_own(struct mod_heap *heap);

/* Unmaps, unlocks and closes the file, as far as it was opened. Only an owner unlocks. */
void mod_process_release(struct mod_heap *heap);

#endif
