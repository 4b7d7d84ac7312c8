/* The operations that every structure has. */
#include "structure.h"

#include "section.h"
#include "shadow.h"

#include <stdlib.h>

struct node *mod_structure_new(struct mod_heap *heap, node_id *id, struct type type)
{
    static const uint32_t payload_bytes[] = {
        [MOD_MAP] = sizeof(struct map_branch),     [MOD_SET] = sizeof(struct map_branch),
        [MOD_VECTOR] = sizeof(struct vector_node), [MOD_STACK] = 0,
        [MOD_QUEUE] = sizeof(struct queue_node),
    };
    struct node shape = {.kind = (uint8_t)type.kind, .bytes = payload_bytes[type.kind]};
    struct node *node = mod_shadow_new(heap, id, shape);
    if (node)
        memset(payload_of(node), 0, shape.bytes);
    if (node && type.kind == MOD_VECTOR)
        ((struct vector_node *)payload_of(node))->element_size = (uint32_t)type.element_size;
    return node;
}

enum mod_kind mod_kind_of(struct mod_ds *ds)
{
    struct access read = read_begin(ds, MOD_NONE);
    enum mod_kind kind = read.status ? MOD_NONE : read.top->kind;
    read_end(&read);
    return kind;
}

size_t mod_count(struct mod_ds *ds)
{
    struct access read = read_begin(ds, MOD_NONE);
    size_t count = read.status ? 0 : read.top->count;
    read_end(&read);
    return count;
}

enum mod_status mod_clear(struct mod_ds *ds)
{
    struct access update = mod_update_begin(ds, MOD_NONE, REMOVES);
    if (!update.status && update.top->count > 0)
        mod_structure_new(ds->heap, &ds->working, type_of(update.top));
    return mod_update_end(&update);
}

/* Every structure keeps its links in the order of iteration, so one walk serves all. */
struct mod_iterator {
    struct mod_ds *copy;
    size_t depth;
    struct visit {
        const struct node *node;
        uint32_t items_done, links_done;
    } path[MAX_DEPTH];
};

enum mod_status mod_iterate(struct mod_ds *ds, struct mod_iterator **iterator)
{
    struct mod_iterator *made = calloc(1, sizeof *made);
    enum mod_status status = made ? mod_copy(ds, &made->copy) : MOD_NO_MEMORY;
    if (status) {
        free(made);
        return status;
    }
    made->path[made->depth++].node = node_at(ds->heap, made->copy->working);
    *iterator = made;
    return MOD_OK;
}

/* Finds an item that is in the node itself. */
static bool own_item(const struct node *node, uint32_t index, struct mod_item *item)
{
    if (node->kind == NODE_VECTOR && node->level == 0 && index < node->count) {
        const struct vector_node *leaf = payload_of(node);
        size_t size = leaf->element_size;
        *item = (struct mod_item){.value = {leaf->elements + index * size, size}};
        return true;
    }
    if (index > 0 || node->count == 0)
        return false;
    if (node->kind == NODE_ENTRY)
        *item = item_of_entry(node);
    else if (node->kind == NODE_ELEMENT || node->kind == NODE_STACK)
        *item = (struct mod_item){.value = bytes_of(node)};
    else
        return false;
    return true;
}

enum mod_status mod_next(struct mod_iterator *iterator, struct mod_item *item)
{
    if (is_inherited(iterator->copy->heap))
        return MOD_FORKED;
    if (!iterator->copy->working)
        return MOD_DROPPED;
    while (iterator->depth > 0) {
        struct visit *visit = &iterator->path[iterator->depth - 1];
        const struct node *node = visit->node;
        if (own_item(node, visit->items_done, item)) {
            visit->items_done++;
            return MOD_OK;
        }
        uint32_t link = visit->links_done++;
        /* The last link takes its node's place, so that a list needs no depth. */
        if (visit->links_done >= node->links)
            iterator->depth--;
        if (link < node->links) {
            const struct node *child = node_at(iterator->copy->heap, links_of(node)[link]);
            iterator->path[iterator->depth++] = (struct visit){.node = child};
        }
    }
    return MOD_NOT_FOUND;
}

void mod_iterator_close(struct mod_iterator *iterator)
{
    if (iterator)
        mod_release(iterator->copy);
    free(iterator);
}
