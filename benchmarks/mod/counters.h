#ifndef COUNTERS_H
#define COUNTERS_H

#include <stdint.h>

/* What libpmemobj has asked of libpmem. Both stay 0 in the build that is timed. */
extern uint64_t counted_fences, counted_lines;

#endif
