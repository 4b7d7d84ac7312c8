"""The user's compiler, with the flags that make a program call the crash runtime."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from perdure import resources
from perdure.compat import Self
from perdure.crash import assembly, binary
from perdure.errors import BadInputError
from perdure.native.libraries import CRASH
from perdure.tools import process
from perdure.tools.catalog import CC

INCLUDE = resources.ROOT / "refimpl" / "include"
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")

_RUNTIME_SOURCES = resources.ROOT / "refimpl" / "crash"
_SECONDS = 3600

_EITHER = (
    *("-include", str(_RUNTIME_SOURCES / "prelude.h"), f"-I{INCLUDE}", "-gdwarf-4"),
    # Each of these would hide accesses from the instrumentation.
    *("-fno-builtin", "-fno-lto", "-U_FORTIFY_SOURCE"),
)
_GCC = (
    # The driver must not hear of -fsanitize=thread, or it links ThreadSanitizer's own runtime.
    f"-specs={_RUNTIME_SOURCES / 'gcc.specs'}",
    *("-U__SANITIZE_THREAD__", "-Wno-tsan", "-fsanitize-coverage=trace-pc"),
    "--param=tsan-distinguish-volatile=1",
)
_CLANG = (
    *("-fsanitize=thread", "-fno-sanitize-link-runtime", "-fsanitize-coverage=trace-pc,no-prune"),
    *("-mllvm", "-tsan-distinguish-volatile", "-mllvm", "-tsan-instrument-read-before-write"),
    *("-fno-vectorize", "-fno-slp-vectorize", "-Qunused-arguments"),
)
_STOPS_BEFORE_LINKING = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r"}
_INCOMPATIBLE = re.compile(r"-static(-pie)?|-m32|-mx32|-fsanitize=.*(address|thread|memory|leak).*")


def _without_outputs(arguments: Sequence[str]) -> Iterator[str]:
    remaining = iter(arguments)
    for argument in remaining:
        if argument in ("-o", "-MF", "-MT", "-MQ", "-MJ"):
            next(remaining, None)
        elif not argument.startswith(("-o", "-M", "-Wp,-M", "-save-temps")):
            yield argument


def _linker_flags() -> list[str]:
    runtime = CRASH.built() / CRASH.binary
    wraps = ",".join(f"--wrap={name}" for name in binary.wrapped_functions(runtime))
    # The runtime comes first, so that its pmem_persist() hides libpmem's.
    return [
        *("-Wl,--push-state,--no-as-needed", str(runtime), "-Wl,--pop-state", f"-Wl,{wraps}"),
        *("-Xlinker", "-rpath", "-Xlinker", str(runtime.parent)),
    ]


@dataclass(frozen=True)
class Compiler:
    path: Path

    @classmethod
    def find(cls, name: str | None = None) -> Self:
        if name is None:
            return cls(CC.path())
        if found := replace(CC, name=name).search(None):
            return cls(found)
        raise BadInputError(f"there is no compiler `{name}`")

    @cached_property
    def _is_clang(self) -> bool:
        return "clang" in process.output([self.path, "--version"], timeout=_SECONDS)

    def _assembly_flags(self, arguments: Sequence[str]) -> list[str]:
        if not any(word.endswith(SOURCE_SUFFIXES) or word[:1] == "@" for word in arguments):
            return []
        command = [str(self.path), *_without_outputs(arguments), "-E", "-w"]
        reach = assembly.reach(process.run(command, timeout=_SECONDS).stdout)
        macro = f"-DPERDURE_CRASH_ASSEMBLY_ONLY_FLUSHES={int(reach == 'flushes')}"
        return [] if reach == "nothing" else [macro]

    def command(self, arguments: Sequence[str]) -> list[str]:
        """What to run in place of the compiler with these arguments."""
        if refused := next(filter(_INCOMPATIBLE.fullmatch, arguments), None):
            raise BadInputError(f"the crash checker cannot be combined with `{refused}`")
        if all(word.startswith("-") and word != "-" for word in arguments):
            return [str(self.path), *arguments]  # a question, such as --version
        flags = [*arguments, *_EITHER, *(_CLANG if self._is_clang else _GCC)]
        flags += self._assembly_flags(flags)
        if _STOPS_BEFORE_LINKING.isdisjoint(arguments):
            # The runtime reads and rewrites the addresses of the functions that a program imports.
            flags = [*_linker_flags(), *flags, "-Wl,-z,now,-z,norelro"]
        return [str(self.path), *flags]

    def _libraries(self) -> Iterator[str]:
        for name in ("pmem", "pmem2"):
            question = [str(self.path), f"-print-file-name=lib{name}.so"]
            if Path(process.output(question, timeout=_SECONDS).strip()).is_absolute():
                yield f"-l{name}"

    def build(self, arguments: Sequence[str], program: Path) -> str:
        """Builds a program with the usual libraries, and returns the compiler's warnings."""
        extras = ["-pthread", "-Wl,--as-needed", *self._libraries(), "-lm", "-o", str(program)]
        command = self.command(["-mclwb", "-mclflushopt", *arguments, *extras])
        done = process.run(command, timeout=_SECONDS)
        if done.returncode != 0 or not program.exists():
            raise BadInputError(f"the program does not build\n{done.stderr}".rstrip())
        return done.stderr
