/* Turning a snapshot of the scratch folder back into files. */
#ifndef PERDURE_CRASH_RESTORE_H
#define PERDURE_CRASH_RESTORE_H

#include "trace.h"

#define ACKNOWLEDGED_FILE ".acknowledged"

/* Readies the scratch folder for a recovery. It does nothing if the folder is as it should be. */
void restore_scratch(uint64_t version);

/* Says that the scratch folder no longer holds what the last call put there. */
void restore_invalidate(void);

/* Says that a level has a new trace, whose versions are new ones. */
void restore_forget_level(unsigned level);

/* Writes one whole image of the current set into an empty folder, for replay. */
void restore_image(const char *folder);

#endif
