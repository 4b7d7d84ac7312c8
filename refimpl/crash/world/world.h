/*
 * The scratch folder, as a run sees it and as a crash leaves it.
 *
 * A *pool* is a file in it that some run has mapped and shared. A recovery *inherits* the pools
 * and files that the crash left. They hold rubbish at first: a pool's bytes get their values
 * from the search when they are first read, and a file its contents when it is first named.
 * So little is copied for a recovery, and nothing is undone after it.
 *
 * Names persist in order, and for sure once any folder is synced or a pool is concerned. Each
 * other file's contents persist in order, and for sure once it is synced.
 */
#ifndef PERDURE_CRASH_WORLD_H
#define PERDURE_CRASH_WORLD_H

#include "../base/files.h"
#include "../model/recorder.h"
#include "../search/images.h"

#define MAX_POOL_SIZE (UINT64_C(1) << 36)

/* What a recovery has found out about a page of an inherited pool. */
enum page_state {
    PAGE_UNSEEN,
    PAGE_VARIES, /* some run has changed it, so it is filled in word by word */
    PAGE_READ,   /* it holds its first contents */
    PAGE_WRITTEN
};

struct pool {
    unsigned number;
    bool is_live, is_inherited;
    char name[MAX_NAME];
    int descriptor;
    ino_t inode;
    uint64_t size;
    uint64_t *words; /* the runtime's own view of the file */

    blob_id blob;    /* its contents when it was first mapped */
    uint64_t *first; /* the same, in memory */
    uint64_t first_size;

    /* If it is inherited: */
    uint8_t *filled;   /* for each word of a page that varies, a mask of the valid bytes */
    uint8_t *pages;    /* each an enum page_state */
    uint8_t *is_fresh; /* shared among runs: whether the last left a page's first contents */
};

struct mapping {
    uintptr_t start, end;
    struct pool *pool;
    uint64_t offset;
    int protection;
};

/* Some bytes of a pool. */
struct span {
    struct pool *pool;
    uint64_t offset, size;
    uintptr_t end; /* their end in memory, if they are mapped */
};

struct file {
    ino_t inode;
    uint64_t number;
    bool is_undecided; /* it is inherited, and has not been named yet */
    bool has_blob;     /* that equals it */
    blob_id blob;
};

/* What a run tells its server, in shared memory. */
struct world_news {
    bool has_changed_folder;
    unsigned pools_mapped, files_read;
};

struct world {
    char root[PATH_MAX];
    const char *origin; /* the folder in which the user gave the command */
    dev_t device;
    struct history *history;
    struct images *images;
    struct recorder *recorder; /* NULL in a run that no crash follows */
    struct world_news *news;
    struct site (*here)(void);

    unsigned pool_count; /* how many numbers have been given out */
    VECTOR(struct mapping) mappings;
    VECTOR(struct file) files;
    uint64_t file_count;
    uint32_t blob_count, version_count;
    uint64_t pool_names; /* a hash of the pools' names and sizes in the last version */
    uint64_t restored;   /* the version in the scratch folder, or 0 */

    /* Writes that follow each other to one file make one version, so it is saved late. */
    struct {
        bool is_open;
        int descriptor;
        uint32_t site;
    } written;
    struct pool pools[MAX_POOLS];
};

/* What `pool_names` is the sum of. */
static inline uint64_t entry_digest(const struct entry *entry)
{
    return hash_bytes(entry->size << 8 | entry->pool, entry->name, sizeof entry->name);
}

/* pools.c */

/* NULL if the file is no pool. */
struct pool *pools_by_status(struct world *world, const struct stat *status);
struct pool *pools_by_descriptor(struct world *world, int descriptor);

/* The pool for a file that the program is mapping. NULL if the mapping need not be followed. */
struct pool *pools_adopt(struct world *world, int descriptor);

/* For the server: sets up a pool for recoveries, and takes over the descriptor. */
void pools_inherit(struct world *world, const struct entry *entry, int descriptor);
void pools_drop_all(struct world *world);

/* Looks at the file's size again. An emptied file ceases to be a pool. */
void pools_resize(struct world *world, struct pool *pool);

uint64_t pools_first_value(const struct pool *pool, uint64_t word);

/* Gives the bytes their values, by choices if need be. */
void pools_read(struct world *world, struct span span);

/* Readies the bytes for a store. Then `pools_old_value` is valid, until `pools_overwrite`. */
void pools_prepare_store(struct world *world, struct span span);
struct value pools_old_value(const struct pool *pool, uint64_t word);
void pools_overwrite(struct span span);

/* Gives up if a pool has changed in a way that was not recorded. */
void pools_check_unchanged(struct world *world);

/* mappings.c */

/* Steps to the next part of a range of addresses that is in a pool. Start from zeros. */
bool mappings_next(const struct world *world, uintptr_t address, size_t size, struct span *span);

/* NULL if the address is in no pool. */
const struct mapping *mappings_at(const struct world *world, uintptr_t address);

/* Forgets what was in the mapping's range, and puts it there if it has a pool. */
void mappings_replace(struct world *world, struct mapping mapping);

/* Takes all access away from the pools' pages in a range, or gives it back. */
void mappings_guard(const struct world *world, uintptr_t start, uintptr_t end, bool is_closed);

/* folder.c */

/* Records all that is in the folder as durable: at first, and after another process has run. */
void folder_take_as_durable(struct world *world);

/* Call before the program uses a file by its name. If it is inherited, it gets its contents. */
void folder_decide(struct world *world, const char *path, const struct stat *status);

/* The program has just made this file. */
void folder_note_new(struct world *world, const struct stat *status);

/* Call before the program writes to a file that is not a pool. */
void folder_note_write(struct world *world, int descriptor);

/* Records the writes so far, which must be done before any later event. */
void folder_record_writes(struct world *world);

/* Names, modes or the size of a pool have changed. */
void folder_record_names(struct world *world);

/* Makes a file's contents durable, or for a folder all names, or for NULL everything. */
void folder_sync(struct world *world, const struct stat *status);

/* The contents of a file that is becoming a pool. */
blob_id folder_blob_of(struct world *world, int descriptor);

/* restore.c */

/* Readies the scratch folder for a recovery. It does nothing if the folder is as it should be. */
void restore_scratch(struct world *world, uint64_t version);

/* Says that a level has a new trace, whose versions are new ones. */
void restore_forget_level(struct world *world, unsigned level);

/* Writes one whole image of the current set into an empty folder, for replay. */
void restore_image(struct world *world, const char *folder);

#endif
