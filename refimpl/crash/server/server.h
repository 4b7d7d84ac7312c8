/*
 * `perdure crash` starts the program once for each core and command line, with the runtime
 * preloaded. The runtime takes over before main() and becomes a server, which forks one child
 * for each run. src/perdure/crash/protocol.py describes the conversation.
 */
#ifndef PERDURE_CRASH_SERVER_H
#define PERDURE_CRASH_SERVER_H

#include "../capture/capture.h"

#include <stdio.h>

struct totals {
    uint64_t recoveries, reads, files_read, pools_mapped;
    unsigned threads;
};

/* How a run ended. */
struct ending {
    int status; /* as waitpid() gives it */
    bool has_hung;
    const char *output;
    size_t output_size;
};

struct server {
    struct capture *capture;
    struct world *world;
    struct images *images;
    struct history *history;
    struct path *path;
    struct outcome *outcome;
    struct new_races *races;

    unsigned crashes, hang_seconds;
    bool lists_outputs;
    FILE *requests, *replies;
    const char *output; /* of the last run */
    char worker[PATH_MAX], base[PATH_MAX], loaded[PATH_MAX];
    unsigned modules_told;
    bool is_child;

    /* Of the current request. */
    unsigned preemptions;
    uint32_t losses_now; /* what shows more losses than this is left for later */
    struct totals totals;
    struct table outputs_told, choices_by_read;
    uint32_t starts[MAX_CRASHES + 1]; /* where in the path each level's choices begin */
};

/* requests.c: answers them for ever, but returns in each child. */
void requests_serve(struct server *server);

/* runs.c: makes one run at the current level. It returns twice: in the child, with `is_child`. */
struct ending runs_make(struct server *server);

/* reply.c. Those that take an ending describe the run that has just ended. */

void reply_modules(struct server *server);
void reply_failure(const struct server *server, struct ending ending);
void reply_output(struct server *server, struct ending ending);
void reply_recorded(const struct server *server);
void reply_deferred(const struct server *server, uint32_t losses);
void reply_no_answer(struct server *server);

/* Ends the answer to a request. If there is more to search, the path says where. */
void reply_done(struct server *server, bool has_more);

#endif
