/*
 * Miss-rate curves: how often a trace misses in a memory of each size, from one pass over it
 * (Azimi et al. 2007, section 3.2). A first touch is a miss at every size.
 *
 * The curve is exact for the accesses that PATH logs, which are all of them if it filters nothing.
 * With n distinct pages, an access takes O(log n) time for LRU and O(1) for MRU, amortized, and
 * the curve O(n) memory.
 */
#ifndef PERDURE_PAGING_CURVE_H
#define PERDURE_PAGING_CURVE_H

#include <perdure/paging/path.h>

enum perdure_curve_policy { PERDURE_CURVE_LRU, PERDURE_CURVE_MRU };

struct perdure_curve_report {
    uint64_t logged; /* accesses that passed the filter */
    uint64_t pages;  /* distinct ones */
};

struct perdure_curve;

/* NULL if the policy is unknown or the log has no entries. */
struct perdure_curve *perdure_curve_create(enum perdure_curve_policy policy,
                                           const struct perdure_path_sizes *path);
void perdure_curve_destroy(struct perdure_curve *curve);

/* Fails with PERDURE_VM_NO_MEMORY past PERDURE_MAX_PAGES, as every later call then does. */
enum perdure_vm_status perdure_curve_add(struct perdure_curve *curve, const uint64_t *pages,
                                         size_t count);

struct perdure_curve_report perdure_curve_report(const struct perdure_curve *curve);

/* misses[m - 1] becomes the misses with m frames, for m from 1 to the distinct pages. */
void perdure_curve_misses(const struct perdure_curve *curve, uint64_t *misses);

#endif
