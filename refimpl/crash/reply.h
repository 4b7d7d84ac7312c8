/* A server's replies: a line of JSON each, which src/perdure/crash/protocol.py describes. */
#ifndef PERDURE_CRASH_REPLY_H
#define PERDURE_CRASH_REPLY_H

#include "session.h"

/* How a run ended. */
struct ending {
    int status; /* as waitpid() gives it */
    bool has_hung;
    const char *output;
    size_t output_size;
};

struct totals {
    uint64_t recoveries, reads, pools_mapped;
    unsigned threads;
};

/* Takes over the descriptor, and names the program's modules. */
void reply_begin(int descriptor);

/* These describe the run that has just ended. */
void reply_failure(struct ending ending);
void reply_output(struct ending ending);
void reply_recorded(void);

/* Ends the answer to a request. If there is more to search, the path says where. */
void reply_done(struct totals totals, bool has_more);

/* A child must not inherit half a reply. */
void reply_flush(void);

#endif
