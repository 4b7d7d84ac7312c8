/*
 * The set of images that the crashes so far could have left, narrowed by each
 * read, after Jaaru (Gorjiara, Xu and Demsky 2021). Here the instant of a crash
 * is as undecided as the rest, so two crash points that recovery cannot tell
 * apart cost one run.
 */
#ifndef PERDURE_CRASH_IMAGES_H
#define PERDURE_CRASH_IMAGES_H

#include "trace.h"

/* Starts again from all images, and narrows them by the choices before the path's position. */
void images_rewind(void);

/* Each function below returns the chosen bytes of a word, with the other bytes zero. */

/* Chooses among the values that they could have, if there are several. */
uint64_t images_read(uint64_t key, uint8_t bytes, uintptr_t pc);

/* Chooses nothing, and is false if they could have several values. */
bool images_agree(uint64_t key, uint8_t bytes, uint64_t *value);

/* The word in one image of the set: that in which least has survived. */
uint64_t images_least(uint64_t key);

/* The earliest instant at which the crash that ended a level's run can have fallen. */
uint32_t images_crash_time(unsigned level);

#endif
