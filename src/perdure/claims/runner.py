"""Checking a claim, and its canary."""

import importlib
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from perdure.claims.evidence import Evidence, Task
from perdure.claims.schema import Claim, Depth, Edit, Settings, merged
from perdure.errors import BadInputError, Exit, PerdureError, Place
from perdure.tools import process

_SOURCE_FOLDERS = ("coq", "examples", "litmus", "refimpl", "specs")


class Verdict(StrEnum):
    HOLDS = "holds"
    REFUTED = "counterexample"
    VIOLATED = "violated"  # it should hold
    NOT_REFUTED = "not refuted"  # it should have a counterexample
    VACUOUS = "vacuous"  # its canary passes too
    NO_ANSWER = "no answer"


@dataclass(frozen=True)
class Result:
    subject: str
    claim: Claim
    verdict: Verdict
    seconds: float
    evidence: Evidence | None = None
    canary: Evidence | None = None
    error: PerdureError | None = None

    @property
    def status(self) -> Exit:
        if self.error:
            return self.error.status
        return Exit.OK if self.verdict in (Verdict.HOLDS, Verdict.REFUTED) else Exit.VIOLATION


def edited_copy(root: Path, edits: Sequence[Edit], copy: Path) -> Path:
    for folder in _SOURCE_FOLDERS:
        if (root / folder).is_dir():
            shutil.copytree(root / folder, copy / folder)
    for edit in edits:
        path = copy / edit.file
        if not (path.resolve().is_relative_to(copy.resolve()) and path.is_file()):
            raise BadInputError("a claim edits this, which is not a source file", Place(edit.file))
        text = path.read_text("utf-8")
        if (count := text.count(edit.old)) != 1:
            raise BadInputError(
                f"a claim edits `{edit.old}`, which occurs {count} times, not once",
                Place(edit.file),
            )
        path.write_text(text.replace(edit.old, edit.new), "utf-8")
    return copy


@dataclass(frozen=True)
class Runner:
    root: Path
    depth: Depth
    timeout: float
    workers: int = 1

    def run(self, subject: str, claim: Claim) -> Result:
        start = time.monotonic()
        evidence = canary = error = None
        try:
            refutes = claim.expect == "counterexample"
            evidence = self._gather(claim, claim.edits, claim.settings_at(self.depth), refutes)
            if refutes:
                verdict = Verdict.REFUTED if evidence.counterexample else Verdict.NOT_REFUTED
            elif evidence.counterexample:
                verdict = Verdict.VIOLATED
            else:
                assert claim.canary
                settings = merged(claim.settings_at(self.depth), claim.canary.settings)
                canary = self._gather(claim, claim.edits + claim.canary.edits, settings, True)
                verdict = Verdict.HOLDS if canary.counterexample else Verdict.VACUOUS
        except PerdureError as failure:
            verdict, error = Verdict.NO_ANSWER, failure
        return Result(subject, claim, verdict, time.monotonic() - start, evidence, canary, error)

    def _gather(
        self, claim: Claim, edits: Sequence[Edit], settings: Settings, wants_counterexample: bool
    ) -> Evidence:
        check = importlib.import_module(f"perdure.claims.checks.{claim.checker}").check
        with process.scratch() as copy, process.scratch() as scratch:
            root = edited_copy(self.root, edits, copy) if edits else self.root
            if not (file := root / claim.file).exists():
                raise BadInputError(f"claim `{claim.id}` names no such file", Place(claim.file))
            evidence: Evidence = check(
                Task(
                    root, file, settings, scratch, self.timeout, self.workers, wants_counterexample
                )
            )
        return evidence
