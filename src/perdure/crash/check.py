"""From sources or a built program to a report."""

import contextlib
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec

from perdure.crash import binary, causes, confinement, protocol, replay
from perdure.crash.compiler import SOURCE_SUFFIXES, Compiler
from perdure.crash.hints import hints
from perdure.crash.program import Program
from perdure.crash.report import Bug, Coverage, Model, Report, Result, Verdict
from perdure.crash.search import Findings, Search, Witness
from perdure.crash.server import GaveUpError, Request, Worker, copy
from perdure.crash.settings import Settings
from perdure.errors import BadInputError, NoAnswerError, Place
from perdure.report.english import counted
from perdure.tools import process

Warn = Callable[[str], None]

_INPUT_SUFFIXES = (*SOURCE_SUFFIXES, ".o", ".a")


@contextlib.contextmanager
def built(arguments: Sequence[str], compiler: str | None, warn: Warn) -> Iterator[Program]:
    """`arguments` are a compiler's, or just the name of a program that `perdure cc` built."""
    inputs = [Path(word) for word in arguments if word.endswith(_INPUT_SUFFIXES) and word[0] != "-"]
    for path in inputs or [Path(word) for word in arguments[:1] if len(arguments) == 1]:
        if not path.is_file():
            raise BadInputError("there is no such file", Place(str(path)))
    if not inputs:
        if len(arguments) > 1:
            hint = "quote the arguments of --run and --recover; a built program takes no flags"
            raise BadInputError(f"there is no C source in `{shlex.join(arguments)}`", hint=hint)
        binary.check_instrumented(Path(arguments[0]))
        yield Program(Path(arguments[0]), arguments[0], is_temporary=False)
        return
    with process.scratch() as folder:
        if warnings := Compiler.find(compiler).build(arguments, folder / inputs[0].stem):
            warn(warnings.rstrip())
        yield Program(folder / inputs[0].stem, str(inputs[0]), is_temporary=True)


def _plant(seed: Path, program: Program, settings: Settings) -> None:
    """Fills the folder that every first run starts from."""
    seed.mkdir()
    for source in settings.copies:
        is_below = not source.is_absolute() and ".." not in source.parts
        target = seed / (source if is_below else source.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        copy(source, target)
    if settings.setup is not None:
        command = [*confinement.prefix(seed), str(program.path), *settings.setup]
        done = process.run(command, timeout=settings.timeout, cwd=seed, env=program.environment())
        if done.returncode != 0:
            cause = f"the set-up fails with status {done.returncode}\n{done.stdout}{done.stderr}"
            raise BadInputError(cause.rstrip())


def _failure_without_crash(failure: protocol.Failure, program: Program) -> BadInputError:
    described = causes.describe(failure, program)
    what = "recovery from a run that finished" if failure.crashes else "the run"
    hint = "the program starts in an empty scratch folder, which --copy and --setup can fill"
    if failure.crashes:
        hint = "raise --hang if it is only slow" if failure.how == "hang" else "check --recover"
    elif any(choice.pick for choice in failure.choices()):
        hint = "it fails under some schedules of its threads only"
    place = Place(described.at[0].file, described.at[0].line or None) if described.at else None
    cause = f"{what} {described.how}, with no crash injected\n{described.output}"
    return BadInputError(cause.rstrip(), place, hint)


def _why_incomplete(findings: Findings, program: Program) -> str | None:
    if findings.gave_up:
        where = "".join(f"{frame}: " for frame in program.stack(findings.gave_up.site)[:1])
        return where + protocol.readable(findings.gave_up.reason)
    if findings.limit:
        return findings.limit
    if not findings.run_maps_pool:
        return "the run maps no persistent memory, which is any file mapped with MAP_SHARED"
    if not findings.recoveries:
        return "the run stores nothing in persistent memory"
    if not findings.reads and not findings.failures:
        return "recovery reads nothing from the run's persistent memory"
    return None


def _summary(findings: Findings, settings: Settings, is_complete: bool) -> str:
    parts = [counted(findings.recoveries, "recovery", "recoveries")]
    if is_complete:
        parts[0] = f"checked up to {counted(settings.crashes, 'crash', 'crashes')}, in {parts[0]}"
    if findings.threads > 1:
        parts.append(f"{counted(findings.schedules, 'schedule')} of {findings.threads} threads")
    if findings.threads > 1 and findings.preemptions is not None:
        bound = counted(findings.preemptions, "preemption")
        parts.append(f"all those with up to {bound} were checked, without store buffering")
    return "; ".join(parts)


class Check:
    """Checks one program. Each bug's image goes in a folder of its own in `images`."""

    def __init__(
        self, program: Program, settings: Settings, images: Path | None, warn: Warn
    ) -> None:
        self._program, self._settings, self._images, self._warn = program, settings, images, warn

    def _saved(self, bug: Bug, witness: Witness, worker: Worker, name: str) -> Bug:
        if self._images is None:
            return bug
        folder = self._images / f"{self._program.path.name}-{name}"
        path = witness.failure.choices()
        try:
            image = worker.save(Request("save", witness.trace, self._settings.preemptions, path))
            command = replay.save(image, folder, self._program, self._settings.recover)
        except (OSError, NoAnswerError, GaveUpError) as error:
            self._warn(f"{folder}: warning: the image was not saved: {error}")
            return bug
        return msgspec.structs.replace(bug, image=str(folder / "image"), replay=command)

    def search(self, model: Model) -> tuple[Findings, list[Bug]]:
        program, settings = self._program, self._settings
        with process.scratch() as base:
            confinement.require(base)
            _plant(base / "seed", program, settings)
            new_worker = partial(Worker, program, model, settings, base / "seed")
            findings = Search(new_worker, settings, base).run()
            if findings.without_crash:
                raise _failure_without_crash(findings.without_crash, program)
            found = causes.Diagnosis(program, model).bugs(findings.witnesses.values())
            with new_worker(base / "saver") as worker:
                return findings, [
                    self._saved(bug, witness, worker, f"{model}-{number}")
                    for number, (bug, witness) in enumerate(found, 1)
                ]

    def _result(self, model: Model, findings: Findings, bugs: list[Bug]) -> Result:
        stopped = _why_incomplete(findings, self._program)
        verdict: Verdict = "unsafe" if bugs else "no answer" if stopped else "safe"
        coverage = Coverage(
            *(findings.recoveries, findings.reads, findings.schedules, findings.threads),
            findings.preemptions if findings.threads > 1 else None,
        )
        # A flush of the wrong address looks redundant, so hints help with bugs too.
        advice = () if findings.gave_up else hints(findings.tallies, self._program, model)
        summary = _summary(findings, self._settings, is_complete=not stopped)
        return Result(model, verdict, summary, stopped, coverage, tuple(bugs), advice)

    def report(self, models: Sequence[Model] = ()) -> Report:
        """By default px86, and tso-bep too if the program includes <perdure/pm.h>."""
        results = []
        for model in (queue := list(dict.fromkeys(models)) or ["px86"]):
            findings, bugs = self.search(model)
            results.append(self._result(model, findings, bugs))
            if not models and model == "px86" and findings.uses_pm_h:
                queue.append("tso-bep")
        settings = self._settings
        return Report(
            self._program.name, settings.run, settings.recover, settings.crashes, tuple(results)
        )
