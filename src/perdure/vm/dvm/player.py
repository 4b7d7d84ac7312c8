"""Running a scenario on a machine."""

from collections.abc import Mapping
from ctypes import c_uint64
from dataclasses import dataclass

from perdure.vm.dvm.library import Access, Kind, Status, Sweep
from perdure.vm.dvm.machine import Machine
from perdure.vm.dvm.scenario import (
    FIRST_PROCESS,
    OUTCOMES,
    Address,
    End,
    Line,
    Map,
    Protect,
    Start,
    Touch,
    Unmap,
)

#: Stands for a region that could not be mapped. It is not canonical, so every use of it fails.
_MAP_FAILED = 1 << 63


@dataclass(frozen=True)
class Outcome:
    statuses: Mapping[Status, int]  # how often each came up
    address: int | None = None  # of a new region
    values: tuple[int, int] | None = None  # the least and the greatest that were read

    @property
    def is_ok(self) -> bool:
        return set(self.statuses) == {Status.OK}

    def meets(self, line: Line) -> bool:
        if line.expected_value is not None and self.values != (line.expected_value,) * 2:
            return False
        return line.expected is None or set(self.statuses) == {line.expected}

    def __str__(self) -> str:
        is_sweep = sum(self.statuses.values()) > 1
        parts = [
            f"{times:,} {OUTCOMES[status]}" if is_sweep else OUTCOMES[status]
            for status, times in self.statuses.items()
        ]
        if self.address is not None:
            parts.append(f"at {self.address:#x}")
        if self.values:
            least, greatest = self.values
            parts.append(f"read {least}" if least == greatest else f"read {least} to {greatest}")
        return ", ".join(parts)


class Player:
    def __init__(self, machine: Machine, seed: int) -> None:
        self._machine, self._seed = machine, seed
        self._regions: dict[str, int] = {}
        machine.start(FIRST_PROCESS)

    def play(self, line: Line) -> Outcome:
        machine, c = self._machine, self._machine.c
        caller = machine.vm, machine.number(line.process)
        match line.action:
            case Start(child, is_fork):
                status = machine.start(child, line.process if is_fork else None)
            case End():
                status = machine.end(line.process)
            case Map(region, size, permission, placement, at):
                address = c_uint64(self._resolve(at))
                status = c.perdure_vm_map(*caller, size, permission, placement, address)
                self._regions[region] = address.value if status is Status.OK else _MAP_FAILED
                if status is Status.OK:
                    return Outcome({status: 1}, address.value)
            case Unmap(start, size):
                status = c.perdure_vm_unmap(*caller, self._resolve(start), size)
            case Protect(start, size, permission):
                status = c.perdure_vm_protect(*caller, self._resolve(start), size, permission)
            case Touch() as touch:
                return self._touch(machine.number(line.process), touch)
        return Outcome({status: 1})

    def _resolve(self, address: Address) -> int:
        """As C's pointers do, it wraps around."""
        return ((self._regions[address.region] if address.region else 0) + address.offset) % 2**64

    def _touch(self, process: int, touch: Touch) -> Outcome:
        first = Access(self._resolve(touch.address), touch.kind, touch.value)
        sweep = Sweep(first, touch.size, touch.step, touch.times, touch.is_random, self._seed)
        self._seed += touch.is_random
        self._machine.c.perdure_sweep_run(self._machine.vm, process, sweep)
        statuses = {status: sweep.statuses[status] for status in Status if sweep.statuses[status]}
        has_read = touch.kind is Kind.READ and Status.OK in statuses
        return Outcome(statuses, values=(sweep.least, sweep.greatest) if has_read else None)
