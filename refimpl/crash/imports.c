#include "imports.h"

#include "libc.h"
#include "modules.h"
#include "session.h"

#include <string.h>

enum { MAX_STUBS = 1 << 16 };

/* In thunks.S. */
void call_guarded(void);

/* movabs $function, %r11; jmp *thunk(%rip) */
struct __attribute__((packed)) stub {
    uint8_t load[2];
    uintptr_t function;
    uint8_t jump[6];
    void (*thunk)(void);
};

static struct stub *stubs;
static struct table stub_of_function;

/* These are called often, and never on persistent memory. */
static const char *const harmless[] = {"__cxa_finalize",
                                       "__ctype_b_loc",
                                       "__ctype_tolower_loc",
                                       "__ctype_toupper_loc",
                                       "__errno_location",
                                       "__libc_start_main",
                                       "aligned_alloc",
                                       "calloc",
                                       "free",
                                       "malloc",
                                       "pthread_getspecific",
                                       "pthread_self",
                                       "rand",
                                       "random",
                                       "realloc",
                                       NULL};

/* These hand the program code that no stub leads to. */
static const char *const loaders[] = {"dlopen", "dlsym", "dlvsym", NULL};

/* Another program would find rubbish in an inherited pool. */
static const char *const launchers[] = {
    "execl",   "execle",  "execlp", "execv",       "execve",       "execveat", "execvp",
    "execvpe", "fexecve", "popen",  "posix_spawn", "posix_spawnp", "system",   NULL};

static struct table launcher_addresses;

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

/* A function has one stub, so pointers to it still compare equal. */
static uintptr_t stub_for(uintptr_t function)
{
    uint64_t *address = table_at(&stub_of_function, function);
    require(stub_of_function.count < MAX_STUBS, "guard so many functions");
    if (!*address) {
        struct stub *stub = &stubs[stub_of_function.count];
        *stub = (struct stub){{0x49, 0xbb}, function, {0xff, 0x25}, call_guarded};
        *address = (uintptr_t)stub;
    }
    return *address;
}

static void guard_import(struct import import)
{
    const struct module *owner = modules_at(*import.slot);
    if (!owner || owner->kind == MODULE_INSTRUMENTED || owner->kind == MODULE_RUNTIME ||
        owner->kind == MODULE_HARMLESS || is_among(import.name, harmless))
        return;
    if (owner->kind == MODULE_FOREIGN || is_among(import.name, loaders))
        session.has_foreign_code = true;
    if (is_among(import.name, launchers))
        *table_at(&launcher_addresses, *import.slot) = true;
    *import.slot = stub_for(*import.slot);
}

void imports_guard(void)
{
    stubs = reserve(MAX_STUBS * sizeof *stubs, MAP_PRIVATE);
    for (unsigned number = 0; modules_by_number(number); number++) {
        const struct module *module = modules_by_number(number);
        struct import import;
        for (size_t position = 0; module->kind == MODULE_INSTRUMENTED &&
                                  modules_next_import(module, &position, &import);)
            guard_import(import);
    }
    require(libc()->mprotect(stubs, MAX_STUBS * sizeof *stubs, PROT_READ | PROT_EXEC) == 0,
            "guard the program's libraries");
}

bool imports_is_launcher(uintptr_t function)
{
    return table_get(&launcher_addresses, function);
}
