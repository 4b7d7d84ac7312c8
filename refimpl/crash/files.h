/* Copying files without filling their holes: a pool is large and mostly empty. */
#ifndef PERDURE_CRASH_FILES_H
#define PERDURE_CRASH_FILES_H

#include "trace.h"

#include <sys/types.h>

struct extent {
    off_t start, end;
};

/* Steps to the next part of a file that is not a hole. Start from zeros. */
bool files_next_data(int descriptor, struct extent *extent);

/* `to` must be empty. */
void files_copy(int from, int to);

struct blob files_save_blob(int descriptor);
int files_open_blob(struct blob blob);

#endif
