/* A trace does not say what its program mapped, so its process may touch any page. */
#ifndef PERDURE_PAGING_SPAWN_H
#define PERDURE_PAGING_SPAWN_H

#include <perdure/vm/system.h>

/* The system must have no limit on its tables; then nothing here can fail. */
static inline uint32_t spawn_fully_mapped(struct perdure_vm *vm)
{
    uint32_t process = 0;
    uint64_t address = 0;
    perdure_vm_spawn(vm, &process);
    perdure_vm_map(vm, process, PERDURE_PAGE_LIMIT * PERDURE_PAGE_BYTES, PERDURE_READ_WRITE,
                   PERDURE_PLACE_FIXED, &address);
    return process;
}

#endif
