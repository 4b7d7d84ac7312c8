"""Behaviours of any TLA+ spec: random ones, and a set that takes every transition.

TLC names a transition's action but not its arguments. A spec whose steps are to be replayed
keeps its latest step in a variable.
"""

import json
import re
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from perdure.errors import NoAnswerError
from perdure.tools import process, tlc
from perdure.tools.tla import State, parse_state

Node = TypeVar("Node", bound=Hashable)
Label = TypeVar("Label")

_NODE = re.compile(r'(-?\d+) \[label=(".*")(,style = filled)?\]')
_EDGE = re.compile(r'(-?\d+) -> (-?\d+) \[label="(\w*)"')
_STATE_HEADING = re.compile(r"^STATE_\d+ == $", re.M)


@dataclass(frozen=True)
class Graph(Generic[Node, Label]):
    initial: Sequence[Node]
    edges: Mapping[Node, Sequence[tuple[Label, Node]]]  # every node has an entry

    @property
    def transitions(self) -> int:
        return sum(map(len, self.edges.values()))

    def covering_paths(self, longest: int = 100) -> Iterator[tuple[Node, list[tuple[Label, Node]]]]:
        """Paths from initial nodes that together take every edge, each as its start and edges.

        One goes by a shortest way to an edge not yet taken, and follows such edges from there
        while it has fewer than `longest`.
        """
        parents = self._shortest_ways()
        untaken = {node: deque(self.edges[node]) for node in parents}
        for branch in parents:
            while untaken[branch]:
                start, path = branch, []
                while parent := parents[start]:
                    path.append((parent[1], start))
                    start = parent[0]
                path.reverse()
                path.append(untaken[branch].popleft())
                while len(path) < longest and (onward := untaken[path[-1][1]]):
                    path.append(onward.popleft())
                yield start, path

    def _shortest_ways(self) -> dict[Node, tuple[Node, Label] | None]:
        parents: dict[Node, tuple[Node, Label] | None] = dict.fromkeys(self.initial)
        frontier = deque(self.initial)
        while frontier:
            node = frontier.popleft()
            for label, target in self.edges[node]:
                if target not in parents:
                    parents[target] = node, label
                    frontier.append(target)
        return parents


def run(module: Path, config: str, options: Iterable[str] = (), **limits: Any) -> tlc.Report:
    """TLC on a spec that should violate nothing. `limits` are arguments of `tlc.check`."""
    report = tlc.check(module, config, options=["-deadlock", "-fp", "0", *options], **limits)
    if report.violation:
        raise NoAnswerError(f"TLC found a fault in {module.name}: {report.violation}")
    return report


def simulate(
    module: Path, config: str, *, seed: int, count: int, length: int, **limits: Any
) -> Iterator[list[State]]:
    """`count` random behaviours of up to `length` steps, the same ones for the same seed.

    At each step TLC picks one of the enabled disjuncts of the next-state action, and then one
    of its successors. `limits` are arguments of `tlc.check`: `specs` and `timeout` at least.
    """
    with process.scratch() as folder:
        options = ["-simulate", f"file={folder}/run,num={count}", "-depth", str(length + 1)]
        run(module, config, [*options, "-seed", str(seed)], **limits)
        for file in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
            _, *states = _STATE_HEADING.split(file.read_text("utf-8").rstrip("=\n"))
            yield list(map(parse_state, states))


def explore(module: Path, config: str, **limits: Any) -> tuple[Graph[int, str], dict[int, State]]:
    """The whole state graph, with edges labelled by action, and the state at each node."""
    initial: list[int] = []
    states: dict[int, State] = {}
    edges: dict[int, list[tuple[str, int]]] = {}
    with process.scratch() as folder:
        dump = folder / "states.dot"
        run(module, config, ["-dump", "dot,actionlabels", str(dump)], **limits)
        with dump.open(encoding="utf-8") as lines:
            for line in lines:
                if edge := _EDGE.match(line):
                    edges.setdefault(int(edge[1]), []).append((edge[3], int(edge[2])))
                elif node := _NODE.match(line):
                    states[int(node[1])] = parse_state(json.loads(node[2]))
                    initial += [int(node[1])] * bool(node[3])
    within_bounds = {n: [edge for edge in edges.get(n, ()) if edge[1] in states] for n in states}
    return Graph(initial, within_bounds), states
