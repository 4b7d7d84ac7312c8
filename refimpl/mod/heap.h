/* An open heap. All of this is in DRAM, and recovery builds it anew. */
#ifndef MOD_HEAP_H
#define MOD_HEAP_H

#include "format.h"
#include "lock.h"
#include "medium.h"
#include "space.h"

#define NO_SLOT UINT32_MAX

/* A named structure, a parent of siblings, or a copy. */
struct mod_ds {
    struct mod_heap *heap;
    node_id working;   /* the version that reads and updates see */
    node_id committed; /* holds a reference; equal to `working` between sections */
    uint32_t slot;     /* of its name; NO_SLOT for a copy */
    bool changed;      /* it is in the heap's list of those */
    bool released;     /* a copy that goes when the section ends */
    bool is_parent;
    struct mod_ds *parent; /* of a sibling, whose own root word is then empty */
    struct mod_ds *next_changed;
    struct mod_ds *next_copy, **link_to_copy;
};

enum { FEW = 3 };

struct few_links {
    uint32_t count;
    node_id links[FEW];
};

/* A node of the open section, and the committed node of which it is a changed copy, if any. */
struct fresh {
    node_id id;
    node_id origin;
    struct few_links gained, lost; /* how it differs, if it is its origin's heir: see counts.h */
};

struct mod_heap {
    bool *is_owned; /* by this process: see process.h */
    struct medium medium;
    uint64_t hash_seed;
    uint32_t slots;
    int file;
    struct mod_heap *next_in_process;

    struct lock lock; /* guards all below, and the named handles */

    struct space space;
    struct mod_ds *named; /* by slot */
    uint32_t slots_used;  /* no later slot has been in use */
    struct mod_ds *copies;

    /* Left by the last commit for the next fence: see commit.c. */
    uint64_t *unsettled;
    node_id retired;
    size_t retired_lines;

    /* The open section. */
    enum mod_status failure;
    bool removing; /* so the reserve may be used */
    struct mod_ds *changed;
    struct fresh *fresh;
    uint32_t fresh_count, fresh_capacity;
    uint32_t fresh_shared; /* this many of them may be in more than one version */

    uint64_t single_commits, sibling_commits, unrelated_commits;
};

/* Every public function asks this before it takes the lock, which a lost thread may hold. */
static inline bool is_inherited(const struct mod_heap *heap)
{
    return !*heap->is_owned;
}

static inline struct node *node_at(const struct mod_heap *heap, node_id id)
{
    return (struct node *)(heap->medium.base + (size_t)id * LINE);
}

static inline struct tally *tally_of(const struct mod_heap *heap, node_id id)
{
    return &heap->space.tallies[id];
}

/* For a node that is about to be copied: its lines and its tally then arrive together. */
static inline void prefetch_node(const struct mod_heap *heap, node_id id, size_t lines)
{
    __builtin_prefetch(tally_of(heap, id));
    for (size_t line = 0; line < lines; line++)
        __builtin_prefetch((const char *)node_at(heap, id) + line * LINE);
}

static inline uint64_t *word_at(const struct mod_heap *heap, uint32_t word)
{
    return (uint64_t *)(heap->medium.base + LINE) + word;
}

static inline struct name *name_at(const struct mod_heap *heap, uint32_t slot)
{
    return (struct name *)(heap->medium.base + (first_name_line(heap->slots) + slot) * LINE);
}

/* Opens and locks the file, creates a heap in it if need be, checks its header and maps it. */
enum mod_status mod_file_open(struct mod_heap *heap, const char *path,
                              const struct mod_options *options);

/* Builds the rest of the heap from the file, which it changes only if all is well. */
enum mod_status mod_recover(struct mod_heap *heap);

#endif
