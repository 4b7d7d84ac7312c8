/*
 * The files in the scratch folder. A recording run takes a snapshot of their
 * names, sizes and (but for pools) contents whenever inotify says that they have
 * changed, and stores the snapshot's version in the FOLDER word. So file
 * operations are atomic, durable at once, and in order with the run's stores.
 */
#ifndef PERDURE_CRASH_FOLDER_H
#define PERDURE_CRASH_FOLDER_H

#include "pools.h"

void folder_begin(void);

/* What follows the scratch folder in an absolute path, or NULL if the path is outside. */
const char *folder_relative(const char *path);

/* Watches a file that is not a pool, or a folder. */
void folder_watch(const char *path, bool is_folder);
int folder_watch_pool(int descriptor);

/* Takes in what has happened to the files. Gives up if a pool was read or written unseen. */
void folder_poll(void);

/* The same, straight after a system call on a pool that the runtime has accounted for. */
void folder_poll_excusing(const struct pool *pool);

void folder_note_change(void);

/* Takes a snapshot, if the last is out of date. */
void folder_record_changes(void);

/* Drops the events so far. */
void folder_forget(void);

#endif
