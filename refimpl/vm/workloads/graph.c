#include <perdure/vm/workloads.h>

#include "../host.h"
#include "../random.h"

enum { EDGE_BYTES = 12, VERTEX_BYTES = 8 };

struct perdure_graph {
    uint32_t vertices;
    uint32_t *first_edge;   /* of each vertex, and one past the last */
    uint32_t *destinations; /* of the edges, sorted by source */
};

struct edge {
    uint32_t source, destination;
};

/* A bijection, so that the busiest vertices are not also neighbours in memory. */
static uint32_t scrambled(uint32_t vertex, unsigned scale)
{
    uint32_t mask = (UINT32_C(1) << scale) - 1;
    vertex = (vertex * UINT32_C(0x9e3779b1)) & mask;
    vertex ^= vertex >> (scale + 1) / 2;
    return (vertex * UINT32_C(0x85ebca6b)) & mask;
}

/* Each bit of an edge picks a quadrant of the adjacency matrix, with odds 57 : 19 : 19 : 5. */
static struct edge random_edge(uint64_t *random, unsigned scale)
{
    struct edge edge = {0};
    for (unsigned bit = 0; bit < scale; bit++) {
        uint64_t roll = random_below(random, 100);
        unsigned quadrant = (unsigned)((roll >= 57) + (roll >= 76) + (roll >= 95));
        edge.source = edge.source << 1 | quadrant >> 1;
        edge.destination = edge.destination << 1 | (quadrant & 1);
    }
    return (struct edge){scrambled(edge.source, scale), scrambled(edge.destination, scale)};
}

struct perdure_graph *perdure_graph_create(unsigned scale, uint64_t seed)
{
    if (scale < 1 || scale > PERDURE_MAX_GRAPH_SCALE)
        return NULL;
    struct perdure_graph *graph = host_zeroed(1, sizeof *graph);
    graph->vertices = UINT32_C(1) << scale;
    uint32_t edges = graph->vertices * PERDURE_EDGES_PER_VERTEX;
    graph->first_edge = host_zeroed((size_t)graph->vertices + 1, sizeof(uint32_t));
    graph->destinations = host_zeroed(edges, sizeof(uint32_t));

    /* A counting sort that draws the edges twice, to save keeping them. */
    uint64_t random = seed;
    for (uint32_t i = 0; i < edges; i++)
        graph->first_edge[random_edge(&random, scale).source]++;
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        graph->first_edge[vertex + 1] += graph->first_edge[vertex];
    random = seed;
    for (uint32_t i = 0; i < edges; i++) {
        struct edge edge = random_edge(&random, scale);
        graph->destinations[--graph->first_edge[edge.source]] = edge.destination;
    }
    return graph;
}

void perdure_graph_destroy(struct perdure_graph *graph)
{
    if (graph) {
        free(graph->first_edge);
        free(graph->destinations);
    }
    free(graph);
}

enum perdure_vm_status perdure_graph_map(struct perdure_vm *vm, uint32_t process, uint64_t vertices,
                                         uint64_t edges, uint64_t granule,
                                         struct perdure_graph_heap *heap)
{
    if (!granule || granule > UINT32_MAX || vertices > UINT32_MAX || edges > UINT32_MAX)
        return PERDURE_VM_INVALID;
    uint64_t *arrays[] = {&heap->edges, &heap->edge_index, &heap->properties, &heap->incoming,
                          &heap->active};
    enum perdure_vm_status status = PERDURE_VM_OK;
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays && status == PERDURE_VM_OK; i++) {
        uint64_t bytes = i == 0 ? edges * EDGE_BYTES : vertices * VERTEX_BYTES;
        status = perdure_vm_map(vm, process, (bytes + granule - 1) / granule * granule,
                                PERDURE_READ_WRITE, PERDURE_PLACE_IDENTITY, arrays[i]);
    }
    return status;
}

struct accelerator {
    struct perdure_vm *vm;
    uint32_t process;
    const struct perdure_graph *graph;
    struct perdure_graph_heap heap;
    enum perdure_vm_status status; /* of the first access to fail */
};

static void touch(struct accelerator *device, enum perdure_access_kind kind, uint64_t address)
{
    struct perdure_access access = {.address = address, .kind = kind};
    if (device->status == PERDURE_VM_OK)
        device->status = perdure_vm_access(device->vm, device->process, &access);
}

static void touch_vertex(struct accelerator *device, enum perdure_access_kind kind, uint64_t array,
                         uint64_t vertex)
{
    touch(device, kind, array + vertex * VERTEX_BYTES);
}

static void open_vertex(struct accelerator *device, uint32_t vertex)
{
    touch_vertex(device, PERDURE_READ, device->heap.properties, vertex);
    touch_vertex(device, PERDURE_READ, device->heap.edge_index, vertex);
}

static uint32_t follow_edge(struct accelerator *device, uint64_t edge)
{
    uint32_t destination = device->graph->destinations[edge];
    touch(device, PERDURE_READ, device->heap.edges + edge * EDGE_BYTES);
    touch_vertex(device, PERDURE_READ, device->heap.incoming, destination);
    return destination;
}

static void apply(struct accelerator *device, uint32_t vertex)
{
    touch_vertex(device, PERDURE_READ, device->heap.incoming, vertex);
    touch_vertex(device, PERDURE_WRITE, device->heap.properties, vertex);
}

static void pagerank(struct accelerator *device)
{
    const struct perdure_graph *graph = device->graph;
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++) {
        open_vertex(device, vertex);
        for (uint32_t e = graph->first_edge[vertex]; e < graph->first_edge[vertex + 1]; e++)
            touch_vertex(device, PERDURE_WRITE, device->heap.incoming, follow_edge(device, e));
    }
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        apply(device, vertex);
}

static uint32_t busiest_vertex(const struct perdure_graph *graph)
{
    const uint32_t *first = graph->first_edge;
    uint32_t best = 0;
    for (uint32_t vertex = 1; vertex < graph->vertices; vertex++)
        if (first[vertex + 1] - first[vertex] > first[best + 1] - first[best])
            best = vertex;
    return best;
}

static void bfs(struct accelerator *device)
{
    const struct perdure_graph *graph = device->graph;
    uint32_t *queue = host_zeroed(graph->vertices, sizeof *queue);
    bool *is_reached = host_zeroed(graph->vertices, sizeof *is_reached);
    queue[0] = busiest_vertex(graph);
    is_reached[queue[0]] = true;

    for (uint32_t next = 0, queued = 1; next < queued;) {
        uint32_t level_end = queued;
        for (; next < level_end; next++) {
            uint32_t vertex = queue[next];
            touch_vertex(device, PERDURE_READ, device->heap.active, next);
            open_vertex(device, vertex);
            for (uint32_t e = graph->first_edge[vertex]; e < graph->first_edge[vertex + 1]; e++) {
                uint32_t neighbour = follow_edge(device, e);
                if (!is_reached[neighbour]) {
                    is_reached[neighbour] = true;
                    queue[queued++] = neighbour;
                    touch_vertex(device, PERDURE_WRITE, device->heap.incoming, neighbour);
                }
            }
        }
        for (uint32_t i = level_end; i < queued; i++) {
            apply(device, queue[i]);
            touch_vertex(device, PERDURE_WRITE, device->heap.active, i);
        }
    }
    free(queue);
    free(is_reached);
}

enum perdure_vm_status perdure_graph_run(struct perdure_vm *vm, uint32_t process,
                                         const struct perdure_graph *graph,
                                         enum perdure_algorithm algorithm, uint64_t granule)
{
    struct accelerator device = {.vm = vm, .process = process, .graph = graph};
    device.status = perdure_graph_map(vm, process, graph->vertices,
                                      graph->first_edge[graph->vertices], granule, &device.heap);
    if (device.status == PERDURE_VM_OK)
        (algorithm == PERDURE_BFS ? bfs : pagerank)(&device);
    return device.status;
}
