/*
 * The server. It is the program's first constructor, and returns only in its
 * children, which go on to main(). It starts in BASE/WORKER/scratch, and reads
 * from standard input a line of settings, then requests, a line each:
 *
 *     run FOLDER PREEMPTIONS 1 PATH          record the first run in BASE/FOLDER
 *     recover FOLDER PREEMPTIONS COUNT PATH  search up to COUNT leaves, from that run's crashes
 *     save FOLDER PREEMPTIONS 1 PATH         write that leaf's last image to BASE/WORKER/image
 *
 * A PATH is its length, then the span, pick and end of each choice.
 */
#include "folder.h"
#include "guard.h"
#include "images.h"
#include "imports.h"
#include "libc.h"
#include "modules.h"
#include "path.h"
#include "reply.h"
#include "restore.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

enum {
    OUTPUT_SIZE = 1 << 28,
    IDLE_SHARE = 200 /* a run with less than this fraction of a core is waiting, not starved */
};

static char worker[PATH_MAX], base[PATH_MAX];
static bool lists_outputs;
static const char *output;
static sigset_t child_signal;
static bool is_child;
static FILE *requests;

static bool has_failed(struct ending ending)
{
    return ending.has_hung || ending.status != 0;
}

static double processor_seconds(pid_t child)
{
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(child, &clock) == 0)
        clock_gettime(clock, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static bool is_abandoned(void)
{
    return poll(&(struct pollfd){.fd = fileno(requests)}, 1, 0) > 0;
}

/* A recovery that spins meets its RLIMIT_CPU. One that waits for ever is killed here. */
static struct ending await_child(pid_t child)
{
    struct ending ending = {.output = output};
    struct timespec patience = {session.hang_seconds, 0};
    for (double used = -1; waitpid(child, &ending.status, WNOHANG) == 0;) {
        if (sigtimedwait(&child_signal, NULL, &patience) >= 0 || errno != EAGAIN)
            continue;
        if (is_abandoned())
            kill(0, SIGKILL); /* the group is the server's and its supervisor's */
        double before = used;
        used = processor_seconds(child);
        if (session.level > 0 && (used - before) * (double)IDLE_SHARE < session.hang_seconds)
            ending.has_hung = kill(child, SIGKILL) == 0;
    }
    ending.has_hung |= WIFSIGNALED(ending.status) && WTERMSIG(ending.status) == SIGXCPU;
    ending.output_size = (size_t)MIN(lseek(STDOUT_FILENO, 0, SEEK_CUR), OUTPUT_SIZE);
    return ending;
}

/* The server has one thread and holds no lock, so it needs none of fork()'s precautions. */
static pid_t quick_fork(void)
{
#if __GLIBC_PREREQ(2, 34)
    return _Fork();
#else
    return fork();
#endif
}

/* Makes one run at the current level. It returns twice: in the child, with `is_child` set. */
static struct ending run(void)
{
    memset(outcome, 0, sizeof *outcome);
    lseek(STDOUT_FILENO, 0, SEEK_SET);
    reply_flush();
    pid_t child = quick_fork();
    require(child >= 0, "start a run");
    is_child = child == 0;
    if (is_child)
        return (struct ending){0};

    struct ending ending = await_child(child);
    if (outcome->has_given_up) {
        server_reply_no_answer();
        _exit(0);
    }
    if (!has_failed(ending) && !outcome->has_finished)
        give_up(0, "the program ended in a way that was not seen, such as exec()");
    return ending;
}

static void record_first_run(void)
{
    session.level = path->position = 0;
    folder_forget();
    struct ending ending = run();
    if (is_child)
        return;
    if (has_failed(ending)) {
        reply_failure(ending);
    } else {
        path_check_repeated();
        if (outcome->has_trace)
            trace_load(0);
        reply_recorded();
    }
    struct totals totals = {.pools_mapped = outcome->pools_mapped, .threads = outcome->threads};
    reply_done(totals, path_advance());
}

static struct ending run_recovery(void)
{
    images_rewind();
    restore_scratch(images_read(key_of(FOLDER, 0), ALL_BYTES, 0));
    struct ending ending = run();
    if (is_child)
        return ending;
    folder_poll();
    if (outcome->has_changed_folder)
        restore_invalidate();
    return ending;
}

/* Where in the path each level's choices begin. */
static uint32_t starts[MAX_CRASHES + 1];

/* Runs recoveries from the current level on, crashing each, until one fails or is the last. */
static struct ending run_to_leaf(struct totals *totals)
{
    for (uint32_t planned = path->length;; session.level++) {
        path->position = starts[session.level];
        struct ending ending = run_recovery();
        if (is_child)
            return ending;
        /* A run that only leads back to where another worker stopped has been counted. */
        if (path->position >= planned && !outcome->is_repeat) {
            totals->recoveries++;
            totals->reads += outcome->reads;
            totals->threads = MAX(totals->threads, outcome->threads);
            if (lists_outputs)
                reply_output(ending);
        }
        if (has_failed(ending) || !outcome->has_trace) {
            path_check_repeated();
            images_rewind();
            return ending;
        }
        trace_load(session.level);
        restore_forget_level(session.level);
        starts[session.level + 1] = path->position;
    }
}

static void search(uint64_t leaves)
{
    struct totals totals = {0};
    bool has_more = true, has_hung = false;
    for (session.level = 1; has_more && !has_hung && leaves > 0; leaves--) {
        while (session.level > 1 && starts[session.level] >= path->length)
            session.level--;
        struct ending ending = run_to_leaf(&totals);
        if (is_child)
            return;
        if (has_failed(ending))
            reply_failure(ending);
        has_hung = ending.has_hung;
        has_more = path_advance();
    }
    reply_done(totals, has_more);
}

static void save(void)
{
    struct totals totals = {0};
    session.level = 1;
    run_to_leaf(&totals);
    if (is_child)
        return;
    char folder[PATH_MAX];
    restore_image(format_path(folder, "%s/image", worker));
    reply_done(totals, false);
}

static uint32_t next_number(char **text)
{
    return (uint32_t)strtoul(*text, text, 10);
}

static void answer(char *request)
{
    static char loaded[PATH_MAX];
    char folder[PATH_MAX];
    const char *verb = strsep(&request, " ");
    format_path(folder, "%s/%s", base, strsep(&request, " "));
    session.preemptions = next_number(&request);
    uint32_t leaves = next_number(&request);
    path->length = next_number(&request);
    for (struct choice *choice = path->choices; choice < path->choices + path->length; choice++) {
        choice->span = next_number(&request);
        choice->pick = next_number(&request);
        choice->end = next_number(&request);
    }

    trace_locate(0, folder);
    if (strcmp(verb, "run") == 0) {
        record_first_run();
        return;
    }
    if (strcmp(folder, loaded) != 0) {
        format_path(loaded, "%s", folder);
        trace_load(0);
        restore_forget_level(0);
    }
    if (strcmp(verb, "save") == 0)
        save();
    else
        search(leaves);
}

static void read_settings(char *settings)
{
    session.model = next_number(&settings) ? TSO_BEP : PX86;
    session.crashes = next_number(&settings);
    session.hang_seconds = next_number(&settings);
    session.audits_all = next_number(&settings);
    session.has_foreign_code = next_number(&settings);
    lists_outputs = next_number(&settings);
}

/* Runs read nothing, and write to memory of a fixed size. */
static void take_over_standard_streams(void)
{
    requests = fdopen(set_aside(STDIN_FILENO), "r");
    require(libc()->openat(AT_FDCWD, "/dev/null", O_RDONLY) == STDIN_FILENO, "open /dev/null");
    reply_begin(STDOUT_FILENO);
    require(memfd_create("output", MFD_ALLOW_SEALING) == STDOUT_FILENO &&
                libc()->ftruncate(STDOUT_FILENO, OUTPUT_SIZE) == 0 &&
                fcntl(STDOUT_FILENO, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) == 0 &&
                dup2(STDOUT_FILENO, STDERR_FILENO) >= 0,
            "capture the program's output");
    output = libc()->mmap(NULL, OUTPUT_SIZE, PROT_READ, MAP_SHARED, STDOUT_FILENO, 0);
    require(output != MAP_FAILED, "capture the program's output");
}

static char *next_line(void)
{
    static char *line;
    static size_t size;
    if (getline(&line, &size, requests) < 0)
        _exit(0);
    return line;
}

static void serve(void)
{
    unsetenv("PERDURE_SERVER");
    modules_begin();
    take_over_standard_streams();
    read_settings(next_line());
    outcome = reserve(sizeof *outcome, MAP_SHARED);
    path = reserve(sizeof *path, MAP_SHARED);
    require(realpath("..", worker) && realpath("../..", base), "find the scratch folder");
    for (unsigned level = 1; level < session.crashes; level++)
        trace_locate(level, worker);
    folder_begin();
    guard_begin();
    imports_guard();
    run_prepare();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);

    while (!is_child)
        answer(next_line());
    sigprocmask(SIG_UNBLOCK, &child_signal, NULL);
    run_begin();
    errno = 0;
}

/* A replay gives a debugger a TMPDIR in which it can write. The program has the user's own. */
static void restore_tmpdir(void)
{
    const char *own = getenv("PERDURE_TMPDIR");
    if (own && own[0])
        setenv("TMPDIR", own, 1);
    else if (own)
        unsetenv("TMPDIR");
}

__attribute__((constructor)) static void start(void)
{
    session.origin = getenv("PERDURE_ORIGIN");
    if (!session.origin)
        return;
    require(getcwd(session.root, sizeof session.root), "find the scratch folder");
    if (!getenv("PERDURE_CONFINED"))
        give_up(0, "nothing keeps the program from your files; run `perdure crash` again\n");
    restore_tmpdir();
    if (getenv("PERDURE_SERVER"))
        serve();
}
