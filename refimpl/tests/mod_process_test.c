/* A heap and the rest of its process: closed standard streams, and children. */
#include "mod/support.h"

#include <errno.h>
#include <fcntl.h>
#include <libpmem2.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { SIZE = 1 << 20, PATIENCE = 20 };

/* cmocka's assertions cannot be used in a child. Its status names the line. */
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__ % 255 + 1))

static void assert_succeeds(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), 0);
}

static struct mod_ds *stack_of_one(struct mod_heap *heap)
{
    struct mod_ds *stack = NULL;
    assert_false(mod_stack(heap, "stack", &stack) || mod_stack_push(stack, mod_text("one")));
    return stack;
}

static void assert_reopens_with(size_t count)
{
    struct mod_heap *heap = open_heap(HEAP, 0);
    struct mod_ds *stack = NULL;
    assert_ok(mod_find(heap, "stack", &stack));
    assert_int_equal(mod_count(stack), count);
    assert_ok(mod_close(heap));
}

/* The linker sends the library's calls here, to do what another thread could at that instant. */
static unsigned closed_streams, interruptions;

static void use_closed_streams(void)
{
    char byte = 'x';
    for (int stream = 0; stream < 3; stream++) {
        if (closed_streams >> stream & 1) {
            CHECK(write(stream, &byte, 1) < 0 && errno == EBADF);
            CHECK(read(stream, &byte, 1) < 0 && errno == EBADF);
        }
    }
    interruptions++;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
int __real_open(const char *path, int flags, mode_t mode);
int __wrap_open(const char *path, int flags, mode_t mode)
{
    int file = __real_open(path, flags, mode), cause = errno;
    use_closed_streams();
    errno = cause;
    return file;
}

__typeof__(pmem2_map_new) __real_pmem2_map_new;
int __wrap_pmem2_map_new(struct pmem2_map **map, const struct pmem2_config *config,
                         const struct pmem2_source *source)
{
    close(__wrap_open("/dev/null", O_RDONLY, 0)); /* as it opens files in /sys */
    return __real_pmem2_map_new(map, config, source);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void push_with_streams_closed(unsigned streams)
{
    closed_streams = streams;
    interruptions = 0;
    for (int stream = 0; stream < 3; stream++) {
        if (streams >> stream & 1)
            close(stream);
    }
    struct mod_heap *heap = NULL;
    struct mod_ds *stack = NULL;
    CHECK(!mod_open(HEAP, &(struct mod_options){.create_size = SIZE}, &heap));
    CHECK(interruptions >= 2);
    for (int stream = 0; stream < 3; stream++)
        CHECK((fcntl(stream, F_GETFD) < 0) == (streams >> stream & 1));
    CHECK(!mod_stack(heap, "stack", &stack) && !mod_stack_push(stack, mod_text("one")));
    _exit(mod_close(heap) != MOD_OK);
}

static void no_file_is_on_a_standard_descriptor_even_for_an_instant(void **state)
{
    (void)state;
    for (unsigned streams = 1; streams < 8; streams++) {
        unlink(HEAP);
        for (size_t count = 1; count <= 2; count++) { /* creating, then opening */
            pid_t child = fork();
            if (child == 0)
                push_with_streams_closed(streams);
            assert_succeeds(child);
            assert_reopens_with(count);
        }
    }
}

static pid_t fork_without_handlers(void)
{
    return (pid_t)syscall(SYS_fork);
}

static pid_t (*const forks[])(void) = {fork, fork_without_handlers};

static void closing_frees_the_heap_while_a_child_lives(void **state)
{
    (void)state;
    for (size_t way = 0; way < 2; way++) {
        struct mod_heap *heap = open_heap(HEAP, SIZE);
        pid_t child = forks[way]();
        if (child == 0)
            _exit((int)sleep(PATIENCE));
        assert_ok(mod_close(heap));
        enum mod_status status = mod_open(HEAP, NULL, &heap);
        assert_false(kill(child, SIGKILL) || waitpid(child, NULL, 0) != child);
        assert_ok(status);
        assert_ok(mod_close(heap));
    }
}

/* The orphan reports through a pipe, since nobody here can wait for it. */
static void an_orphan_can_open_what_its_parent_died_with(void **state)
{
    (void)state;
    int go[2] = {0}, report[2] = {0};
    assert_false(pipe(go) || pipe(report));
    pid_t parent = fork();
    if (parent == 0) {
        struct mod_heap *inherited = open_heap(HEAP, SIZE), *own = NULL;
        stack_of_one(inherited);
        if (fork() != 0)
            _exit(0);
        char byte = 0;
        struct mod_ds *stack = NULL;
        CHECK(close(go[1]) == 0 && read(go[0], &byte, 1) == 0);
        CHECK(!mod_open(HEAP, NULL, &own) && !mod_close(inherited));
        CHECK(!mod_find(own, "stack", &stack) && !mod_stack_push(stack, mod_text("two")));
        CHECK(!mod_close(own) && write(report[1], &byte, 1) == 1);
        _exit(0);
    }
    assert_succeeds(parent);
    assert_false(close(go[0]) || close(go[1]) || close(report[1]));
    char byte = 0;
    assert_int_equal(read(report[0], &byte, 1), 1);
    close(report[0]);
    assert_reopens_with(2);
}

static void exec_frees_the_heap(void **state)
{
    (void)state;
    int output[2] = {0};
    assert_false(pipe(output));
    pid_t child = fork();
    if (child == 0) {
        stack_of_one(open_heap(HEAP, SIZE));
        dup2(output[1], STDOUT_FILENO);
        _exit(execlp("sh", "sh", "-c", "echo; exec sleep 20", NULL));
    }
    char byte = 0;
    assert_false(close(output[1]) || read(output[0], &byte, 1) != 1 || close(output[0]));
    assert_reopens_with(1);
    assert_false(kill(child, SIGKILL) || waitpid(child, NULL, 0) != child);
}

struct handles {
    struct mod_heap *heap;
    struct mod_ds *stack, *copy;
    struct mod_iterator *iterator;
};

static void try_every_handle(const struct handles *parents)
{
    alarm(PATIENCE);
    struct mod_heap *heap = parents->heap;
    struct mod_ds *stack = parents->stack, *other = NULL;
    char name[MOD_MAX_NAME + 1];
    CHECK(mod_stack_push(stack, mod_text("the child's")) == MOD_FORKED);
    CHECK(mod_stack_pop(parents->copy, NULL) == MOD_FORKED);
    CHECK(mod_stack_peek(stack, NULL) == MOD_FORKED);
    CHECK(mod_stack_peek(parents->copy, NULL) == MOD_FORKED);
    CHECK(mod_map_put(stack, mod_text("a"), mod_text("b")) == MOD_FORKED);
    CHECK(mod_map_get(stack, mod_text("a"), NULL) == MOD_FORKED);
    CHECK(mod_vector_set(stack, 0, mod_text("a")) == MOD_FORKED);
    CHECK(mod_queue_pop(stack, NULL) == MOD_FORKED);
    CHECK(mod_count(stack) == 0 && mod_kind_of(stack) == MOD_NONE);
    CHECK(mod_clear(stack) == MOD_FORKED && mod_drop(stack) == MOD_FORKED);
    CHECK(mod_copy(stack, &other) == MOD_FORKED && mod_assign(stack, parents->copy) == MOD_FORKED);
    CHECK(mod_map(heap, "map", &other) == MOD_FORKED);
    CHECK(mod_find(heap, "stack", &other) == MOD_FORKED);
    CHECK(mod_next_name(heap, &(size_t){0}, name) == MOD_FORKED);
    CHECK(mod_next(parents->iterator, &(struct mod_item){0}) == MOD_FORKED);
    CHECK(mod_begin(heap) == MOD_FORKED && mod_commit(heap) == MOD_FORKED);
    CHECK(mod_sync(heap) == MOD_FORKED && mod_heap_stats(heap).capacity == 0);
    mod_abort(heap);
    mod_release(parents->copy);
    mod_iterator_close(parents->iterator);
    CHECK(mod_close(heap) == MOD_OK && mod_open(HEAP, NULL, &heap) == MOD_BUSY);
    _exit(0);
}

static pid_t children[2];

static void *fork_both_ways(void *handles)
{
    for (size_t way = 0; way < 2; way++) {
        if ((children[way] = forks[way]()) == 0)
            try_every_handle(handles);
    }
    return NULL;
}

static void assert_children_change_nothing(const struct handles *handles)
{
    struct mod_heap *again = NULL;
    assert_succeeds(children[0]);
    assert_succeeds(children[1]);
    assert_status(mod_open(HEAP, NULL, &again), MOD_BUSY);
    assert_ok(mod_stack_push(handles->stack, mod_text("the parent's")));
}

static void a_child_can_neither_use_nor_unlock_its_parents_heap(void **state)
{
    (void)state;
    struct handles handles = {.heap = open_heap(HEAP, SIZE)};
    handles.stack = stack_of_one(handles.heap);
    assert_ok(mod_copy(handles.stack, &handles.copy));
    assert_ok(mod_iterate(handles.stack, &handles.iterator));
    fork_both_ways(&handles);
    assert_children_change_nothing(&handles);

    /* In a section of the thread that forks, and then of one that the child lacks. */
    assert_ok(mod_begin(handles.heap));
    fork_both_ways(&handles);
    assert_children_change_nothing(&handles);
    pthread_t thread;
    assert_false(pthread_create(&thread, NULL, fork_both_ways, &handles));
    assert_false(pthread_join(thread, NULL));
    assert_children_change_nothing(&handles);
    assert_ok(mod_commit(handles.heap));

    mod_iterator_close(handles.iterator);
    assert_ok(mod_close(handles.heap));
    assert_reopens_with(4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(no_file_is_on_a_standard_descriptor_even_for_an_instant),
        TEST(closing_frees_the_heap_while_a_child_lives),
        TEST(an_orphan_can_open_what_its_parent_died_with),
        TEST(exec_frees_the_heap),
        TEST(a_child_can_neither_use_nor_unlock_its_parents_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
