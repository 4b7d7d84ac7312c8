"""A toy simulator that logs its runs, for `perdure traces replay` to check against TSO-BEP.

It has one thread, no store buffer, and a queue of epochs that it writes back oldest first.
With --ignore-epochs it writes back from any epoch, and replay catches it.
"""

import json
import random
import sys
from collections.abc import Iterator
from typing import Any

LOCATIONS, TRACES, STORES = 3, 20, 8


def run(ignores_epochs: bool) -> Iterator[dict[str, Any]]:
    waiting: list[tuple[int, int, int]] = []  # epoch, location, value
    epoch, device = 0, [0] * LOCATIONS
    for value in range(1, STORES + 1):
        location = random.randrange(LOCATIONS)
        waiting.append((epoch, location, value))
        yield {"step": ["store", 0, location, value]}
        yield {"step": ["drain", 0]}
        if random.random() < 0.4:
            epoch += 1
            yield {"step": ["ofence", 0]}
        if random.random() < 0.5:
            ready = [store for store in waiting if ignores_epochs or store[0] == waiting[0][0]]
            location = random.choice(ready)[1]
            oldest = next(store for store in waiting if store[1] == location)
            waiting.remove(oldest)
            device[location] = oldest[2]
            yield {"step": ["persist", location], "image": device}
    yield {"step": ["crash"], "image": device}


def main() -> None:
    random.seed(0)
    header = {"format": "perdure-traces", "version": 1, "model": "tso-bep"}
    print(json.dumps({**header, "threads": 1, "locations": LOCATIONS}))
    steps = 0
    for trace in range(1, TRACES + 1):
        for n, line in enumerate(run("--ignore-epochs" in sys.argv), 1):
            print(json.dumps({"trace": trace, "n": n, **line}))
            steps += 1
    print(json.dumps({"end": {"traces": TRACES, "steps": steps}}))


if __name__ == "__main__":
    main()
