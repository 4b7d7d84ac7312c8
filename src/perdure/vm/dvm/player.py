"""Running a scenario on a machine."""

from collections.abc import Mapping
from dataclasses import dataclass

from perdure.vm.dvm.machine import Machine
from perdure.vm.dvm.scenario import OUTCOMES, Address, End, Line, Map, Protect, Start, Touch, Unmap

#: Stands for a region that could not be mapped. It is not canonical, so every use of it fails.
_MAP_FAILED = 1 << 63


@dataclass(frozen=True)
class Outcome:
    statuses: Mapping[str, int]  # how often each of OUTCOMES came up
    address: int | None = None  # of a new region
    values: tuple[int, int] | None = None  # the least and the greatest that were read

    @property
    def is_ok(self) -> bool:
        return set(self.statuses) == {"ok"}

    def meets(self, line: Line) -> bool:
        if line.expected_value is not None and set(self.values or ()) != {line.expected_value}:
            return False
        return line.expected is None or set(self.statuses) == {line.expected}

    def __str__(self) -> str:
        is_sweep = sum(self.statuses.values()) > 1
        parts = [f"{times:,} {name}" if is_sweep else name for name, times in self.statuses.items()]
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
        self._outcomes = {machine.c.constant(name): word for name, word in OUTCOMES.items()}
        machine.start()

    def play(self, line: Line) -> Outcome:
        machine, c = self._machine, self._machine.c
        vm, process = machine.vm, machine.number(line.process)
        match line.action:
            case Start(child, is_fork):
                status = machine.start(child, line.process if is_fork else None)
            case End():
                status = machine.end(line.process)
            case Map(region, size, permission, placement, at):
                address, where = c.ffi.new("uint64_t *", self._resolve(at)), c.constant(placement)
                status = c.perdure_vm_map(vm, process, size, permission, where, address)
                if status == c.PERDURE_VM_OK:
                    self._regions[region] = address[0]
                    return Outcome({"ok": 1}, address[0])
                self._regions[region] = _MAP_FAILED
            case Unmap((start, size)):
                status = c.perdure_vm_unmap(vm, process, self._resolve(start), size)
            case Protect((start, size), permission):
                status = c.perdure_vm_protect(vm, process, self._resolve(start), size, permission)
            case Touch() as touch:
                return self._touch(process, touch)
        return Outcome({self._outcomes[status]: 1})

    def _resolve(self, address: Address) -> int:
        """As C's pointers do, it wraps around."""
        return ((self._regions[address.region] if address.region else 0) + address.offset) % 2**64

    def _touch(self, process: int, touch: Touch) -> Outcome:
        c, address = self._machine.c, self._resolve(touch.address)
        sweep = c.struct(
            "sweep",
            first={"address": address, "kind": c.constant(touch.kind), "value": touch.value},
            bytes=touch.size,
            step=touch.step,
            count=touch.times,
            is_random=touch.is_random,
            seed=self._seed,
        )
        if touch.is_random:
            self._seed += 1
        c.perdure_sweep_run(self._machine.vm, process, sweep)
        statuses = {self._outcomes[status]: n for status, n in enumerate(sweep.statuses) if n}
        has_read = touch.kind == "read" and "ok" in statuses
        return Outcome(statuses, values=(sweep.least, sweep.greatest) if has_read else None)
