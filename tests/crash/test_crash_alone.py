"""Started normally, a program that `perdure cc` built does what an ordinary build does."""

import os
import subprocess

import pytest

PRELUDE = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <libpmem.h>
#include <libpmem2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#define SHOW(call) printf("%s = %ld\n", #call, (long)(call))
ssize_t __read_chk(int, void *, size_t, size_t);
static void ignore(int signal) { }
"""
# Comes after the runtime in the search for a symbol, where the C library would be.
SPY = r"""
#include <stdio.h>
#include <stdlib.h>
int msync(void *start, size_t size, int flags) { return printf("msync %zu\n", size) < 0; }
int fdatasync(int file) { return puts("fdatasync") < 0; }
int fallocate(int file, int mode, long start, long size) { return puts("fallocate") < 0; }
"""
MAP = """
    int file = open("pool", O_RDWR | O_CREAT, 0600);
    struct pmem2_source *source; struct pmem2_config *config; struct pmem2_map *map;
    if (ftruncate(file, 1 << 16) || pmem2_source_from_fd(&source, file) ||
        pmem2_config_new(&config) ||
        pmem2_config_set_required_store_granularity(config, PMEM2_GRANULARITY_PAGE) ||
        pmem2_map_new(&map, config, source))
        return 9;
    char *pool = pmem2_map_get_address(map);
"""
# Each case: the body of main(), and something that an ordinary build prints.
CASES = {
    "pmem2 persist": (MAP + "pmem2_get_persist_fn(map)(pool, 8);", "msync"),
    "pmem2 flush": (MAP + "pmem2_get_flush_fn(map)(pool, 8); pmem2_get_drain_fn(map)();", "msync"),
    "pmem2 writers": (
        MAP
        + """
        pmem2_get_memcpy_fn(map)(pool, "abc", 3, 0);
        pmem2_get_memmove_fn(map)(pool + 4096, pool, 3, 0);
        pmem2_get_memset_fn(map)(pool, 1, 8192, 0);
        SHOW(pmem2_deep_flush(map, pool, 8));
        SHOW(pmem2_deep_flush(map, pool, 1 << 20));
        """,
        "msync 8192",
    ),
    "pmem": (
        """
        char *pool = pmem_map_file("pool", 1 << 16, PMEM_FILE_CREATE, 0600, NULL, NULL);
        pmem_memcpy_persist(pool, "abc", 4); pmem_memset(pool + 1, 'x', 1, 0); pmem_drain();
        SHOW(pmem_msync(pool + 5, 8)); SHOW(pmem_deep_persist(pool, 8));
        SHOW(pmem_deep_drain(pool, 0)); printf("%s", pool);
        """,
        "axc",
    ),
    "pmem that the linker drops": (
        "static _Alignas(4096) char page[8]; pmem_persist(page, 8); SHOW(pmem_msync(page, 8));",
        "msync 8",
    ),
    "system calls": (
        MAP + "fdatasync(file); fallocate(file, 0, 0, 1); msync(pool, 1, MS_SYNC);",
        "fdatasync\nfallocate\nmsync",
    ),
    "truncate keeps a lock": (
        """
        int file = open("locked", O_RDWR | O_CREAT, 0600);
        SHOW(lockf(file, F_LOCK, 0)); SHOW(truncate("locked", 1)); fflush(stdout);
        if (fork() == 0) SHOW(lockf(file, F_TEST, 0)); else wait(NULL);
        """,
        "F_TEST, 0) = -1",
    ),
    "strings allocate nothing": (
        """
        char *(*volatile copy)(char *, const char *) = strcpy, text[16];
        void *before = sbrk(0);
        copy(text, "a/b"); strcat(text, "/c"); strncpy(text + 8, text, 6);
        int found = strrchr(text, '/') - text, has_grown = sbrk(0) != before;
        SHOW(found); SHOW(has_grown);
        """,
        "has_grown = 0",
    ),
    "puts": ('SHOW(puts("abc"));', "= 4"),
    "signal": (
        """
        struct sigaction action;
        siginterrupt(SIGUSR1, 1); signal(SIGUSR1, ignore); sigaction(SIGUSR1, NULL, &action);
        SHOW(action.sa_flags & SA_RESTART); SHOW(signal(SIGUSR1, SIG_ERR));
        """,
        "SA_RESTART = 0",
    ),
    "a checked read": (
        'char room[8]; signal(SIGABRT, exit); puts("before"); SHOW(__read_chk(0, room, 8, 4));',
        "before",
    ),
}


@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_it_does_what_an_ordinary_build_does(perdure, tmp_path, body, expected):
    (tmp_path / "program.c").write_text(f"{PRELUDE} int main(void) {{\n{body}\n}}\n")
    (tmp_path / "spy.c").write_text(SPY)
    subprocess.run(["cc", "-shared", "-fPIC", "spy.c", "-o", "spy.so"], cwd=tmp_path, check=True)
    flags = ["-w", "-Wl,--no-as-needed", "./spy.so", "-Wl,--as-needed", "-lpmem", "-lpmem2"]
    subprocess.run(["cc", "program.c", *flags, "-o", "plain"], cwd=tmp_path, check=True)
    assert perdure("cc", "program.c", *flags, "-o", "checked").returncode == 0

    def outcome(program):
        environment = {**os.environ, "PMEM2_FORCE_GRANULARITY": "PAGE"}
        done = subprocess.run(
            program, cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        return done.returncode, done.stdout

    plain = outcome("./plain")
    assert expected in plain[1]
    assert outcome("./checked") == plain
