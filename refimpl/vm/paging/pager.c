/*
 * Each page of the trace stands at the virtual page that is its id, so any 64-bit trace fits the
 * machine's address space. Only the machine's page tables say whether a page is resident.
 */
#include "index.h"
#include "pool.h"
#include "proximity.h"
#include "replacement.h"
#include "spawn.h"

enum {
    PROCESS_SHIFT = 64 - PERDURE_PAGE_SHIFT, /* a key is a page below a process */
    FRAMES_PER_PREFETCH = 10,
    FIRST_WINDOW = 64,
    JUDGED_TOGETHER = 64 /* prefetched pages, between changes of the window */
};

struct perdure_pager {
    struct pool pool; /* first, as the policy's context is both */
    struct perdure_vm *vm;
    struct perdure_path *path;
    struct replacement *replacement;
    struct index index;
    COLUMN(uint8_t) process_of;
    uint64_t last_key;
    page_id last_noticed;
    struct perdure_pager_counts counts[PERDURE_MAX_REGIONS];

    enum perdure_prefetch prefetch;
    struct list unused; /* prefetched pages, which the replacement policy does not know of */
    uint32_t max_unused;
    bool is_prefetching;
    uint32_t window, judged, judged_useful;
    struct proximity graph;
};

static struct perdure_translation walk(const struct perdure_pager *pager, page_id page)
{
    return perdure_table_walk(perdure_vm_table(pager->vm, pager->process_of.at[page]), page);
}

static void notice(struct perdure_pager *pager, page_id page)
{
    pager->replacement->touch(pager->replacement, page);
    if (pager->prefetch == PERDURE_PREFETCH_PROXIMITY)
        list_touch(&pager->graph.stack, page);
    pager->last_noticed = page;
}

static void handle_log(void *context, const uint64_t *keys, size_t count)
{
    struct perdure_pager *pager = context;
    for (size_t i = 0; i < count; i++) {
        page_id page = index_find(&pager->index, keys[i]);
        /* An access that faults is in the log too, and LIRS would take that for a reuse. */
        if (page != pager->last_noticed)
            notice(pager, page);
    }
}

/* The spatial window doubles while three in four prefetched pages are used, and halves below half.
 */
static void judge(struct perdure_pager *pager, page_id page, bool was_useful)
{
    list_remove(&pager->unused, page);
    pager->judged_useful += was_useful;
    if (++pager->judged < JUDGED_TOGETHER)
        return;
    if (4 * pager->judged_useful >= 3 * JUDGED_TOGETHER && 2 * pager->window <= MAX_NEIGHBOURS)
        pager->window *= 2;
    else if (2 * pager->judged_useful < JUDGED_TOGETHER && pager->window > 1)
        pager->window /= 2;
    pager->judged = pager->judged_useful = 0;
}

static bool take_back(void *context, const struct perdure_frame_request *request, uint64_t *frame)
{
    struct perdure_pager *pager = context;
    page_id victim = NO_PAGE;
    perdure_path_flush(pager->path);
    if (pager->is_prefetching && pager->unused.length == pager->max_unused) {
        victim = list_oldest(&pager->unused);
        judge(pager, victim, false);
    } else {
        victim = pager->replacement->evict(pager->replacement, (page_id)request->page);
    }
    pager->counts[pager->process_of.at[victim]].resident--;
    *frame = walk(pager, victim).frame;
    return true;
}

static enum perdure_vm_status read_page(struct perdure_pager *pager, page_id page, bool *faulted)
{
    uint32_t process = pager->process_of.at[page];
    struct perdure_access access = {.address = (uint64_t)page << PERDURE_PAGE_SHIFT};
    enum perdure_vm_status status = perdure_vm_access(pager->vm, process, &access);
    *faulted = status == PERDURE_VM_OK && access.faulted;
    pager->counts[process].resident += *faulted;
    return status;
}

static size_t predict(struct perdure_pager *pager, uint64_t key, page_id page, page_id *found)
{
    size_t count = 0;
    if (pager->prefetch == PERDURE_PREFETCH_SPATIAL) {
        for (uint32_t ahead = 1; ahead <= pager->window; ahead++)
            if ((found[count] = index_find(&pager->index, key + ahead)) != NO_PAGE)
                count++;
        return count;
    }
    proximity_learn(&pager->graph, page);
    count = proximity_search(&pager->graph, page, found);
    /* Those that are resident are touched, so as to stay. */
    for (size_t i = 0; i < count; i++)
        if (list_has(&pager->unused, found[i]))
            list_touch(&pager->unused, found[i]);
        else if (walk(pager, found[i]).permission)
            pager->replacement->touch(pager->replacement, found[i]);
    return count;
}

static enum perdure_vm_status read_ahead(struct perdure_pager *pager, const page_id *pages,
                                         size_t count)
{
    enum perdure_vm_status status = PERDURE_VM_OK;
    pager->is_prefetching = true;
    for (size_t i = 0, fetched = 0; i < count && fetched < pager->max_unused && !status; i++) {
        bool was_absent = false;
        status = read_page(pager, pages[i], &was_absent);
        if (was_absent) {
            list_touch(&pager->unused, pages[i]);
            pager->counts[0].prefetched++;
            fetched++;
        }
    }
    pager->is_prefetching = false;
    return status;
}

static enum perdure_vm_status after_fault(struct perdure_pager *pager, uint64_t key, page_id page)
{
    page_id predicted[MAX_NEIGHBOURS];
    perdure_path_flush(pager->path);
    size_t count = pager->max_unused ? predict(pager, key, page, predicted) : 0;
    notice(pager, page);
    return read_ahead(pager, predicted, count);
}

static void meet(struct perdure_pager *pager, page_id page, uint32_t process, uint64_t number)
{
    column_reach(pager->process_of, page);
    pager->process_of.at[page] = (uint8_t)process;
    pager->counts[process].pages++;
    pager->replacement->meet(pager->replacement, page, process, number);
    list_reach(&pager->unused, page);
    if (pager->prefetch == PERDURE_PREFETCH_PROXIMITY)
        proximity_meet(&pager->graph, page);
}

static enum perdure_vm_status step(struct perdure_pager *pager, uint32_t process, uint64_t number)
{
    uint64_t key = (uint64_t)process << PROCESS_SHIFT | number;
    if (key == pager->last_key) /* a hit under every policy */
        return PERDURE_VM_OK;
    pager->last_key = key;
    page_id known = pager->index.count;
    page_id page = NO_PAGE;
    if (!index_number(&pager->index, &key, 1, &page))
        return PERDURE_VM_NO_MEMORY;
    if (page > known)
        meet(pager, page, process, number);

    bool faulted = false;
    enum perdure_vm_status status = read_page(pager, page, &faulted);
    if (faulted) {
        pager->counts[process].faults++;
        status = after_fault(pager, key, page);
    } else if (list_has(&pager->unused, page)) {
        pager->counts[process].prefetch_hits++;
        judge(pager, page, true);
        perdure_path_flush(pager->path);
        notice(pager, page);
    }
    perdure_path_access(pager->path, &key, 1);
    return status;
}

enum perdure_vm_status perdure_pager_run(struct perdure_pager *pager, uint32_t process,
                                         const uint64_t *pages, size_t count)
{
    if (!perdure_vm_table(pager->vm, process))
        return PERDURE_VM_NO_PROCESS;
    enum perdure_vm_status status = PERDURE_VM_OK;
    for (size_t i = 0; i < count && status == PERDURE_VM_OK; i++) {
        pager->counts[process].accesses++;
        status = step(pager, process, pages[i]);
    }
    return status;
}

enum perdure_vm_status perdure_pager_exit(struct perdure_pager *pager, uint32_t process)
{
    perdure_path_flush(pager->path);
    enum perdure_vm_status status = perdure_vm_exit(pager->vm, process);
    if (status == PERDURE_VM_OK && pager->replacement->retire)
        pager->replacement->retire(pager->replacement, process);
    return status;
}

struct perdure_pager_counts perdure_pager_counts(const struct perdure_pager *pager,
                                                 uint32_t process)
{
    return pager->counts[process];
}

static bool is_valid(const struct perdure_pager_config *config)
{
    bool needs_one_process = config->replacement == PERDURE_REPLACE_LIRS ||
                             config->replacement == PERDURE_REPLACE_REGIONS || config->prefetch;
    return config->frames > 0 && config->path.log > 0 && config->processes > 0 &&
           config->processes <= (needs_one_process ? 1 : PERDURE_MAX_REGIONS) &&
           config->replacement <=
               (config->prefetch ? PERDURE_REPLACE_LRU : PERDURE_REPLACE_GREEDY) &&
           config->prefetch <= PERDURE_PREFETCH_PROXIMITY &&
           config->region_count < PERDURE_MAX_REGIONS;
}

static struct replacement *replacement_for(const struct perdure_pager_config *config)
{
    if (config->replacement <= PERDURE_REPLACE_MRU)
        return recency_create(config);
    return config->replacement == PERDURE_REPLACE_LIRS ? lirs_create(config)
                                                       : shares_create(config);
}

struct perdure_pager *perdure_pager_create(const struct perdure_pager_config *config)
{
    if (!is_valid(config))
        return NULL;
    struct perdure_pager *pager = host_zeroed(1, sizeof *pager);
    pager->pool.size = config->frames;
    pager->path = perdure_path_create(&config->path, handle_log, pager);
    pager->replacement = replacement_for(config);
    pager->last_key = UINT64_MAX;
    pager->prefetch = config->prefetch;
    pager->max_unused = config->prefetch ? config->frames / FRAMES_PER_PREFETCH : 0;
    pager->window = FIRST_WINDOW;

    struct perdure_vm_config machine = {
        .frames = config->frames, .policy = pool_policy(&pager->pool), .design = PERDURE_MMU_AVC};
    machine.policy.take_back = take_back;
    pager->vm = perdure_vm_create(&machine);
    for (uint32_t i = 0; i < config->processes; i++)
        spawn_fully_mapped(pager->vm);
    return pager;
}

void perdure_pager_destroy(struct perdure_pager *pager)
{
    if (!pager)
        return;
    perdure_vm_destroy(pager->vm);
    perdure_path_destroy(pager->path);
    pager->replacement->destroy(pager->replacement);
    pile_free(&pager->pool.freed);
    index_free(&pager->index);
    free(pager->process_of.at);
    list_free(&pager->unused);
    proximity_free(&pager->graph);
    free(pager);
}
