#include "guard.h"

#include "access.h"
#include "decode.h"
#include "imports.h"
#include "libc.h"
#include "mappings.h"
#include "modules.h"
#include "record.h"
#include "signals.h"

#include <errno.h>

enum {
    AUDITS_PER_BLOCK = 16,
    FREE_STEPS = 1000,
    FIRST_RECOVERY_STEPS = 50000,
    SLOT_BITS = 22,
    CONTEXT_SPREAD = 8 * PAGE,
    TRAP_FLAG = 0x100,
    FAULT_WAS_WRITE = 2,
    MAX_OPEN_PAGES = 4
};

/* Kept across a server's runs. Two blocks that share a slot share their audits. */
struct audits {
    uint32_t steps;
    bool has_suspects, has_recovered;
    uint8_t of_context[1 << SLOT_BITS];
    bool is_suspect[1 << SLOT_BITS];
};
static struct audits *audits;

struct range {
    uintptr_t start, end;
};

static _Thread_local struct {
    bool is_up, is_suspended;
    uintptr_t block;
    uintptr_t library_call; /* the last place known in the program's own code */
    bool has_called_libc;   /* rather than another library, which may call it in turn */
    struct range load, store;
} self;

static bool is_closed;
static uint32_t free_steps;

static struct {
    uintptr_t pages[MAX_OPEN_PAGES];
    unsigned page_count;
    bool is_unannounced_store;
} step;

/* Neighbouring blocks have neighbouring slots, so that a run touches few pages. */
static size_t slot_of(uintptr_t block, uintptr_t caller)
{
    return (block / 4 + caller * 7 % CONTEXT_SPREAD) % (1 << SLOT_BITS);
}

static void suspect_block(void)
{
    audits->has_suspects = audits->is_suspect[slot_of(self.block, 0)] = true;
}

void guard_resume_thread(void)
{
    bool wanted = self.is_up && !self.is_suspended;
    if (wanted != is_closed)
        mappings_protect(0, UINTPTR_MAX, is_closed = wanted);
}

void guard_set(bool is_up)
{
    self.is_up = is_up;
    guard_resume_thread();
}

void guard_suspend(bool is_suspended)
{
    self.is_suspended = is_suspended;
    guard_resume_thread();
}

void guard_cover(uintptr_t start, uintptr_t end)
{
    if (is_closed)
        mappings_protect(start, end, true);
}

void guard_check_system_calls(void)
{
    if (is_closed && mappings_end && errno == EFAULT)
        give_up(self.library_call, "a system call was given persistent memory in a way that was "
                                   "not seen; copy the data to or from a buffer first");
}

void guard_enter_block(uintptr_t pc)
{
    guard_check_system_calls();
    self.block = self.library_call = pc;
    self.load.end = self.store.end = 0;
    uint8_t *count = &audits->of_context[slot_of(pc, sites_return_address())];
    bool is_new = *count < AUDITS_PER_BLOCK;
    if (is_new && mappings_end)
        ++*count;
    bool is_suspect = audits->has_suspects && audits->is_suspect[slot_of(pc, 0)];
    guard_set(is_new || is_suspect || audits->steps < free_steps || session.audits_all ||
              session.has_foreign_code);
}

void guard_enter_function(uintptr_t return_address, uintptr_t stack)
{
    sites_enter((struct frame){return_address, stack, self.block, self.is_up});
}

void guard_leave_function(void)
{
    guard_check_system_calls();
    const struct frame *frame = sites_leave();
    self.load.end = self.store.end = 0;
    if (frame) {
        self.block = frame->block;
        if (!modules_is_libc(frame->return_address))
            self.library_call = frame->return_address;
    }
    guard_set(!frame || frame->is_guarded);
}

__attribute__((used)) void guard_enter_library(uintptr_t pc, uintptr_t function)
{
    if (session.level > 0 && imports_is_launcher(function))
        give_up(pc, "recovery starts another program, whose reads cannot be followed");
    if (!session.is_watching)
        return;
    access_settle();
    self.library_call = pc;
    self.has_called_libc = modules_is_libc(function);
    self.load.end = self.store.end = 0;
    guard_set(true);
}

void guard_expect_load(const void *address, size_t size)
{
    self.load = (struct range){(uintptr_t)address, (uintptr_t)address + size};
}

void guard_expect_store(const void *address, size_t size)
{
    self.store = (struct range){(uintptr_t)address, (uintptr_t)address + size};
}

static bool holds(struct range range, const char *address)
{
    return range.start <= (uintptr_t)address && (uintptr_t)address < range.end;
}

static size_t clip(size_t width, const char *address, struct range range)
{
    return MIN(width, range.end - (uintptr_t)address);
}

static void on_load(const char *address, size_t width, uintptr_t pc)
{
    if (holds(self.load, address)) {
        /* A scalar is loaded once. Another load of it may be a wider one, unannounced. */
        if (self.load.end - self.load.start <= WORD)
            self.load.end = 0;
    } else if (holds(self.store, address)) {
        access_fill_in(address, clip(width, address, self.store), pc);
    } else if (mappings_at(address) && mappings_at(address)->pool->is_inherited) {
        suspect_block();
        access_fill_in(address, width, pc);
    }
}

static void on_store(char *address, struct instruction instruction, uintptr_t pc, bool is_libc)
{
    size_t width = instruction.width;
    if (!mappings_at(address))
        return;
    if (holds(self.store, address)) {
        width = clip(width, address, self.store);
    } else {
        if (session.has_foreign_code && !(is_libc && self.has_called_libc))
            give_up(pc,
                    "this store to the pool `%s` was not instrumented: it is in inline assembly, "
                    "or in code that `perdure cc` did not build",
                    mappings_at(address)->pool->name);
        suspect_block();
        access_store_unannounced(address, width, pc);
        step.is_unannounced_store = true;
    }
    if (instruction.effect == EFFECT_USE)
        access_fill_in(address, width, pc);
    else
        access_replace(address, width);
}

static void account_for(char *address, const greg_t *registers)
{
    const uint8_t *code = (const uint8_t *)registers[REG_RIP];
    bool is_libc = modules_is_libc((uintptr_t)code);
    uintptr_t pc = is_libc ? self.library_call : (uintptr_t)code + 1;
    char *source = (char *)registers[REG_RSI], *destination = (char *)registers[REG_RDI];
    struct instruction instruction = decode(code);
    switch (instruction.effect) {
    case EFFECT_UNKNOWN:
        give_up(pc, "an instruction that the checker does not know uses persistent memory");
    case EFFECT_CLFLUSH:
    case EFFECT_CLFLUSHOPT:
        suspect_block();
        access_reach_barrier(pc);
        record_flush(instruction.effect == EFFECT_CLFLUSH ? CLFLUSH : CLWB, address, 1, pc);
        break;
    case EFFECT_COPY:
        on_load(source, instruction.width, pc);
        on_store(destination, instruction, pc, is_libc);
        break;
    case EFFECT_COMPARE:
        on_load(source, instruction.width, pc);
        on_load(destination, instruction.width, pc);
        break;
    default:
        if (registers[REG_ERR] & FAULT_WAS_WRITE)
            on_store(address, instruction, pc, is_libc);
        else
            on_load(address, instruction.width, pc);
    }
}

static void on_fault(int signal, siginfo_t *fault, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const struct mapping *mapping = fault->si_code > 0 ? mappings_at(fault->si_addr) : NULL;
    int needed = registers[REG_ERR] & FAULT_WAS_WRITE ? PROT_WRITE : PROT_READ | PROT_WRITE;
    if (!is_closed || !mapping || !(mapping->protection & needed) ||
        step.page_count == MAX_OPEN_PAGES) {
        signals_pass_on(signal, fault, context);
        return;
    }
    if (session.is_forked)
        give_up((uintptr_t)registers[REG_RIP] + 1,
                "a process that the program forked uses the pool, and is not followed");

    /* One instruction faults once for each page that it touches. */
    int error = errno;
    if (step.page_count == 0)
        account_for(fault->si_addr, registers);
    uintptr_t page = (uintptr_t)fault->si_addr / PAGE * PAGE;
    step.pages[step.page_count++] = page;
    mappings_protect(page, page + PAGE, false);
    registers[REG_EFL] |= TRAP_FLAG;
    errno = error;
}

static void on_trap(int signal, siginfo_t *trap, void *context)
{
    if (step.page_count == 0) {
        signals_pass_on(signal, trap, context);
        return;
    }
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    while (step.page_count > 0) {
        uintptr_t page = step.pages[--step.page_count];
        mappings_protect(page, page + PAGE, true);
    }
    if (step.is_unannounced_store)
        access_settle();
    step.is_unannounced_store = false;
    if (audits->steps < free_steps)
        audits->steps++;
}

/* The first recovery finds all that the run left, and so tends to read the most. */
void guard_begin_run(void)
{
    bool is_first_recovery = session.level > 0 && !audits->has_recovered;
    free_steps = is_first_recovery ? FIRST_RECOVERY_STEPS : FREE_STEPS;
    if (is_first_recovery)
        audits->has_recovered = true;
}

void guard_begin(void)
{
    audits = reserve(sizeof *audits, MAP_SHARED);
    signals_take(SIGSEGV, on_fault);
    signals_take(SIGTRAP, on_trap);
    signals_take(SIGBUS, signals_pass_on);
    signals_take(SIGFPE, signals_pass_on);
    signals_take(SIGILL, signals_pass_on);
}
