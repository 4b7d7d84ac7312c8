"""What the C policies must do, each tried on one random case. A failure raises `Violation`.

The references here are plain simulations, and share nothing with the C.
"""

from array import array
from collections.abc import Callable, Sequence
from ctypes import c_uint32
from random import Random

from perdure.vm.dvm import library as vm
from perdure.vm.paging import curves, heaps, library, pagers, trays
from perdure.vm.paging.intents import Color, Memory
from perdure.vm.paging.library import Library


class Violation(Exception):  # noqa: N818 - a verdict on the design, and no error of ours
    pass


def _require(holds: bool, failure: str) -> None:
    if not holds:
        raise Violation(failure)


def simulated_misses(trace: Sequence[int], frames: int, policy: str) -> int:
    resident: dict[int, None] = {}  # oldest first
    misses = 0
    for page in trace:
        if page in resident:
            del resident[page]
        else:
            misses += 1
            if len(resident) == frames:
                del resident[next(iter(resident) if policy == "lru" else reversed(resident))]
        resident[page] = None
    return misses


def _faults(c: Library, trace: Sequence[int], setups: Sequence[pagers.Setup]) -> list[int]:
    return [counts.faults for (counts,) in pagers.run(c, [[array("Q", trace)]], setups)]


def curves_are_exact(c: Library, rng: Random) -> None:
    pages = [rng.getrandbits(52) for _ in range(rng.randint(1, 40))]
    trace = rng.choices(pages, [rng.random() ** 3 for _ in pages], k=rng.randint(1, 2500))
    for policy in curves.POLICIES:
        (curve,) = curves.measure(c, [array("Q", trace)], [(policy, 0)])
        sizes = range(1, len(set(trace)) + 1)
        expected = [simulated_misses(trace, frames, policy) for frames in sizes]
        _require(list(curve.misses) == expected, f"{policy}: {list(curve.misses)}, not {expected}")
        frames = rng.choice(sizes)
        (faults,) = _faults(c, trace, [pagers.Setup(frames, policy)])
        _require(faults == expected[frames - 1], f"{policy} has {faults} faults in {frames} frames")


def adaptive_policies_beat_lru_on_loops(c: Library, rng: Random) -> None:
    frames = rng.randint(20, 100)
    length = rng.randint(frames + 1, 3 * frames // 2)
    setups = [pagers.Setup(frames, policy) for policy in pagers.ONE_PROCESS]
    lru, *others = _faults(c, [*range(length)] * 50, setups)
    for policy, faults in zip(pagers.ONE_PROCESS[1:], others, strict=True):
        case = f"on a loop of {length} pages in {frames} frames"
        _require(3 * faults < 2 * lru, f"{policy} has {faults} faults to LRU's {lru} {case}")


def _resident(machine: trays.Machine, process: int, pages: range) -> dict[int, int]:
    """The frame of each page that has one, as the process's page table has it."""
    c = machine.c
    table = c.perdure_vm_table(c.perdure_trays_vm(machine.handle), process)
    walks = {page: c.perdure_table_walk(table, page) for page in pages}
    return {page: to.frame for page, to in walks.items() if to.permission}


def pages_stay_in_their_trays(c: Library, rng: Random) -> None:
    memory, pages = Memory(2, 2, 4), range(24)
    everywhere = frozenset(range(memory.trays))

    def some_trays() -> frozenset[int]:
        return frozenset(rng.sample(range(memory.trays), rng.randint(1, memory.trays)))

    colors = [
        Color(name, rng.randrange(2), rng.choice([0, 20]), rng.choice([0, 3]), some_trays())
        for name in "ABC"
    ]
    with trays.booted(c, memory, colors=colors) as machine:
        painted = {machine.spawn(): [0] * len(pages)}
        memnice = dict.fromkeys(painted, everywhere)

        def usable(process: int, page: int) -> frozenset[int]:
            color = painted[process][page]
            return memnice[process] & (colors[color - 1].trays if color else everywhere)

        for _ in range(60):
            process, dice = rng.choice(list(painted)), rng.random()
            start = rng.choice(pages)
            run = pages[start : start + 6]
            if dice < 0.05 and len(painted) < 3:
                child = machine.fork(process)
                painted[child], memnice[child] = painted[process].copy(), memnice[process]
            elif dice < 0.1 and (narrower := memnice[process] & some_trays()):
                machine.memnice(process, narrower)
                memnice[process] = narrower
            elif dice < 0.3:
                machine.color(process, run, color := rng.randint(0, len(colors)))
                painted[process][run.start : run.stop] = [color] * len(run)
            else:
                homeless = sum(not usable(process, page) for page in run)
                _require(machine.touch(process, run)[1] == homeless, "a write was wrongly refused")
            for process in painted:
                for page, frame in _resident(machine, process, pages).items():
                    tray, allowed = frame // memory.frames_per_tray, sorted(usable(process, page))
                    _require(tray in allowed, f"a page that may use {allowed} is in tray {tray}")
            held = machine.counts().held[: memory.trays]
            for number, each in enumerate(colors, 1):
                filled = sum(tray[number] for tray in held)
                _require(filled <= (each.limit or filled), f"{each.name} has {filled} frames")


def hostile_processes_are_isolated(c: Library, rng: Random) -> None:
    """Each maps and returns any frame, writes its own mark, and ignores pressure."""
    frames, guarantee, processes = 8, 2, range(3)
    with library.owning(c.perdure_user_create(frames), c.perdure_user_destroy) as kernel:
        for _ in processes:
            c.perdure_user_spawn(kernel, guarantee, None, None, c_uint32())

        def reaches(process: int, frame: int) -> bool:
            to = vm.Translation(frame, vm.Permission.READ_WRITE)
            c.perdure_table_set(c.perdure_user_table(kernel, process), 0, 1, to)
            read, write = vm.Access(0, vm.Kind.READ), vm.Access(0, vm.Kind.WRITE, process + 1)
            if c.perdure_user_access(kernel, process, read) is not vm.Status.OK:
                return False
            _require(read.value in (0, process + 1), f"{process} read {read.value - 1}'s data")
            return c.perdure_user_access(kernel, process, write) is vm.Status.OK

        def holdings() -> list[int]:
            reach = [[f for f in range(frames + 1) if reaches(p, f)] for p in processes]
            held = [c.perdure_user_counts(kernel, process).held for process in processes]
            _require(list(map(len, reach)) == held, f"they reach {reach}, and hold {held} frames")
            return held

        def request(process: int, count: int) -> None:
            c.perdure_user_request(kernel, process, count)
            while c.perdure_user_serve(kernel):
                pass

        def give_back(process: int, some: Sequence[int]) -> None:
            batch = array("Q", some)
            c.perdure_user_return(kernel, process, *library.span(batch))

        for _ in range(30):
            process = rng.choice(processes)
            if rng.random() < 0.5:
                frame = rng.randrange(frames + 1)
                reaches(process, frame)  # so that the MMU has it cached
                give_back(process, [frame, rng.getrandbits(64)])
                request(process, 0)
                _require(not reaches(process, frame), "a returned frame can still be reached")
            else:
                request(process, rng.randint(guarantee, frames))
                _require(holdings()[process] >= guarantee, "a guarantee was not met")
        for process in processes:
            c.perdure_user_request(kernel, process, 0)
            give_back(process, range(frames))
        request(0, frames)
        _require(holdings() == [frames, 0, 0], "frames were lost")


def heaps_keep_their_contents(c: Library, rng: Random) -> None:
    with heaps.both_heaps(c, 1024, rng.choice([0, 4, 64])) as both:
        for name, heap in both.items():
            live: list[tuple[library.Block, list[int]]] = []
            for _ in range(40):
                if len(live) < 2 or (rng.random() < 0.2 and len(live) < 8):
                    live += [(block, []) for block in heap.allocate(rng.randint(1, 4), 2)]
                (a, in_a), (b, in_b) = rng.sample(live, 2)
                if a.count == b.count == len(in_a) == len(in_b):
                    heap.swap(a, b)
                    in_a[:], in_b[:] = in_b[:], in_a[:]
                if rng.random() < 0.15:
                    heap.free(a)
                    live = [entry for entry in live if entry[0] is not a]
                elif rng.random() < 0.5:
                    heap.resize(a, rng.randint(1, 12))
                    del in_a[a.count :]
                for block, values in live:
                    found = [heap.read(block.page + i) for i in range(len(values))]
                    _require(found == values, f"a block of the {name} heap lost its contents")
                    for page in range(block.page + len(values), block.page + block.count):
                        values.append(rng.getrandbits(64))
                        heap.write(page, 1, values[-1])
        counts = both["user"].counts()
        _require(counts.faults == counts.copied == 0, "the user heap faulted or copied")
        _require(counts.cleared == counts.held, "the user heap had a frame cleared twice")


PROPERTIES: dict[str, Callable[[Library, Random], None]] = {
    tried.__name__: tried
    for tried in (
        curves_are_exact,
        adaptive_policies_beat_lru_on_loops,
        pages_stay_in_their_trays,
        hostile_processes_are_isolated,
        heaps_keep_their_contents,
    )
}
