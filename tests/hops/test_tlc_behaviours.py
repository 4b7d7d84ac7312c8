from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perdure.tools import behaviours, replay, tla

COUNTER = r"""---- MODULE Counter ----
EXTENDS Integers
VARIABLES n, note
Init == n = 0 /\ note = [i \in 0..1 |-> {"a \"<<b>>\""}]
Add == n < 3 /\ \E step \in 1..2 : n' = n + step /\ UNCHANGED note
Reset == n > 0 /\ n' = 0 /\ UNCHANGED note
Next == Add \/ Reset
====
"""
NOTE = {0: ['a "<<b>>"'], 1: ['a "<<b>>"']}
MOVES = {(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (2, 4), (1, 0), (2, 0), (3, 0), (4, 0)}


@pytest.fixture
def counter(tmp_path):
    (tmp_path / "Counter.tla").write_text(COUNTER)
    module = {"module": tmp_path / "Counter.tla", "config": "INIT Init NEXT Next"}
    return {**module, "specs": tmp_path, "timeout": 600}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("<<>>", []),
        ("{-1, 2}", [-1, 2]),
        ("[a |-> -1..1, b2 |-> 1..0]", {"a": [-1, 0, 1], "b2": []}),
        ('(t1 :> TRUE @@\n t2 :> "FALSE")', {"t1": True, "t2": "FALSE"}),
        ("(<<0, 1>> :> (0 :> {<<1>>}))", {(0, 1): {0: [[1]]}}),
    ],
)
def test_values(text, value):
    assert tla.parse_value(text) == value


@given(
    st.recursive(
        st.booleans() | st.integers() | st.text('ab"\\<>[]{}|-@:(). '),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("xyz"), inner, min_size=1),
        max_leaves=8,
    )
)
def test_an_expression_reads_back(value):
    assert tla.parse_value(tla.expression(value)) == value


def test_covering_paths_take_every_transition():
    edges = {n: [behaviours.Edge(a, "", b) for a, b in sorted(MOVES) if a == n] for n in range(5)}
    graph, taken = behaviours.Graph([0], edges), set()
    for path in graph.covering_paths(longest=4):
        moves = [(edge.source, edge.target) for edge in path]
        assert moves == list(pairwise([0, *(edge.target for edge in path)]))
        taken.update(moves)
    assert taken == MOVES
    assert graph.transitions == len(MOVES)


def test_simulation_is_seeded(counter):
    runs = list(behaviours.simulate(**counter, seed=7, count=12, length=5))
    assert [len(run) for run in runs] == [6] * 12
    assert {(a["n"], b["n"]) for run in runs for a, b in pairwise(run)} <= MOVES
    assert runs[-1][-1]["note"] == NOTE
    assert runs == list(behaviours.simulate(**counter, seed=7, count=12, length=5))


def add_up(behaviour):
    """An implementation that cannot count past 2, along steps that each give the total."""
    total = 0
    for amount, expected in behaviour:
        total = min(total + amount, 2)
        found = replay.differences("n", {"low": [expected]}, {"low": [total]}, "the spec", "C")
        yield replay.Step(["add", amount], list(found))


def test_replay_counts_and_stops_at_the_first_divergence():
    result = replay.Replay()
    assert not result.diverges([[(1, 1), (1, 2)]], add_up)
    assert result.diverges([[(2, 2)], [(1, 1), (2, 3), (1, 4)], [(1, 1)]], add_up)
    assert (result.behaviours, result.steps, result.taken) == (3, 5, {"add": 5})
    assert result.divergence.splitlines() == [
        'behaviour 2 diverges at step 2, ["add",2]',
        "  n.low[0] is 3 in the spec, but 2 in C",
        "The steps so far:",
        '  ["add",1]',
        '  ["add",2]',
    ]
