#include "sites.h"

#include "modules.h"

enum { MAX_DEPTH = 128 };

/* A ring, so that deep recursion keeps its innermost calls. */
static _Thread_local struct {
    unsigned depth, remembered;
    struct frame frames[MAX_DEPTH];
} calls;

static const struct frame *caller(unsigned distance)
{
    return &calls.frames[(calls.depth - distance) % MAX_DEPTH];
}

struct site site_at(uintptr_t pc)
{
    struct site site = {0};
    for (unsigned next = 0, count = 0; next <= calls.remembered && count < SITE_FRAMES; next++) {
        uintptr_t address = next == 0 ? pc : caller(next)->return_address;
        const struct module *module = modules_at(address);
        if (module && module->kind != MODULE_LIBC && module->kind != MODULE_RUNTIME)
            site.frames[count++] =
                (uint64_t)module->number << MODULE_SHIFT | (address - module->bias);
    }
    return site;
}

uintptr_t sites_return_address(void)
{
    return calls.remembered > 0 ? caller(1)->return_address : 0;
}

void sites_enter(struct frame frame)
{
    /* Frames that are no deeper in the stack than this one were left by longjmp(). */
    while (calls.remembered > 0 && caller(1)->stack <= frame.stack)
        sites_leave();
    calls.frames[calls.depth++ % MAX_DEPTH] = frame;
    calls.remembered = MIN(calls.remembered + 1, MAX_DEPTH);
}

const struct frame *sites_leave(void)
{
    if (calls.remembered == 0)
        return NULL;
    calls.remembered--;
    calls.depth--;
    return caller(0);
}
