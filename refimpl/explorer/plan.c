#include "plan.h"

#include <stdlib.h>
#include <string.h>

static bool is_register(const struct perdure_program *program, int32_t reg)
{
    return reg >= 0 && (size_t)reg < program->register_count;
}

static bool is_operand(const struct perdure_program *program, struct perdure_operand operand)
{
    return operand.reg == PERDURE_NO_REGISTER || is_register(program, operand.reg);
}

static bool is_observers_read(enum perdure_opcode opcode)
{
    return opcode == PERDURE_OP_READ_CRASH || opcode == PERDURE_OP_READ_SEEN;
}

static bool writes_register(enum perdure_opcode opcode)
{
    return opcode == PERDURE_OP_LOAD || opcode == PERDURE_OP_RMW || opcode == PERDURE_OP_ASSIGN ||
           is_observers_read(opcode);
}

static bool is_valid(const struct plan *plan, uint32_t thread, const struct perdure_instruction *in)
{
    const struct perdure_program *program = plan->program;
    bool is_local = in->opcode == PERDURE_OP_ASSIGN || in->opcode == PERDURE_OP_BRANCH;
    return (uint32_t)in->opcode <= PERDURE_OP_READ_SEEN &&
           (is_local || is_observers_read(in->opcode) == (thread == plan->observer)) &&
           (uint32_t)in->operation <= PERDURE_LT && in->bits >= 1 && in->bits <= 64 &&
           (!writes_register(in->opcode) || is_register(program, in->destination)) &&
           in->target <= plan->threads[thread].length && is_operand(program, in->address) &&
           is_operand(program, in->operands[0]) && is_operand(program, in->operands[1]);
}

uint32_t plan_locate(const struct plan *plan, perdure_value address)
{
    for (uint32_t location = 0; location < plan->program->location_count; location++)
        if (plan->program->addresses[location] == address)
            return location;
    return NO_LOCATION;
}

/* The locations that an instruction may access. */
static uint64_t reach(const struct plan *plan, const struct perdure_instruction *in)
{
    if (in->address.reg != PERDURE_NO_REGISTER)
        return UINT64_MAX;
    uint32_t location = plan_locate(plan, in->address.constant);
    return location == NO_LOCATION ? 0 : bit(location);
}

static bool jumps_back(const struct thread_plan *thread, uint32_t pc)
{
    return thread->code[pc].opcode == PERDURE_OP_BRANCH && thread->code[pc].target <= pc;
}

static void join(struct outlook *outlook, const struct outlook *other)
{
    set_add_all(&outlook->registers, &other->registers);
    outlook->opcodes |= other->opcodes;
    outlook->loops |= other->loops;
    outlook->loads |= other->loads;
    outlook->uses |= other->uses;
    outlook->stores |= other->stores;
}

static void need(struct outlook *outlook, struct perdure_operand operand)
{
    if (operand.reg != PERDURE_NO_REGISTER)
        set_add(&outlook->registers, (uint32_t)operand.reg);
}

static void need_operands(struct outlook *outlook, const struct perdure_instruction *in)
{
    need(outlook, in->operands[0]);
    need(outlook, in->operands[1]);
}

/* Takes the instruction's effects in reverse, from the outlooks that follow it. */
static struct outlook look_ahead(const struct plan *plan, const struct thread_plan *thread,
                                 uint32_t pc)
{
    const struct perdure_instruction *in = &thread->code[pc];
    struct outlook outlook = thread->outlooks[pc + 1];
    outlook.opcodes |= bit(in->opcode);
    if (in->opcode == PERDURE_OP_BRANCH)
        join(&outlook, &thread->outlooks[in->target]);
    if (jumps_back(thread, pc))
        outlook.loops |= bit(thread->loops[in->target]);

    if (in->opcode == PERDURE_OP_STORE || in->opcode == PERDURE_OP_RMW) {
        outlook.stores |= reach(plan, in);
        need_operands(&outlook, in);
    }
    if (in->opcode == PERDURE_OP_LOAD || in->opcode == PERDURE_OP_RMW) {
        outlook.loads |= reach(plan, in);
        if (set_has(&outlook.registers, (uint32_t)in->destination))
            outlook.uses |= reach(plan, in);
    }
    /* A count of a spin's rounds that nothing else reads must not tell its states apart. */
    bool is_used =
        in->opcode == PERDURE_OP_ASSIGN && set_has(&outlook.registers, (uint32_t)in->destination);
    if (writes_register(in->opcode))
        set_remove(&outlook.registers, (uint32_t)in->destination);
    if (is_used || in->opcode == PERDURE_OP_BRANCH)
        need_operands(&outlook, in);
    need(&outlook, in->address);
    return outlook;
}

static void find_outlooks(const struct plan *plan, struct thread_plan *thread)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t pc = thread->length; pc-- > 0;) {
            struct outlook outlook = look_ahead(plan, thread, pc);
            changed |= memcmp(&outlook, &thread->outlooks[pc], sizeof outlook) != 0;
            thread->outlooks[pc] = outlook;
        }
    }
}

static bool number_loops(struct plan *plan, struct thread_plan *thread)
{
    memset(thread->loops, PERDURE_MAX_LOOPS, thread->length + 1);
    for (uint32_t pc = 0; pc < thread->length; pc++) {
        uint8_t *loop = &thread->loops[thread->code[pc].target];
        if (jumps_back(thread, pc) && *loop == PERDURE_MAX_LOOPS) {
            if (plan->loop_count == PERDURE_MAX_LOOPS)
                return false;
            *loop = (uint8_t)plan->loop_count++;
        }
    }
    return true;
}

static enum perdure_status plan_thread(struct plan *plan, uint32_t index,
                                       const struct perdure_thread *source, struct set probed)
{
    if (source->length > PERDURE_MAX_INSTRUCTIONS)
        return PERDURE_INVALID;
    struct thread_plan *thread = &plan->threads[index];
    thread->code = source->code;
    thread->length = (uint32_t)source->length;
    thread->outlooks = calloc(source->length + 1, sizeof *thread->outlooks);
    thread->loops = malloc(source->length + 1);
    if (thread->outlooks == NULL || thread->loops == NULL)
        return PERDURE_MEMORY_LIMIT;

    for (uint32_t pc = 0; pc < thread->length; pc++) {
        const struct perdure_instruction *in = &thread->code[pc];
        if (!is_valid(plan, index, in))
            return PERDURE_INVALID;
        plan->read_crash |= in->opcode == PERDURE_OP_READ_CRASH ? reach(plan, in) : 0;
        plan->read_seen |= in->opcode == PERDURE_OP_READ_SEEN ? reach(plan, in) : 0;
    }
    if (!number_loops(plan, thread))
        return PERDURE_INVALID;
    thread->outlooks[thread->length].registers = probed;
    find_outlooks(plan, thread);
    return PERDURE_OK;
}

enum perdure_status plan_make(struct plan *plan, const struct perdure_program *program)
{
    if (program->thread_count > PERDURE_MAX_THREADS ||
        program->location_count > PERDURE_MAX_LOCATIONS ||
        program->register_count > PERDURE_MAX_REGISTERS || program->unroll > PERDURE_MAX_UNROLL ||
        program->probe_count > PERDURE_MAX_REGISTERS + PERDURE_MAX_LOCATIONS)
        return PERDURE_INVALID;
    plan->program = program;
    plan->observer = (uint32_t)program->thread_count;

    struct set probed = {0};
    for (size_t i = 0; i < program->probe_count; i++) {
        struct perdure_probe probe = program->probes[i];
        if (probe.index >= (probe.is_register ? program->register_count : program->location_count))
            return PERDURE_INVALID;
        if (probe.is_register)
            set_add(&probed, probe.index);
        else
            plan->probed |= bit(probe.index);
    }

    enum perdure_status status = plan_thread(plan, plan->observer, &program->observer, probed);
    for (uint32_t thread = 0; thread < plan->observer && status == PERDURE_OK; thread++)
        status = plan_thread(plan, thread, &program->threads[thread], probed);
    return status;
}

void plan_release(struct plan *plan)
{
    for (uint32_t thread = 0; thread <= plan->observer; thread++) {
        free(plan->threads[thread].outlooks);
        free(plan->threads[thread].loops);
    }
}
