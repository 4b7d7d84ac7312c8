"""`perdure mod record`, `check` and `replay`."""

import re

import pytest

SHADOW = "{t} alloc {at} 64\n{t} write {at} 64\n{t} flush {at} 64\n"


def shadow(at, thread=1):
    return SHADOW.format(t=thread, at=at)


def commit(value, thread=1, word=72):
    return f"{thread} fence\n{thread} store {word} {value}\n{thread} commit\n"


FIRST = shadow(1024) + commit(1)
FLUSH = "1 flush 72 8\n"
ADOPT = "2 store 72 1\n2 flush 72 8\n"

#: A trace, the mended rule that it breaks, and the thesis's rule that it breaks.
CASES = {
    "deferred reuse": (
        FIRST + FLUSH + "1 fence\n1 free 2048 64\n" + shadow(2048) + commit(2),
        *(None, None),
    ),
    "the printed commit": (
        FIRST + FLUSH + "1 free 2048 64\n" + shadow(2048) + commit(2),
        *("early-reuse", None),
    ),
    "reuse after another thread's fence": (
        FIRST + "2 flush 72 8\n2 fence\n2 free 2048 64\n" + shadow(2048, 2),
        *("early-reuse", None),
    ),
    "reuse after adoption": (
        FIRST + ADOPT + "2 fence\n2 free 2048 64\n" + shadow(2048, 2) + commit(2, 2),
        *(None, None),
    ),
    "another thread's commit overtakes": (
        FIRST + shadow(2048, 2) + commit(2, 2, word=80),
        *("commits-unordered", None),
    ),
    "no fence": (shadow(1024) + "1 store 72 1\n1 commit\n", "shadow-not-durable", None),
    "no flush": (
        "1 alloc 1024 128\n1 write 1024 128\n1 flush 1024 64\n" + commit(1),
        *("shadow-not-durable", "unflushed"),
    ),
    "a write after the flush": (
        shadow(1024) + "1 write 1030 1\n" + commit(1),
        *("shadow-not-durable", "unflushed"),
    ),
    "an update in place": (FIRST + "1 write 1024 8\n", "overwrite", "overwrite"),
    "a discarded shadow": (
        "1 alloc 2048 64\n1 write 2048 64\n1 free 2048 64\n" + FIRST,
        *(None, None),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_each_rule_is_broken_by_what_it_names(perdure, tmp_path, name):
    text, *broken = CASES[name]
    (tmp_path / "t").write_text(text)
    for rules, rule in zip(("mended", "thesis"), broken, strict=True):
        done = perdure("mod", "check", "t", "--rules", rules)
        assert re.findall(r"^t:\d+: ((?!note)[\w-]+):", done.stdout, re.M) == [rule] * bool(rule)
        assert done.returncode == bool(rule)


def test_a_violation_names_both_places_however_the_file_was_saved(perdure, tmp_path):
    text = "# by hand\n\n" + CASES["the printed commit"][0].replace(" 2048 ", "\t0x800  ")
    (tmp_path / "t").write_text(text, "utf-8-sig", newline="\r\n")
    places = [line.split(": ")[:2] for line in perdure("mod", "check", "t").stdout.splitlines()]
    assert places == [["t:12", "early-reuse"], ["t:7", "note"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 flsuh 0 64", "did you mean `flush`"),
        ("fence", "expected a thread"),
        ("1 alloc 64", "THREAD alloc OFFSET SIZE"),
        ("1 alloc 8 64", "whole lines"),
        ("1 write -1 64", "not a number"),
        ("1 write 0 99999999999", "at most 16 MiB"),
        ("1 write 0 2 ff", "1 bytes follow"),
        ("1 store 3 1", "not aligned"),
        (f"1 store 8 {2**64}", "64 bits"),
    ],
)
def test_a_bad_line_is_named(perdure, tmp_path, line, message):
    (tmp_path / "t").write_text(f"1 open\n{line}\n1 commit\n")
    done = perdure("mod", "check", "t")
    assert (done.returncode, done.stderr[:5]) == (2, "t:2: ")
    assert message in done.stderr


@pytest.mark.parametrize("content", [None, b"", b"1 fence\n", b"\x89MOD\r\n"])
def test_what_is_not_a_trace_never_passes(perdure, tmp_path, content):
    if content is not None:
        (tmp_path / "t").write_bytes(content)
    assert perdure("mod", "check", "t").returncode == 2


def test_a_users_program_is_recorded_and_checked(perdure, root):
    runs = ["heap stock car 2", "heap book ada car", "heap cancel ada car"]
    source = root / "examples" / "mod" / "reservations.c"
    done = perdure("mod", "record", source, *(f"--run={run}" for run in runs), "--output", "t")
    assert done.returncode == 0, done.stderr
    assert "and 6 commits keep the rules" in perdure("mod", "check", "t").stdout  # 3 recoveries


@pytest.mark.parametrize(
    ("source", "message"),
    [("int main(", "does not build"), ("int main(void) { return 0; }", "opened no heap")],
)
def test_a_failed_recording_keeps_the_old_trace(perdure, tmp_path, source, message):
    (tmp_path / "p.c").write_text(source)
    (tmp_path / "t").write_text("0 open\n")
    done = perdure("mod", "record", "p.c", "--output", "t")
    assert (done.returncode, (tmp_path / "t").read_text()) == (2, "0 open\n")
    assert message in done.stderr


def test_replay_says_what_it_covered(perdure):
    done = perdure("mod", "replay", "--count", 2, "--seed", 7)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.fullmatch(r"ok: .* 2 behaviours, with \d\d updates, .*\d\d images .*\n", done.stdout)
