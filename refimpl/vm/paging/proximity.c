#include "proximity.h"

void proximity_meet(struct proximity *graph, page_id page)
{
    list_reach(&graph->stack, page);
    column_reach(graph->vertices, page);
}

void proximity_learn(struct proximity *graph, page_id page)
{
    if (!list_has(&graph->stack, page))
        return;
    struct vertex *vertices = graph->vertices.at;
    page_id window[SCAN_WINDOW];
    size_t scanned = 0;
    uint64_t unclaimed = ++graph->marks; /* in the window, and no edge leads to it yet */
    for (page_id next = list_newer(&graph->stack, page); next != NO_PAGE && scanned < SCAN_WINDOW;
         next = list_newer(&graph->stack, next)) {
        window[scanned++] = next;
        vertices[next].mark = unclaimed;
    }

    struct vertex *from = &vertices[page];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < from->edge_count; i++) {
        struct edge edge = from->edges[i];
        edge.weight = vertices[edge.to].mark == unclaimed ? edge.weight + 1 : edge.weight - 1;
        vertices[edge.to].mark = 0;
        if (edge.weight > 0)
            from->edges[kept++] = edge;
    }
    for (size_t i = 0; i < scanned && kept < MAX_EDGES; i++)
        if (vertices[window[i]].mark == unclaimed)
            from->edges[kept++] = (struct edge){window[i], 1};
    from->edge_count = kept;
}

static size_t add_unseen(struct proximity *graph, page_id page, page_id *found, size_t count)
{
    const struct vertex *from = &graph->vertices.at[page];
    for (uint32_t i = 0; i < from->edge_count; i++) {
        struct vertex *to = &graph->vertices.at[from->edges[i].to];
        if (to->mark != graph->marks)
            found[count++] = from->edges[i].to;
        to->mark = graph->marks;
    }
    return count;
}

size_t proximity_search(struct proximity *graph, page_id page, page_id *found)
{
    graph->vertices.at[page].mark = ++graph->marks;
    size_t count = add_unseen(graph, page, found, 0);
    size_t expanded = 0;
    for (unsigned depth = 1; depth < SEARCH_DEPTH; depth++)
        for (size_t frontier = count; expanded < frontier; expanded++)
            count = add_unseen(graph, found[expanded], found, count);
    return count;
}

void proximity_free(struct proximity *graph)
{
    list_free(&graph->stack);
    free(graph->vertices.at);
}
