"""Building a program with the MOD library and the tracer."""

import re
from collections.abc import Sequence
from pathlib import Path

from perdure.errors import BadInputError
from perdure.tools import cc, process
from perdure.tools.catalog import PMEM2, XXHASH

#: Fences are then flushes, and not msyncs, whatever holds the file.
AS_ON_DAX = {"PMEM2_FORCE_GRANULARITY": "CACHE_LINE"}


def library(root: Path) -> list[str]:
    """The compiler's arguments for the library's sources."""
    includes = [f"-I{header.path().parent}" for header in (PMEM2, XXHASH)]
    flags = [*includes, "-D_DEFAULT_SOURCE", "-pthread", "-lpmem2"]
    return cc.Part(["mod/*.c"], flags).arguments(root)


def traced(root: Path, arguments: Sequence[str | Path], program: Path, timeout: float) -> Path:
    tracer = root / "refimpl" / "mod" / "checks" / "tracer.c"
    wrapped = re.findall(r"^WRAP\([^,]+, (\w+)", tracer.read_text("utf-8"), re.M)
    wrap = ",".join(["-Wl", *(f"--wrap={function}" for function in wrapped)])
    return cc.build([*arguments, tracer, *library(root), wrap], program, timeout, BadInputError)


def tracing_to(trace: Path) -> dict[str, str]:
    """The environment in which a traced program appends to that file."""
    return {**AS_ON_DAX, "MOD_TRACE": str(trace.absolute())}


def record(program: Path, runs: Sequence[Sequence[str]], timeout: float) -> bytes:
    """The trace of a program that is run with each list of arguments, in one scratch folder."""
    with process.scratch() as folder, process.scratch() as apart:
        (trace := apart / "trace").touch()
        for run in runs:
            done = process.run([program, *run], timeout=timeout, cwd=folder, env=tracing_to(trace))
            if done.returncode != 0:
                raise BadInputError(process.failure("the program", done).cause)
        if not (events := trace.read_bytes()):
            raise BadInputError("the program opened no heap", hint="give it arguments with --run")
        return events
