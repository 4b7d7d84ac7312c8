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
                    earlier, label = parent
                    path.append((label, start))
                    start = earlier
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
