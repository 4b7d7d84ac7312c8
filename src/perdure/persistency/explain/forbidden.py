"""A forbidden outcome, as the cycles of orderings that rule out each way to it."""

from collections.abc import Iterator, Sequence
from itertools import islice

from perdure.errors import NoAnswerError
from perdure.persistency.explain import candidates, orderings
from perdure.persistency.explain.candidates import Candidate
from perdure.persistency.explain.orderings import Moment, Ordering, Phase
from perdure.persistency.explain.story import Case, Explanation
from perdure.persistency.litmus.program import Opcode
from perdure.persistency.litmus.question import Question

MAX_CANDIDATES = 2_000
MAX_STEPS = 200_000
MAX_CASES = 4

_BOUNDS = (2, 8, 32)  # on loops, tried in turn until the code can give the values


def _layers(question: Question, candidate: Candidate) -> Iterator[list[Ordering]]:
    yield list(orderings.coherence(candidate))
    yield list(orderings.visibility(candidate))
    model = question.rules.implements or question.rules
    if not model.orderings:
        raise NoAnswerError(f"there are no rules that say why {model.name} forbids an outcome")
    yield orderings.persistency(question, candidate, model.orderings)


def _describe(question: Question, moment: Moment) -> str:
    if moment.event is None:
        return "CRASH"
    title, opcode = moment.event.title(question), moment.event.opcode
    if moment.phase is Phase.PERSISTS:
        return f"{title} persists"
    is_drain = moment.phase is Phase.HAPPENS and opcode is Opcode.STORE
    return f"{title} becomes visible" if is_drain else title


def _case(question: Question, axiom: str, candidate: Candidate, cycle: Sequence[Ordering]) -> Case:
    steps = []
    for before, _, relation, reason in cycle:
        why = f"{relation}: {reason}" if relation else reason
        steps += [_describe(question, before), f"  | {why}"]
    steps.append(f"{_describe(question, cycle[0].before)}, where this began")
    arrows = [(a.event, b.event, name) for a, b, name, _ in cycle if name and a.event and b.event]
    heading = f"Forbidden by {axiom}, since each of these must come before the next:"
    return Case(heading, steps, candidate.execution(), arrows)


def _within_bound(question: Question, truth: bool) -> Explanation | None:
    """None if the code cannot give the values at all.

    Only the subtlest reasons are told: nobody asks about a run that is not even coherent.
    """
    axioms = ("coherence", "x86-TSO", question.model)
    found: list[list[tuple[Candidate, list[Ordering]]]] = [[] for _ in axioms]
    search = candidates.search(question, truth)
    for candidate in islice(filter(None, islice(search, MAX_STEPS)), MAX_CANDIDATES):
        for known, layer in zip(found, _layers(question, candidate), strict=True):
            edges = set(layer)
            if any(edges.issuperset(cycle) for _, cycle in known):
                break
            if cycle := orderings.shortest_cycle(layer):
                known.append((candidate, cycle))
                break
        else:
            if weaker := question.rules.implements:
                remark = (
                    f"Forbidden only by this hardware: {weaker.name.upper()} allows it,"
                    f" but no run of {question.model.upper()} gives it."
                )
                return Explanation(question, False, [], remark)
            raise NoAnswerError("no run gives the outcome, yet no cycle of orderings rules it out")

    is_whole = not list(islice(search, 1))
    remarks = [] if is_whole else ["There are too many ways to these values to go through all."]
    depth = max((n for n, known in enumerate(found) if known), default=None)
    if depth is None:
        return None if is_whole else Explanation(question, False, [], remarks[0])
    # The rounds of a loop give cycles that differ, but that read the same.
    every = (_case(question, axioms[depth], *both) for both in found[depth])
    cases = list({tuple(case.steps): case for case in every}.values())
    if (untold := len(cases) - MAX_CASES) > 0:
        remarks.append(f"{untold} more cycles rule out the other ways to these values.")
    if plainer := [axiom for axiom, known in zip(axioms[:depth], found, strict=False) if known]:
        remarks.append(f"Other ways to these values break {' or '.join(plainer)}.")
    return Explanation(question, False, cases[:MAX_CASES], " ".join(remarks))


def explain(question: Question, truth: bool) -> Explanation:
    nothing = "Forbidden: whatever its loads return, the code gives no such values"
    if not question.program.loops:
        return _within_bound(question, truth) or Explanation(question, False, [], f"{nothing}.")
    for bound in _BOUNDS if question.unroll is None else [question.unroll]:
        if found := _within_bound(question.bounded(bound), truth):
            return found
    return Explanation(question, False, [], f"{nothing} within {bound} jumps back to a label.")
