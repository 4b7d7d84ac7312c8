/*
 * The map and the set: a compressed hash-array mapped prefix tree (CHAMP,
 * Steindorfer and Vinju 2015). A set is a map whose values are empty.
 *
 * A branch at level n looks at digit n of the key's hash. It links to its entries
 * and then to its branches, each in the order of their digits. Keys whose digits
 * all agree share a bucket, a branch at the last level that is searched in turn.
 * No branch but the top holds fewer than two entries in all.
 */
#include "section.h"
#include "shadow.h"
#include "structure.h"

enum { DIGIT_BITS = 6, BUCKET_LEVEL = 5, FULL_BRANCH_LINES = 5 };

struct key {
    struct mod_bytes bytes;
    uint32_t hash;
};

static struct key key_of(const struct mod_heap *heap, struct mod_bytes bytes)
{
    return (struct key){bytes, bytes.size <= MOD_MAX_BYTES ? mod_hash(bytes, heap->hash_seed) : 0};
}

static struct map_branch *branch_of(const struct node *node)
{
    return payload_of(node);
}

static node_id *branch_links(const struct node *node)
{
    return (node_id *)(branch_of(node) + 1);
}

static unsigned digit_of(uint32_t hash, unsigned level)
{
    return hash >> level * DIGIT_BITS & ((1U << DIGIT_BITS) - 1);
}

/* A bucket has no digit, and so no bit. */
static uint64_t bit_for(uint32_t hash, unsigned level)
{
    return level < BUCKET_LEVEL ? UINT64_C(1) << digit_of(hash, level) : 0;
}

static size_t ones(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

static size_t entry_index(const struct map_branch *branch, uint64_t bit)
{
    return ones(branch->entries & (bit - 1));
}

static size_t branch_index(const struct map_branch *branch, uint64_t bit)
{
    return ones(branch->entries) + ones(branch->branches & (bit - 1));
}

bool mod_map_is_valid(const struct mod_heap *heap, const struct node *node)
{
    if (node->kind == NODE_ENTRY) {
        const struct map_entry *entry = payload_of(node);
        return node->count == 1 && node->links == 0 && node->bytes >= sizeof *entry &&
               entry->key_size <= node->bytes - sizeof *entry;
    }
    const struct map_branch *branch = branch_of(node);
    if (node->bytes != sizeof *branch || node->level > BUCKET_LEVEL)
        return false;
    bool is_bucket = node->level == BUCKET_LEVEL;
    size_t entries = is_bucket ? node->links : ones(branch->entries);
    if ((is_bucket ? branch->entries : branch->entries & branch->branches) != 0 ||
        entries + ones(branch->branches) != node->links)
        return false;

    uint64_t count = 0;
    for (size_t i = 0; i < node->links; i++) {
        const struct node *child = node_at(heap, branch_links(node)[i]);
        if (i < entries ? child->kind != NODE_ENTRY
                        : child->kind != node->kind || child->level != node->level + 1)
            return false;
        count += child->count;
    }
    return count == node->count && (node->level == 0 || count >= 2);
}

static bool has_key(const struct mod_heap *heap, node_id entry, struct mod_bytes key)
{
    struct mod_bytes own = item_of_entry(node_at(heap, entry)).key;
    return own.size == key.size && (key.size == 0 || memcmp(own.data, key.data, key.size) == 0);
}

/* Where the search for a key ends. */
struct place {
    const struct node *branch;
    size_t index; /* of the link to its entry, or of where that would go */
    enum { VACANT, FOUND, OTHER_KEY } holds;
};

static inline struct place search(const struct mod_heap *heap, const struct node *node,
                                  struct key key, bool for_update)
{
    for (unsigned level = 0; level < BUCKET_LEVEL; level++) {
        const struct map_branch *branch = branch_of(node);
        uint64_t bit = bit_for(key.hash, level);
        if (branch->branches & bit) {
            node_id child = branch_links(node)[branch_index(branch, bit)];
            node = node_at(heap, child);
            if (for_update)
                prefetch_node(heap, child, FULL_BRANCH_LINES);
            else /* where the next link is if the child is full, as most near the top are */
                __builtin_prefetch(branch_links(node) + digit_of(key.hash, level + 1));
            continue;
        }
        struct place place = {node, entry_index(branch, bit), VACANT};
        if (branch->entries & bit) {
            node_id entry = branch_links(node)[place.index];
            if (for_update)
                prefetch_node(heap, entry, 1);
            place.holds = has_key(heap, entry, key.bytes) ? FOUND : OTHER_KEY;
        }
        return place;
    }
    size_t index = 0;
    while (index < node->links && !has_key(heap, branch_links(node)[index], key.bytes))
        index++;
    return (struct place){node, index, index < node->links ? FOUND : VACANT};
}

/* Copies the branches above `level`, adjusting their counts. Returns the link that leads on. */
static node_id *edit_path(struct mod_heap *heap, node_id *id, uint32_t hash, unsigned level,
                          int change)
{
    for (unsigned above = 0; above < level; above++) {
        struct node *node = mod_shadow_edit(heap, id);
        if (!node)
            return NULL;
        node->count += (uint32_t)change;
        id = &branch_links(node)[branch_index(branch_of(node), bit_for(hash, above))];
    }
    return id;
}

/* Takes out the link at `from`, and puts `id` at `to`. */
static void move_link(node_id *links, size_t from, size_t to, node_id id)
{
    if (from < to)
        memmove(links + from, links + from + 1, (to - from) * sizeof *links);
    else
        memmove(links + to + 1, links + to, (from - to) * sizeof *links);
    links[to] = id;
}

/* Makes the branches below `above` that tell two entries apart. Returns 0 on failure. */
static node_id split(struct mod_heap *heap, const struct node *above, node_id entry, uint32_t hash,
                     node_id other)
{
    uint32_t other_hash = key_of(heap, item_of_entry(node_at(heap, other)).key).hash;
    struct node shape = {.kind = above->kind, .count = 2, .bytes = sizeof(struct map_branch)};
    node_id top = 0, *id = &top;
    for (shape.level = above->level + 1;; shape.level++) {
        uint64_t bit = bit_for(hash, shape.level), other_bit = bit_for(other_hash, shape.level);
        bool agree = bit == other_bit && shape.level < BUCKET_LEVEL;
        shape.links = agree ? 1 : 2;
        struct node *node = mod_shadow_new(heap, id, shape);
        if (!node)
            return 0;
        id = branch_links(node);
        if (agree) {
            *branch_of(node) = (struct map_branch){.branches = bit};
        } else {
            *branch_of(node) = (struct map_branch){.entries = bit | other_bit};
            id[bit > other_bit] = entry;
            id[bit <= other_bit] = other;
            return top;
        }
    }
}

static void insert(struct mod_heap *heap, node_id *id, uint32_t hash, struct place place,
                   node_id entry)
{
    unsigned level = place.branch->level;
    bool grows = place.holds != FOUND;
    id = edit_path(heap, id, hash, level, grows);
    struct node *node =
        id ? mod_shadow_splice(heap, id, place.index, 0, place.holds == VACANT) : NULL;
    if (!node)
        return;
    node->count += grows;

    struct map_branch *branch = branch_of(node);
    node_id *links = branch_links(node);
    uint64_t bit = bit_for(hash, level);
    if (place.holds == OTHER_KEY) {
        node_id below = split(heap, node, entry, hash, links[place.index]);
        branch->entries ^= bit;
        branch->branches |= bit;
        move_link(links, place.index, branch_index(branch, bit), below);
        return;
    }
    if (place.holds == FOUND)
        mod_shadow_discard(heap, links[place.index]);
    branch->entries |= bit;
    links[place.index] = entry;
}

/* The highest branch on the key's path, but for the top, that holds just two entries; or none. */
static unsigned level_of_pair(const struct mod_heap *heap, const struct node *node, uint32_t hash,
                              struct place place)
{
    while (node != place.branch) {
        size_t index = branch_index(branch_of(node), bit_for(hash, node->level));
        node = node_at(heap, branch_links(node)[index]);
        if (node->count == 2)
            return node->level;
    }
    return 0;
}

/* Replaces the branches that hold only the entry and one other by that other. */
static void collapse(struct mod_heap *heap, node_id *id, uint32_t hash, unsigned level,
                     node_id survivor)
{
    struct node *node =
        (id = edit_path(heap, id, hash, level, -1)) ? mod_shadow_edit(heap, id) : NULL;
    if (!node)
        return;
    node->count--;
    struct map_branch *branch = branch_of(node);
    uint64_t bit = bit_for(hash, level);
    size_t from = branch_index(branch, bit);
    for (node_id chain = branch_links(node)[from]; chain;) {
        node_id discarded = chain;
        chain = node_at(heap, chain)->links == 1 ? branch_links(node_at(heap, chain))[0] : 0;
        mod_shadow_discard(heap, discarded);
    }
    branch->branches ^= bit;
    branch->entries |= bit;
    move_link(branch_links(node), from, entry_index(branch, bit), survivor);
}

static void erase(struct mod_heap *heap, node_id *id, uint32_t hash, struct place place)
{
    const node_id *links = branch_links(place.branch);
    node_id entry = links[place.index];
    unsigned level = place.branch->level;
    unsigned pair = level_of_pair(heap, node_at(heap, *id), hash, place);
    if (pair) {
        collapse(heap, id, hash, pair - 1, links[1 - place.index]);
    } else {
        id = edit_path(heap, id, hash, level, -1);
        struct node *node = id ? mod_shadow_splice(heap, id, place.index, 1, 0) : NULL;
        if (!node)
            return;
        node->count--;
        branch_of(node)->entries ^= bit_for(hash, level);
    }
    mod_shadow_discard(heap, entry);
}

static node_id new_entry(struct mod_heap *heap, struct mod_bytes key, struct mod_bytes value)
{
    node_id id = 0;
    size_t bytes = sizeof(struct map_entry) + key.size + value.size;
    struct node shape = {.kind = NODE_ENTRY, .count = 1, .bytes = (uint32_t)bytes};
    struct node *node = mod_shadow_new(heap, &id, shape);
    if (node) {
        struct map_entry *entry = payload_of(node);
        entry->key_size = (uint32_t)key.size;
        put_bytes(entry->key_and_value, key);
        put_bytes(entry->key_and_value + key.size, value);
    }
    return id;
}

static enum mod_status put(struct mod_ds *ds, enum mod_kind kind, struct mod_bytes bytes,
                           struct mod_bytes value)
{
    struct mod_heap *heap = ds->heap;
    struct key key = key_of(heap, bytes);
    struct access update = mod_update_begin(ds, kind, ADDS);
    if (!update.status && fits(heap, bytes) && fits(heap, value)) {
        struct place place = search(heap, update.top, key, true);
        node_id entry = kind == MOD_SET && place.holds == FOUND ? 0 : new_entry(heap, bytes, value);
        if (entry)
            insert(heap, &ds->working, key.hash, place, entry);
    }
    return mod_update_end(&update);
}

static inline enum mod_status get(struct mod_ds *ds, enum mod_kind kind, struct mod_bytes bytes,
                                  struct mod_buffer *value)
{
    struct key key = key_of(ds->heap, bytes);
    struct access read = read_begin(ds, kind);
    if (!read.status) {
        struct place place = search(read.heap, read.top, key, false);
        if (place.holds == FOUND) {
            node_id entry = branch_links(place.branch)[place.index];
            read.status = deliver(item_of_entry(node_at(read.heap, entry)).value, value);
        } else {
            read.status = MOD_NOT_FOUND;
        }
    }
    return read_end(&read);
}

static enum mod_status remove_key(struct mod_ds *ds, enum mod_kind kind, struct mod_bytes bytes)
{
    struct key key = key_of(ds->heap, bytes);
    struct access update = mod_update_begin(ds, kind, REMOVES);
    if (!update.status) {
        struct place place = search(update.heap, update.top, key, true);
        if (place.holds == FOUND)
            erase(update.heap, &ds->working, key.hash, place);
        else
            update.status = MOD_NOT_FOUND;
    }
    return mod_update_end(&update);
}

enum mod_status mod_map_put(struct mod_ds *map, struct mod_bytes key, struct mod_bytes value)
{
    return put(map, MOD_MAP, key, value);
}

enum mod_status mod_map_get(struct mod_ds *map, struct mod_bytes key, struct mod_buffer *value)
{
    return get(map, MOD_MAP, key, value);
}

enum mod_status mod_map_remove(struct mod_ds *map, struct mod_bytes key)
{
    return remove_key(map, MOD_MAP, key);
}

enum mod_status mod_set_add(struct mod_ds *set, struct mod_bytes key)
{
    return put(set, MOD_SET, key, (struct mod_bytes){0});
}

enum mod_status mod_set_find(struct mod_ds *set, struct mod_bytes key)
{
    return get(set, MOD_SET, key, NULL);
}

enum mod_status mod_set_remove(struct mod_ds *set, struct mod_bytes key)
{
    return remove_key(set, MOD_SET, key);
}
