/*
 * Recovery (Haria 2019, section 4.4). It reads first, and writes only once all
 * that is reachable has passed its checks:
 *
 *  1. Take the roots from their words, or from the log if its word is set.
 *  2. Walk all that they reach. Check each node, claim its lines, and count every
 *     reference to it. What the walk does not claim is free.
 *  3. Make the words durable. If only the process died, they may not be, and the
 *     memory about to be reused may be what their durable values point to.
 *  4. Finish the logged commit, if there is one.
 *
 * A crash at any point leaves words from which step 1 takes the same roots, or,
 * before step 3 ends, those that a power failure would have left.
 */
#include "commit.h"
#include "structure.h"

static bool read_word(const struct mod_heap *heap, uint32_t word, node_id *id)
{
    uint64_t value = *word_at(heap, word);
    *id = (node_id)value;
    return value == word_for(*id, word);
}

/* Whether the node lies within the heap and matches its checksum. */
static bool is_intact(const struct mod_heap *heap, node_id id)
{
    if (id < heap->space.first || id >= heap->space.end)
        return false;
    const struct node *node = node_at(heap, id);
    return lines_for(size_of(node)) <= heap->space.end - id && node->check == node_check(node, id);
}

static bool read_log(struct mod_heap *heap, node_id id)
{
    const struct node *log = is_intact(heap, id) ? node_at(heap, id) : NULL;
    if (!log || log->kind != NODE_LOG)
        return false;
    const struct log_entry *entries = payload_of(log);
    for (size_t i = 0; i < log->bytes / sizeof *entries; i++) {
        if (entries[i].slot >= heap->slots)
            return false;
        heap->named[entries[i].slot].committed = entries[i].root;
    }
    return true;
}

/* Counts a reference. A node met for the first time joins the list `*unvisited`. */
static bool reach(struct mod_heap *heap, node_id id, node_id *unvisited)
{
    if (id >= heap->space.end || tally_of(heap, id)->references == UINT32_MAX / 2)
        return false;
    if (tally_of(heap, id)->references++ > 0)
        return true;
    tally_of(heap, id)->note = *unvisited;
    *unvisited = id;
    return is_intact(heap, id) &&
           mod_space_claim(&heap->space, id, lines_for(size_of(node_at(heap, id))));
}

/* A node's links must have been reached. Each rule leads down a finite order, so no cycle passes.
 */
static bool is_valid(const struct mod_heap *heap, const struct node *node)
{
    switch (node->kind) {
    case NODE_MAP:
    case NODE_SET:
    case NODE_ENTRY:
        return mod_map_is_valid(heap, node);
    case NODE_VECTOR:
        return mod_vector_is_valid(heap, node);
    case NODE_STACK:
        return mod_stack_is_valid(heap, node);
    case NODE_QUEUE:
    case NODE_BUNDLE:
    case NODE_ELEMENT:
        return mod_queue_is_valid(heap, node);
    case NODE_PARENT:
        return node->links > 0 && node->bytes == node->links * sizeof(uint32_t);
    default:
        return false;
    }
}

static bool walk(struct mod_heap *heap, node_id root)
{
    node_id unvisited = 0;
    if (!reach(heap, root, &unvisited))
        return false;
    while (unvisited) {
        struct tally *tally = tally_of(heap, unvisited);
        const struct node *node = node_at(heap, unvisited);
        unvisited = tally->note;
        tally->note = 0;

        const node_id *links = links_of(node);
        for (size_t i = 0; i < node->links && links[i] < heap->space.end; i++)
            __builtin_prefetch(node_at(heap, links[i]));
        for (size_t i = 0; i < node->links; i++) {
            if (!reach(heap, links[i], &unvisited))
                return false;
        }
        if (!is_valid(heap, node))
            return false;
    }
    return true;
}

static bool is_whole_structure(const struct node *node)
{
    return node->kind == NODE_VECTOR ||
           (node->kind >= NODE_MAP && node->kind <= NODE_QUEUE && node->level == 0);
}

/* Gives a handle its version, once that has been walked. */
static bool restore(struct mod_heap *heap, struct mod_ds *ds, node_id version)
{
    const struct name *name = name_at(heap, ds->slot);
    ds->working = ds->committed = version;
    if (ds->slot >= heap->slots_used)
        heap->slots_used = ds->slot + 1;
    return name->check == name_check(name, ds->slot) && name->text[MOD_MAX_NAME] == '\0' &&
           (ds->is_parent || is_whole_structure(node_at(heap, version)));
}

static bool restore_siblings(struct mod_heap *heap, struct mod_ds *parent)
{
    const struct node *node = node_at(heap, parent->committed);
    for (size_t i = 0; i < node->links; i++) {
        uint32_t slot = ((const uint32_t *)payload_of(node))[i];
        if (slot >= heap->slots || heap->named[slot].committed)
            return false;
        heap->named[slot].parent = parent;
        if (!walk(heap, links_of(node)[i]) || !restore(heap, &heap->named[slot], links_of(node)[i]))
            return false;
    }
    return true;
}

static bool restore_root(struct mod_heap *heap, struct mod_ds *ds)
{
    if (!walk(heap, ds->committed))
        return false;
    ds->is_parent = node_at(heap, ds->committed)->kind == NODE_PARENT;
    return restore(heap, ds, ds->committed) && (!ds->is_parent || restore_siblings(heap, ds));
}

static bool read_heap(struct mod_heap *heap, node_id *log)
{
    for (uint32_t slot = 0; slot < heap->slots; slot++) {
        if (!read_word(heap, FIRST_ROOT_WORD + slot, &heap->named[slot].committed))
            return false;
    }
    if (!read_word(heap, LOG_WORD, log) || (*log && !read_log(heap, *log)))
        return false;

    for (uint32_t slot = 0; slot < heap->slots; slot++) {
        struct mod_ds *ds = &heap->named[slot];
        if (ds->committed && !ds->parent && !restore_root(heap, ds))
            return false;
    }
    return true;
}

enum mod_status mod_recover(struct mod_heap *heap)
{
    node_id log = 0;
    if (!read_heap(heap, &log))
        return MOD_CORRUPT;

    mod_commit_adopt(heap, &((struct header *)heap->medium.base)->magic);
    for (uint32_t word = 0; word < FIRST_ROOT_WORD + heap->slots; word++)
        mod_commit_adopt(heap, word_at(heap, word));
    mod_commit_settle(heap);

    if (log) {
        mod_commit_apply_log(heap, node_at(heap, log));
        mod_commit_settle(heap); /* the log's lines are free from here on */
    }
    return heap->medium.failed ? MOD_IO_FAILED : MOD_OK;
}
