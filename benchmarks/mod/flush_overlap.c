/*
 * Haria 2019, section 4.2: write 320 random lines, then time flushing them with
 * a fence after every N. Prints N and the nanoseconds a flush, a pair a line.
 */
#include <libpmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { LINE = 64, LINES = 320, STRIDE = 256, ROUNDS = 1001 };

/* A round is too short for the thread's own clock, so this takes the median of many. */
static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static long time_round(char *const lines[LINES], int together)
{
    for (int i = 0; i < LINES; i++)
        ++*lines[i];
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    long start = now();
    for (int i = 0; i < LINES; i++) {
        pmem_flush(lines[i], LINE);
        if ((i + 1) % together == 0)
            pmem_drain();
    }
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return now() - start;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s NEW-FILE\n", argv[0]);
        return 2;
    }
    char *base = pmem_map_file(argv[1], (size_t)LINES * STRIDE * LINE,
                               PMEM_FILE_CREATE | PMEM_FILE_EXCL, 0600, NULL, NULL);
    if (!base) {
        perror(argv[1]);
        return 1;
    }
    unlink(argv[1]);

    char *lines[LINES];
    unsigned seed = 1;
    for (size_t i = 0; i < LINES; i++)
        lines[i] = base + (i * STRIDE + (size_t)rand_r(&seed) % STRIDE) * LINE;
    for (int together = 1; together <= 64; together *= 2) {
        long times[ROUNDS];
        for (int round = 0; round < ROUNDS; round++)
            times[round] = time_round(lines, together);
        qsort(times, ROUNDS, sizeof *times, ascending);
        long median = times[ROUNDS / 2];
        printf("%d %.2f\n", together, (double)median / (double)LINES);
    }
    return 0;
}
