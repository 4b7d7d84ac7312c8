"""A built program, and the source lines behind its addresses."""

import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from perdure.crash import binary, protocol
from perdure.crash.report import Frame, Stack

_SYSTEM_FOLDERS = ("/usr/include/", "/usr/lib/")


class Program:
    def __init__(self, path: Path, name: str, is_temporary: bool) -> None:
        self.path = path.absolute()
        self.name = name
        self.is_temporary = is_temporary
        self._modules: list[Path] = []
        self._has_foreign_code: bool | None = None
        self._frames: dict[int, list[Frame]] = {}

    def environment(self) -> dict[str, str]:
        """With this, the runtime keeps the program's changes inside its current folder."""
        return {"PERDURE_ORIGIN": str(Path.cwd()), "PMEM_IS_PMEM_FORCE": "1"}

    def meet(self, modules: Sequence[protocol.Module]) -> bool:
        """Takes in a server's list of modules, and says whether they hold foreign code."""
        if self._has_foreign_code is None:
            paths = [self.path, *(Path(os.fsdecode(protocol.raw(m.path))) for m in modules[1:])]
            own = [path for path, m in zip(paths, modules, strict=True) if m.is_instrumented]
            self._modules = paths
            self._has_foreign_code = any(map(binary.has_foreign_code, {self.path, *own}))
        return self._has_foreign_code

    def look_up(self, sites: Iterable[protocol.Site]) -> None:
        """Saves time, if done for many sites at once before `stack`."""
        new = sorted({address for site in sites for address in site} - self._frames.keys())
        for module, group in groupby(new, lambda address: address >> protocol.MODULE_SHIFT):
            addresses = list(group)
            # A return address is just past its call.
            calls = [address % (1 << protocol.MODULE_SHIFT) - 1 for address in addresses]
            found = binary.frames(self._modules[module], calls)
            self._frames.update(zip(addresses, found, strict=True))

    def stack(self, site: protocol.Site) -> Stack:
        self.look_up([site])
        frames = (frame for address in site for frame in self._frames[address])
        return tuple(frame for frame in frames if not frame.file.startswith(_SYSTEM_FOLDERS))
