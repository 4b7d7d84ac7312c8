/* Sets of small numbers. */
#ifndef PERDURE_SET_H
#define PERDURE_SET_H

#include <stdbool.h>
#include <stdint.h>

enum { SET_CAPACITY = 256, SET_WORD_BITS = 64, SET_WORDS = SET_CAPACITY / SET_WORD_BITS };

struct set {
    uint64_t words[SET_WORDS];
};

static inline uint64_t bit(uint32_t index)
{
    return UINT64_C(1) << index;
}

static inline bool set_has(const struct set *set, uint32_t member)
{
    return (set->words[member / SET_WORD_BITS] & bit(member % SET_WORD_BITS)) != 0;
}

static inline void set_add(struct set *set, uint32_t member)
{
    set->words[member / SET_WORD_BITS] |= bit(member % SET_WORD_BITS);
}

static inline void set_remove(struct set *set, uint32_t member)
{
    set->words[member / SET_WORD_BITS] &= ~bit(member % SET_WORD_BITS);
}

static inline void set_add_all(struct set *set, const struct set *more)
{
    for (int i = 0; i < SET_WORDS; i++)
        set->words[i] |= more->words[i];
}

static inline bool set_is_empty(const struct set *set)
{
    uint64_t members = 0;
    for (int i = 0; i < SET_WORDS; i++)
        members |= set->words[i];
    return members == 0;
}

static inline bool sets_meet(const struct set *a, const struct set *b)
{
    uint64_t common = 0;
    for (int i = 0; i < SET_WORDS; i++)
        common |= a->words[i] & b->words[i];
    return common != 0;
}

#endif
