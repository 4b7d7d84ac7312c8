"""Checking claims, and their canaries."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from perdure.claims import checks, reuse
from perdure.compat import StrEnum
from perdure.errors import BadInputError, Exit, PerdureError, Place
from perdure.evidence.claim import Claim, Depth
from perdure.evidence.faults import edited_copy
from perdure.evidence.task import Evidence, Task
from perdure.tools import process

SECONDS: dict[Depth, int] = {"quick": 600, "deep": 4 * 3600}  # for each run of a checker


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
    seconds: float  # when it was checked, even if that was earlier
    evidence: Evidence | None = None
    canary: Evidence | None = None
    error: PerdureError | None = None
    tools: dict[str, str] = field(default_factory=dict)  # their versions
    is_reused: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.error or not self.evidence:
            return Verdict.NO_ANSWER
        if self.claim.expect == "counterexample":
            return Verdict.REFUTED if self.evidence.counterexample else Verdict.NOT_REFUTED
        if self.evidence.counterexample:
            return Verdict.VIOLATED
        return Verdict.HOLDS if self.canary and self.canary.counterexample else Verdict.VACUOUS

    @property
    def status(self) -> Exit:
        if self.error:
            return self.error.status
        return Exit.OK if self.verdict in (Verdict.HOLDS, Verdict.REFUTED) else Exit.VIOLATION


@dataclass(frozen=True)
class Runner:
    root: Path
    depth: Depth
    timeout: float | None = None
    force: bool = False  # reuse no earlier result
    workers: int = 1

    def run_all(
        self, claims: Sequence[tuple[str, Claim]], jobs: int, tell: Callable[[Result], None]
    ) -> list[Result]:
        """`tell` hears of each result as it comes, from any thread."""
        runner = replace(self, workers=max(1, jobs // len(claims)))

        def check(item: tuple[str, Claim]) -> Result:
            subject, claim = item
            tell(result := runner.run(subject, claim))
            return result

        return list(process.in_parallel(check, claims, jobs))

    def run(self, subject: str, claim: Claim) -> Result:
        tools = reuse.versions(claim)
        place = reuse.place(self.root, claim, self.depth, tools)
        if not self.force and (kept := reuse.load(place)):
            return Result(
                subject,
                claim,
                kept.seconds,
                kept.evidence,
                kept.canary,
                tools=tools,
                is_reused=True,
            )

        start = time.monotonic()
        evidence = canary = error = None
        try:
            evidence = self._gather(claim, of_canary=False)
            if claim.expect == "holds" and not evidence.counterexample:
                canary = self._gather(claim, of_canary=True)
        except PerdureError as failure:
            error = failure
        result = Result(subject, claim, time.monotonic() - start, evidence, canary, error, tools)

        # A file that was edited during the check may have been read either way.
        is_steady = place == reuse.place(self.root, claim, self.depth, tools)
        if evidence and is_steady and not result.status:
            reuse.save(place, reuse.Record(result.seconds, evidence, canary))
        elif place.exists():
            place.unlink(missing_ok=True)
        return result

    def _gather(self, claim: Claim, of_canary: bool) -> Evidence:
        edits = claim.all_edits if of_canary else claim.edits
        with process.scratch() as copy, process.scratch() as scratch:
            root = edited_copy(self.root, edits, copy) if edits else self.root
            if not (root / claim.file).exists():
                raise BadInputError(f"claim `{claim.id}` names no such file", Place(claim.file))
            task = Task(
                root=root,
                file=root / claim.file,
                settings=checks.settings(claim, self.depth, of_canary=of_canary),
                scratch=scratch,
                timeout=self.timeout or SECONDS[self.depth],
                workers=self.workers,
                wants_counterexample=of_canary or claim.expect == "counterexample",
                is_deep=self.depth == "deep",
            )
            evidence: Evidence = checks.of(claim).check(task)
        return evidence
