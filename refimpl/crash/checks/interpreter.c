/*
 * Runs little generated programs, so that one build serves them all.
 * Each argument is a step, "NAME ADDRESS SIZE VALUE", or "|", which starts another thread.
 */
#include <perdure/pm.h>

#include <fcntl.h>
#include <immintrin.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { POOL_SIZE = 4096, MAX_STEPS = 64, MAX_THREADS = 4 };

struct step {
    char name[16];
    uint64_t address, size, value;
};

static struct step threads[MAX_THREADS][MAX_STEPS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *pool;
static _Alignas(64) char dram[POOL_SIZE];

/* These wait for the end, since printf() takes a lock, and that is a fence. */
static uint64_t printed[MAX_STEPS];
static size_t printed_count;

static void store(void *to, uint64_t size, uint64_t value)
{
    if (size == 1)
        *(volatile uint8_t *)to = (uint8_t)value;
    else if (size == 4)
        *(volatile uint32_t *)to = (uint32_t)value;
    else
        *(volatile uint64_t *)to = value;
}

static void stream(void *to, uint64_t size, uint64_t value)
{
    if (size == 4)
        _mm_stream_si32(to, (int)value);
    else
        _mm_stream_si64(to, (long long)value);
}

/* One instruction, where memset() would make several stores. */
static void fill(void *to, uint64_t size, uint64_t value)
{
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(value) : "memory");
}

static uint64_t load(void *from, uint64_t size)
{
    if (size == 1)
        return *(volatile uint8_t *)from;
    return size == 4 ? *(volatile uint32_t *)from : *(volatile uint64_t *)from;
}

static void *interpret(void *steps)
{
    for (const struct step *step = steps; step->name[0]; step++) {
        void *at = (step->address < POOL_SIZE ? pool : dram) + step->address % POOL_SIZE;
#define ON(word) if (strcmp(step->name, word) == 0)
        ON("store") store(at, step->size, step->value);
        ON("stream") stream(at, step->size, step->value);
        ON("fill") fill(at, step->size, step->value);
        ON("swap") __atomic_exchange_n((uint64_t *)at, step->value, __ATOMIC_SEQ_CST);
        ON("load") load(at, step->size);
        ON("print") printed[printed_count++] = load(at, step->size);
        ON("clwb") _mm_clwb(at);
        ON("clflushopt") _mm_clflushopt(at);
        ON("clflush") _mm_clflush(at);
        ON("sfence") _mm_sfence();
        ON("mfence") __atomic_thread_fence(__ATOMIC_SEQ_CST);
        ON("ofence") perdure_ofence();
        ON("dfence") perdure_dfence();
        ON("lock") pthread_mutex_lock(&lock);
        ON("unlock") pthread_mutex_unlock(&lock);
        ON("acknowledge") perdure_acknowledge(0, step->value);
        ON("print-ack") printed[printed_count++] = perdure_acknowledged(0);
        ON("skip-if-zero") step += load(at, step->size) ? 0 : step->value;
    }
    return NULL;
}

int main(int count, char **arguments)
{
    size_t last = 0;
    struct step *step = threads[0];
    for (int i = 1; i < count; i++, step++)
        if (sscanf(arguments[i], "%15[a-z-] %" SCNu64 " %" SCNu64 " %" SCNu64, step->name,
                   &step->address, &step->size, &step->value) < 1)
            step = threads[++last] - 1;

    int file = open("pool", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, POOL_SIZE) != 0)
        return 1;
    pool = mmap(NULL, POOL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    pthread_t handles[MAX_THREADS];
    for (size_t t = 0; t < last; t++)
        pthread_create(&handles[t], NULL, interpret, threads[t]);
    interpret(threads[last]);
    for (size_t t = 0; t < last; t++)
        pthread_join(handles[t], NULL);
    for (size_t i = 0; i < printed_count; i++)
        printf("%" PRIu64 " ", printed[i]);
    return 0;
}
