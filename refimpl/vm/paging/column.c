#include "column.h"

#include <stdlib.h>
#include <string.h>

bool column_grow(void *address_of_array, size_t *capacity, size_t index, size_t item_size)
{
    char *items;
    memcpy(&items, address_of_array, sizeof items);
    size_t wanted = index + index / 2 + 16;
    items = realloc(items, wanted * item_size);
    if (!items)
        return false;
    memset(items + *capacity * item_size, 0, (wanted - *capacity) * item_size);
    memcpy(address_of_array, &items, sizeof items);
    *capacity = wanted;
    return true;
}
