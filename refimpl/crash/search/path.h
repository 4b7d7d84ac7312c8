/*
 * The search's place in its tree of choices: which thread goes next, and which
 * value a read sees. No state is saved. Each run starts from main(), repeats
 * the choices that the path already holds, and takes the first option of each
 * new one. The path is in shared memory, so a run may die at any point.
 */
#ifndef PERDURE_CRASH_PATH_H
#define PERDURE_CRASH_PATH_H

#include "../event/site.h"

/* What a read has learnt about one crash. Stores are indices in that level's trace. */
struct sighting {
    uint64_t key;
    uint32_t level;
    uint32_t kept;   /* this store survived */
    uint32_t missed; /* and this later one did not; 0 if the read rules out nothing */
    uint8_t bytes;
    struct site site;
};

struct choice {
    uint32_t span; /* the options are numbered below this */
    uint32_t pick;
    uint32_t next; /* the first option after `pick` that makes a difference */
    uint32_t end;  /* options from here on are another worker's */
    bool is_read;
    struct sighting sighting;
};

enum { MAX_CHOICES = 1 << 20 };

struct path {
    uint32_t length;
    uint32_t position; /* how many choices have been made so far */
    struct choice choices[MAX_CHOICES];
};

/* Makes the next choice. The caller may raise its `next`. */
struct choice *path_choose(struct path *path, uint32_t span);

/* Gives up unless the runs have made every choice that the path holds. */
void path_check_repeated(struct path *path);

/* Moves on to the next leaf, which differs in the path's last choice. False if there is none. */
bool path_advance(struct path *path);

#endif
