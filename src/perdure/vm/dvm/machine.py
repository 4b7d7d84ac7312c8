"""The designs that Haria (2019) evaluates in section 5.5, and a machine built to one of them."""

from collections.abc import Iterator
from dataclasses import dataclass

from perdure.native.bindings import Data
from perdure.vm import library
from perdure.vm.library import PAGE_BYTES

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30

MIN_MEMORY, DEFAULT_MEMORY, MAX_MEMORY = 128 * KB, 32 * GB, 256 * GB
#: Never handed out, so that no identity mapping lies at the null pointer.
RESERVED_MEMORY = 64 * KB
MAX_TABLE_BYTES = 1 * GB

FIRST_PROCESS = "main"
_NO_PROCESS = 2**32 - 1  # a number that no process reaches


@dataclass(frozen=True)
class Design:
    name: str
    format: str  # as table.h names it
    mmu: str  # as mmu.h does
    page_bytes: int = PAGE_BYTES  # the largest
    preloads: bool = False


DESIGNS = {
    design.name: design
    for design in (
        Design("4k", "TABLE_4K", "MMU_TLB"),
        Design("2m", "TABLE_2M", "MMU_TLB", 2 * MB),
        Design("1g", "TABLE_1G", "MMU_TLB", 1 * GB),
        Design("dvm-bm", "TABLE_4K", "MMU_BITMAP"),
        Design("dvm-pe", "TABLE_COMPACT", "MMU_AVC"),
        Design("dvm-pe+", "TABLE_COMPACT", "MMU_AVC", preloads=True),
    )
}


class Machine:
    """The C model's operating system, with the buddy allocator. Calls return C's status."""

    def __init__(self, design: Design, memory: int = DEFAULT_MEMORY) -> None:
        self.design, self.memory = design, memory
        self.c = c = library.loaded()
        frames, reserved = memory // PAGE_BYTES, RESERVED_MEMORY // PAGE_BYTES
        buddy = c.create("buddy", reserved, frames - reserved)
        config = c.struct(
            "vm_config",
            frames=frames,
            policy=c.perdure_buddy_policy(buddy),
            format=c.constant(design.format),
            design=c.constant(design.mmu),
            preloads=design.preloads,
            max_table_pages=MAX_TABLE_BYTES // PAGE_BYTES,
        )
        self.vm = c.own("vm", c.perdure_vm_create(config), needs=buddy)
        self.processes: dict[str, int] = {}  # those that are running

    def number(self, process: str = FIRST_PROCESS) -> int:
        return self.processes.get(process, _NO_PROCESS)

    def start(self, process: str = FIRST_PROCESS, parent: str | None = None) -> int:
        number = self.c.ffi.new("uint32_t *")
        if parent is None:
            status = self.c.perdure_vm_spawn(self.vm, number)
        else:
            status = self.c.perdure_vm_fork(self.vm, self.number(parent), number)
        if status == self.c.PERDURE_VM_OK:
            self.processes[process] = number[0]
        return int(status)

    def end(self, process: str) -> int:
        return int(self.c.perdure_vm_exit(self.vm, self.processes.pop(process, _NO_PROCESS)))

    def extents(self, process: str) -> Iterator[Data]:
        c, page, number = self.c, 0, self.number(process)
        while c.perdure_vm_next_extent(self.vm, number, page, extent := c.struct("extent")):
            yield extent
            page = extent.page + extent.count

    def counts(self) -> Data:
        return self.c.perdure_vm_counts(self.vm)

    def table_bytes(self, level: int = 0) -> int:
        """Of all running processes, at one level or at all of them."""
        tables = (self.c.perdure_vm_table(self.vm, number) for number in self.processes.values())
        return PAGE_BYTES * sum(int(self.c.perdure_table_pages(table, level)) for table in tables)

    def footprint(self) -> int:
        """Bytes of tables, and of bitmaps, which give each process 2 bits for each frame."""
        bitmap = self.memory // PAGE_BYTES // 4 if self.design.mmu == "MMU_BITMAP" else 0
        return self.table_bytes() + bitmap * len(self.processes)
