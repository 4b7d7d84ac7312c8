#include "hops.h"

uint32_t hops_beyond(const struct hops *hops, uint32_t tuple)
{
    return tuple > 0 && reads(hops, TUPLE_IS_EXCLUSIVE) ? tuple - 1 : tuple;
}

bool hops_all_met(const struct hops *hops, const struct tuples *tuples)
{
    for (uint32_t source = 0; source < PERDURE_MAX_THREADS; source++)
        if (tuples->of[source] != 0 &&
            hops->cores[source].global_ts < hops_beyond(hops, tuples->of[source]))
            return false;
    return true;
}

static void keep_newer(struct tuples *held, uint32_t source, uint32_t tuple)
{
    if (held->of[source] < tuple)
        held->of[source] = tuple;
}

void hops_depend(struct hops *hops, uint32_t core, uint32_t source)
{
    if (source == NO_CORE)
        return;
    struct hops_core *dependent = &hops->cores[core];
    struct hops_core *answering = &hops->cores[source];

    if (reads(hops, ONE_TUPLE))
        dependent->held = (struct tuples){0};
    if (!reads(hops, NO_RELAY))
        for (uint32_t third = 0; third < PERDURE_MAX_THREADS; third++)
            if (third != core)
                keep_newer(&dependent->held, third, answering->held.of[third]);
    uint32_t epoch = answering->local_ts + reads(hops, TUPLE_NAMES_NEW_EPOCH);
    keep_newer(&dependent->held, source, epoch + 1);

    if (!reads(hops, SOURCE_KEEPS_EPOCH))
        answering->local_ts++;
    if (reads(hops, DEPENDENT_ENDS_EPOCH))
        dependent->local_ts++;
}
