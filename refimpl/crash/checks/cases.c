/*
 * Bugs that only the machine code shows.
 *
 *     cases broken|mended NAME    stores the data, and then raises a flag
 *     cases recover NAME          fails if it finds the flag without the data
 */
#include <fcntl.h>
#include <immintrin.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096 };

#define DATA INT64_C(0x0000747369737265) /* "ersist", and its end */

struct layout {
    _Alignas(PAGE) int64_t data, neighbour;
    _Alignas(PAGE) int64_t flag;
};

static volatile struct layout *pool;

static bool is_mended;

static void persist_data(void)
{
    _mm_clwb((void *)&pool->data);
    _mm_sfence();
}

/* The second store is to the data's own line, and is a flag too. */
static void streams(void)
{
    _mm_stream_si64((long long *)&pool->data, DATA);
    if (is_mended)
        _mm_sfence();
    _mm_stream_si64((long long *)&pool->neighbour, 1);
    _mm_sfence();
}

static void copies_short_string(void)
{
    char *(*volatile copy)(char *, const char *) = strcpy;
    if (is_mended)
        pool->data = DATA;
    else
        copy((char *)&pool->data, "ersist");
    persist_data();
}

static void fences_with_lock(void)
{
    pool->data = DATA;
    _mm_clwb((void *)&pool->data);
    if (is_mended)
        __asm__ volatile("lock addl $0, -132(%%rsp)" ::: "memory", "cc");
    pool->flag = 1;
}

static void is_refused_msync(void)
{
    pool->data = DATA;
    msync((void *)pool, PAGE, is_mended ? MS_SYNC : MS_SYNC | MS_ASYNC);
    pool->flag = 1;
}

/* The bit that it sets is a page away from the address in the instruction. */
static void sets_far_bit(void)
{
    pool->data = DATA;
    if (is_mended)
        persist_data();
    __asm__ volatile("btsq %1, %0" : "+m"(pool->data) : "r"(8L * PAGE) : "memory", "cc");
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool is_written;

static int write_and_tell(void *unused)
{
    (void)unused;
    pool->data = DATA;
    persist_data();
    pthread_mutex_lock(&lock);
    is_written = true;
    pthread_cond_signal(&changed);
    return pthread_mutex_unlock(&lock);
}

static void commit_after(void wait(void))
{
    thrd_t writer;
    (void)thrd_create(&writer, write_and_tell, NULL);
    pthread_mutex_lock(&lock);
    wait();
    pool->flag = is_written || !is_mended;
    pthread_mutex_unlock(&lock);
    (void)thrd_join(writer, NULL);
}

static void wait_an_hour(void)
{
    struct timespec deadline = {.tv_sec = time(NULL) + 3600};
    while (!is_written && pthread_cond_timedwait(&changed, &lock, &deadline) == 0)
        continue;
}

static void wait_once(void)
{
    if (!is_written)
        pthread_cond_wait(&changed, &lock); /* NOLINT(bugprone-spuriously-wake-up-functions) */
}

static void times_out(void)
{
    commit_after(wait_an_hour);
}

static void wakes_spuriously(void)
{
    commit_after(wait_once);
}

static atomic_int wants[2];
static bool is_alone[2];

/* Dekker's test. Both threads can pass it only if a load overtakes a store. */
static int try_to_enter(void *second)
{
    int self = second != NULL;
    atomic_store_explicit(&wants[self], 1, memory_order_release);
    if (is_mended)
        _mm_mfence();
    is_alone[self] = !atomic_load_explicit(&wants[!self], memory_order_acquire);
    return 0;
}

static void buffers_stores(void)
{
    thrd_t other;
    (void)thrd_create(&other, try_to_enter, &other);
    try_to_enter(NULL);
    (void)thrd_join(other, NULL);
    pool->flag = is_alone[0] && is_alone[1];
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"stream", streams},        {"short-copy", copies_short_string},
    {"lock", fences_with_lock}, {"msync", is_refused_msync},
    {"bit", sets_far_bit},      {"timeout", times_out},
    {"wake", wakes_spuriously}, {"buffer", buffers_stores},
};

int main(int count, char **arguments)
{
    int file = open("pool", O_RDWR | O_CREAT, 0600);
    if (count != 3 || ftruncate(file, sizeof *pool) != 0)
        return 2;
    pool = mmap(NULL, sizeof *pool, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (strcmp(arguments[1], "recover") == 0)
        return pool->data != DATA && (pool->data || pool->neighbour || pool->flag);
    is_mended = strcmp(arguments[1], "mended") == 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (strcmp(arguments[2], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    return 2;
}
