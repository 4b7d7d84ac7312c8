/* Arrays with an item for each page, which grow as a trace names new pages. */
#ifndef PERDURE_PAGING_COLUMN_H
#define PERDURE_PAGING_COLUMN_H

#include "../host.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Pages are numbered from 1 in the order of their first access, so zeroed memory names none. */
typedef uint32_t page_id;
enum { NO_PAGE };

/* A zeroed column is empty. Free `at` when done. */
#define COLUMN(type)                                                                               \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses): a type */                                 \
        size_t capacity;                                                                           \
    }

/* Makes at[index] exist, zeroed if new. */
#define column_reach(column, index)                                                                \
    ((index) < (column).capacity                                                                   \
         ? (void)0                                                                                 \
         : (void)((column).at =                                                                    \
                      column_grow((column).at, &(column).capacity, (index), sizeof *(column).at)))

static inline void *column_grow(void *items, size_t *capacity, size_t index, size_t item_size)
{
    size_t wanted = index + index / 2 + 16;
    char *grown = host_resized(items, wanted, item_size);
    memset(grown + *capacity * item_size, 0, (wanted - *capacity) * item_size);
    *capacity = wanted;
    return grown;
}

#endif
