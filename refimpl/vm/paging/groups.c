#include "groups.h"

void groups_meet(struct groups *groups, page_id page)
{
    list_reach(&groups->stack, page);
    column_reach(groups->rank, page);
}

uint32_t groups_access(struct groups *groups, page_id page)
{
    struct list *stack = &groups->stack;
    bool is_new = !list_has(stack, page);
    /* A new page comes from below the bottom. */
    uint32_t rank = is_new ? stack->length / groups->size : groups->rank.at[page];
    if (rank > LAST_RANK)
        rank = LAST_RANK;

    /* The headers move first, as the page may be one of them. */
    for (uint32_t i = 1; i <= rank; i++) {
        page_id header = groups->header[i];
        groups->header[i] = header == NO_PAGE ? list_oldest(stack) : list_newer(stack, header);
        groups->rank.at[groups->header[i]]++;
    }
    list_touch(stack, page);
    groups->rank.at[page] = 0;
    return is_new ? LAST_RANK : rank;
}

void groups_free(struct groups *groups)
{
    list_free(&groups->stack);
    free(groups->rank.at);
}
