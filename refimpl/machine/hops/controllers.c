#include "hops.h"

#include <string.h>

uint32_t hops_controller_of(const struct hops *hops, uint32_t location)
{
    return hops->line_of[location] % hops->controllers;
}

uint32_t hops_oldest_queued(const struct hops *hops, uint32_t controller)
{
    uint32_t i = 0;
    while (i < hops->queue_length &&
           hops_controller_of(hops, hops->queue[i].location) != controller)
        i++;
    return i;
}

perdure_value hops_stored(const struct perdure_machine *machine, uint32_t location)
{
    const struct hops *hops = &machine->hops;
    for (uint32_t i = hops->queue_length; i > 0; i--)
        if (hops->queue[i - 1].location == location)
            return hops->queue[i - 1].value;
    return machine->cells[location].durable;
}

void hops_accept(struct perdure_machine *machine, uint32_t location, perdure_value value)
{
    struct hops *hops = &machine->hops;
    if (hops->write_queue)
        hops->queue[hops->queue_length++] = (struct hops_store){value, location, false};
    else
        machine->cells[location].durable = value;
}

void hops_retire(struct perdure_machine *machine, uint32_t controller)
{
    struct hops *hops = &machine->hops;
    uint32_t i = hops_oldest_queued(hops, controller);
    machine->cells[hops->queue[i].location].durable = hops->queue[i].value;
    hops->queue_length--;
    memmove(&hops->queue[i], &hops->queue[i + 1], (hops->queue_length - i) * sizeof *hops->queue);
}
