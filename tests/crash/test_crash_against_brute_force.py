"""The lazy search sees what recovery would see on every whole image, one by one.

These programs have what litmus tests lack: shared cache lines, narrow and wide stores,
a recovery that branches and writes, and a second crash.
"""

from itertools import combinations, product
from random import Random

import pytest

WORDS = (0, 8, 16, 56, 64, 72, 128)
SIZE = 192


def execute(steps, image, acknowledged):
    """What the steps print, and their events, in which a store is its words' new contents."""
    memory, output, events = bytearray(image), [], []
    steps = iter(steps)
    for name, address, size, value in steps:
        found = int.from_bytes(memory[address : address + size], "little")
        if name in ("store", "fill"):
            data = value.to_bytes(size, "little") if name == "store" else bytes([value] * size)
            memory[address : address + size] = data
            words = range(address // 8 * 8, address + size, 8)
            events.append(("store", [(word, memory[word : word + 8]) for word in words]))
        elif name == "skip-if-zero":
            for _ in range(0 if found else value):
                next(steps)
        elif name.startswith("print"):
            output.append(found if name == "print" else acknowledged)
        else:
            events.append((name, value if name == "acknowledge" else address // 64))
    return tuple(output), events


def subsets(items):
    return [list(some) for size in range(len(items) + 1) for some in combinations(items, size)]


def px86_survivors(events):
    """Each line keeps a prefix of its stores, and any pieces of the one after."""
    lines, marked, durable = {}, {}, {}
    for name, what in events:
        if name == "store":
            for line in {word // 64 for word, _ in what}:
                lines.setdefault(line, []).append([p for p in what if p[0] // 64 == line])
        elif name in ("clwb", "clflush"):
            marked[what] = len(lines.get(what, ()))
            if name == "clflush":
                durable[what] = marked[what]
        elif name != "acknowledge":
            durable.update(marked)
    options = [
        [
            [piece for store in stores[:count] for piece in store] + part
            for count in range(durable.get(line, 0), len(stores) + 1)
            for part in subsets([*stores, []][count])
        ]
        for line, stores in lines.items()
    ]
    return [[piece for line in choice for piece in line] for choice in product(*options)]


def tso_bep_survivors(events):
    """Whole epochs survive, and then a prefix of each word's stores in the next."""
    epochs, durable = [[]], 0
    for name, what in events:
        if name == "store":
            epochs[-1] += what
        elif name in ("ofence", "dfence", "clflush"):
            durable = durable if name == "ofence" else len(epochs)
            epochs.append([])
    for count, epoch in list(enumerate(epochs))[durable:]:
        earlier = [piece for whole in epochs[:count] for piece in whole]
        by_word = [[None, *(p for p in epoch if p[0] == word)] for word in dict(epoch)]
        yield from ([*earlier, *filter(None, choice)] for choice in product(*by_word))


def images(model, events, image, acknowledged, start):
    found = set()
    for instant in range(start, len(events) + 1):
        told = [acknowledged, *(what for name, what in events[:instant] if name == "acknowledge")]
        for pieces in (px86_survivors if model == "px86" else tso_bep_survivors)(events[:instant]):
            memory = bytearray(image)
            for word, data in pieces:
                memory[word : word + 8] = data
            found.add((bytes(memory), told[-1]))
    return found


def brute_force(model, run, recovery, crashes):
    blank, outputs = bytes(SIZE), set()
    left = images(model, execute(run, blank, 0)[1], blank, 0, start=1)
    for crash in range(1, crashes + 1):
        recovered = [(*execute(recovery, *image), image) for image in left]
        outputs |= {output for output, _, _ in recovered}
        if crash < crashes:
            left = {new for _, events, old in recovered for new in images(model, events, *old, 0)}
    return outputs


def access(random, name, value=0):
    size = random.choice((8, 8, 4, 1))
    return name, random.choice(WORDS) + random.choice((0, 8 - size)), size, value


def change(random):
    return random.choice(
        [
            *[access(random, "store", random.randint(0, 3))] * 5,
            ("fill", random.choice((4, 52, 56)), random.randint(5, 20), random.randint(0, 2)),
            *[("clwb", random.choice(WORDS), 8, 0)] * 2,
            ("clflush", random.choice(WORDS), 8, 0),
            *[(fence, 0, 8, 0) for fence in ("ofence", "ofence", "dfence")],
            ("acknowledge", 0, 8, random.randint(1, 3)),
        ]
    )


@pytest.mark.parametrize("model", ["px86", "tso-bep"])
@pytest.mark.parametrize(("crashes", "programs"), [(1, 60), (2, 30), (3, 5)])
def test_lazy_search_equals_brute_force(printed, model, crashes, programs):
    for seed in range(programs):
        random = Random(seed)
        run = [("store", 0, 8, 9), *(change(random) for _ in range(18 // crashes))]
        recovery = []
        for _ in range(4):
            guard = [access(random, "skip-if-zero", 1)] * random.randint(0, 1)
            recovery += [*guard, access(random, "print"), change(random)]
        recovery.insert(random.choice((0, len(recovery))), ("print-ack", 0, 8, 0))
        recovery = [step for step in recovery if step[0] != "acknowledge"]
        lazy = printed(model, [run], recovery, crashes=crashes)
        assert lazy == brute_force(model, run, recovery, crashes), (run, recovery)
