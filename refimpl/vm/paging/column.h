/* Arrays with an item for each page, which grow as a trace names new pages. */
#ifndef PERDURE_PAGING_COLUMN_H
#define PERDURE_PAGING_COLUMN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Pages are numbered from 1 in the order of their first access, so zeroed memory names none. */
typedef uint32_t page_id;
enum { NO_PAGE };

/* A zeroed column is empty. Free `at` when done. */
#define COLUMN(type)                                                                               \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses): a type */                                 \
        size_t capacity;                                                                           \
    }

/* Makes at[index] exist, zeroed if new. False if memory ran out. */
#define column_reach(column, index)                                                                \
    ((index) < (column).capacity ||                                                                \
     column_grow(&(column).at, &(column).capacity, (index), sizeof *(column).at))

bool column_grow(void *address_of_array, size_t *capacity, size_t index, size_t item_size);

#endif
