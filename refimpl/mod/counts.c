#include "counts.h"

static size_t common_prefix(const node_id *a, const node_id *b, size_t limit)
{
    enum { STRIDE = 8 };
    size_t length = 0;
    while (length + STRIDE <= limit && memcmp(a + length, b + length, STRIDE * sizeof *a) == 0)
        length += STRIDE;
    while (length < limit && a[length] == b[length])
        length++;
    return length;
}

static bool append(struct few_links *few, node_id link)
{
    if (few->count == FEW)
        return false;
    few->links[few->count++] = link;
    return true;
}

/*
 * Pairs equal links of a copy and its origin, and lists the rest of each. Fails if
 * they are many. Any pairing is sound. This one is greedy, and sees through a link
 * that was added, removed, replaced or moved.
 */
static bool compare(const struct mod_heap *heap, struct fresh *copy)
{
    const struct node *node = node_at(heap, copy->id), *origin = node_at(heap, copy->origin);
    const node_id *mine = links_of(node), *theirs = links_of(origin);
    size_t my_rest = node->links, their_rest = origin->links;
    copy->gained.count = copy->lost.count = 0;
    for (;;) {
        size_t paired = common_prefix(mine, theirs, my_rest < their_rest ? my_rest : their_rest);
        mine += paired, my_rest -= paired;
        theirs += paired, their_rest -= paired;
        if (my_rest == 0 && their_rest == 0)
            return true;

        bool only_gains = their_rest == 0 || (my_rest > 1 && mine[1] == theirs[0]);
        bool only_loses = !only_gains && (my_rest == 0 || (their_rest > 1 && *mine == theirs[1]));
        if ((!only_loses && !append(&copy->gained, *mine++)) ||
            (!only_gains && !append(&copy->lost, *theirs++)))
            return false;
        my_rest -= !only_loses;
        their_rest -= !only_gains;
    }
}

/*
 * Both walks recurse on all links but the last, so their depth is that of a
 * tree, which validation bounds, and never the length of a list.
 */

void mod_counts_hold(struct mod_heap *heap, node_id id) /* NOLINT(misc-no-recursion) */
{
    while (id && tally_of(heap, id)->references++ == 0) {
        const node_id *links = links_of(node_at(heap, id));
        size_t count = node_at(heap, id)->links;
        struct fresh *copy = &heap->fresh[tally_of(heap, id)->note];
        if (copy->origin && tally_of(heap, copy->origin)->note == 0 && compare(heap, copy)) {
            tally_of(heap, copy->origin)->note = id;
            links = copy->gained.links;
            count = copy->gained.count;
        }
        for (; count > 1; count--)
            mod_counts_hold(heap, *links++);
        id = count ? *links : 0;
    }
}

void mod_counts_drop(struct mod_heap *heap, node_id id) /* NOLINT(misc-no-recursion) */
{
    while (id && --tally_of(heap, id)->references == 0) {
        const node_id *links = links_of(node_at(heap, id));
        size_t count = node_at(heap, id)->links;
        node_id heir = tally_of(heap, id)->note;
        if (heir) {
            const struct few_links *lost = &heap->fresh[tally_of(heap, heir)->note].lost;
            links = lost->links;
            count = lost->count;
        }
        tally_of(heap, id)->note = heap->retired;
        heap->retired = id;
        heap->retired_lines += lines_for(size_of(node_at(heap, id)));

        for (; count > 1; count--)
            mod_counts_drop(heap, *links++);
        id = count ? *links : 0;
    }
}

void mod_counts_disinherit(struct mod_heap *heap)
{
    for (uint32_t i = 0; i < heap->fresh_count; i++) {
        const struct fresh *heir = &heap->fresh[i];
        struct tally *origin = tally_of(heap, heir->origin);
        if (origin->references == 0 || origin->note != heir->id)
            continue;
        origin->note = 0;
        const struct node *node = node_at(heap, heir->id);
        for (size_t link = 0; link < node->links; link++)
            tally_of(heap, links_of(node)[link])->references++;
        for (size_t link = 0; link < heir->gained.count; link++)
            tally_of(heap, heir->gained.links[link])->references--; /* it held these already */
    }
}
