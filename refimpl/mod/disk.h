/*
 * Room on the disk. A store to a mapped page that has no block of its own, when none is
 * free, raises SIGBUS; on tmpfs so does a load. These ask first, and get an error instead.
 */
#ifndef MOD_DISK_H
#define MOD_DISK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Fills the holes in the file's first `size` bytes, and where it can, parts them from any
 * copy that shares their blocks. What the file reads as does not change. Sets errno.
 */
bool mod_disk_reserve(int file, uint64_t size);

/* Whether a store may need a new block even then: Btrfs always does, and XFS after a copy. */
bool mod_disk_may_copy_on_write(int file);

/* Has the filesystem find blocks for mapped pages now. That lasts until they are written out. */
bool mod_disk_claim(void *start, size_t size);

#endif
