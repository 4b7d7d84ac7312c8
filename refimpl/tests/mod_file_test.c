/* Files that are not good heaps: each gets its named error, and is left as it was. */
#include "../mod/format.h"
#include "mod/sample.h"
#include "mod/support.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

struct image {
    size_t size;
    union {
        struct header header;
        uint8_t bytes[SAMPLE_SIZE];
    };
};

static struct image read_file(const char *path)
{
    struct image image = {0};
    int file = open(path, O_RDONLY);
    ssize_t size = read(file, image.bytes, sizeof image.bytes);
    assert_true(size >= 0 && close(file) == 0);
    image.size = (size_t)size;
    return image;
}

static void write_heap(const struct image *image)
{
    int file = open(HEAP, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(file, image->bytes, image->size), image->size);
    assert_false(ftruncate(file, (off_t)image->size) || close(file));
}

/* Even a caller who asks for creation must not lose the file. */
static enum mod_status try_image(const struct image *image, struct mod_heap **heap)
{
    write_heap(image);
    enum mod_status status = mod_open(HEAP, &(struct mod_options){.create_size = 1 << 20}, heap);
    if (status) {
        struct image after = read_file(HEAP);
        assert_null(*heap);
        assert_int_equal(after.size, image->size);
        assert_false(memcmp(after.bytes, image->bytes, image->size));
    }
    return status;
}

static void assert_refused(const struct image *image, enum mod_status status)
{
    struct mod_heap *heap = NULL;
    assert_status(try_image(image, &heap), status);
}

static void a_version_1_heap_still_opens(void **state)
{
    (void)state;
    struct image image = read_file(VERSION_1_HEAP);
    struct mod_heap *heap = NULL;
    assert_int_equal(image.header.version, 1);
    assert_ok(try_image(&image, &heap));
    assert_true(sample_is_whole(heap));

    /* Two at once cannot both be where the heap was when it was written. */
    assert_false(rename(HEAP, OTHER_HEAP));
    struct mod_heap *second = NULL;
    assert_ok(try_image(&image, &second));
    assert_true(sample_is_whole(second));
    assert_ok(mod_close(heap));
    assert_ok(mod_close(second));
}

static void a_file_cut_short_is_refused(void **state)
{
    (void)state;
    struct image image = read_file(VERSION_1_HEAP);
    for (image.size--; image.size > 0; image.size -= image.size > 200 ? 127 : 1)
        assert_refused(&image, MOD_TRUNCATED);
}

static void foreign_and_newer_files_are_refused(void **state)
{
    (void)state;
    assert_refused(&(struct image){.size = 6, .bytes = "notes\n"}, MOD_FOREIGN);
    assert_refused(&(struct image){.size = 20000, .bytes[19999] = 1}, MOD_FOREIGN);
    struct image image = read_file(VERSION_1_HEAP);
    image.header.version++;
    assert_refused(&image, MOD_NEWER);

    struct mod_heap *heap = NULL;
    assert_status(mod_open(OTHER_HEAP, NULL, &heap), MOD_SYSTEM);
    assert_int_equal(errno, ENOENT);
    assert_status(mod_open(".", NULL, &heap), MOD_SYSTEM);
    assert_false(mkfifo(OTHER_HEAP, 0600));
    assert_status(mod_open(OTHER_HEAP, NULL, &heap), MOD_FOREIGN);
}

/* A flip either lands in free space, or is noticed. */
static void no_flipped_bit_changes_the_data(void **state)
{
    (void)state;
    struct image image = read_file(VERSION_1_HEAP);
    size_t noticed = 0;
    for (size_t at = 0; at < image.size; at += at < (size_t)4 * LINE ? 1 : 7) {
        struct mod_heap *heap = NULL;
        image.bytes[at] ^= (uint8_t)(1 << at % 8);
        enum mod_status status = try_image(&image, &heap);
        image.bytes[at] ^= (uint8_t)(1 << at % 8);
        if (status)
            assert_status(status, at < 8               ? MOD_FOREIGN
                                  : at < 12 && at != 8 ? MOD_NEWER
                                                       : MOD_CORRUPT);
        else
            assert_true(at >= LINE && sample_is_whole(heap));
        noticed += status != MOD_OK;
        assert_ok(mod_close(heap));
    }
    assert_in_range(noticed, 500, 2000); /* of 3,730 */
}

static void a_blank_file_is_created_only_on_request(void **state)
{
    (void)state;
    const struct image blanks[] = {
        {.size = 0},
        {.size = SAMPLE_SIZE},
        {.size = SAMPLE_SIZE, .header = {.magic = MAGIC_UNFINISHED, .slots = 9}},
    };
    for (size_t i = 0; i < sizeof blanks / sizeof *blanks; i++) {
        struct mod_heap *heap = NULL;
        write_heap(&blanks[i]);
        assert_status(mod_open(HEAP, NULL, &heap), MOD_BLANK);
        assert_ok(try_image(&blanks[i], &heap));
        assert_ok(mod_close(heap));
    }
}

static void impossible_options_create_nothing(void **state)
{
    (void)state;
    const struct mod_options bad[] = {
        {.create_size = 1},
        {.create_size = MOD_MAX_HEAP_SIZE + 1},
        {.create_size = UINT64_MAX},
        {.create_size = 1 << 20, .max_names = MOD_MAX_NAMES + 1},
        {.create_size = MOD_MIN_HEAP_SIZE, .max_names = MOD_MAX_NAMES},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        struct mod_heap *heap = NULL;
        assert_status(mod_open(HEAP, &bad[i], &heap), MOD_INVALID);
        assert_int_equal(access(HEAP, F_OK), -1);
    }
}

static int status_in_a_child(rlim_t file_size_limit)
{
    pid_t child = fork();
    if (child == 0) {
        struct mod_heap *heap = NULL;
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_size_limit, file_size_limit});
        _exit((int)mod_open(HEAP, &(struct mod_options){.create_size = 1 << 20}, &heap));
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void creation_can_be_tried_again_and_then_locks_others_out(void **state)
{
    (void)state;
    assert_int_equal(status_in_a_child(4096), MOD_SYSTEM);
    struct mod_heap *heap = open_heap(HEAP, 1 << 20), *again = NULL;
    assert_int_equal(status_in_a_child(1 << 20), MOD_BUSY);
    assert_status(mod_open(HEAP, NULL, &again), MOD_BUSY);
    assert_ok(mod_close(heap));
    assert_int_equal(status_in_a_child(1 << 20), MOD_OK);
}

/* The linker sends the library's msync here. */
static int msyncs, failing_msync;
/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __real_msync(void *start, size_t size, int flags);
int __wrap_msync(void *start, size_t size, int flags)
{
    return ++msyncs == failing_msync ? -1 : __real_msync(start, size, flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void a_failed_msync_stops_updates_and_harms_nothing(void **state)
{
    (void)state;
    setenv("PMEM2_FORCE_GRANULARITY", "PAGE", 1);
    for (int fence = 1; fence <= 3; fence++) {
        struct mod_heap *heap = open_heap(HEAP, 1 << 20);
        struct mod_ds *a = NULL, *b = NULL;
        assert_false(mod_stack(heap, "a", &a) || mod_stack(heap, "b", &b));
        assert_true(mod_heap_stats(heap).uses_msync);
        failing_msync = msyncs + fence;
        assert_false(mod_begin(heap) || mod_stack_push(a, mod_text("x")) ||
                     mod_stack_push(b, mod_text("x")));
        assert_status(mod_commit(heap), MOD_IO_FAILED);
        assert_status(mod_stack_push(a, mod_text("y")), MOD_IO_FAILED);
        assert_status(mod_close(heap), MOD_IO_FAILED);

        heap = open_heap(HEAP, 0);
        assert_false(mod_find(heap, "a", &a) || mod_find(heap, "b", &b));
        assert_int_equal(mod_count(a), fence - 1);
        assert_int_equal(mod_count(b), fence - 1);
        assert_ok(mod_close(heap));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_version_1_heap_still_opens),
        TEST(a_file_cut_short_is_refused),
        TEST(foreign_and_newer_files_are_refused),
        TEST(no_flipped_bit_changes_the_data),
        TEST(a_blank_file_is_created_only_on_request),
        TEST(impossible_options_create_nothing),
        TEST(creation_can_be_tried_again_and_then_locks_others_out),
        TEST(a_failed_msync_stops_updates_and_harms_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
