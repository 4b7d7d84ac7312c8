#include "libc.h"

#include <dlfcn.h>

const struct libc *libc(void)
{
    /* Another library's constructor may come here before ours has run. */
    static struct libc functions;
    if (!functions.utimes) {
#define LOOK_UP(name) *(void **)&functions.name = dlsym(RTLD_NEXT, #name);
        REPLACED_FUNCTIONS(LOOK_UP)
    }
    return &functions;
}
