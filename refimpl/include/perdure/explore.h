/*
 * Every outcome of a litmus program, by exhaustive search of the step machine.
 *
 * The crash may fall between any two steps. The observer reads what it leaves,
 * and the run then goes on to its end as if nothing had happened, since that is
 * where herd7 takes the other values of an outcome from.
 *
 *     perdure_search_create(&search, &program, &options);
 *     while ((status = perdure_search_next(search, outcome)) != PERDURE_FINISHED) {
 *         if (status == PERDURE_OK)
 *             use(outcome);
 *         else if (status != PERDURE_PAUSED)
 *             fail(status);
 *     }
 */
#ifndef PERDURE_EXPLORE_H
#define PERDURE_EXPLORE_H

#include <perdure/hops.h>
#include <perdure/program.h>

struct perdure_search_options {
    enum perdure_model model;
    bool reduce; /* skip runs and merge states that cannot change the outcomes */
    uint64_t max_states;
    uint64_t max_bytes;
    const struct perdure_hops_options *hops; /* for PERDURE_HOPS, or NULL */
    /*
     * If this is not 0, the program's `unroll` is ignored and loops are followed until they reach
     * no new state. Only a run with more backward jumps than this, in all, is discarded.
     */
    uint64_t max_rounds;
};

/* Why a run was discarded, as bits. herd7 discards the same runs, and has no deadlocks. */
enum perdure_discard {
    PERDURE_UNROLL_EXCEEDED = 1,
    PERDURE_BAD_CONDITION = 2, /* a branch on a value that is neither 0 nor 1 */
    PERDURE_BAD_ADDRESS = 4,   /* an access to an address that is no location's */
    /* A HOPS persist buffer is stuck. The run is discarded only if a thread waits for it. */
    PERDURE_DEADLOCK = 8,
    PERDURE_ENDLESS = 16 /* with `max_rounds`: a thread computes for ever, with no access */
};

struct perdure_search_report {
    uint64_t states;
    uint32_t discards;
};

/* One step of a run, with the instruction behind it. */
struct perdure_event {
    struct perdure_step step; /* with every field that applies, even where the machine needs none */
    perdure_value read;       /* by a load or a read-modify-write */
    uint32_t instruction;     /* for a thread's own step, an index into its code */
    bool is_crash;            /* if so, the other fields are zero */
};

struct perdure_search;

/*
 * The program, and all that it points to, must outlive the search.
 * Fails with PERDURE_INVALID or PERDURE_MEMORY_LIMIT.
 */
enum perdure_status perdure_search_create(struct perdure_search **search,
                                          const struct perdure_program *program,
                                          const struct perdure_search_options *options);

/* Accepts NULL. */
void perdure_search_destroy(struct perdure_search *search);

/*
 * Searches on, and returns
 *   PERDURE_OK        with an outcome not reported before, one value a probe;
 *   PERDURE_PAUSED    after some milliseconds' work, so that the caller can watch the clock;
 *   PERDURE_FINISHED  when there are no more.
 * Towards `max_states`, 64 backward jumps count as a state.
 * After PERDURE_STATE_LIMIT, PERDURE_MEMORY_LIMIT or PERDURE_TOO_MANY_STORES the
 * outcomes so far are only some of them, and every later call fails alike.
 */
enum perdure_status perdure_search_next(struct perdure_search *search, perdure_value *outcome);

/*
 * The run that gave the outcome just reported. Writes at most `capacity`
 * events, and returns how many the run has.
 */
size_t perdure_search_witness(struct perdure_search *search, struct perdure_event *events,
                              size_t capacity);

struct perdure_search_report perdure_search_report(const struct perdure_search *search);

#endif
