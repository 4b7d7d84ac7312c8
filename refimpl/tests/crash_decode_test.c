/* What the crash runtime makes of instructions, some of which this processor may not have. */
#include "../crash/capture/decode.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The assembler encodes the text, as data. */
#define DECODE(text)                                                                               \
    __extension__({                                                                                \
        uintptr_t address;                                                                         \
        __asm__(".pushsection .rodata\n1: " text "\n.zero 16\n.popsection\nlea 1b(%%rip), %0"      \
                : "=r"(address));                                                                  \
        decode(address);                                                                           \
    })

static void assert_access(struct instruction found, unsigned size, const char *how)
{
    const struct effect *effect = &found.effect;
    const char letters[] = {effect->reads ? 'r' : '-', effect->writes ? 'w' : '-',
                            effect->is_locked ? 'l' : '-', effect->is_streamed ? 's' : '-', '\0'};
    assert_int_equal(found.kind, ORDINARY);
    assert_int_equal(effect->size, size);
    assert_string_equal(letters, how);
}

static void accesses_are_described(void **unused)
{
    (void)unused;
    assert_access(DECODE("movb %%al, (%%rdi)"), 1, "-w--");
    assert_access(DECODE("addl $1, (%%rdi)"), 4, "rw--");
    assert_access(DECODE("xchg %%rax, (%%rdi)"), 8, "rwl-");
    assert_access(DECODE("lock cmpxchg16b (%%rdi)"), 16, "rwl-");
    assert_access(DECODE("pushq (%%rdi)"), 8, "r---");
    assert_access(DECODE("pushq (%%rbp)"), 8, "r---");
    assert_access(DECODE("fstpt (%%rdi)"), 10, "-w--");
    assert_access(DECODE("movntdqa (%%rdi), %%xmm0"), 16, "r---");
    assert_access(DECODE("vmovntps %%ymm0, (%%rdi)"), 32, "-w-s");
    assert_access(DECODE("vmovntdq %%zmm0, (%%rdi)"), 64, "-w-s");
    assert_access(DECODE("vmovdqu64 %%zmm0, (%%rdi)"), 64, "-w--");
    assert_access(DECODE("vmovdqu8 %%ymm16, (%%rdi)%{%%k1%}"), 32, "rw--");
    assert_access(DECODE("maskmovdqu %%xmm0, %%xmm1"), 16, "rw-s");
    assert_access(DECODE("prefetcht0 (%%rdi)"), 0, "----");
    assert_access(DECODE("lea (%%rdi), %%rax"), 0, "----");
    assert_int_equal(DECODE("vmovdqu64 128(%%rdi), %%zmm0").operand.displacement, 128);
}

static void what_an_operand_does_not_describe_is_not_taken_as_ordinary(void **unused)
{
    (void)unused;
    assert_int_equal(DECODE("vpscatterdd %%zmm0, (%%rdi,%%zmm1)%{%%k1%}").kind, OBSCURE);
    assert_int_equal(DECODE("vpgatherdd %%ymm2, (%%rdi,%%ymm1), %%ymm0").kind, OBSCURE);
    assert_int_equal(DECODE("movdir64b (%%rsi), %%rdi").kind, OBSCURE);
    assert_int_equal(DECODE("clzero").kind, OBSCURE);
    assert_int_equal(DECODE("xlat").kind, OBSCURE);
    assert_int_equal(DECODE("xbegin 1b").kind, UNKNOWN);
    assert_int_equal(DECODE("int $0x80").kind, UNKNOWN);
    assert_int_equal(DECODE(".byte 0x06").kind, UNKNOWN);
}

static void flushes_are_known_by_their_old_spellings_too(void **unused)
{
    (void)unused;
    assert_int_equal(DECODE(".byte 0x66; xsaveopt (%%rdi)").kind, CLWB);
    assert_int_equal(DECODE(".byte 0x66; clflush (%%rdi)").kind, CLWB);
    assert_int_equal(DECODE("clflush (%%rdi)").kind, CLFLUSH);
}

static void relative_operand_borrows_a_register_that_is_not_in_use(void **unused)
{
    (void)unused;
    struct instruction found = DECODE("add 1b(%%rip), %%sil");
    assert_int_equal(found.borrowed, RDI);
    assert_int_equal(decode((uintptr_t)found.bytes).operand.base, RDI);
    assert_int_equal(decode((uintptr_t)found.operand.displacement).borrowed, RDI);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_are_described),
        cmocka_unit_test(what_an_operand_does_not_describe_is_not_taken_as_ordinary),
        cmocka_unit_test(flushes_are_known_by_their_old_spellings_too),
        cmocka_unit_test(relative_operand_borrows_a_register_that_is_not_in_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
