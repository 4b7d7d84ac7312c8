/* Where --persistent-malloc keeps the heap. Its first word is the root. */
#ifndef PERDURE_CRASH_HEAP_H
#define PERDURE_CRASH_HEAP_H

#include <stdint.h>

#define HEAP_FILE "perdure-heap"
#define HEAP_ADDRESS UINT64_C(0x1f0000000000)

/* Each level has a share, and so has the set-up, so that none reuses another's blocks. */
#define HEAP_SHARE (UINT64_C(1) << 30)
enum { SET_UP_SHARE = 9 };
#define HEAP_SIZE ((SET_UP_SHARE + 1) * HEAP_SHARE)

#endif
