/*
 * Px86. A clwb marks a line's stores for its thread, whose next fence makes them
 * durable; a clflush does both at once. That a line persists in order is images.c's rule 4.
 */
#include "models.h"
#include "threads.h"

struct line {
    uint32_t newest;   /* store */
    uint32_t flushers; /* the threads that have flushed it since it was last written */
    bool is_settled;   /* and one of them has fenced since */
};

struct mark {
    uint32_t line, newest;
};

static VECTOR(struct line) lines;
static struct table line_numbers;
static VECTOR(uint32_t) previous_in_line; /* by store */
static VECTOR(struct mark) marks[MAX_THREADS];

void px86_store(uint64_t key, uint32_t number)
{
    uint64_t *line_number = table_at(&line_numbers, key);
    if (!*line_number)
        *line_number = PUSH(lines, (struct line){0}) + 1;
    struct line *line = &lines.at[*line_number - 1];
    *line = (struct line){.newest = line->newest};
    if (!number)
        return;
    while (previous_in_line.count <= number)
        PUSH(previous_in_line, 0);
    previous_in_line.at[number] = line->newest;
    line->newest = number;
}

static void make_durable(struct mark mark, uint32_t time)
{
    struct line *line = &lines.at[mark.line];
    if (line->newest == mark.newest && line->flushers)
        line->is_settled = true;
    for (uint32_t s = mark.newest; s && recorded_store(s)->durable == NEVER;
         s = previous_in_line.at[s])
        recorded_store(s)->durable = time;
}

bool px86_flush(enum flush kind, uint64_t key, struct origin origin)
{
    uint32_t number = (uint32_t)table_get(&line_numbers, key);
    if (!number || lines.at[number - 1].is_settled)
        return false;
    struct line *line = &lines.at[number - 1];
    uint32_t thread = threads_current();
    if (kind == CLWB && line->flushers >> thread & 1)
        return false;
    line->flushers |= 1U << thread;

    for (uint32_t s = line->newest; s && recorded_store(s)->flushed == NEVER;
         s = previous_in_line.at[s]) {
        recorded_store(s)->flushed = origin.time;
        recorded_store(s)->flush_site = origin.site;
    }
    struct mark mark = {number - 1, line->newest};
    if (kind == CLFLUSH)
        make_durable(mark, origin.time);
    else
        PUSH(marks[thread], mark);
    return true;
}

bool px86_has_marks(void)
{
    return marks[threads_current()].count > 0;
}

bool px86_fence(uint32_t time)
{
    bool had_marks = px86_has_marks();
    uint32_t thread = threads_current();
    for (uint32_t i = 0; i < marks[thread].count; i++)
        make_durable(marks[thread].at[i], time);
    marks[thread].count = 0;
    return had_marks;
}
