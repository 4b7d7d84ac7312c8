/* The runtime's constructor, which comes after those of the other libraries. */
#include "server.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { OUTPUT_SIZE = 1 << 28 };

static struct server server;
static _Alignas(PAGE) struct capture capture;
static struct world world;
static struct images images;
static struct history history;

/* Takes a setting out of the environment, which is then the user's own again. */
static unsigned take_number(const char *name)
{
    const char *text = getenv(name);
    unsigned number = text ? (unsigned)strtoul(text, NULL, 10) : 0;
    unsetenv(name);
    return number;
}

/* The runtime is first in the list, and the program's children must not get it. */
static void stop_preloading(void)
{
    const char *list = getenv("LD_PRELOAD"), *rest = list ? strchr(list, ':') : NULL;
    if (rest && rest[1])
        setenv("LD_PRELOAD", rest + 1, 1);
    else
        unsetenv("LD_PRELOAD");
}

static void connect_layers(void)
{
    server.outcome = capture.outcome = reserve(sizeof *server.outcome, MAP_SHARED);
    server.path = images.path = capture.scheduler.path = reserve(sizeof *server.path, MAP_SHARED);
    server.races = capture.scheduler.races.found = reserve(sizeof *server.races, MAP_SHARED);
    server.history = images.history = world.history = &history;
    server.images = world.images = &images;
    server.world = capture.world = &world;
    server.capture = &capture;
    world.news = &server.outcome->world;
    images.most_lost = NEVER;

    struct stat status = {0};
    require(getcwd(world.root, sizeof world.root) && stat(".", &status) == 0,
            "find the scratch folder");
    world.device = status.st_dev;
}

/* Runs read nothing, and write to memory of a fixed size. */
static void take_over_standard_streams(void)
{
    server.requests = fdopen(set_aside(STDIN_FILENO), "r");
    require(open("/dev/null", O_RDONLY) == STDIN_FILENO, "open /dev/null");
    (void)fflush(stdout); /* a library's constructor may have printed */
    server.replies = fdopen(set_aside(STDOUT_FILENO), "w");
    require(memfd_create("output", MFD_ALLOW_SEALING) == STDOUT_FILENO &&
                ftruncate(STDOUT_FILENO, OUTPUT_SIZE) == 0 &&
                fcntl(STDOUT_FILENO, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) == 0 &&
                dup2(STDOUT_FILENO, STDERR_FILENO) >= 0,
            "capture the program's output");
    server.output = mmap(NULL, OUTPUT_SIZE, PROT_READ, MAP_SHARED, STDOUT_FILENO, 0);
    require(server.output != MAP_FAILED, "capture the program's output");
}

static void on_stop(enum stop why, const char *reason)
{
    (void)why;
    *server.outcome = (struct outcome){0};
    (void)snprintf(server.outcome->reason, MAX_REASON, "%s", reason);
    reply_no_answer(&server);
    _exit(0);
}

static void refuse_file(void *unused, const char *path, const struct stat *status)
{
    (void)unused, (void)status;
    give_up("a library makes `%s` before the program starts, which is not followed",
            strrchr(path, '/') + 1);
}

/* What the libraries' constructors have done was not seen. */
static void check_nothing_has_begun(void)
{
    enum { LINKS_WITH_ONE_THREAD = 3 };
    struct stat status;
    if (stat("/proc/self/task", &status) == 0 && status.st_nlink > LINKS_WITH_ONE_THREAD)
        give_up("a library starts a thread before the program starts, which is not followed");
    files_walk(world.root, FOLDER_FIRST, refuse_file, NULL);
}

static void serve(void)
{
    take_over_standard_streams();
    stop_on(on_stop);
    check_nothing_has_begun();
    require(realpath("..", server.worker) && realpath("../..", server.base),
            "find the scratch folder");
    for (unsigned level = 1; level < server.crashes; level++)
        format_path(history.files[level].folder, "%s", server.worker);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    capture_prepare(&capture);
    reply_modules(&server);
    requests_serve(&server);
    if (history.level < server.crashes)
        capture.recorder = recorder_new(history.model);
}

__attribute__((constructor)) static void start(void)
{
    world.origin = getenv("PERDURE_ORIGIN");
    if (!world.origin)
        return;
    if (!getenv("PERDURE_CONFINED"))
        give_up("nothing keeps the program from your files; run `perdure crash` again");
    stop_preloading();
    connect_layers();
    history.model = take_number("PERDURE_TSO_BEP") ? TSO_BEP : PX86;
    server.crashes = take_number("PERDURE_CRASHES");
    server.hang_seconds = take_number("PERDURE_HANG");
    server.lists_outputs = take_number("PERDURE_LISTS_OUTPUTS");
    images.most_lost = take_number("PERDURE_MOST_LOST");
    capture.translator.audits = take_number("PERDURE_AUDIT");
    capture.has_heap = take_number("PERDURE_HEAP");
    capture.is_set_up = server.crashes == 0;
    if (capture.is_set_up)
        capture_prepare(&capture);
    else
        serve();
    capture_begin(&capture, server.preemptions);
}
