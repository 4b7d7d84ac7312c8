"""Seeded random edits leave C's compact table the same as the one extracted from Coq.

After each edit, the two have as many pages, and C's walks, with and without the AVC, agree with
Coq's. After the last, Coq's walker also reads C's 64-bit entries, as they lie in memory.
"""

import random
from collections.abc import Iterator, Sequence

from perdure.evidence.settings import BaseSettings, Count
from perdure.evidence.task import Evidence, Strength, Task
from perdure.native.bindings import Bindings, Data
from perdure.vm import library
from perdure.vm.dvm.extracted import Edit, Walker
from perdure.vm.library import PAGE_BYTES, PAGE_LIMIT, Permission

#: In pages: one, then a field and an entry at each of levels 2 to 4.
_UNITS = (1, 1 << 5, 1 << 9, 1 << 14, 1 << 18, 1 << 23, 1 << 27)
_MOST_MOVED = 600  # pages that are not identity-mapped, since each needs a leaf


class Settings(BaseSettings):
    runs: Count
    edits: Count  # in each run


def _random_edits(dice: random.Random, count: int) -> Iterator[Edit]:
    """They crowd around one page at every scale, so that they split and rejoin each other."""
    centre = dice.randrange(20 * _UNITS[-1], PAGE_LIMIT - 40 * _UNITS[-1])
    for _ in range(count):
        unit = dice.choice(_UNITS)
        page = (centre // unit - dice.randrange(3)) * unit + dice.choice((0, 0, 0, 1, -1))
        pages = dice.choice((1, 2, 3, 16, 17)) * unit + dice.choice((0, 0, 0, 1))
        permission = dice.choice((*Permission, Permission.READ_WRITE))
        if dice.randrange(4):
            yield Edit(page, pages, page, permission)
        else:
            frame = page + dice.choice((1, -32, 512))
            yield Edit(page, min(pages, _MOST_MOVED), frame, permission)


def _probes(edits: Sequence[Edit]) -> list[int]:
    """Both sides of every edge, and pages that differ from a mapped one only in a high bit."""
    edges = {edit.page for edit in edits} | {edit.page + edit.pages for edit in edits}
    aliases = (edits[-1].page + (PAGE_LIMIT << bit) for bit in (0, 1, 16))
    return sorted({*edges, *(edge - 1 for edge in edges), *aliases})


def _words(c: Bindings, pool: Data) -> dict[int, int]:
    address, count = c.ffi.new("uint64_t *"), c.ffi.new("uint64_t *")
    memory = c.ffi.unpack(c.perdure_table_pool_memory(pool, address, count), count[0])
    return {address[0] + 8 * index: word for index, word in enumerate(memory) if word}


def _differences(c: Bindings, coq: Walker, edits: Sequence[Edit]) -> Iterator[str]:
    probes = _probes(edits)
    pool = c.create("table_pool")
    table = c.create("table", pool, c.PERDURE_TABLE_COMPACT)
    mmu = c.create("mmu", c.PERDURE_MMU_AVC, pool, PAGE_LIMIT)
    context = c.create("context", mmu, table)

    for done, (edit, expected) in enumerate(zip(edits, coq.edit(edits, probes), strict=True), 1):
        target = {"frame": edit.frame, "permission": edit.permission}
        c.perdure_table_set(table, edit.page, edit.pages, target)
        c.perdure_mmu_invalidate(mmu, context, edit.page, edit.pages)
        if (pages := c.perdure_table_pages(table, 0)) != expected.tables:
            yield f"after edit {done}, C has {pages} tables and Coq {expected.tables}"
        for page, walk in zip(probes, expected.walks, strict=True):
            in_coq = walk.frame, walk.permission
            cached = c.perdure_mmu_translate(mmu, context, page * PAGE_BYTES)
            for to in (c.perdure_table_walk(table, page), cached):
                if (in_c := (to.frame, to.permission)) != in_coq:
                    yield f"after edit {done}, {page:#x} is {in_c} in C, {in_coq} in Coq"

    root = c.perdure_mmu_begin(mmu, context, 0).table
    in_memory = coq.walk(_words(c, pool), root, probes)
    for page, walk, found_walk in zip(probes, expected.walks, in_memory, strict=True):
        if found_walk != walk:
            yield f"for page {page:#x}, C's entries give {found_walk} and Coq's own {walk}"


def check(task: Task[Settings]) -> Evidence:
    c, coq = library.load(task.root), Walker(task.root, task.timeout)
    runs, length = task.settings.runs, task.settings.edits
    walks = 0
    for seed in range(runs):
        edits = list(_random_edits(random.Random(seed), length))
        walks += len(edits) * len(_probes(edits))
        if difference := next(_differences(c, coq, edits), None):
            story = "\n".join([difference, "", *map(str, edits)])
            return Evidence(Strength.SAMPLED, f"{seed + 1} runs", story)
    return Evidence(Strength.SAMPLED, f"{runs * length:,} edits and {walks:,} walks")
