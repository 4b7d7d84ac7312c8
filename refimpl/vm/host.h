/* The host's memory, as opposed to the modelled machine's. */
#ifndef PERDURE_VM_HOST_H
#define PERDURE_VM_HOST_H

#include <stdio.h>
#include <stdlib.h>

static inline void *host_checked(void *memory)
{
    if (!memory) {
        (void)fputs("perdure: the host is out of memory\n", stderr);
        abort();
    }
    return memory;
}

static inline void *host_zeroed(size_t count, size_t size)
{
    return host_checked(calloc(count, size));
}

static inline void *host_resized(void *memory, size_t count, size_t size)
{
    return host_checked(realloc(memory, count * size));
}

#endif
