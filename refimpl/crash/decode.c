/* Opcodes are those of the Intel Software Developer's Manual, volume 2, appendix A. */
#include "decode.h"

#include <stdbool.h>

enum { OPERAND_SIZE = 0x66, REPNE = 0xf2, REP = 0xf3, X87_STATE = 108 };

struct encoding {
    uint8_t prefix;  /* the one of the three above that selects a vector instruction, or 0 */
    unsigned scalar; /* the width of a general operand */
    unsigned vector;
    bool is_masked, is_legacy;
};

static struct instruction use(unsigned width)
{
    return (struct instruction){EFFECT_USE, width};
}

static struct instruction replace(unsigned width)
{
    return (struct instruction){EFFECT_REPLACE, width};
}

static unsigned extension(uint8_t modrm)
{
    return modrm >> 3 & 7;
}

static struct instruction one_byte(const uint8_t *code, struct encoding encoding)
{
    unsigned width = code[0] & 1 ? encoding.scalar : 1;
    switch (code[0] & 0xfe) {
    case 0x88: /* mov */
    case 0xc6:
    case 0xaa: /* stos */
        return replace(width);
    case 0xa4:
        return (struct instruction){EFFECT_COPY, width};
    case 0xa6:
        return (struct instruction){EFFECT_COMPARE, width};
    case 0x62: /* movsxd */
        return use(4);
    case 0x8e: /* pop */
        return use(8);
    case 0xfe: /* inc and dec; call, jmp and push */
        return use(extension(code[1]) < 2 ? width : 8);
    case 0xd8: /* x87 */
    case 0xda:
    case 0xdc:
    case 0xde:
        return use((code[0] & 0xfb) == 0xd9 && extension(code[1]) >= 4 ? X87_STATE : 10);
    default:
        return use(width);
    }
}

/* A prefix narrows a packed floating-point instruction to one float or double. */
static unsigned floating_width(struct encoding encoding)
{
    return encoding.prefix == REP ? 4 : encoding.prefix == REPNE ? 8 : encoding.vector;
}

static struct instruction cache_control(unsigned operation, struct encoding encoding)
{
    if (encoding.prefix == OPERAND_SIZE && operation >= 6)
        return (struct instruction){EFFECT_CLFLUSHOPT, 1};
    return (struct instruction){operation == 7 ? EFFECT_CLFLUSH : EFFECT_UNKNOWN, 1};
}

static struct instruction two_byte(const uint8_t *code, struct encoding encoding)
{
    unsigned packed = encoding.is_legacy && !encoding.prefix ? 8 : encoding.vector; /* MMX */
    unsigned integer = encoding.scalar == 8 ? 8 : 4;
    switch (code[0]) {
    case 0x11: /* movups, movss and their kin */
    case 0x29:
    case 0x2b:
        return replace(floating_width(encoding));
    case 0x7f: /* movdqa, movdqu, movntdq */
    case 0xe7:
        return replace(packed);
    case 0x13: /* movlps, movhps, movq */
    case 0x17:
    case 0xd6:
        return replace(8);
    case 0x7e: /* movd, movq */
        return encoding.prefix == REP ? use(8) : replace(integer);
    case 0xc3: /* movnti */
        return replace(integer);
    case 0x6e:
        return use(integer);
    case 0x10:
        return use(floating_width(encoding));
    case 0xb6: /* movzx, movsx */
    case 0xbe:
        return use(1);
    case 0xb7:
    case 0xbf:
        return use(2);
    case 0xae:
        return cache_control(extension(code[1]), encoding);
    case 0xc7: /* cmpxchg16b; the rest save the processor's state */
        return extension(code[1]) == 1 ? use(16) : (struct instruction){EFFECT_UNKNOWN, 0};
    default:
        return code[0] >> 4 == 9 && encoding.is_legacy ? replace(1) /* setcc */
                                                       : use(encoding.vector);
    }
}

static struct instruction vector(const uint8_t *code, unsigned map, struct encoding encoding)
{
    bool scatters = (code[0] & 0xfc) == 0x90 || (code[0] & 0xfc) == 0xa0;
    if (map == 2 && scatters)
        return (struct instruction){EFFECT_UNKNOWN, 0};
    return map == 1 && !encoding.is_masked ? two_byte(code, encoding) : use(encoding.vector);
}

/* The byte of a VEX or EVEX prefix that ends in the bits "pp". */
static struct encoding extended(uint8_t bits, bool is_wide, unsigned length)
{
    static const uint8_t prefixes[] = {0, OPERAND_SIZE, REP, REPNE};
    return (struct encoding){
        .prefix = prefixes[bits & 3], .scalar = is_wide ? 8 : 4, .vector = 16U << length};
}

static bool is_prefix(uint8_t byte)
{
    bool is_segment = (byte & 0xe7) == 0x26 || byte == 0x64 || byte == 0x65;
    return is_segment || byte == OPERAND_SIZE || byte == 0x67 || byte == 0xf0 || byte == REPNE ||
           byte == REP;
}

struct instruction decode(const uint8_t *code)
{
    struct encoding encoding = {.scalar = 4, .vector = 16, .is_legacy = true};
    for (; is_prefix(*code); code++) {
        if (*code == OPERAND_SIZE)
            encoding.scalar = 2;
        if (*code == REP || *code == REPNE || (*code == OPERAND_SIZE && !encoding.prefix))
            encoding.prefix = *code;
    }
    if (*code >> 4 == 4 && *code++ & 8) /* REX.W */
        encoding.scalar = 8;

    switch (code[0]) {
    case 0x0f:
        return two_byte(code + 1, encoding);
    case 0xc5:
        return vector(code + 2, 1, extended(code[1], false, code[1] >> 2 & 1));
    case 0xc4:
        return vector(code + 3, code[1] & 0x1f, extended(code[2], code[2] >> 7, code[2] >> 2 & 1));
    case 0x62:
        encoding = extended(code[2], code[2] >> 7, code[3] >> 5 & 3);
        encoding.is_masked = code[3] & 7;
        return vector(code + 4, code[1] & 7, encoding);
    default:
        return one_byte(code, encoding);
    }
}
