/* Entry points that must keep registers which a C function may destroy. */

        .text

/* The prelude makes inline assembly call this in place of a fence. */
        .globl  perdure_crash_assembly_fence
        .type   perdure_crash_assembly_fence, @function
perdure_crash_assembly_fence:
        pushq   (%rsp)
        popq    access_fence_pc(%rip)
        mfence
        ret

/* Raises the guard, then goes on to the function in %r11 with the caller's arguments. */
        .globl  call_guarded
        .hidden call_guarded
        .type   call_guarded, @function
call_guarded:
        .cfi_startproc
        .irp    register, rax, rdi, rsi, rdx, rcx, r8, r9, r11
        push    %\register
        .cfi_adjust_cfa_offset 8
        .endr
        mov     64(%rsp), %rdi
        mov     %r11, %rsi
        sub     $136, %rsp
        .cfi_adjust_cfa_offset 136
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7
        movaps  %xmm\number, 16 * \number(%rsp)
        .endr
        call    guard_enter_library
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7
        movaps  16 * \number(%rsp), %xmm\number
        .endr
        add     $136, %rsp
        .cfi_adjust_cfa_offset -136
        .irp    register, r11, r9, r8, rcx, rdx, rsi, rdi, rax
        pop     %\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp     *%r11
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
