"""Ways in which real programs store, read, flush and end. None may hide a bug."""

import os
import subprocess

import pytest

PUBLISH = """
#ifdef MENDED
persist(p, sizeof *p);
#endif
p->flag = 1;
PERSIST(p->flag);
"""
# More reads than are trapped regardless, so that only the instrumentation sees what follows.
WEAR_OUT = "for (int i = 0; i < 1500; i++) assert(((volatile long *)p->many)[i + 100] == 0);"
STORE_TEXT = 'strcpy(p->text, "12345");'
STORE_DATA = "p->data = 7;"
STORE_PAIR = "p->pair.a = p->pair.b = 7;"
CHECK_DATA = "assert(p->data == 7);"
HELPERS = """
__attribute__((noinline)) struct pair make(long n) { return (struct pair){n, n}; }
__attribute__((noinline)) long sum(struct pair pair) { return pair.a + pair.b; }
struct big { long words[40]; };
struct bits { unsigned low : 3, high : 9; };
static inline int ascending(const void *a, const void *b) { return *(long *)a - *(long *)b; }
"""

#: How the data is stored, and how recovery checks it.
ACCESSES = {
    "struct copy": (
        "struct big from = {{[1] = 7}}; *(struct big *)&p->more = from;",
        "struct big to = *(struct big *)&p->more; assert(to.words[1] == 7);",
    ),
    "struct result": ("p->pair = make(7);", "assert(p->pair.b == 7);"),
    "struct by value": (STORE_PAIR, "assert(sum(p->pair) == 14);"),
    "long double": ("*(long double *)p->text = 1.5;", "assert(*(long double *)p->text == 1.5);"),
    "bit-field": (
        "((struct bits *)p->text)->high = 300;",
        "((struct bits *)p->text)->low = 1; assert(((struct bits *)p->text)->high == 300);",
    ),
    "increment": (STORE_DATA, "assert(++p->data == 8);"),
    "atomic": (
        "atomic_fetch_add((_Atomic long *)&p->data, 7);",
        "assert(__sync_bool_compare_and_swap(&p->data, 7, 8));",
    ),
    "strcmp": (STORE_TEXT, 'assert(strcmp(p->text, "12345") == 0);'),
    "printf": ('sprintf(p->text, "%d", 12345);', 'assert(printf("%s.", p->text) == 6);'),
    "strtol": (STORE_TEXT, "assert(strtol(p->text, NULL, 10) == 12345);"),
    "unusual function": (STORE_TEXT, 'assert(strverscmp(p->text, "12345") == 0);'),
    "qsort": (STORE_PAIR, "qsort(&p->pair, 2, 8, ascending); assert(p->pair.a == 7);"),
    "write": (
        STORE_TEXT,
        "int ends[2]; char copy[5]; assert(!pipe(ends) && write(ends[1], p->text, 5) == 5);"
        "assert(read(ends[0], copy, 5) == 5 && copy[4] == '5');",
    ),
    "pread": (STORE_DATA, "long n; assert(pread(file, &n, 8, 64) == 8 && n == 7);"),
    "fread": (
        "assert(pwrite(file, &(long){7}, 8, 64) == 8);",
        'long n[9]; assert(fread(n, 8, 9, fopen("pool", "r")) == 9 && n[8] == 7);',
    ),
    "private mapping": (
        STORE_DATA,
        f"p = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0); {CHECK_DATA}",
    ),
    "name in the pool": ('strcpy(p->text, "pool");', "assert(access(p->text, F_OK) == 0);"),
}


def switch(cases):
    """One build serves many cases, among which an environment variable chooses."""
    body = "\n".join(f"case {number}: {{ {code} break; }}" for number, code in enumerate(cases))
    return f'switch (atoi(getenv("CASE"))) {{ {body} }}\n'


def verdicts(check, cases, monkeypatch):
    found = {}
    for number, case in enumerate(cases):
        monkeypatch.setenv("CASE", str(number))
        found[case] = check()
    return found


@pytest.mark.parametrize("build", ["gcc -O0", "gcc -O3 -D_FORTIFY_SOURCE=2", "clang -O2"])
def test_every_kind_of_access_is_followed(write, verdict, monkeypatch, build):
    compiler, *flags = build.split()
    stores, checks = map(switch, zip(*ACCESSES.values(), strict=True))
    run = f'{stores} if (getenv("MENDED")) persist(p, sizeof *p); p->flag = 1;'
    source = write(run, f"{WEAR_OUT} if (p->flag) {checks}", HELPERS)
    with verdict(source, *flags, compiler=compiler) as check:
        assert verdicts(check, ACCESSES, monkeypatch) == dict.fromkeys(ACCESSES, "unsafe")
        monkeypatch.setenv("MENDED", "1")
        assert verdicts(check, ACCESSES, monkeypatch) == dict.fromkeys(ACCESSES, "safe")


LIBRARIES = """
#include <libpmem.h>
#include <libpmem2.h>
static struct pmem2_map *remap(struct pool **p) {
    struct pmem2_config *config; struct pmem2_source *source; struct pmem2_map *map;
    assert(!pmem2_config_new(&config) && !pmem2_source_from_fd(&source, file));
    assert(!pmem2_config_set_required_store_granularity(config, PMEM2_GRANULARITY_CACHE_LINE));
    assert(!pmem2_map_new(&map, config, source));
    *p = pmem2_map_get_address(map);
    return map;
}
"""
SEVEN = "&p->data, &(long){7}, 8"

#: Ways to store the data, and whether it is then durable.
PERSISTS = {
    "p->data = 7; _mm_clflush(&p->data);": True,
    "p->data = 7; _mm_clflushopt(&p->data);": False,
    "p->data = 7; _mm_clflushopt(&p->data); _mm_mfence();": True,
    "p->data = 7; _mm_clwb(&p->data); _mm_lfence();": False,
    "p->data = 7; _mm_clwb(&p->data); __sync_fetch_and_add(&file, 0);": True,
    "_mm_stream_si64((long long *)&p->data, 7);": False,
    "_mm_stream_si64((long long *)&p->data, 7); _mm_sfence();": True,
    'p->data = 7; asm volatile("clwb %0" : "+m"(p->data));': False,
    'p->data = 7; asm volatile("clwb %0; sfence" : "+m"(p->data) : : "memory");': True,
    "p->data = 7; msync(p, 4096, MS_ASYNC);": False,
    "p->data = 7; msync(p, 4096, MS_SYNC);": True,
    "p->data = 7; fsync(file);": True,
    "p->data = 7; pmem_flush(&p->data, 8);": False,
    "p->data = 7; pmem_flush(&p->data, 8); pmem_drain();": True,
    "p->data = 7; pmem_persist(&p->data, 0);": False,
    "p->data = 7; pmem_persist((char *)&p->data + 1, 0);": False,
    "p->data = 7; pmem_msync(&p->data, 8);": True,
    f"pmem_memcpy_nodrain({SEVEN});": False,
    f"pmem_memcpy_persist({SEVEN});": True,
    f"pmem_memmove({SEVEN}, PMEM_F_MEM_NOFLUSH); pmem_drain();": False,
    "pmem_memset_persist(&p->data, 7, 1);": True,
    "struct pmem2_map *m = remap(&p); p->data = 7; pmem2_get_flush_fn(m)(&p->data, 8);": False,
    "struct pmem2_map *m = remap(&p); p->data = 7; pmem2_get_persist_fn(m)(&p->data, 8);": True,
    f"void *m = remap(&p); pmem2_get_memcpy_fn(m)({SEVEN}, PMEM2_F_MEM_NODRAIN);": False,
    f"struct pmem2_map *m = remap(&p); pmem2_get_memcpy_fn(m)({SEVEN}, 0);": True,
}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_kind_of_flush_and_fence_has_its_meaning(write, verdict, monkeypatch, compiler):
    source = write(switch(PERSISTS) + "p->flag = 1;", f"if (p->flag) {CHECK_DATA}", LIBRARIES)
    with verdict(source, "-O2", compiler=compiler) as check:
        found = verdicts(check, PERSISTS, monkeypatch)
    assert found == {code: "safe" if durable else "unsafe" for code, durable in PERSISTS.items()}


ENDINGS = {
    "exit(0);": "unsafe",
    "_exit(0);": "unsafe",
    "quick_exit(0);": "unsafe",
    "pthread_exit(NULL);": "unsafe",
    "munmap(p, 1 << 20); close(file);": "unsafe",
    "if (!fork()) _exit(0); wait(NULL);": "unsafe",
    'assert(system("true") == 0);': "unsafe",
    "if (!fork()) { p->more = 1; _exit(0); } wait(NULL);": "no answer",
    'execl("/bin/true", "true", NULL);': "no answer",
    "for (int n = 3; n < 1024; n++) close(n); p->more = 1;": "no answer",
    'assert(system("echo x | dd of=pool conv=notrunc status=none") == 0);': "no answer",
    "assert(ftruncate(file, 64) == 0);": "no answer",
}


def test_no_way_to_end_a_run_hides_its_stores(write, verdict, monkeypatch):
    source = write(f"{STORE_DATA} p->flag = 1; {switch(ENDINGS)}", f"if (p->flag) {CHECK_DATA}")
    with verdict(source) as check:
        assert verdicts(check, ENDINGS, monkeypatch) == ENDINGS


UNSEEN_READS = [
    f"if (!fork()) {{ {CHECK_DATA} _exit(0); }} wait(NULL);",
    'if (system("od pool")) {}',
    'execl("/bin/true", "true", NULL);',
    "if (writev(1, &(struct iovec){p->text, 4}, 1)) {}",
    'fgetc(fopen("pool", "r"));',
]


def test_reads_that_cannot_be_followed_give_no_answer(write, verdict, monkeypatch):
    recover = f"{WEAR_OUT} {switch(UNSEEN_READS)}"
    with verdict(write(STORE_DATA, recover, "#include <sys/uio.h>")) as check:
        assert set(verdicts(check, UNSEEN_READS, monkeypatch).values()) == {"no answer"}


LIBRARY = "long peek(long *p) { return *p; } void poke(long *p) { *p = 7; }"
ASSEMBLY = """
static long peek(long *p) { long n; asm volatile("mov %1, %0" : "=r"(n) : "m"(*p)); return n; }
static inline void poke(long *p) { asm volatile("movq $7, %0" : "=m"(*p)); }
"""


@pytest.fixture(params=["assembly", "object", "shared library"])
def foreign(request, tmp_path):
    """Declares peek() and poke(), which are not instrumented, and gives the flags for them."""
    if request.param == "assembly":
        return ASSEMBLY, []
    kind, file = ("-c", "other.o") if request.param == "object" else ("-shared", "libother.so")
    command = ["cc", kind, "-fPIC", "-xc", "-", "-o", tmp_path / file]
    subprocess.run(command, input=LIBRARY, text=True, check=True)
    return "long peek(long *); void poke(long *);", [os.fspath(tmp_path / file)]


def test_store_by_foreign_code_gives_no_answer(write, crash, foreign):
    before, flags = foreign
    done = crash(write("p->flag = 1; poke(&p->data);", "assert(p->flag < 2);", before), *flags)
    assert done.returncode == 3
    assert "was not instrumented" in done.stopped


def test_read_by_foreign_code_is_followed_however_late(write, crash, foreign):
    before, flags = foreign
    recover = f"""
        {WEAR_OUT}
        long seven = 7;
        for (int i = 0; i <= 100 && p->flag; i++)
            assert(peek(i < 100 || p->more ? &seven : &p->data) == 7);
    """
    source = write(f"{STORE_DATA} {PUBLISH} PERSIST(p->data); p->more = 1;", recover, before)
    assert crash(source, *flags).returncode == 1
    assert crash(source, *flags, "-DMENDED").returncode == 0


def test_access_that_gcc_leaves_out_is_found_after_many_harmless_turns(write, crash):
    recover = f"""
        {WEAR_OUT}
        struct pair sevens = {{7, 7}};
        for (int i = 0; i <= 100 && p->flag; i++) {{
            struct pair *next = i < 100 ? &sevens : &p->pair;
            assert(sum(*next) == 14);
        }}
    """
    source = write(STORE_PAIR + PUBLISH, recover, HELPERS)
    assert crash(source, "--cc=gcc").returncode == 1
    assert crash(source, "--cc=gcc", "-DMENDED").returncode == 0


def test_files_are_as_the_crash_left_them(write, crash):
    run = f"""
        {STORE_DATA}
        #ifdef MENDED
        PERSIST(p->data);
        #endif
        mkdir("state", 0700);
        fclose(fopen("state/new", "w"));
        rename("state/new", "state/done");
    """
    source = write(
        run, f'if (p->more || unlink("state/done") == 0) {CHECK_DATA}', "#include <sys/stat.h>"
    )
    [bug] = crash(source).bugs
    assert bug["crashes"][0]["survived"]["kind"] == "files"
    assert crash(source, "-DMENDED").returncode == 0
