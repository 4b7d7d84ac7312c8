"""A test put to a model, and the answer to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntFlag

from perdure.errors import BadInputError, Place, suggest
from perdure.persistency.hardware import Hardware
from perdure.persistency.litmus import condition, lisa, mapping, x86
from perdure.persistency.litmus.assembler import Symbols
from perdure.persistency.litmus.condition import (
    Address,
    Equal,
    Key,
    Location,
    Quantifier,
    Register,
    Value,
)
from perdure.persistency.litmus.program import (
    DEFAULT_UNROLL,
    MAX_LOOPS,
    MAX_THREADS,
    MAX_UNROLL,
    OBSERVES,
    Code,
    Instruction,
    Memory,
    Opcode,
    Program,
    Reg,
)
from perdure.persistency.litmus.syntax import Dialect, Expectation, Test
from perdure.persistency.models import MODELS

State = tuple[Value, ...]


class Discard(IntFlag):
    """Why some runs gave no outcome."""

    UNROLL_EXCEEDED = 1
    BAD_CONDITION = 2
    BAD_ADDRESS = 4
    DEADLOCK = 8


@dataclass(frozen=True)
class Outcomes:
    states: frozenset[State]  # over the question's `shown` keys
    satisfying: frozenset[State]  # those of which the condition is true
    discards: Discard
    explored: int  # how many states the engine visited, if it says

    @property
    def observation(self) -> str:
        if not self.satisfying:
            return "Never"
        return "Always" if self.satisfying == self.states else "Sometimes"

    @property
    def summary(self) -> str:
        return str(Expectation(self.observation, len(self.states)))

    def validates(self, quantifier: Quantifier) -> bool:
        if quantifier is Quantifier.FORALL:
            return self.satisfying == self.states
        return bool(self.satisfying) == (quantifier is Quantifier.EXISTS)

    def meets(self, expectation: Expectation) -> bool:
        # With no state at all, `Never` would be true of anything.
        counts = (len(self.states), None) if self.states else (0,)
        return self.observation == expectation.observation and expectation.states in counts


def _in_order(keys: Iterable[Key]) -> tuple[Key, ...]:
    return tuple(sorted(keys, key=lambda key: (isinstance(key, Location), key)))


def in_order(states: Iterable[State]) -> list[State]:
    return sorted(states, key=lambda state: [(isinstance(v, Address), v) for v in state])


def _asks_for(test: Test, field: str) -> bool:
    answer = test.header.get(field.lower(), "no").lower()
    if answer not in ("yes", "no"):
        raise BadInputError(f"`{field}={answer}` should be `yes` or `no`", Place(test.file))
    return answer == "yes"


class Question:
    """Checks the test's code as it lowers it, so making one may raise `BadInputError`."""

    def __init__(
        self,
        test: Test,
        model: str | None = None,
        crash: bool = False,
        unroll: int = DEFAULT_UNROLL,
        hardware: Hardware | None = None,
    ) -> None:
        self.test = test
        self.model = model or test.default_model
        if self.model not in MODELS:
            raise BadInputError(f"there is no model `{model}`", hint=suggest(self.model, MODELS))
        if not 0 <= unroll <= MAX_UNROLL:
            raise BadInputError(f"loops can be unrolled 0 to {MAX_UNROLL} times")
        hardware = hardware or Hardware()
        #: Only the model `hops` has any.
        self.hardware = (
            replace(hardware, migration=True) if _asks_for(test, "Migration") else hardware
        )
        self.shown = _in_order({*test.shown, *condition.keys(test.condition)})
        #: What an engine reports, in this order.
        self.probed = self.shown + _in_order(condition.keys(test.filter) - set(self.shown))

        self.symbols = Symbols(test)
        code = (lisa if test.dialect is Dialect.LISA else x86).lower(self.symbols)
        observer = next((c for c in code if any(i.opcode in OBSERVES for i in c)), ())
        threads = {f"P{n}": c for n, c in enumerate(code) if not (observer and c is observer)}

        #: Whether the locations in `probed` are read after a crash.
        self.reads_after_crash = (_asks_for(test, "Crash") or crash) and not observer
        changed_by_flag = self.reads_after_crash and not _asks_for(test, "Crash")
        label = hardware.label if self.model == "hops" else self.model
        self.expectation = test.expectations.get(label) if label and not changed_by_flag else None

        probes = [self._probe(key) for key in self.probed]
        self.program = Program(
            threads=tuple(map(self._mapped, threads.values())),
            observer=observer or self._crash_reads(probes),
            locations=self._locations(),
            registers=tuple(self.symbols.register_values),
            probes=tuple(probes),
            unroll=unroll,
            titles=tuple(threads),
        )
        self._check_limits()

    def _probe(self, key: Key) -> Reg | int:
        if isinstance(key, Register):
            return self.symbols.register(key)
        if not self.reads_after_crash:
            return list(self.symbols.addresses).index(key)
        if key in self.symbols.volatile:
            raise BadInputError(
                f"`{key.bare}` is volatile, so it has no value after a crash",
                self.test.places[key],
                "add an observer thread, and read it there with `r[seen]`",
            )
        return self.symbols.fresh()

    def _crash_reads(self, probes: Sequence[Reg | int]) -> Code:
        return tuple(
            Instruction(
                Opcode.READ_CRASH, self.symbols.address(key), destination=probe, text=str(key)
            )
            for key, probe in zip(self.probed, probes, strict=True)
            if isinstance(key, Location) and isinstance(probe, Reg)
        )

    def _mapped(self, code: Code) -> Code:
        is_x86 = self.test.dialect is not Dialect.LISA
        if is_x86 == MODELS[self.model].uses_x86_fences:
            return code
        if is_x86:
            return mapping.from_x86(code)
        return mapping.to_x86(code, [self.symbols.address(v) for v in self.symbols.volatile])

    def _locations(self) -> tuple[Memory, ...]:
        symbols = self.symbols
        return tuple(
            Memory(location.bare, address, symbols.initial(location), location in symbols.volatile)
            for location, address in symbols.addresses.items()
        )

    def _check_limits(self) -> None:
        place = Place(self.test.file)
        if len(self.program.threads) > MAX_THREADS:
            raise BadInputError(f"a test may have {MAX_THREADS} threads and an observer", place)
        loops = {
            (thread, instruction.target)
            for thread, code in enumerate((*self.program.threads, self.program.observer))
            for pc, instruction in enumerate(code)
            if instruction.opcode is Opcode.BRANCH and instruction.target <= pc
        }
        if len(loops) > MAX_LOOPS:
            raise BadInputError(f"a test may have {MAX_LOOPS} loops", place)

    def _holds(self, proposition: condition.Proposition, values: dict[Key, Value]) -> bool:
        def is_true(atom: Equal) -> bool:
            if isinstance(atom.right, Key):
                return values[atom.left] == values[atom.right]
            if isinstance(atom.right, Address):
                return values[atom.left] == atom.right
            return values[atom.left] == self.symbols.decode(atom.left, atom.right)

        return condition.holds(proposition, is_true)

    def judge(self, words: Sequence[int]) -> tuple[State, bool] | None:
        """An engine's outcome as a state, and whether it satisfies the condition.

        None if the filter drops it.
        """
        values = {k: self.symbols.decode(k, w) for k, w in zip(self.probed, words, strict=True)}
        if not self._holds(self.test.filter, values):
            return None
        return tuple(values.values())[: len(self.shown)], self._holds(self.test.condition, values)

    def outcomes(
        self, found: Iterable[Sequence[int]], discards: int = 0, explored: int = 0
    ) -> Outcomes:
        judged = dict(filter(None, map(self.judge, found)))
        if self.test.dialect is not Dialect.LISA:
            discards &= ~Discard.BAD_CONDITION  # it is how cmpxchg is lowered
        satisfying = frozenset(state for state, is_true in judged.items() if is_true)
        return Outcomes(frozenset(judged), satisfying, Discard(discards), explored)

    def by_name(self, state: State) -> dict[str, int | str]:
        pairs = zip(self.shown, state, strict=True)
        return {str(key): value if isinstance(value, int) else str(value) for key, value in pairs}

    def show(self, state: State) -> str:
        return " ".join(f"{key}={value};" for key, value in zip(self.shown, state, strict=True))
