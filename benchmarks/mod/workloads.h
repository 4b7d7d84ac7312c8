/* The workloads of Haria 2019, Table 4.2. Each is of `n` operations on about `n` elements. */
#ifndef WORKLOADS_H
#define WORKLOADS_H

#include "store.h"

struct workload {
    const char *name;
    enum { NO_TABLE, ONE_MAP, ONE_SET, FOUR_MAPS } tables;
    bool has_vector;
    size_t bytes_an_element; /* ample, for either library */
    /* Each returns a digest of what it read, on which the libraries must agree. Only `run`
     * is timed, and the others may be NULL. */
    uint64_t (*prepare)(size_t n);
    uint64_t (*run)(size_t n);
    uint64_t (*audit)(size_t n);
};

/* NULL if there is none of that name. */
const struct workload *workload_named(const char *name);

#endif
