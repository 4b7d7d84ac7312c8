"""The designs that Haria (2019) evaluates in section 5.5, and a machine built to one of them."""

from collections.abc import Iterator
from ctypes import c_uint32
from dataclasses import dataclass

from perdure.compat import Self
from perdure.vm.dvm import library
from perdure.vm.dvm.library import PAGE_BYTES, Config, Counts, Extent, Format, Mmu, Status

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30

MIN_MEMORY, DEFAULT_MEMORY, MAX_MEMORY = 128 * KB, 32 * GB, 256 * GB
#: Never handed out, so that no identity mapping lies at the null pointer.
RESERVED_MEMORY = 64 * KB
MAX_TABLE_BYTES = 1 * GB

NO_PROCESS = 2**32 - 1


@dataclass(frozen=True)
class Design:
    name: str
    format: Format
    mmu: Mmu
    page_bytes: int = PAGE_BYTES  # the largest
    preloads: bool = False


DESIGNS = {
    design.name: design
    for design in (
        Design("4k", Format.PAGES_4K, Mmu.TLB),
        Design("2m", Format.PAGES_2M, Mmu.TLB, 2 * MB),
        Design("1g", Format.PAGES_1G, Mmu.TLB, 1 * GB),
        Design("dvm-bm", Format.PAGES_4K, Mmu.BITMAP),
        Design("dvm-pe", Format.COMPACT, Mmu.AVC),
        Design("dvm-pe+", Format.COMPACT, Mmu.AVC, preloads=True),
    )
}


class Machine:
    """The C model's operating system, with the buddy allocator. Use it in a `with` block."""

    def __init__(self, design: Design, memory: int = DEFAULT_MEMORY) -> None:
        self.design, self.memory = design, memory
        self.c = library.load()
        frames, reserved = memory // PAGE_BYTES, RESERVED_MEMORY // PAGE_BYTES
        self._buddy = self.c.perdure_buddy_create(reserved, frames - reserved)
        self.vm = self.c.perdure_vm_create(
            Config(
                frames,
                self.c.perdure_buddy_policy(self._buddy),
                *(design.format, design.mmu, design.preloads),
                MAX_TABLE_BYTES // PAGE_BYTES,
            )
        )
        self.processes: dict[str, int] = {}  # those that are running

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.c.perdure_vm_destroy(self.vm)
        self.c.perdure_buddy_destroy(self._buddy)

    def number(self, process: str) -> int:
        return self.processes.get(process, NO_PROCESS)

    def start(self, process: str, parent: str | None = None) -> Status:
        number = c_uint32()
        status: Status = (
            self.c.perdure_vm_spawn(self.vm, number)
            if parent is None
            else self.c.perdure_vm_fork(self.vm, self.number(parent), number)
        )
        if status is Status.OK:
            self.processes[process] = number.value
        return status

    def end(self, process: str) -> Status:
        status: Status = self.c.perdure_vm_exit(self.vm, self.processes.pop(process, NO_PROCESS))
        return status

    def extents(self, process: str) -> Iterator[Extent]:
        page, number = 0, self.number(process)
        while self.c.perdure_vm_next_extent(self.vm, number, page, extent := Extent()):
            yield extent
            page = extent.page + extent.count

    def counts(self) -> Counts:
        counts: Counts = self.c.perdure_vm_counts(self.vm)
        return counts

    def table_bytes(self, level: int = 0) -> int:
        """Of all running processes, at one level or at all of them."""
        tables = (self.c.perdure_vm_table(self.vm, number) for number in self.processes.values())
        return PAGE_BYTES * sum(int(self.c.perdure_table_pages(table, level)) for table in tables)

    def bitmap_bytes(self) -> int:
        """Each running process has 2 bits for each frame."""
        each = self.memory // PAGE_BYTES // 4 if self.design.mmu is Mmu.BITMAP else 0
        return each * len(self.processes)
