/* How Perdure's C functions report success and failure. */
#ifndef PERDURE_STATUS_H
#define PERDURE_STATUS_H

enum perdure_status {
    PERDURE_OK,
    PERDURE_INVALID,         /* an argument is out of range */
    PERDURE_NOT_ENABLED,     /* the machine cannot take this step now */
    PERDURE_TOO_MANY_STORES, /* see PERDURE_MAX_STORES */
    PERDURE_STATE_LIMIT,     /* a search met more states than it may */
    PERDURE_MEMORY_LIMIT,    /* a search needs more memory than it may use, or malloc failed */
    PERDURE_PAUSED,          /* a search has more to do */
    PERDURE_FINISHED         /* a search has reported every outcome */
};

#endif
