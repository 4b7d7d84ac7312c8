/* Just enough of x86-64 to say what an instruction that has faulted does to memory. */
#ifndef PERDURE_CRASH_DECODE_H
#define PERDURE_CRASH_DECODE_H

#include <stdint.h>

enum effect {
    EFFECT_UNKNOWN, /* such as a gather */
    EFFECT_USE,     /* reads, and perhaps writes, at most `width` bytes */
    EFFECT_REPLACE, /* writes exactly `width` bytes, whatever they were */
    EFFECT_COPY,    /* movs: reads them at %rsi, and replaces them at %rdi */
    EFFECT_COMPARE, /* cmps: reads them at both */
    EFFECT_CLFLUSH,
    EFFECT_CLFLUSHOPT /* or clwb */
};

struct instruction {
    enum effect effect;
    unsigned width;
};

struct instruction decode(const uint8_t *code);

#endif
