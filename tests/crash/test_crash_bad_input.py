import subprocess

import pytest

SAFE = ("p->data = 7; PERSIST(p->data); p->flag = 1;", "if (p->flag) assert(p->data == 7);")


@pytest.mark.parametrize(
    ("run", "recover", "message"),
    [
        ("p->data = ;", "", "program.c:4:11: error: expected expression"),
        ("assert(p->data);", "", "program.c:4: error: the run aborts, with no crash injected"),
        ("p->data = 1;", "exit(5);", "recovery from a run that finished exits with status 5"),
    ],
)
def test_program_that_fails_with_no_crash(write, crash, run, recover, message):
    done = crash(write(run, recover))
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.c"], "absent.c: error: there is no such file"),
        (["harness.h"], "not an x86-64 executable"),
        (["program.c", "-static"], "cannot be combined"),
        (["program.c", "--cc", "absent"], "there is no compiler `absent`"),
        (["program.c", "--run", "it's"], "No closing quotation"),
        (["program.c", "--crashes", "9"], "not in the range"),
        (["program.c", "-fsanitize=address"], "cannot be combined"),
        (["program.c", "--setup", "run /"], "the set-up fails with status 9"),
    ],
)
def test_misuse(write, crash, arguments, message):
    write(*SAFE)
    done = crash(*arguments)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("run", "recover", "flags", "reason"),
    [
        ("p->data = 1;", "", ["-DMAP_KIND=MAP_PRIVATE"], "the run maps no persistent memory"),
        ("", "assert(!p->data);", [], "the run stores nothing"),
        ("p->data = 1;", "", [], "recovery reads nothing"),
        (*SAFE, ["--recover", "recover another"], "recovery reads nothing"),
        ("for (;;) {}", "", ["--timeout=0.5"], "it reached --timeout"),
    ],
)
def test_search_that_shows_nothing_is_no_answer(write, crash, run, recover, flags, reason):
    done = crash(write(run, recover), *flags)
    assert (done.returncode, done.results[0]["verdict"]) == (3, "no answer")
    assert reason in done.stopped


def test_search_cut_off_says_how_far_it_got(write, crash):
    loop = "for (int i = 0; i < 40; i++)"
    source = write(f"{loop} p->many[8 * i] = 1;", f"{loop} assert(p->many[8 * i] < 2);")
    done = crash(source, "--max-recoveries=100")
    assert (done.returncode, done.stopped) == (3, "it reached --max-recoveries")
    assert 100 <= done.results[0]["coverage"]["recoveries"] < 200
    assert done.results[0]["progress"] == (
        "the read at program.c:7 multiplies the cases, with 40 choices in one recovery"
    )


def test_search_cut_off_says_up_to_which_losses_it_is_complete(write, crash):
    loop = "for (int i = 0; i < 10; i++)"
    source = write(f"{loop} p->many[8 * i] = 1;", f"{loop} assert(p->many[8 * i] < 2);")
    [result] = crash(source, "--max-recoveries=100").results
    bound = result["coverage"]["lost"]
    assert result["progress"].endswith(f"were checked, as by `--lost {bound}`")
    assert crash(source, "--max-recoveries=100", f"--lost={bound}").returncode == 0


def test_static_program_is_refused(write, crash, tmp_path):
    subprocess.run(["cc", "-static", "-mclwb", write(*SAFE)], cwd=tmp_path, check=True)
    done = crash("a.out")
    assert done.returncode == 2 and "not dynamically linked" in done.stderr


@pytest.mark.parametrize("way", ["absolute", "parent", "copy", "ignored"])
def test_existing_pool_is_never_changed(write, crash, tmp_path, way):
    pool, old = tmp_path / "my pool", bytes(128) + b"\5"
    pool.write_bytes(old)
    name, flags = {
        "absolute": (pool, []),
        "parent": (f"../{tmp_path.name}/my pool", []),
        "copy": ("my pool", ["--copy", "my pool"]),
        "ignored": ("my pool", []),
    }[way]
    run = f"assert(p->more == {0 if way == 'ignored' else 5}); p->data = 7; p->flag = 1;"
    arguments = ("--run", f"run '{name}'", "--recover", f"recover '{name}'")
    done = crash(write(run, SAFE[1]), *arguments, *flags)
    assert done.returncode == 1
    assert ("--copy 'my pool'" in done.stderr) == (way == "ignored")
    replay = subprocess.run(tmp_path / "perdure-crashes/program-px86-1/replay", capture_output=True)
    assert b"p->data == 7' failed" in replay.stderr
    assert pool.read_bytes() == old


def test_setup_is_not_crashed(write, crash):
    source = write("p->more++; p->data = 7; p->flag = 1;", f"assert(p->more); {SAFE[1]}")
    assert crash(source, "--setup", "run pool").returncode == 0


def test_folder_of_the_users_own_is_not_taken_for_an_image(write, crash, tmp_path):
    notes = tmp_path / "perdure-crashes" / "program-px86-1" / "notes"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    done = crash(write("p->data = 7; p->flag = 1;", SAFE[1]))
    assert (done.returncode, done.bugs[0]["replay"], notes.read_text()) == (1, None, "mine")
    assert "the image was not saved" in done.stderr
