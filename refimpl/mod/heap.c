/* Opening, syncing and closing a heap. */
#include "commit.h"
#include "process.h"

#include <errno.h>
#include <stdlib.h>

static enum mod_status init_tables(struct mod_heap *heap)
{
    heap->named = calloc(heap->slots, sizeof *heap->named);
    if (!heap->named)
        return MOD_NO_MEMORY;
    for (uint32_t slot = 0; slot < heap->slots; slot++)
        heap->named[slot] = (struct mod_ds){.heap = heap, .slot = slot};
    return mod_space_init(&heap->space, first_node_line(heap->slots), heap->medium.size / LINE);
}

static void destroy(struct mod_heap *heap)
{
    int cause = errno;
    while (heap->copies) {
        struct mod_ds *copy = heap->copies;
        heap->copies = copy->next_copy;
        free(copy);
    }
    free(heap->fresh);
    free(heap->named);
    mod_space_destroy(&heap->space);
    mod_process_release(heap);
    mod_lock_destroy(&heap->lock);
    free(heap);
    errno = cause;
}

enum mod_status mod_open(const char *path, const struct mod_options *options,
                         struct mod_heap **heap)
{
    *heap = NULL;
    struct mod_heap *made = calloc(1, sizeof *made);
    if (!made)
        return MOD_NO_MEMORY;
    mod_lock_init(&made->lock);
    made->file = -1;
    enum mod_status status = mod_process_own(made);
    if (!status)
        status = mod_file_open(made, path, options ? options : &(struct mod_options){0});
    if (!status)
        status = init_tables(made);
    if (!status)
        status = mod_recover(made);
    if (status) {
        destroy(made);
        return status == MOD_SYSTEM && (errno == ENOSPC || errno == EDQUOT) ? MOD_NO_SPACE : status;
    }
    made->medium.fences = made->medium.flushed_lines = 0;
    *heap = made;
    return MOD_OK;
}

enum mod_status mod_sync(struct mod_heap *heap)
{
    if (is_inherited(heap))
        return MOD_FORKED;
    bool locked = mod_lock_exclusive(&heap->lock);
    if (heap->unsettled && !heap->medium.failed)
        mod_commit_settle(heap);
    bool failed = heap->medium.failed;
    mod_unlock_exclusive(&heap->lock, locked);
    return failed ? MOD_IO_FAILED : MOD_OK;
}

enum mod_status mod_close(struct mod_heap *heap)
{
    if (!heap)
        return MOD_OK;
    if (is_inherited(heap)) {
        /* Its memory stays: a thread of the parent may have been halfway through changing it. */
        mod_process_release(heap);
        return MOD_OK;
    }
    mod_abort(heap);
    enum mod_status status = mod_sync(heap);
    destroy(heap);
    return status;
}

struct mod_stats mod_heap_stats(struct mod_heap *heap)
{
    if (is_inherited(heap))
        return (struct mod_stats){0};
    bool locked = lock_shared(&heap->lock);
    struct mod_stats stats = {
        .capacity = (heap->space.end - heap->space.first) * LINE,
        .live_bytes = (heap->space.used - heap->retired_lines) * LINE,
        .retired_bytes = heap->retired_lines * LINE,
        .uses_msync = heap->medium.uses_msync,
        .fences = heap->medium.fences,
        .flushed_lines = heap->medium.flushed_lines,
        .single_commits = heap->single_commits,
        .sibling_commits = heap->sibling_commits,
        .unrelated_commits = heap->unrelated_commits,
    };
    unlock_shared(&heap->lock, locked);
    return stats;
}
