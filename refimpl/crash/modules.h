/* The executable and its shared libraries. */
#ifndef PERDURE_CRASH_MODULES_H
#define PERDURE_CRASH_MODULES_H

#include "support.h"

#include <elf.h>

enum module_kind {
    MODULE_INSTRUMENTED,
    MODULE_RUNTIME,
    MODULE_LIBC,
    MODULE_HARMLESS, /* is never handed a pool to read */
    MODULE_KNOWN,    /* runs only when called by name, and neither flushes nor fences */
    MODULE_FOREIGN
};

struct module {
    unsigned number;
    enum module_kind kind;
    const char *path; /* the executable's is empty */
    uintptr_t bias, start, end;
    const Elf64_Dyn *dynamic;
};

/* A place in which the dynamic linker has put the address of another module's function. */
struct import {
    const char *name;
    uintptr_t *slot;
};

void modules_begin(void);

/* Each is NULL if there is no such module. */
const struct module *modules_by_number(unsigned number);
const struct module *modules_at(uintptr_t address);

bool modules_is_libc(uintptr_t address);

/* Steps to a module's next import. `position` starts from 0. */
bool modules_next_import(const struct module *module, size_t *position, struct import *import);

#endif
