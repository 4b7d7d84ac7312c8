"""`perdure litmus --engine coq`. The claims compare it with the native engine at large."""

import json
import os

import pytest

MIN, MAX = -(2**63), 2**63 - 1


@pytest.fixture
def ask(perdure, tmp_path):
    """The JSON result of one test, on which the Coq and native engines must agree."""

    def run(text, *options):
        (tmp_path / "test.litmus").write_text(text)
        engines = ("--engine", "coq", "--engine", "native")
        done = perdure("litmus", "test.litmus", "--json", *engines, *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["tests"][0]

    return run


def test_it_joins_all_the_engines_only_for_tso_bep(perdure, root):
    publish = root / "litmus/tso-bep/epochs/Publish+ofence.litmus"
    done = perdure("litmus", publish, "--engine", "all")
    assert "coq agree on 1 of 1 tests" in done.stderr
    assert "Observation Publish+ofence Never 0 3" in done.stdout

    done = perdure("litmus", publish, root / "litmus/px86/WW.litmus", "--engine", "all")
    assert done.returncode == 0
    assert ["coq" in line for line in done.stderr.splitlines()] == [True, False]


def test_it_never_answers_for_another_model(perdure, root):
    test = root / "litmus/px86/WW.litmus"
    for options, status in (([], 3), (["--model", "strict"], 2)):
        done = perdure("litmus", test, "--engine", "coq", *options)
        assert (done.returncode, done.stdout) == (status, "")
        assert "the coq engine has no model" in done.stderr


def test_arithmetic_wraps_at_64_bits(ask):
    result = ask(f"""X86_64 Words
{{ uint64_t 0:rax; int64_t x={MAX}; int64_t y={MIN}; int64_t z=12; int64_t u=12; int64_t v=12; }}
 P0           ;
 addq $1,(x)  ;
 subq $1,(y)  ;
 andq $-3,(z) ;
 orq $5,(u)   ;
 xorq $-1,(v) ;
locations [x; y; z; u; v]
exists (true)
""", "--model", "tso-bep")  # fmt: skip
    assert result["states"] == [{"[u]": 13, "[v]": -13, "[x]": MIN, "[y]": MAX, "[z]": 12}]


@pytest.mark.parametrize("unroll", [0, 1, 4])
def test_a_loop_jumps_back_as_often_as_the_bound_allows(ask, unroll):
    result = ask("""LISA Count
{ }
 P0                | P1      ;
 L: r[] r0 x       | w[] x 1 ;
 mov r1 (add r1 1) |         ;
 mov r9 (eq r0 0)  |         ;
 b[] r9 L          |         ;
exists (0:r1=1)
""", "--unroll", unroll)  # fmt: skip
    assert result["states"] == [{"0:r1": n} for n in range(1, unroll + 2)]
    assert result["loop"]


def test_an_observer_follows_pointers_and_a_null_one_discards_the_run(ask):
    result = ask("""LISA Follow
{ 0:r5=node; }
 P0          | P1               ;
 w[] node 7  | r[crash] r0 head ;
 w[] head r5 | r[crash] r1 r0   ;
exists (1:r1=0)
""")
    assert result["states"] == [{"1:r1": 0}, {"1:r1": 7}]
    assert len(result["warnings"]) == 1


@pytest.mark.parametrize(
    ("limit", "message"),
    [(["--timeout", 1], "no answer within 1 s"), (["--max-memory", 8], "more than 8 MiB")],
)
def test_a_search_that_meets_a_limit_gives_no_answer(perdure, tmp_path, limit, message):
    rows = [" | ".join(f"w[] x{(t + i) % 4} {t + 1}" for t in range(5)) + " ;" for i in range(4)]
    head = " | ".join(f"P{t}" for t in range(5))
    test = tmp_path / "large.litmus"
    test.write_text("\n".join(["LISA Large", "{ }", f"{head} ;", *rows, "exists (x0=1)\n"]))
    done = perdure("litmus", test, "--engine", "coq", *limit)
    assert (done.returncode, done.stdout) == (3, "")
    assert message in done.stderr


def test_without_coq_there_is_no_answer(perdure, root):
    env = {**os.environ, "PERDURE_COQC": "no-such-coqc"}
    done = perdure("litmus", root / "litmus/tso-bep/tso/SB.litmus", "--engine", "coq", env=env)
    assert (done.returncode, done.stdout) == (3, "")
    assert "PERDURE_COQC" in done.stderr
