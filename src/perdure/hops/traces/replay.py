"""Comparing a trace file with a machine, after every step."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from perdure.errors import BadInputError, suggest
from perdure.hops.traces import jsonl, native, spec
from perdure.hops.traces.jsonl import Line, Located, Totals
from perdure.hops.traces.machine import Seen
from perdure.persistency.engines import Options

ENGINES = {"native": native, "tlc": spec}
_NAMES = {"native": "the C machine", "tlc": "the spec"}


@dataclass
class Replay:
    """How far a replay came."""

    totals: Totals = field(default_factory=Totals)
    taken: Counter[str] = field(default_factory=Counter)  # has every step of the models met
    divergence: str | None = None

    @property
    def never_taken(self) -> list[str]:
        return [name for name, count in self.taken.items() if not count]

    @property
    def summary(self) -> str:
        never = f"; none takes {', '.join(self.never_taken)}" if self.never_taken else ""
        return f"{self.totals}, with no divergence{never}"

    def as_json(self) -> dict[str, Any]:
        counts = {"traces": self.totals.traces, "steps": self.totals.steps}
        return {**counts, "taken": self.taken, "divergence": self.divergence}


def _json(value: Any) -> str:
    return msgspec.json.encode(value, order="deterministic").decode()


def _unequal(path: str, given: Any, found: Any) -> Iterator[tuple[str, Any, Any]]:
    """The smallest parts of two values that differ."""
    if given == found:
        return
    if isinstance(given, dict) and isinstance(found, dict) and given.keys() == found.keys():
        for name in given:
            yield from _unequal(f"{path}.{name}", given[name], found[name])
    elif isinstance(given, list) and isinstance(found, list) and len(given) == len(found):
        for index, pair in enumerate(zip(given, found, strict=True)):
            yield from _unequal(f"{path}[{index}]", *pair)
    else:
        yield path, given, found


def _differences(located: Located, seen: Seen, who: str) -> Iterator[str]:
    line = located.line
    pairs = [(n, getattr(line, n), getattr(seen, n)) for n in ("read", "image")]
    pairs = [pair for pair in pairs if pair[1] is not None]
    if line.state and line.state != seen.state:
        for name, value in line.state.items():
            if name not in seen.state:
                hint = suggest(name, seen.state)
                raise BadInputError(f"the state has no `{name[:40]}`", located.place, hint)
            pairs.append((f"state.{name}", value, seen.state[name]))
    for pair in pairs:
        for path, given, found in _unequal(*pair):
            yield f"{path} is {_json(given)} in the trace, but {_json(found)} in {who}"

    if line.enabled is not None and line.enabled != seen.enabled:
        listed, enabled = set(map(_json, line.enabled)), set(map(_json, seen.enabled))
        yield from (f"{step} is enabled only in the trace" for step in sorted(listed - enabled))
        yield from (f"{step} is enabled only in {who}" for step in sorted(enabled - listed))


def _shown(title: str, source: Line | Seen | None) -> Iterator[str]:
    if source and (source.state or source.image):
        yield f"{title}:"
        for name, value in [*sorted((source.state or {}).items()), ("image", source.image)]:
            if value is not None:
                yield f"  {name}: {_json(value)}"


def _divergence(located: Located, before: Seen | None, seen: Seen | None, who: str) -> str | None:
    line = located.line
    if seen is None:
        causes = [f"{who} cannot take this step"]
        causes += [f"it can take {_json(before.enabled)}"] if before else []
        states = _shown(f"In {who}, before the step", before)
    elif causes := list(_differences(located, seen, who)):
        states = _shown(f"In {who}", seen)
    else:
        return None
    title = f"{located.place}: trace {line.trace} diverges at step {line.n}, {_json(line.step)}"
    return "\n".join([title, *(f"  {c}" for c in causes), *_shown("In the trace", line), *states])


def replay(name: str, texts: Iterable[str], engine: str, options: Options) -> Replay:
    """Replays the lines of a file, as far as the first divergence."""
    result = Replay()
    for machine, lines in jsonl.decode(name, texts):
        result.taken.update(dict.fromkeys(machine.forms, 0))
        before = None
        for located, seen in ENGINES[engine].follow(machine, lines, options):
            if located.line.n == 1:
                result.totals.traces += 1
                before = None
            result.totals.steps += 1
            result.taken[located.line.step[0]] += 1
            result.divergence = _divergence(located, before, seen, _NAMES[engine])
            if result.divergence:
                return result
            before = seen
    return result
