/* What a run does that bears on persistence. Capture makes events, and a model takes them in. */
#ifndef PERDURE_CRASH_EVENT_H
#define PERDURE_CRASH_EVENT_H

#include "trace.h"

enum event_kind {
    EVENT_STORE,    /* to some bytes of a pool's word */
    EVENT_STREAM,   /* the same, non-temporal */
    EVENT_VOLATILE, /* a store to some bytes of any other word */
    EVENT_OBSERVE,  /* TSO-BEP: a load, whose `value` is the clock that it inherits */
    EVENT_CLWB,     /* or clflushopt, of the line of `key` */
    EVENT_CLFLUSH,
    EVENT_OFENCE,
    EVENT_DFENCE, /* sfence or mfence */
    EVENT_LOCKED, /* the fence in a locked instruction */
    EVENT_FACT,   /* a store to a word that is in no real pool */
    EVENT_SYNC    /* such a word is durable */
};

/* Some bytes of a word. */
struct value {
    uint64_t bits;
    uint8_t known;
};

struct event {
    enum event_kind kind;
    uint8_t thread;
    uint8_t bytes;
    bool continues; /* it is one act with the event before, as the pieces of a wide store are */
    uint32_t site;  /* a number from recorder_site() */
    uint64_t key;
    uint64_t value;
    struct value old;  /* the word, just before a store */
    uintptr_t address; /* of the word in memory, or 0 */
};

#endif
