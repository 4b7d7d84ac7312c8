/*
 * Fresh nodes, from which updates build shadows.
 *
 * An update neither flushes nor counts references: the commit does both. So a
 * section is undone by freeing its fresh nodes, and a structure's code is that
 * of a plain functional one.
 *
 * Each function that returns a node returns NULL on failure, with the cause in
 * heap->failure. The update must then stop, and may leave its shadow half made.
 */
#ifndef MOD_SHADOW_H
#define MOD_SHADOW_H

#include "heap.h"

/* Makes a node with this header, whose payload and links the caller must fill. */
struct node *mod_shadow_new(struct mod_heap *heap, node_id *id, struct node header);

/*
 * These return the node at `*id` in a form that may be written, and point `*id`
 * at that. It is a copy, unless no other version has the node (thesis 4.4).
 */

/* With `removed` links from `index` replaced by `added` ones, for the caller to fill. */
struct node *mod_shadow_splice(struct mod_heap *heap, node_id *id, size_t index, size_t removed,
                               size_t added);

/* With its payload cut or extended. The node has no links. */
struct node *mod_shadow_resize(struct mod_heap *heap, node_id *id, size_t bytes);

static inline struct node *mod_shadow_edit(struct mod_heap *heap, node_id *id)
{
    return mod_shadow_splice(heap, id, 0, 0, 0);
}

/* Says that a node has left the shadow. If no other version has it, it is free at once. */
void mod_shadow_discard(struct mod_heap *heap, node_id id);

/* Says that two handles may now reach the fresh nodes, so that none is written again. */
static inline void mod_shadow_share(struct mod_heap *heap)
{
    heap->fresh_shared = heap->fresh_count;
}

/* Readies every fresh node to be written again. If the disk is full, the section has failed. */
void mod_shadow_prepare(struct mod_heap *heap);

/* Frees the fresh nodes with no reference, and checksums and flushes any others. True if any. */
bool mod_shadow_seal(struct mod_heap *heap);

/* Ends the shadow. Sealed nodes are now committed ones, and any others are freed. */
void mod_shadow_finish(struct mod_heap *heap);

#endif
