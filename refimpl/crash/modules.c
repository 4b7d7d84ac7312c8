#include "modules.h"

#include <link.h>
#include <string.h>

static VECTOR(struct module) modules;

static const struct {
    const char *name;
    enum module_kind kind;
} libraries[] = {
    {"/libc.so", MODULE_LIBC},      {"/libpthread.so", MODULE_LIBC}, {"/libdl.so", MODULE_LIBC},
    {"/ld-linux", MODULE_HARMLESS}, {"/libm.so", MODULE_HARMLESS},   {"linux-vdso", MODULE_LIBC},
    {"/libpmem.so", MODULE_KNOWN},  {"/libpmem2.so", MODULE_KNOWN},  {"/libgcc_s.so", MODULE_KNOWN},
};

static bool holds(const struct module *module, uintptr_t address)
{
    return module->start <= address && address < module->end;
}

/* The dynamic linker has already added the bias to those entries that are addresses. */
static uintptr_t dynamic_entry(const struct module *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

static const Elf64_Rela *relocation_at(const struct module *module, size_t position)
{
    size_t calls = dynamic_entry(module, DT_PLTRELSZ) / sizeof(Elf64_Rela);
    size_t others = dynamic_entry(module, DT_RELASZ) / sizeof(Elf64_Rela);
    if (position < calls)
        return (const Elf64_Rela *)dynamic_entry(module, DT_JMPREL) + position;
    if (position - calls < others)
        return (const Elf64_Rela *)dynamic_entry(module, DT_RELA) + (position - calls);
    return NULL;
}

bool modules_next_import(const struct module *module, size_t *position, struct import *import)
{
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_entry(module, DT_SYMTAB);
    const char *names = (const char *)dynamic_entry(module, DT_STRTAB);
    for (const Elf64_Rela *relocation; (relocation = relocation_at(module, (*position)++));) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocation->r_info)];
        bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ||
                           ELF64_R_TYPE(relocation->r_info) == R_X86_64_JUMP_SLOT;
        if (is_function && symbol->st_shndx == SHN_UNDEF) {
            *import = (struct import){names + symbol->st_name,
                                      (uintptr_t *)(module->bias + relocation->r_offset)};
            return true;
        }
    }
    return false;
}

static enum module_kind kind_of(const struct module *module)
{
    if (holds(module, (uintptr_t)&modules))
        return MODULE_RUNTIME;
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++)
        if (strstr(module->path, libraries[i].name))
            return libraries[i].kind;
    struct import import;
    for (size_t position = 0; modules_next_import(module, &position, &import);)
        if (strcmp(import.name, "__tsan_init") == 0)
            return MODULE_INSTRUMENTED;
    return MODULE_FOREIGN;
}

static int add_module(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct module module = {.number = modules.count,
                            .path = info->dlpi_name,
                            .bias = info->dlpi_addr,
                            .start = UINTPTR_MAX};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *part = &info->dlpi_phdr[i];
        if (part->p_type == PT_DYNAMIC)
            module.dynamic = (const Elf64_Dyn *)(module.bias + part->p_vaddr);
        if (part->p_type == PT_LOAD) {
            module.start = MIN(module.start, module.bias + part->p_vaddr);
            module.end = MAX(module.end, module.bias + part->p_vaddr + part->p_memsz);
        }
    }
    module.kind = kind_of(&module);
    PUSH(modules, module);
    return 0;
}

void modules_begin(void)
{
    dl_iterate_phdr(add_module, NULL);
}

const struct module *modules_by_number(unsigned number)
{
    return number < modules.count ? &modules.at[number] : NULL;
}

const struct module *modules_at(uintptr_t address)
{
    for (uint32_t i = 0; i < modules.count; i++)
        if (holds(&modules.at[i], address))
            return &modules.at[i];
    return NULL;
}

bool modules_is_libc(uintptr_t address)
{
    const struct module *module = modules_at(address);
    return module && module->kind == MODULE_LIBC;
}
