#include "path.h"

#include "session.h"

struct path *path;

static _Noreturn void diverged(uintptr_t pc)
{
    give_up(pc, "the program did not repeat itself: it must do the same whenever it reads the "
                "same, and not depend on the time, on chance or on addresses");
}

struct choice *path_choose(uint32_t span, uintptr_t pc)
{
    if (path->position == MAX_CHOICES)
        give_up(pc, "one run made more than %d choices", MAX_CHOICES);
    struct choice *choice = &path->choices[path->position++];
    if (path->position > path->length) {
        *choice = (struct choice){.span = span, .end = span};
        path->length = path->position;
    } else if (choice->span != span) {
        diverged(pc);
    }
    choice->next = choice->pick + 1;
    choice->is_read = false;
    return choice;
}

void path_check_repeated(void)
{
    if (path->position < path->length)
        diverged(0);
}

bool path_advance(void)
{
    for (; path->length > 0; path->length--) {
        struct choice *last = &path->choices[path->length - 1];
        if (last->next < last->end) {
            last->pick = last->next;
            return true;
        }
    }
    return false;
}
