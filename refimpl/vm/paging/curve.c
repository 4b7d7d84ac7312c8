#include <perdure/paging/curve.h>
#include <perdure/paging/trace.h>

#include "depths.h"
#include "index.h"

enum {
    /* Each step runs over a whole batch, so that its cache misses overlap. */
    BATCH = 4096,
    /* Neighbouring pages share an entry of the index, which then stays in the host's cache. */
    RUN = 16
};

struct perdure_curve {
    enum perdure_curve_policy policy;
    enum perdure_vm_status status;
    struct perdure_path *path;
    struct index runs;
    struct lru_depths lru;
    struct mru_depths mru;
    COLUMN(uint64_t) at_depth; /* how many accesses found their page there; at 0, first touches */
    uint64_t logged;
};

static bool find_ids(struct perdure_curve *curve, const uint64_t *pages, size_t count, page_id *ids)
{
    uint64_t runs[BATCH];
    for (size_t i = 0; i < count; i++)
        runs[i] = pages[i] / RUN;
    if (!index_number(&curve->runs, runs, count, ids) || curve->runs.count >= UINT32_MAX / RUN)
        return false;
    for (size_t i = 0; i < count; i++)
        ids[i] = ids[i] * RUN + (page_id)(pages[i] % RUN);
    return true;
}

/* Replaces each page by its depth. */
static void find_depths(struct perdure_curve *curve, uint32_t *pages, size_t count)
{
    page_id highest = curve->runs.count * RUN + (RUN - 1);
    if (curve->policy == PERDURE_CURVE_LRU) {
        lru_depths_meet(&curve->lru, highest);
        lru_depths_access(&curve->lru, pages, count);
        return;
    }
    mru_depths_meet(&curve->mru, highest);
    for (size_t i = 0; i < count; i++)
        pages[i] = mru_depths_access(&curve->mru, pages[i]);
}

static bool count_batch(struct perdure_curve *curve, const uint64_t *pages, size_t count)
{
    uint32_t depths[BATCH];
    if (!find_ids(curve, pages, count, depths))
        return false;
    find_depths(curve, depths, count);
    column_reach(curve->at_depth, curve->at_depth.at[0] + count);
    for (size_t i = 0; i < count; i++)
        curve->at_depth.at[depths[i]]++;
    curve->logged += count;
    return curve->at_depth.at[0] <= PERDURE_MAX_PAGES;
}

static void handle_log(void *context, const uint64_t *pages, size_t count)
{
    struct perdure_curve *curve = context;
    for (size_t done = 0; done < count && curve->status == PERDURE_VM_OK; done += BATCH)
        if (!count_batch(curve, pages + done, count - done < BATCH ? count - done : BATCH))
            curve->status = PERDURE_VM_NO_MEMORY;
}

struct perdure_curve *perdure_curve_create(enum perdure_curve_policy policy,
                                           const struct perdure_path_sizes *path)
{
    if (policy > PERDURE_CURVE_MRU || path->log == 0)
        return NULL;
    struct perdure_curve *curve = host_zeroed(1, sizeof *curve);
    curve->policy = policy;
    column_reach(curve->at_depth, BATCH);
    if (path->tlb || path->buffer || path->filter)
        curve->path = perdure_path_create(path, handle_log, curve);
    return curve;
}

void perdure_curve_destroy(struct perdure_curve *curve)
{
    if (!curve)
        return;
    perdure_path_destroy(curve->path);
    index_free(&curve->runs);
    lru_depths_free(&curve->lru);
    mru_depths_free(&curve->mru);
    free(curve->at_depth.at);
    free(curve);
}

enum perdure_vm_status perdure_curve_add(struct perdure_curve *curve, const uint64_t *pages,
                                         size_t count)
{
    if (curve->path) {
        perdure_path_access(curve->path, pages, count);
        perdure_path_flush(curve->path);
    } else {
        handle_log(curve, pages, count);
    }
    return curve->status;
}

struct perdure_curve_report perdure_curve_report(const struct perdure_curve *curve)
{
    return (struct perdure_curve_report){.logged = curve->logged, .pages = curve->at_depth.at[0]};
}

void perdure_curve_misses(const struct perdure_curve *curve, uint64_t *misses)
{
    uint64_t remaining = curve->logged;
    for (uint64_t frames = 1; frames <= curve->at_depth.at[0]; frames++) {
        remaining -= curve->at_depth.at[frames];
        misses[frames - 1] = remaining;
    }
}
