"""The C engine's interface, as refimpl/include/perdure/ declares it."""

import ctypes
from ctypes import POINTER, Structure, c_bool, c_int, c_int32, c_int64, c_size_t, c_uint32, c_uint64
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

from perdure import resources
from perdure.persistency import hardware
from perdure.persistency.litmus import program as ir
from perdure.tools import process

_BUILD_SECONDS = 300
_NO_REGISTER = -1

MODEL_NUMBERS = {"tso-bep": 0, "strict": 1, "px86": 2, "hops": 3}

#: The actions that follow a thread's own, which are its opcodes.
DRAIN, PERSIST = 9, 10


class Status(IntEnum):
    OK = 0
    INVALID = 1
    NOT_ENABLED = 2
    TOO_MANY_STORES = 3
    STATE_LIMIT = 4
    MEMORY_LIMIT = 5
    PAUSED = 6
    FINISHED = 7


class Operand(Structure):
    _fields_ = (("reg", c_int32), ("constant", c_int64))


class Instruction(Structure):
    _fields_ = (
        ("opcode", c_int),
        ("operation", c_int),
        ("bits", c_uint32),
        ("destination", c_int32),
        ("target", c_uint32),
        ("address", Operand),
        ("operands", Operand * 2),
    )


class Thread(Structure):
    _fields_ = (("code", POINTER(Instruction)), ("length", c_size_t))


class Location(Structure):
    _fields_ = (("initial", c_int64), ("is_volatile", c_bool))


class Probe(Structure):
    _fields_ = (("is_register", c_bool), ("index", c_uint32))


class Program(Structure):
    _fields_ = (
        ("threads", POINTER(Thread)),
        ("thread_count", c_size_t),
        ("observer", Thread),
        ("locations", POINTER(Location)),
        ("addresses", POINTER(c_int64)),
        ("location_count", c_size_t),
        ("registers", POINTER(c_int64)),
        ("register_count", c_size_t),
        ("probes", POINTER(Probe)),
        ("probe_count", c_size_t),
        ("unroll", c_uint32),
    )


class SearchOptions(Structure):
    _fields_ = (
        ("model", c_int),
        ("reduce", c_bool),
        ("max_states", c_uint64),
        ("max_bytes", c_uint64),
        ("hops", POINTER(hardware.COptions)),
    )


class Report(Structure):
    _fields_ = (("states", c_uint64), ("discards", c_uint32))


class Step(Structure):
    _fields_ = (
        ("action", c_int),
        ("thread", c_uint32),
        ("location", c_uint32),
        ("entry", c_uint32),
        ("value", c_int64),
    )


class Event(Structure):
    _fields_ = (("step", Step), ("read", c_int64), ("instruction", c_uint32), ("is_crash", c_bool))


def _array(kind: Any, items: Any) -> Any:
    return (kind * len(items))(*items)


def _operand(operand: ir.Operand) -> tuple[int, int]:
    return (operand.number, 0) if isinstance(operand, ir.Reg) else (_NO_REGISTER, operand)


def _thread(code: ir.Code) -> Thread:
    instructions = [
        (
            *(i.opcode, i.value.operator, i.value.bits),
            i.destination.number if i.destination else _NO_REGISTER,
            *(i.target, _operand(i.address), (_operand(i.value.a), _operand(i.value.b))),
        )
        for i in code
    ]
    return Thread(_array(Instruction, instructions), len(code))


def encode(program: ir.Program) -> Program:
    locations = program.locations
    probes = [(True, p.number) if isinstance(p, ir.Reg) else (False, p) for p in program.probes]
    return Program(
        _array(Thread, [_thread(code) for code in program.threads]),
        len(program.threads),
        _thread(program.observer),
        _array(Location, [(location.initial, location.is_volatile) for location in locations]),
        _array(c_int64, [location.address for location in locations]),
        len(locations),
        _array(c_int64, program.registers),
        len(program.registers),
        _array(Probe, probes),
        len(probes),
        program.unroll,
    )


@cache
def load(root: Path) -> ctypes.CDLL:
    """The engine that was installed; or, for any other tree, one built from its sources."""
    if root == resources.ROOT:
        library = ctypes.CDLL(str(resources.compiled("libperdure-engine.so")))
    else:
        from perdure.tools.catalog import CC

        refimpl = root / "refimpl"
        sources = [*refimpl.glob("machine/**/*.c"), *refimpl.glob("explorer/*.c")]
        with process.scratch() as folder:
            flags = ["-std=c11", "-O1", "-shared", "-fPIC", f"-I{refimpl / 'include'}"]
            process.output(
                [CC.path(), *flags, *sources, "-o", folder / "engine.so"], timeout=_BUILD_SECONDS
            )
            library = ctypes.CDLL(str(folder / "engine.so"))
    library.perdure_search_witness.restype = c_size_t
    library.perdure_search_report.restype = Report
    return library
