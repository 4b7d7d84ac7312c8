#include <perdure/vm/workloads.h>

#include "../random.h"

#include <string.h>

void perdure_sweep_run(struct perdure_vm *vm, uint32_t process, struct perdure_sweep *sweep)
{
    uint64_t places = (sweep->bytes - 1) / sweep->step + 1;
    uint64_t random = sweep->seed;
    memset(sweep->statuses, 0, sizeof sweep->statuses);
    sweep->least = UINT64_MAX;
    sweep->greatest = 0;
    for (uint64_t i = 0; i < sweep->count; i++) {
        struct perdure_access access = sweep->first;
        access.address += sweep->step * (sweep->is_random ? random_below(&random, places) : i % places);
        enum perdure_vm_status status = perdure_vm_access(vm, process, &access);
        sweep->statuses[status]++;
        if (status == PERDURE_VM_OK && access.value < sweep->least)
            sweep->least = access.value;
        if (status == PERDURE_VM_OK && access.value > sweep->greatest)
            sweep->greatest = access.value;
    }
}
