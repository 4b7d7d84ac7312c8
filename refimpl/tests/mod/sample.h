/* A small heap with every kind of node. version-1.heap is one, as the first release wrote it. */
#ifndef MOD_TESTS_SAMPLE_H
#define MOD_TESTS_SAMPLE_H

#include <perdure/mod.h>

enum { SAMPLE_SIZE = 24 << 10 };

/* Each returns whether all went as it should. */
bool sample_write(const char *path);
bool sample_is_whole(struct mod_heap *heap);

/* Reads and updates whatever a heap holds, minding no error. */
void sample_exercise(struct mod_heap *heap);

#endif
