#include <perdure/paging/curve.h>

#include "depths.h"
#include "index.h"

/* Each step runs over a whole batch, so that its cache misses overlap. */
enum { BATCH = 1024 };

struct perdure_curve {
    enum perdure_curve_policy policy;
    enum perdure_vm_status status;
    struct perdure_path *path;
    struct index index;
    struct lru_depths lru;
    struct mru_depths mru;
    COLUMN(uint64_t) at_depth; /* how many accesses found their page there */
    uint64_t logged;
};

static void find_depths(struct perdure_curve *curve, uint32_t *pages, size_t count)
{
    if (curve->policy == PERDURE_CURVE_LRU) {
        lru_depths_meet(&curve->lru, curve->index.count);
        lru_depths_access(&curve->lru, pages, count);
        return;
    }
    mru_depths_meet(&curve->mru, curve->index.count);
    for (size_t i = 0; i < count; i++)
        pages[i] = mru_depths_access(&curve->mru, pages[i]);
}

static void handle_log(void *context, const uint64_t *pages, size_t count)
{
    struct perdure_curve *curve = context;
    for (size_t done = 0; done < count && curve->status == PERDURE_VM_OK; done += BATCH) {
        uint32_t depths[BATCH];
        size_t batch = count - done < BATCH ? count - done : BATCH;
        if (!index_number(&curve->index, pages + done, batch, depths))
            curve->status = PERDURE_VM_NO_MEMORY;
        column_reach(curve->at_depth, curve->index.count);
        if (curve->status != PERDURE_VM_OK)
            return;
        find_depths(curve, depths, batch);
        for (size_t i = 0; i < batch; i++)
            curve->at_depth.at[depths[i]]++;
        curve->logged += batch;
    }
}

struct perdure_curve *perdure_curve_create(enum perdure_curve_policy policy,
                                           const struct perdure_path_sizes *path)
{
    if (policy > PERDURE_CURVE_MRU || path->log == 0)
        return NULL;
    struct perdure_curve *curve = host_zeroed(1, sizeof *curve);
    curve->policy = policy;
    curve->path = perdure_path_create(path, handle_log, curve);
    return curve;
}

void perdure_curve_destroy(struct perdure_curve *curve)
{
    if (!curve)
        return;
    perdure_path_destroy(curve->path);
    index_free(&curve->index);
    lru_depths_free(&curve->lru);
    mru_depths_free(&curve->mru);
    free(curve->at_depth.at);
    free(curve);
}

enum perdure_vm_status perdure_curve_add(struct perdure_curve *curve, const uint64_t *pages,
                                         size_t count)
{
    perdure_path_access(curve->path, pages, count);
    perdure_path_flush(curve->path);
    return curve->status;
}

struct perdure_curve_report perdure_curve_report(const struct perdure_curve *curve)
{
    return (struct perdure_curve_report){.logged = curve->logged, .pages = curve->index.count};
}

void perdure_curve_misses(const struct perdure_curve *curve, uint64_t *misses)
{
    uint64_t remaining = curve->logged;
    for (uint32_t frames = 1; frames <= curve->index.count; frames++) {
        remaining -= curve->at_depth.at[frames];
        misses[frames - 1] = remaining;
    }
}
