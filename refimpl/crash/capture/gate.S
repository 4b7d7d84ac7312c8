/* The way from translated code into the runtime, and back. It leaves the program's stack alone. */
#include "cpu.h"

#define EACH_PLAIN_REGISTER(X) \
    X(rdx, 2); X(rbx, 3); X(rbp, 5); X(rsi, 6); X(rdi, 7); X(r8, 8); X(r9, 9); \
    X(r10, 10); X(r11, 11); X(r12, 12); X(r13, 13); X(r14, 14); X(r15, 15)
#define SAVE(name, number) mov %name, 8 * number(%rsp)
#define LOAD(name, number) mov 8 * number(%rsp), %name

    .text
    .globl gate, gate_enter, gate_leave
    .hidden gate, gate_enter, gate_leave

gate_enter:
    mov %rcx, CPU_RCX
    popq CPU_TARGET
    mov $PROBE_OF_LOOKUP, %ecx

gate:
    mov %rsp, CPU_RESUME
    mov CPU_FRAME, %rsp
    SAVE(rax, 0)
    EACH_PLAIN_REGISTER(SAVE)
    mov CPU_RCX, %rax
    SAVE(rax, 1)
    mov CPU_RESUME, %rax
    SAVE(rax, 4)
    /* popf is slow, so the quick way back sets the flags from ah and al. */
    lahf
    seto %al
    mov %eax, %ebp
    mov %ecx, %ebx
    mov %rsp, %rdi
    mov %ecx, %esi
    call capture_quickly
    test %al, %al
    mov %ebp, %eax
    jz slowly
    add $0x7f, %al
    sahf
    jmp restore

slowly:
    add $0x7f, %al
    sahf
    pushfq
    popq FRAME_FLAGS(%rsp)
    cld
    mov $VECTOR_PARTS, %eax
    xor %edx, %edx
    xsave64 FRAME_VECTORS(%rsp)
    mov %rsp, %rdi
    mov %ebx, %esi
    call capture_slowly
    mov %rsp, %rdi

gate_leave:
    mov %rdi, %rsp
    mov $VECTOR_PARTS, %eax
    xor %edx, %edx
    xrstor64 FRAME_VECTORS(%rsp)
    pushq FRAME_FLAGS(%rsp)
    popfq

restore:
    mov FRAME_RESUME(%rsp), %rax
    mov %rax, CPU_RESUME
    LOAD(rax, 0)
    LOAD(rcx, 1)
    EACH_PLAIN_REGISTER(LOAD)
    LOAD(rsp, 4)
    jmp *CPU_RESUME

    .section .note.GNU-stack, "", @progbits
