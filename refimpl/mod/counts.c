#include "counts.h"

struct span {
    size_t first, end;
};

/*
 * The links of `node` that lie between the prefix and the suffix that it has in
 * common with `other`. Swapping the two gives the same prefix and suffix.
 */
static struct span own_links(const struct mod_heap *heap, node_id id, node_id other_id)
{
    const struct node *node = node_at(heap, id);
    struct span own = {0, node->links};
    if (!other_id || node->links == 0)
        return own;

    const node_id *mine = links_of(node), *theirs = links_of(node_at(heap, other_id));
    size_t their_end = node_at(heap, other_id)->links;
    size_t shorter = own.end < their_end ? own.end : their_end;
    while (own.first < shorter && mine[own.first] == theirs[own.first])
        own.first++;
    for (size_t left = shorter - own.first; left && mine[own.end - 1] == theirs[--their_end];
         left--)
        own.end--;
    return own;
}

/*
 * Both walks recurse on all links but the last, so their depth is that of a
 * tree, which validation bounds, and never the length of a list.
 */

void mod_counts_hold(struct mod_heap *heap, node_id id) /* NOLINT(misc-no-recursion) */
{
    while (id && tally_of(heap, id)->references++ == 0) {
        node_id origin = heap->fresh[tally_of(heap, id)->note].origin;
        if (origin && tally_of(heap, origin)->note == 0)
            tally_of(heap, origin)->note = id;
        else
            origin = 0;

        struct span own = own_links(heap, id, origin);
        const node_id *links = links_of(node_at(heap, id));
        for (; own.first + 1 < own.end; own.first++)
            mod_counts_hold(heap, links[own.first]);
        id = own.first < own.end ? links[own.first] : 0;
    }
}

void mod_counts_drop(struct mod_heap *heap, node_id id) /* NOLINT(misc-no-recursion) */
{
    while (id && --tally_of(heap, id)->references == 0) {
        struct span own = own_links(heap, id, tally_of(heap, id)->note);
        tally_of(heap, id)->note = heap->retired;
        heap->retired = id;
        heap->retired_lines += lines_for(size_of(node_at(heap, id)));

        const node_id *links = links_of(node_at(heap, id));
        for (; own.first + 1 < own.end; own.first++)
            mod_counts_drop(heap, links[own.first]);
        id = own.first < own.end ? links[own.first] : 0;
    }
}

void mod_counts_disinherit(struct mod_heap *heap)
{
    for (uint32_t i = 0; i < heap->fresh_count; i++) {
        struct fresh heir = heap->fresh[i];
        struct tally *origin = tally_of(heap, heir.origin);
        if (origin->references == 0 || origin->note != heir.id)
            continue;
        origin->note = 0;
        const struct node *node = node_at(heap, heir.id);
        struct span own = own_links(heap, heir.id, heir.origin);
        for (size_t link = 0; link < node->links; link++) {
            if (link < own.first || link >= own.end)
                tally_of(heap, links_of(node)[link])->references++;
        }
    }
}
