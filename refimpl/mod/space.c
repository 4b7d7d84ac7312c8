#include "space.h"

#include <stdlib.h>

enum { BITS = 64, RESERVE_SHARE = 16, MAX_RESERVE = 4096, RUN_LINES = 512 };

enum mod_status mod_space_init(struct space *space, size_t first, size_t end)
{
    size_t share = (end - first) / RESERVE_SHARE;
    *space = (struct space){
        .tallies = calloc(end, sizeof *space->tallies),
        .taken = calloc(end / BITS + 1, sizeof *space->taken),
        .first = first,
        .end = end,
        .cursor = first,
        .reserve = share < MAX_RESERVE ? share : MAX_RESERVE,
    };
    return space->tallies && space->taken ? MOD_OK : MOD_NO_MEMORY;
}

void mod_space_destroy(struct space *space)
{
    free(space->tallies);
    free(space->taken);
}

/* The first line from `line` that is taken, or that is not; or else `limit`. */
static size_t seek(const struct space *space, size_t line, size_t limit, bool taken)
{
    while (line < limit) {
        uint64_t word = space->taken[line / BITS];
        uint64_t matches = (taken ? word : ~word) >> line % BITS;
        if (matches) {
            line += (size_t)__builtin_ctzll(matches);
            break;
        }
        line += BITS - line % BITS;
    }
    return line < limit ? line : limit;
}

static void flip(struct space *space, size_t line, size_t lines)
{
    for (size_t end = line + lines; line < end; line++)
        space->taken[line / BITS] ^= UINT64_C(1) << line % BITS;
}

bool mod_space_claim(struct space *space, node_id id, size_t lines)
{
    if (seek(space, id, id + lines, true) != id + lines)
        return false;
    flip(space, id, lines);
    space->used += lines;
    return true;
}

static void keep_spare(struct space *space, node_id id, size_t lines)
{
    space->tallies[id].note = space->spares[lines];
    space->spares[lines] = id;
}

/* Next fit. */
static node_id carve(struct space *space, size_t lines)
{
    for (size_t line = space->cursor;;) {
        size_t start = seek(space, line, space->end, false);
        if (lines > space->end - start)
            return 0;
        line = seek(space, start, start + lines, true);
        if (line == start + lines) {
            flip(space, start, lines);
            space->cursor = line;
            return (node_id)start;
        }
    }
}

/* Lets the spares merge with their neighbours, and searches from the start again. */
static void rewind_cursor(struct space *space)
{
    for (size_t lines = 1; lines < SPARE_SIZES; lines++) {
        for (node_id id = space->spares[lines]; id; id = space->tallies[id].note)
            flip(space, id, lines);
        space->spares[lines] = 0;
    }
    space->cursor = space->first;
}

/*
 * Carves many blocks of a size at once, and keeps the rest as spares. Branches, which
 * are wide and hot, then lie together on few pages, apart from the entries.
 */
static node_id carve_run(struct space *space, size_t lines)
{
    size_t blocks = lines < SPARE_SIZES && space->used > RUN_LINES ? RUN_LINES / lines : 1;
    size_t start = seek(space, space->cursor, space->end, false);
    size_t limit = start + blocks * lines < space->end ? start + blocks * lines : space->end;
    blocks = (seek(space, start, limit, true) - start) / lines;
    if (blocks < 2)
        return carve(space, lines);

    node_id run = carve(space, blocks * lines);
    while (--blocks > 0)
        keep_spare(space, run + (node_id)(blocks * lines), lines);
    return run;
}

node_id mod_space_allocate(struct space *space, size_t lines, bool may_use_reserve)
{
    size_t wanted = space->used + lines + (may_use_reserve ? 0 : space->reserve);
    if (wanted > space->end - space->first)
        return 0;

    node_id id = lines < SPARE_SIZES ? space->spares[lines] : 0;
    if (id) {
        space->spares[lines] = space->tallies[id].note;
    } else if (!(id = carve_run(space, lines))) {
        rewind_cursor(space);
        if (!(id = carve(space, lines)))
            return 0;
    }
    space->used += lines;
    return id;
}

void mod_space_free(struct space *space, node_id id, size_t lines)
{
    space->used -= lines;
    if (lines < SPARE_SIZES)
        keep_spare(space, id, lines);
    else
        flip(space, id, lines);
}
