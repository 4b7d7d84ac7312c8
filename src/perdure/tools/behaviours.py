"""Behaviours of any TLA+ spec: random ones, and a set that takes every edge of its state graph.

TLC names a transition's action but not its arguments. A spec whose steps are to be replayed
keeps its latest step in a variable.
"""

import re
from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from perdure.errors import NoAnswerError
from perdure.tools import process, tlc
from perdure.tools.tla import State, parse_state

Node = TypeVar("Node", bound=Hashable)
Label = TypeVar("Label")

_STATE_HEADING = re.compile(r"^STATE_\d+ == $", re.M)


@dataclass(frozen=True)
class Edge(Generic[Node, Label]):
    source: Node
    label: Label
    target: Node


@dataclass(frozen=True)
class Graph(Generic[Node, Label]):
    initial: Sequence[Node]
    edges: Mapping[Node, Sequence[Edge[Node, Label]]]  # by source; every node has an entry

    @property
    def transitions(self) -> int:
        return sum(map(len, self.edges.values()))

    def covering_paths(self, longest: int = 100) -> Iterator[list[Edge[Node, Label]]]:
        """Paths from initial nodes that together take every edge.

        One goes by a shortest way to an edge not yet taken, and follows such edges from there
        while it has fewer than `longest`.
        """
        arrivals = self._shortest_ways()
        untaken = {node: deque(self.edges[node]) for node in arrivals}
        for branch in arrivals:
            while untaken[branch]:
                path = [untaken[branch].popleft()]
                while arrival := arrivals[path[0].source]:
                    path.insert(0, arrival)
                while len(path) < longest and (onward := untaken[path[-1].target]):
                    path.append(onward.popleft())
                yield path

    def _shortest_ways(self) -> dict[Node, Edge[Node, Label] | None]:
        """The last edge of one to each node."""
        arrivals: dict[Node, Edge[Node, Label] | None] = dict.fromkeys(self.initial)
        frontier = deque(self.initial)
        while frontier:
            for edge in self.edges[frontier.popleft()]:
                if edge.target not in arrivals:
                    arrivals[edge.target] = edge
                    frontier.append(edge.target)
        return arrivals


def simulate(
    module: Path, config: str, *, seed: int, count: int, length: int, **limits: Any
) -> Iterator[list[State]]:
    """`count` random behaviours of up to `length` steps, the same ones for the same seed.

    At each step TLC picks one of the enabled disjuncts of the next-state action, and then one
    of its successors. `limits` are arguments of `tlc.check`: `specs` and `timeout` at least.
    """
    with process.scratch() as folder:
        options = ["-simulate", f"file={folder}/run,num={count}", "-depth", str(length + 1)]
        options += ["-deadlock", "-fp", "0", "-seed", str(seed)]
        if violation := tlc.check(module, config, options=options, **limits).violation:
            raise NoAnswerError(f"TLC found a fault in {module.name}: {violation}")
        for file in sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name)):
            _, *states = _STATE_HEADING.split(file.read_text("utf-8").rstrip("=\n"))
            yield list(map(parse_state, states))
