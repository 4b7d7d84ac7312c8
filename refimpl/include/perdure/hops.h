/*
 * The HOPS hardware (Haria 2019, section 3.4), as a machine of <perdure/machine.h>.
 * specs/tla/hops/ states the same design in TLA+, and docs/background/hops.md describes it.
 *
 *     STORE           DRAIN            SEND        WRITE           ACK
 *    -------> write  -------> persist ------> sent ------> durable ----> gone
 *             buffer          buffer
 *
 * It differs from the other models in three ways.
 *
 * - In the hardware's steps, a step's `thread` names a core. Thread t starts on
 *   core t, and only PERDURE_SWITCH moves it. PERDURE_DRAIN needs no `entry`.
 * - A dfence raises its core's timestamp before it stalls. Take PERDURE_OFENCE
 *   when a thread reaches one, and PERDURE_DFENCE to end it.
 * - PERDURE_MAX_STORES limits only the stores in flight: in the write buffers,
 *   in the persist buffers and in the write queues, each on their own.
 */
#ifndef PERDURE_HOPS_H
#define PERDURE_HOPS_H

#include <perdure/machine.h>

enum {
    PERDURE_HOPS_BUFFER_ENTRIES = 32, /* the defaults are those of section 3.5 */
    PERDURE_HOPS_CONTROLLERS = 2,
    PERDURE_HOPS_MAX_CONTROLLERS = 16
};

/* A field left zero takes its default. */
struct perdure_hops_options {
    const char *variant; /* a reading of the text; by default "repaired" */
    /*
     * Each location's cache line. Lines are numbered from 0 without gaps, and none
     * mixes volatile locations with persistent ones. By default location x is line x.
     */
    const uint32_t *lines;
    uint32_t buffer_entries; /* in each persist buffer */
    uint32_t controllers;    /* line l belongs to controller l % controllers */
    bool write_queue;        /* controllers acknowledge from a queue that survives a crash */
    bool migration;          /* PERDURE_SWITCH is allowed */
};

/*
 * As perdure_machine_create(), which gives PERDURE_HOPS the defaults, as does NULL here.
 * All that `options` points to is copied.
 */
enum perdure_status perdure_hops_create(struct perdure_machine **machine,
                                        const struct perdure_hops_options *options,
                                        size_t thread_count,
                                        const struct perdure_location *locations,
                                        size_t location_count);

/* The name of each variant, from index 0, and then NULL. */
const char *perdure_hops_variant(size_t index);

#endif
