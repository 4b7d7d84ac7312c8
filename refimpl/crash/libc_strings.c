/*
 * <string.h>. The C library's versions read whole vectors. These read only what
 * decides their result, so that recovery branches on no more than that. Some of
 * them allocate, which a signal handler must not, so outside a run they step aside.
 */
#include "access.h"
#include "mappings.h"

#include <stdlib.h>
#include <string.h>

static bool is_followed(const void *address)
{
    return session.is_watching && mappings_at(address);
}

static unsigned char byte_at(const void *start, size_t index, uintptr_t pc)
{
    const unsigned char *byte = (const unsigned char *)start + index;
    access_read(byte, 1, pc);
    return *byte;
}

/* The index of the first byte that is `wanted`, or in a string is zero; else `limit`. */
static size_t scan(const void *start, size_t limit, int wanted, bool is_string, uintptr_t pc)
{
    access_reach(start, NULL, pc);
    size_t index = 0;
    for (; index < limit; index++) {
        unsigned char byte = byte_at(start, index, pc);
        if (byte == (unsigned char)wanted || (is_string && byte == 0))
            break;
    }
    access_done();
    return index;
}

size_t access_string_length(const char *string, size_t limit, uintptr_t pc)
{
    return is_followed(string) ? scan(string, limit, 0, true, pc) : strnlen(string, limit);
}

static int compare(const void *left, const void *right, size_t limit, bool is_string, uintptr_t pc)
{
    if (!is_followed(left) && !is_followed(right))
        return is_string ? strncmp(left, right, limit) : memcmp(left, right, limit);
    access_reach(left, right, pc);
    int difference = 0;
    for (size_t index = 0; index < limit && difference == 0; index++) {
        unsigned char byte = byte_at(left, index, pc);
        difference = byte - byte_at(right, index, pc);
        if (is_string && byte == 0)
            break;
    }
    access_done();
    return difference;
}

EXPORT void *WRAPPER(memmove)(void *to, const void *from, size_t size)
{
    access_copy(to, from, size, CALLER);
    return to;
}
ALIAS(WRAPPER(memcpy), WRAPPER(memmove));
ALIAS(__tsan_memcpy, WRAPPER(memmove));
ALIAS(__tsan_memmove, WRAPPER(memmove));

EXPORT void *WRAPPER(__memmove_chk)(void *to, const void *from, size_t size, size_t room)
{
    check_room(size, room);
    access_copy(to, from, size, CALLER);
    return to;
}
ALIAS(WRAPPER(__memcpy_chk), WRAPPER(__memmove_chk));

EXPORT void *WRAPPER(mempcpy)(void *to, const void *from, size_t size)
{
    access_copy(to, from, size, CALLER);
    return (char *)to + size;
}

EXPORT void WRAPPER(bcopy)(const void *from, void *to, size_t size)
{
    access_copy(to, from, size, CALLER);
}

EXPORT void *WRAPPER(memset)(void *to, int byte, size_t size)
{
    access_fill(to, byte, size, CALLER);
    return to;
}
ALIAS(__tsan_memset, WRAPPER(memset));

EXPORT void *WRAPPER(__memset_chk)(void *to, int byte, size_t size, size_t room)
{
    check_room(size, room);
    access_fill(to, byte, size, CALLER);
    return to;
}

EXPORT void WRAPPER(bzero)(void *to, size_t size)
{
    access_fill(to, 0, size, CALLER);
}
ALIAS(WRAPPER(explicit_bzero), WRAPPER(bzero));

EXPORT int WRAPPER(memcmp)(const void *left, const void *right, size_t size)
{
    return compare(left, right, size, false, CALLER);
}
ALIAS(WRAPPER(bcmp), WRAPPER(memcmp));

EXPORT int WRAPPER(strcmp)(const char *left, const char *right)
{
    return compare(left, right, SIZE_MAX, true, CALLER);
}

EXPORT int WRAPPER(strncmp)(const char *left, const char *right, size_t limit)
{
    return compare(left, right, limit, true, CALLER);
}

EXPORT size_t WRAPPER(strlen)(const char *string)
{
    return access_string_length(string, PTRDIFF_MAX, CALLER);
}

EXPORT size_t WRAPPER(strnlen)(const char *string, size_t limit)
{
    return access_string_length(string, limit, CALLER);
}

EXPORT void *WRAPPER(memchr)(const void *start, int byte, size_t size)
{
    if (!is_followed(start))
        return memchr(start, byte, size);
    size_t index = scan(start, size, byte, false, CALLER);
    return index < size ? (char *)start + index : NULL;
}

EXPORT char *WRAPPER(strchr)(const char *string, int byte)
{
    if (!is_followed(string))
        return strchr(string, byte);
    char *found = (char *)string + scan(string, SIZE_MAX, byte, true, CALLER), there;
    access_copy(&there, found, 1, CALLER);
    return there == (char)byte ? found : NULL;
}

/* A copy on the heap of at most `limit` bytes, then zeros up to `size` or one past its end. */
static char *duplicate(const char *string, size_t limit, size_t size, uintptr_t pc)
{
    size_t length = access_string_length(string, limit, pc);
    char *copy = allocate(MAX(size, length + 1), 1);
    access_copy(copy, string, length, pc);
    return copy;
}

EXPORT char *WRAPPER(strdup)(const char *string)
{
    if (!session.is_watching)
        return strdup(string);
    return duplicate(string, PTRDIFF_MAX, 0, CALLER);
}

EXPORT char *WRAPPER(strndup)(const char *string, size_t limit)
{
    if (!session.is_watching)
        return strndup(string, limit);
    return duplicate(string, limit, 0, CALLER);
}

EXPORT char *WRAPPER(strrchr)(const char *string, int byte)
{
    if (!session.is_watching)
        return strrchr(string, byte);
    char *copy = duplicate(string, PTRDIFF_MAX, 0, CALLER), *found = strrchr(copy, byte);
    found = found ? (char *)string + (found - copy) : NULL;
    free(copy);
    return found;
}

/* The text and the zeros after it are one store: nothing says which comes first. */
static char *copy_string(char *to, const char *from, size_t limit, bool pads, uintptr_t pc)
{
    char *copy = duplicate(from, limit, pads ? limit : 0, pc);
    size_t length = strlen(copy);
    access_copy(to, copy, pads ? limit : length + 1, pc);
    free(copy);
    return to + length;
}

EXPORT char *WRAPPER(stpcpy)(char *to, const char *from)
{
    if (!session.is_watching)
        return stpcpy(to, from);
    return copy_string(to, from, PTRDIFF_MAX, false, CALLER);
}

EXPORT char *WRAPPER(strcpy)(char *to, const char *from)
{
    if (!session.is_watching)
        return strcpy(to, from); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    copy_string(to, from, PTRDIFF_MAX, false, CALLER);
    return to;
}

EXPORT char *WRAPPER(strncpy)(char *to, const char *from, size_t size)
{
    if (!session.is_watching)
        return strncpy(to, from, size);
    copy_string(to, from, size, true, CALLER);
    return to;
}

EXPORT char *WRAPPER(strcat)(char *to, const char *from)
{
    if (!session.is_watching)
        return strcat(to, from); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    copy_string(to + access_string_length(to, PTRDIFF_MAX, CALLER), from, PTRDIFF_MAX, false,
                CALLER);
    return to;
}

EXPORT char *WRAPPER(strncat)(char *to, const char *from, size_t limit)
{
    if (!session.is_watching)
        return strncat(to, from, limit);
    copy_string(to + access_string_length(to, PTRDIFF_MAX, CALLER), from, limit, false, CALLER);
    return to;
}
