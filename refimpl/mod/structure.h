/* What each of the structures provides, and what they share. */
#ifndef MOD_STRUCTURE_H
#define MOD_STRUCTURE_H

#include "heap.h"

/*
 * Whether a node keeps its structure's rules. It and the nodes that it links to
 * are known to lie within the heap. No operation strays from a structure whose
 * nodes all pass.
 */
bool mod_map_is_valid(const struct mod_heap *heap, const struct node *node);
bool mod_vector_is_valid(const struct mod_heap *heap, const struct node *node);
bool mod_stack_is_valid(const struct mod_heap *heap, const struct node *node);
bool mod_queue_is_valid(const struct mod_heap *heap, const struct node *node);

/* No valid tree is deeper. */
enum { MAX_DEPTH = 24 };

/* The payloads. In an empty structure they are zeros, but for a vector's element size. */

struct map_branch {
    uint64_t entries;  /* a bit for each digit of the hash that leads to an entry */
    uint64_t branches; /* and for each that leads to a branch */
};

struct map_entry {
    uint32_t key_size;
    char key_and_value[];
};

struct vector_node {
    uint32_t element_size;
    char elements[]; /* in a leaf */
};

struct queue_node {
    uint16_t front; /* how many links are in front */
    uint16_t has_middle;
};

struct type {
    enum mod_kind kind;
    size_t element_size; /* of a vector */
};

static inline struct type type_of(const struct node *top)
{
    const struct vector_node *vector = payload_of(top);
    return (struct type){top->kind, top->kind == NODE_VECTOR ? vector->element_size : 0};
}

static inline bool same_type(struct type a, struct type b)
{
    return a.kind == b.kind && a.element_size == b.element_size;
}

/* Points `*id` at a new empty structure. Fails as mod_shadow_new() does. */
struct node *mod_structure_new(struct mod_heap *heap, node_id *id, struct type type);

static inline struct mod_item item_of_entry(const struct node *node)
{
    const struct map_entry *entry = payload_of(node);
    return (struct mod_item){
        {entry->key_and_value, entry->key_size},
        {entry->key_and_value + entry->key_size, node->bytes - sizeof *entry - entry->key_size},
    };
}

static inline struct mod_bytes bytes_of(const struct node *node)
{
    return (struct mod_bytes){payload_of(node), node->bytes};
}

/* memcpy, which must not be given NULL even for no bytes, and is slow on a single word. */
static inline void put_bytes(void *to, struct mod_bytes from)
{
    if (from.size == sizeof(uint64_t))
        memcpy(to, from.data, sizeof(uint64_t));
    else if (from.size > 0)
        memcpy(to, from.data, from.size);
}

static inline enum mod_status deliver(struct mod_bytes bytes, struct mod_buffer *buffer)
{
    if (!buffer)
        return MOD_OK;
    buffer->size = bytes.size;
    if (bytes.size > buffer->capacity)
        return MOD_SHORT_BUFFER;
    put_bytes(buffer->data, bytes);
    return MOD_OK;
}

#endif
