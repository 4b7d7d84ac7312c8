#include "capture.h"

enum { MAX_DEPTH = 200 };

static enum author author_of(enum module_kind kind)
{
    return kind == MODULE_OWN ? BY_PROGRAM : kind == MODULE_OTHER ? BY_LIBRARY : BY_PRIMITIVE;
}

struct walk {
    const struct modules *modules;
    struct site site;
    unsigned count;
    place in_library; /* the innermost frame that is not the program's own */
};

static void add_frame(struct walk *walk, uintptr_t address)
{
    const struct module *module = modules_at(walk->modules, address - 1);
    if (!module)
        return;
    if (module->kind == MODULE_OWN) {
        walk->site.frames[walk->count++] = place_in(module, address);
    } else if (walk->count == 0) {
        walk->site.author = MAX(walk->site.author, author_of(module->kind));
        if (!walk->in_library && module->kind != MODULE_C_LIBRARY)
            walk->in_library = place_in(module, address);
    }
}

/* Calls that an exception or longjmp() has left are still in the ring, but not on the stack. */
struct site stack_site(struct capture *capture)
{
    const struct task *task = capture_task(capture);
    const struct frame *frame = task->frame;
    struct walk walk = {&capture->modules, .site.is_in_transaction = task->transactions > 0};
    add_frame(&walk, frame->pc);
    uintptr_t floor = frame->registers[RSP];
    for (int depth = 0; frame->calls && depth < MAX_DEPTH && walk.count < SITE_FRAMES; depth++) {
        const struct call *call = (struct call *)(uintptr_t)ring_step(frame->calls, -depth);
        if (!call->slot)
            break;
        if (call->slot < floor || *(uintptr_t *)call->slot != call->return_address)
            continue;
        floor = call->slot + WORD;
        add_frame(&walk, call->return_address);
    }
    if (walk.count == 0)
        walk.site.frames[0] = walk.in_library;
    return walk.site;
}
