"""What a report says, and that it always says the same."""

import shlex
import subprocess

import pytest

CHECK = "if (p->flag) assert(p->data == 7);"
PM_H = "#include <perdure/pm.h>"


def text_at(path, stack):
    return path.read_text().splitlines()[stack[0]["line"] - 1].strip()


def test_report_names_the_stores_the_reads_and_the_fix(write, crash, tmp_path):
    run = "p->data = 7;\n_mm_clwb(&p->data);\np->flag = 1;"
    source = tmp_path / write(run, "if (p->flag)\nassert(p->data == 7);")
    [bug] = crash(source.name).bugs
    [found] = bug["crashes"]
    lost, survived = found["lost"], found["survived"]
    assert text_at(source, lost["at"]) == "p->data = 7;"
    assert text_at(source, lost["read_at"]) == "assert(p->data == 7);"
    assert (
        text_at(source, survived["at"]) == text_at(source, found["after"]["at"]) == "p->flag = 1;"
    )
    assert text_at(source, survived["read_at"]) == "if (p->flag)"
    assert (lost["pool"], lost["offset"], lost["stored"], lost["seen"]) == ("pool", 64, 7, 0)
    assert bug["fix"] == "put a fence between the flush at program.c:5 and the store at program.c:6"
    assert "p->data == 7' failed" in bug["failure"]["output"]


TWO_BUGS = (
    """
    for (long i = 0; i < 60; i++) {
        p->many[8 * i] = i + 1;
        p->more = i + 1;
        PERSIST(p->more);
    }
    p->data = 7;
    p->flag = 1;
    """,
    f"{CHECK}\nfor (long i = 0; i < p->more; i++) assert(p->many[8 * i] == i + 1);",
)


def test_each_cause_is_reported_once_whatever_the_number_of_cores(write, crash):
    source = write(*TWO_BUGS)
    one, three = crash(source), crash(source, "--jobs=3")
    assert [bug["images"] > 1000 for bug in one.bugs] == [True, False]
    assert one.stdout == three.stdout


def test_search_cut_short_is_the_same_whatever_the_number_of_cores(write, crash):
    source = write(*TWO_BUGS)
    one, three = (crash(source, "--max-failures=200", f"--jobs={jobs}") for jobs in (1, 3))
    assert (one.returncode, one.stopped) == (1, "it reached --max-failures")
    assert one.stdout == three.stdout


def test_values_that_a_read_cannot_tell_apart_cost_one_recovery(write, crash):
    run = "for (int i = 1; i < 5000; i++) *(volatile long *)&p->data = i;"
    done = crash(write(run, "assert(((unsigned char *)&p->data)[1] < 20);"))
    assert (done.returncode, done.results[0]["coverage"]["recoveries"]) == (0, 20)


def test_large_epoch_behind_a_flag_takes_two_recoveries(write, crash):
    run = (
        "for (int i = 0; i < 2000; i++) p->many[8 * i] = 1; persist(p->many, 128000); p->flag = 1;"
    )
    recover = "for (int i = 0; p->flag && i < 2000; i++) assert(p->many[8 * i] == 1);"
    done = crash(write(run, recover), "--model=px86", "--model=tso-bep")
    assert [(r["verdict"], r["coverage"]["recoveries"]) for r in done.results] == [("safe", 2)] * 2


@pytest.mark.parametrize(
    ("run", "verdicts"),
    [
        ("p->pair.a = 7; p->pair.b = 1;", ["safe", "unsafe"]),
        ("p->pair.a = 7; perdure_ofence(); p->pair.b = 1; p->data = 7;", ["safe", "safe"]),
        ("p->data = 7; perdure_ofence(); p->flag = 1;", ["unsafe", "safe"]),
    ],
)
def test_program_with_pm_h_is_checked_on_both_models(write, crash, run, verdicts):
    done = crash(write(run, f"{CHECK} if (p->pair.b) assert(p->pair.a == 7);", PM_H))
    assert {r["model"]: r["verdict"] for r in done.results} == dict(
        zip(("px86", "tso-bep"), verdicts, strict=True)
    )


def test_replay_fails_under_gdb_each_time_with_its_acknowledgements(write, crash, tmp_path):
    run = "p->data = 7; perdure_ofence(); perdure_acknowledge(3, 7);"
    recover = "long old = p->data; p->data = 7; assert(old >= (long)perdure_acknowledged(3));"
    source = write(run, recover, PM_H, name="it's a program.c")
    [bug] = crash(source, "--model=tso-bep", "--images", "my images").bugs
    assert bug["fix"].startswith("put a dfence between")
    *replay, gdb, arguments = shlex.split(bug["replay"])
    for _ in range(2):
        command = [*replay, gdb, "-nx", "-batch", "-ex", "run", "-ex", "bt", arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert "SIGABRT" in done.stdout and "in recover" in done.stdout, done


def test_second_crash_finds_a_recovery_that_cannot_be_repeated(write, crash):
    run = "p->flag = 1; PERSIST(p->flag);"
    recover = """
        if (p->flag) {
            p->data += 7; PERSIST(p->data);
            p->flag = 0; PERSIST(p->flag);
        }
        assert(p->data <= 7);
    """
    source = write(run, recover)
    assert crash(source).returncode == 0
    [bug] = crash(source, "--crashes=2").bugs
    assert len(bug["crashes"]) == 2
    assert bug["summary"].endswith("after program.c:8 and before program.c:9")


@pytest.mark.parametrize(
    ("action", "how"),
    [
        ("exit(4);", "exits with status 4"),
        ("*(volatile int *)p->data = 0;", "dies of signal 11 (Segmentation fault)"),
        ("for (;;) {}", "hangs"),
        ("pause();", "hangs"),
        ("pthread_mutex_lock(&lock); pthread_mutex_lock(&lock);", "deadlocks"),
    ],
)
def test_every_way_for_recovery_to_fail_is_a_bug(write, crash, action, how):
    recover = f"if (p->flag && !p->data) {{ {action} }}"
    source = write("p->data = 7; p->flag = 1;", recover, "pthread_mutex_t lock;")
    done = crash(source, "--hang=1")
    assert (done.returncode, [bug["failure"]["how"] for bug in done.bugs]) == (1, [how])


def test_only_what_never_has_an_effect_is_hinted(write, crash, tmp_path):
    run = """
        p->data = 7;
        for (int i = 0; i < 2; i++) _mm_clwb(&p->data);
        _mm_sfence();
        _mm_clflush(&p->data);
        _mm_mfence();
        p->flag = 1;
    """
    source = tmp_path / write(run, CHECK)
    done = crash(source)
    hints = [(hint["kind"], text_at(source, hint["at"])) for hint in done.results[0]["hints"]]
    assert hints == [("flush", "_mm_clflush(&p->data);"), ("fence", "_mm_mfence();")]
    assert done.returncode == 0


def test_flush_that_is_missing_for_a_wide_store_is_not_called_a_tear(write, crash):
    run = "_mm_store_si128((void *)&p->pair, _mm_set1_epi64x(7));\nFLUSH;\np->flag = 1;"
    source = write(run, "if (p->flag) assert(p->pair.a == 7 && p->pair.b == 7);")
    assert [bug["cause"] for bug in crash(source, "-DFLUSH=").bugs] == ["missing flush"]
    assert crash(source, "-DFLUSH=PERSIST(p->pair)").returncode == 0


def test_bound_on_lost_words_is_kept_and_stated(write, crash):
    run = "p->data = 7; p->more = 7; p->flag = 1;"
    source = write(run, "if (p->flag) assert(p->data + p->more > 0);")
    [result] = crash(source, "--lost=1").results
    assert (result["verdict"], result["coverage"]["lost"]) == ("safe", 1)
    assert "up to 1 crash and 1 lost word," in result["summary"]
    assert crash(source, "--lost=2").returncode == 1


def test_image_that_loses_least_comes_before_the_others(write, crash):
    """Depth first, the word that is read first would be lost only after 2^29 other images."""
    loop = "for (int i = 0; i < 30; i++)"
    recover = f"long n = 0; if (p->flag) {{ {loop} n |= p->many[8 * i] << i; assert(n & 1); }}"
    done = crash(write(f"{loop} p->many[8 * i] = 1; p->flag = 1;", recover), "--max-recoveries=40")
    assert (done.returncode, done.bugs[0]["crashes"][0]["lost"]["offset"]) == (1, 320)


def test_output_that_no_crash_in_order_gives_is_listed_or_is_a_bug(write, crash):
    run = "p->data = 7;\nFLUSH;\np->flag = 1;"
    source = write(run, 'if (p->flag) printf("%ld", p->data);')
    [result] = crash(source, "-DFLUSH=").results
    assert (result["verdict"], [odd["output"] for odd in result["odd_outputs"]]) == ("safe", ["0"])
    [bug] = crash(source, "-DFLUSH=", "--same-output").bugs
    assert (bug["cause"], bug["failure"]["output"]) == ("missing flush", "0")
    assert crash(source, "-DFLUSH=PERSIST(p->data)", "--same-output").returncode == 0
