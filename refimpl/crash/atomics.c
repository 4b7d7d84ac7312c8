/* -fsanitize=thread leaves it to the runtime to carry out atomic operations. */
#include "access.h"
#include "record.h"
#include "threads.h"

#include <string.h>

__extension__ typedef unsigned __int128 wide;

enum operation { EXCHANGE, ADD, SUB, AND, OR, XOR, NAND, COMPARE_EXCHANGE };

struct cell {
    void *address;
    size_t size;
    uintptr_t pc;
};

static wide compare_and_swap(struct cell cell, wide old, wide new)
{
#define SWAP(type) __sync_val_compare_and_swap((type *)cell.address, (type)old, (type) new)
    switch (cell.size) {
    case 1:
        return SWAP(uint8_t);
    case 2:
        return SWAP(uint16_t);
    case 4:
        return SWAP(uint32_t);
    case 8:
        return SWAP(uint64_t);
    default:
        return SWAP(wide);
    }
}

/* Where there is AVX, one load of 16 bytes is atomic, and works on memory that cannot be written.
 */
static wide peek_wide(struct cell cell)
{
    if (!runs_alone() || !__builtin_cpu_supports("avx"))
        return compare_and_swap(cell, 0, 0);
    wide value;
    __asm__ volatile("vmovdqa %1, %0" : "=x"(value) : "m"(*(const wide *)cell.address) : "memory");
    return value;
}

static wide peek(struct cell cell)
{
#define LOAD(type) __atomic_load_n((type *)cell.address, __ATOMIC_SEQ_CST)
    switch (cell.size) {
    case 1:
        return LOAD(uint8_t);
    case 2:
        return LOAD(uint16_t);
    case 4:
        return LOAD(uint32_t);
    case 8:
        return LOAD(uint64_t);
    default:
        return peek_wide(cell);
    }
}

static wide apply(enum operation operation, wide old, wide operand)
{
    switch (operation) {
    case ADD:
        return old + operand;
    case SUB:
        return old - operand;
    case AND:
        return old & operand;
    case OR:
        return old | operand;
    case XOR:
        return old ^ operand;
    case NAND:
        return ~(old & operand);
    default:
        return operand;
    }
}

/* Outside a run, threads are real and so must the atomicity be. */
static wide carry_out(struct cell cell, enum operation operation, wide operand, wide expected)
{
    if (operation == COMPARE_EXCHANGE)
        return compare_and_swap(cell, expected, operand);
    for (;;) {
        wide old = peek(cell);
        if (compare_and_swap(cell, old, apply(operation, old, operand)) == old)
            return old;
    }
}

static wide load(struct cell cell)
{
    if (!session.is_watching)
        return peek(cell);
    access_reach_load(cell.address, cell.pc);
    access_read(cell.address, cell.size, cell.pc);
    wide value = peek(cell);
    access_done();
    return value;
}

/* A sequentially consistent store is an xchg. */
static void store(struct cell cell, wide value, int order)
{
    if (!session.is_watching) {
        carry_out(cell, EXCHANGE, value, 0);
        return;
    }
    access_reach_shared(cell.address, cell.pc);
    if (order == __ATOMIC_SEQ_CST)
        record_fence(LOCKED, false, cell.pc);
    access_write(cell.address, cell.size, cell.pc);
    memcpy(cell.address, &value, cell.size);
    threads_note_progress();
    access_done();
}

static wide update(struct cell cell, enum operation operation, wide operand, wide expected)
{
    if (!session.is_watching)
        return carry_out(cell, operation, operand, expected);
    access_reach_shared(cell.address, cell.pc);
    record_fence(LOCKED, false, cell.pc);
    access_read(cell.address, cell.size, cell.pc);
    if (operation != COMPARE_EXCHANGE || peek(cell) == expected)
        access_write(cell.address, cell.size, cell.pc);
    wide old = carry_out(cell, operation, operand, expected);
    if (peek(cell) != old)
        threads_note_progress();
    access_done();
    return old;
}

/* The memory orders that come last among the arguments make no difference to an update. */
#define CELL(type) ((struct cell){address, sizeof(type), CALLER})

#define UPDATE(bits, type, name, operation)                                                        \
    EXPORT type __tsan_atomic##bits##_##name(void *address, type operand)                          \
    {                                                                                              \
        return (type)update(CELL(type), operation, operand, 0);                                    \
    }

#define ATOMICS(bits, type)                                                                        \
    EXPORT type __tsan_atomic##bits##_load(void *address)                                          \
    {                                                                                              \
        return (type)load(CELL(type));                                                             \
    }                                                                                              \
    EXPORT void __tsan_atomic##bits##_store(void *address, type value, int order)                  \
    {                                                                                              \
        store(CELL(type), value, order);                                                           \
    }                                                                                              \
    UPDATE(bits, type, exchange, EXCHANGE)                                                         \
    UPDATE(bits, type, fetch_add, ADD)                                                             \
    UPDATE(bits, type, fetch_sub, SUB)                                                             \
    UPDATE(bits, type, fetch_and, AND)                                                             \
    UPDATE(bits, type, fetch_or, OR)                                                               \
    UPDATE(bits, type, fetch_xor, XOR)                                                             \
    UPDATE(bits, type, fetch_nand, NAND)                                                           \
    EXPORT type __tsan_atomic##bits##_compare_exchange_val(void *address, type old, type new)      \
    {                                                                                              \
        return (type)update(CELL(type), COMPARE_EXCHANGE, new, old);                               \
    }                                                                                              \
    EXPORT int __tsan_atomic##bits##_compare_exchange_strong(void *address, void *old, type new)   \
    {                                                                                              \
        type expected;                                                                             \
        access_copy(&expected, old, sizeof expected, CALLER);                                      \
        type found = (type)update(CELL(type), COMPARE_EXCHANGE, new, expected);                    \
        if (found != expected)                                                                     \
            access_copy(old, &found, sizeof found, CALLER);                                        \
        return found == expected;                                                                  \
    }                                                                                              \
    ALIAS(__tsan_atomic##bits##_compare_exchange_weak,                                             \
          __tsan_atomic##bits##_compare_exchange_strong)

ATOMICS(8, uint8_t);
ATOMICS(16, uint16_t);
ATOMICS(32, uint32_t);
ATOMICS(64, uint64_t);
ATOMICS(128, wide);

/* On x86 only the strongest fence is an instruction. */
EXPORT void __tsan_atomic_thread_fence(int order)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (session.is_watching && order == __ATOMIC_SEQ_CST) {
        access_reach_barrier(CALLER);
        record_fence(LOCKED, false, CALLER);
    }
}

EXPORT void __tsan_atomic_signal_fence(void)
{
}
