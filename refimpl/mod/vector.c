/*
 * The vector: a radix tree with its leaves at level 0. Every child but the last
 * is full, so an index is a path. A leaf holds as many elements as fit in
 * LEAF_BYTES, rounded down to a power of two, and at least one.
 */
#include "section.h"
#include "shadow.h"
#include "structure.h"

enum { LEAF_BITS = 9, LEAF_BYTES = 1 << LEAF_BITS, BRANCH_BITS = 7, WIDTH = 1 << BRANCH_BITS };
enum { MAX_LEVEL = (32 + BRANCH_BITS - 1) / BRANCH_BITS };

static struct vector_node *vector_of(const struct node *node)
{
    return payload_of(node);
}

/* A full node of this level holds 2 to the power of this many elements. */
static unsigned capacity_bits(size_t element_size, unsigned level)
{
    unsigned size_bits = 63 - (unsigned)__builtin_clzll(2 * element_size - 1);
    return (size_bits < LEAF_BITS ? LEAF_BITS - size_bits : 0) + level * BRANCH_BITS;
}

static uint64_t capacity(size_t element_size, unsigned level)
{
    return UINT64_C(1) << capacity_bits(element_size, level);
}

/* Which child of a branch at `level` holds the index. */
static size_t digit(size_t index, size_t element_size, unsigned level)
{
    return index >> capacity_bits(element_size, level - 1) & (WIDTH - 1);
}

static char *element_in(const struct node *leaf, size_t index, size_t size)
{
    return vector_of(leaf)->elements + (index & (capacity(size, 0) - 1)) * size;
}

static node_id *branch_links(const struct node *branch)
{
    return (node_id *)vector_of(branch)->elements;
}

bool mod_vector_is_valid(const struct mod_heap *heap, const struct node *node)
{
    size_t size = node->bytes >= sizeof(struct vector_node) ? vector_of(node)->element_size : 0;
    if (size == 0 || size > MOD_MAX_BYTES || node->level > MAX_LEVEL ||
        node->count > capacity(size, node->level))
        return false;
    if (node->level == 0)
        return node->links == 0 && node->bytes == sizeof(struct vector_node) + node->count * size;

    uint64_t count = 0;
    for (size_t i = 0; i < node->links; i++) {
        const struct node *child = node_at(heap, links_of(node)[i]);
        if (child->kind != NODE_VECTOR || child->level != node->level - 1 || child->count == 0 ||
            vector_of(child)->element_size != size || count != i * capacity(size, child->level))
            return false;
        count += child->count;
    }
    return node->bytes == sizeof(struct vector_node) && count == node->count && count > 0;
}

static inline struct mod_bytes descend(const struct mod_heap *heap, const struct node *node,
                                       size_t index, size_t size)
{
    for (unsigned level = node->level; level > 0; level--)
        node = node_at(heap, branch_links(node)[digit(index, size, level)]);
    return (struct mod_bytes){element_in(node, index, size), size};
}

/* For the commonest size, the arithmetic is then on constants, and waits for no load. */
static inline struct mod_bytes element_at(const struct mod_heap *heap, const struct node *top,
                                          size_t index)
{
    size_t size = vector_of(top)->element_size;
    return size == sizeof(uint64_t) ? descend(heap, top, index, sizeof(uint64_t))
                                    : descend(heap, top, index, size);
}

/* Copies the path to an element, and returns where that may be written; or NULL. */
static char *edit_element(struct mod_heap *heap, node_id *id, size_t index)
{
    for (struct node *node; (node = mod_shadow_edit(heap, id));) {
        size_t size = vector_of(node)->element_size;
        if (node->level == 0)
            return element_in(node, index, size);
        id = &branch_links(node)[digit(index, size, node->level)];
        prefetch_node(heap, *id, lines_for(size_of_shape(LEAF_BYTES, 0)));
    }
    return NULL;
}

static bool new_empty(struct mod_heap *heap, node_id *id, size_t size, unsigned level)
{
    struct node *node = mod_structure_new(heap, id, (struct type){MOD_VECTOR, size});
    if (node)
        node->level = (uint8_t)level;
    return node;
}

/* Puts a new top over a tree that is full. */
static bool deepen(struct mod_heap *heap, node_id *id)
{
    node_id old_id = *id;
    const struct node *old = node_at(heap, old_id);
    if (!new_empty(heap, id, vector_of(old)->element_size, old->level + 1U))
        return false;
    struct node *top = mod_shadow_splice(heap, id, 0, 0, 1);
    if (top) {
        top->count = old->count;
        branch_links(top)[0] = old_id;
    }
    return top;
}

static void push(struct mod_heap *heap, node_id *id, struct mod_bytes element)
{
    size_t index = node_at(heap, *id)->count;
    if (index == capacity(element.size, node_at(heap, *id)->level) && !deepen(heap, id))
        return;
    for (unsigned level = node_at(heap, *id)->level; level > 0; level--) {
        size_t child = digit(index, element.size, level);
        bool is_new = child == node_at(heap, *id)->links;
        struct node *branch = mod_shadow_splice(heap, id, child, 0, is_new);
        if (!branch)
            return;
        branch->count++;
        id = &branch_links(branch)[child];
        if (is_new && !new_empty(heap, id, element.size, level - 1))
            return;
    }
    struct node *leaf = mod_shadow_resize(heap, id, node_at(heap, *id)->bytes + element.size);
    if (leaf) {
        leaf->count++;
        put_bytes(element_in(leaf, index, element.size), element);
    }
}

/* Discards a subtree of one element, which is a chain. */
static void discard_chain(struct mod_heap *heap, node_id id)
{
    while (id) {
        const struct node *node = node_at(heap, id);
        node_id child = node->links ? branch_links(node)[0] : 0;
        mod_shadow_discard(heap, id);
        id = child;
    }
}

static void remove_last(struct mod_heap *heap, node_id *id, size_t size)
{
    for (const struct node *old; (old = node_at(heap, *id))->level > 0;) {
        size_t last = old->links - 1U;
        node_id child = branch_links(old)[last];
        bool empties = node_at(heap, child)->count == 1;
        struct node *branch = mod_shadow_splice(heap, id, last, empties, 0);
        if (!branch)
            return;
        branch->count--;
        if (empties) {
            discard_chain(heap, child);
            return;
        }
        id = &branch_links(branch)[last];
    }
    struct node *leaf = mod_shadow_resize(heap, id, node_at(heap, *id)->bytes - size);
    if (leaf)
        leaf->count--;
}

static void pop(struct mod_heap *heap, node_id *id)
{
    node_id old = *id;
    size_t size = vector_of(node_at(heap, old))->element_size;
    if (node_at(heap, old)->count == 1) {
        if (new_empty(heap, id, size, 0))
            discard_chain(heap, old);
        return;
    }
    remove_last(heap, id, size);
    if (!heap->failure && node_at(heap, *id)->links == 1) {
        old = *id;
        *id = branch_links(node_at(heap, old))[0];
        mod_shadow_discard(heap, old);
    }
}

static void check_index(struct access *access, size_t index)
{
    if (!access->status && index >= access->top->count)
        access->status = MOD_NOT_FOUND;
}

static void check_element(struct access *access, struct mod_bytes element)
{
    if (!access->status && element.size != vector_of(access->top)->element_size)
        access->status = MOD_INVALID;
}

enum mod_status mod_vector_get(struct mod_ds *vector, size_t index, struct mod_buffer *element)
{
    struct access read = read_begin(vector, MOD_VECTOR);
    check_index(&read, index);
    if (!read.status)
        read.status = deliver(element_at(read.heap, read.top, index), element);
    return read_end(&read);
}

enum mod_status mod_vector_set(struct mod_ds *vector, size_t index, struct mod_bytes element)
{
    struct access update = mod_update_begin(vector, MOD_VECTOR, REPLACES);
    check_element(&update, element);
    check_index(&update, index);
    char *place = update.status ? NULL : edit_element(update.heap, &vector->working, index);
    if (place)
        put_bytes(place, element);
    return mod_update_end(&update);
}

enum mod_status mod_vector_swap(struct mod_ds *vector, size_t first, size_t second)
{
    struct access update = mod_update_begin(vector, MOD_VECTOR, REPLACES);
    check_index(&update, first);
    check_index(&update, second);
    if (!update.status && first != second) {
        size_t size = vector_of(update.top)->element_size;
        /* What the first path copies, the second changes in place, so `a` stays good. */
        char *a = edit_element(update.heap, &vector->working, first);
        char *b = a ? edit_element(update.heap, &vector->working, second) : NULL;
        for (size_t i = 0; b && i < size; i++) {
            char byte = a[i];
            a[i] = b[i];
            b[i] = byte;
        }
    }
    return mod_update_end(&update);
}

enum mod_status mod_vector_push(struct mod_ds *vector, struct mod_bytes element)
{
    struct access update = mod_update_begin(vector, MOD_VECTOR, ADDS);
    check_element(&update, element);
    if (!update.status)
        push(update.heap, &vector->working, element);
    return mod_update_end(&update);
}

enum mod_status mod_vector_pop(struct mod_ds *vector, struct mod_buffer *element)
{
    struct access update = mod_update_begin(vector, MOD_VECTOR, REMOVES);
    check_index(&update, 0);
    if (!update.status)
        update.status =
            deliver(element_at(update.heap, update.top, update.top->count - 1), element);
    if (!update.status)
        pop(update.heap, &vector->working);
    return mod_update_end(&update);
}
