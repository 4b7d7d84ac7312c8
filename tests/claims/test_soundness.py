"""A tool's result that cannot be trusted is no answer, whatever the tool's exit status."""

import re

import pytest

from perdure import api
from perdure.tools.catalog import JAVA

HEAD = '[[claim]]\nid = "a"\nstatement = "So."\nsource = ""\n'
MODULE = r"""---- MODULE M ----
EXTENDS Naturals, TLC
CONSTANT Name
VARIABLE n
Init == n = 0
None == n \in {}
Next == n' = (n + 1) % 3
Spec == Init /\ [][Next]_n /\ WF_n(Next)
Quits == Next /\ TLCSet("exit", n = 1)
Slips == Next /\ [a |-> 1] = [[a |-> 1] EXCEPT !.b = 2]
Small == n < 9
Large == n > 2
Ends == <>(n = 2)
Undefined == [][<<1>>[n' + 1] = 1]_n
Names == Permutations(Name)
View == n
====
"""


@pytest.fixture
def result(write, tmp_path):
    def run(fields):
        write(HEAD + fields, "specs/claims/toy.toml")
        (found,) = api.verify(root=tmp_path, jobs=1, force=True)
        return found

    return run


@pytest.fixture
def tlc(result, write):
    def run(config):
        write(MODULE, "specs/tla/M.tla")
        write(f"CONSTANT Name = {{a, b}} {config}", "specs/tla/M.cfg")
        return result(
            'engine = "tlc"\nfile = "specs/tla/M.cfg"\nsettings.bounds = "a counter"\n'
            'expect = "counterexample"'
        )

    return run


@pytest.fixture
def rewrite_tlc(script, monkeypatch):
    """Passes TLC's output through sed, to show what only a huge search or another version says."""

    def install(command):
        monkeypatch.setenv("PERDURE_JAVA", script(f'"{JAVA.path()}" "$@" | sed -E \'{command}\''))

    return install


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("SPECIFICATION Spec PROPERTY Ends SYMMETRY Names", "symmetry during liveness checking"),
        ("SPECIFICATION Spec PROPERTY Ends CONSTRAINT Small", "constraint"),
        ("INIT None NEXT Next INVARIANT Small", "no initial state"),
        ("SPECIFICATION Spec INVARIANT Small CONSTRAINT Large", "no initial state"),
        ("SPECIFICATION Spec \\* INVARIANT Small", "checks no property"),
        ("INIT Init NEXT Quits INVARIANT Small", "stopped before the end"),
        ("INIT Init NEXT Slips INVARIANT Small", "EXCEPT"),
        ("SPECIFICATION Spec PROPERTY Undefined", "Evaluating action property Undefined failed"),
    ],
)
def test_tlc_gives_no_answer(tlc, config, cause):
    found = tlc(config)
    assert found.status == 3
    assert cause in str(found.error)


def test_a_constraint_on_liveness_is_found_with_no_warning(tlc, rewrite_tlc):
    rewrite_tlc("s/2284:3/2284:0/")
    found = tlc("SPECIFICATION Spec PROPERTY Ends CONSTRAINT Small")
    assert "a constraint can hide a violation of liveness" in str(found.error)


def test_the_evidence_says_what_the_search_rests_on(tlc):
    bounds = tlc("SPECIFICATION Spec PROPERTY Ends VIEW View").evidence.bounds
    assert re.fullmatch(r"a counter; 3 states under VIEW, collision chance \d\.\de-19", bounds)


def test_a_likely_collision_is_no_answer(tlc, rewrite_tlc):
    rewrite_tlc(r"s/val = .*/&\n  based on the actual fingerprints:  val = .031/")
    found = tlc("SPECIFICATION Spec INVARIANT Small")
    assert found.status == 3
    assert "it puts the chance at 0.031" in str(found.error)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("sig B {}\nassert a { no A & B }", "M.als:2: & is irrelevant"),
        # With 4 bits, an eighth atom makes the count negative, and the assertion seems to hold.
        ("assert a { #A =< 7 }", "M.als uses integers"),
        ("open counting\nassert a { few[A] }", "counting.als uses integers"),
        (
            "assert a { no A - A no A - A } -- #A\npred w { some A - A }",
            "nothing within the scope meets `w`",
        ),
    ],
)
def test_alloy_gives_no_answer(result, write, model, cause):
    write("pred few[s: set univ] { #s =< 7 }", "specs/alloy/counting.als")
    write(f"{model}\nsig A {{}}\npred some_A {{ some A }}", "specs/alloy/M.als")
    witness = "w" if "pred w" in model else "some_A"
    found = result(
        'engine = "alloy"\nfile = "specs/alloy/M.als"\ncanary.about = ""\n'
        f'settings = {{ assertion = "a", witness = "{witness}", scope = "9", bounds = "9" }}'
    )
    assert found.status == 3
    assert cause in str(found.error)
