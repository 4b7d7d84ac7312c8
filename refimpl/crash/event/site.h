/* Places in the program's code, in a form that means the same in every process. */
#ifndef PERDURE_CRASH_SITE_H
#define PERDURE_CRASH_SITE_H

#include "../base/support.h"

enum { SITE_FRAMES = 8, MODULE_SHIFT = 40 };

/* A module's number above MODULE_SHIFT, and an offset in that module below. */
typedef uint64_t place;

/* Whose instruction it is. */
enum author {
    BY_PROGRAM,
    BY_PRIMITIVE, /* the C library or libpmem, doing just what its caller asked for */
    BY_LIBRARY
};

/* The program's own frames, innermost first, then zeros. Each is just past an instruction. */
struct site {
    place frames[SITE_FRAMES];
    uint32_t author;
    uint32_t is_in_transaction; /* of libpmemobj */
};

#endif
