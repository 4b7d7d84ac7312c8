"""A C program recovers from every crash, as `perdure crash` finds. The claim's file is a source.

Settings: `run` and `recover`, the arguments of each, and optionally `setup`; `sources` and
`includes`, more globs and folders under the root; `flags`, for the compiler; `defines`, a table
of macros; `models`, by default the command's own choice; `crashes`; `preemptions`; and `bounds`,
words for the size of the workload, in which {NAME} is the value of a macro.
"""

import shlex

from perdure.claims.evidence import Evidence, Strength, Task
from perdure.crash import text
from perdure.crash.check import Check, built
from perdure.crash.settings import Settings
from perdure.english import counted
from perdure.errors import BadInputError, Exit, NoAnswerError, Place


def _compiler_arguments(task: Task) -> list[str]:
    sources = [task.file]
    for pattern in task.settings.get("sources", ()):
        if not (found := sorted(task.root.glob(pattern))):
            raise BadInputError(f"no source matches `{pattern}`", Place(str(task.file)))
        sources += found
    includes = ["refimpl/include", *task.settings.get("includes", ())]
    return [
        *map(str, dict.fromkeys(sources)),
        *(f"-I{task.root / folder}" for folder in includes),
        *(f"-D{name}={value}" for name, value in task.settings.get("defines", {}).items()),
        *task.settings.get("flags", ()),
    ]


def _settings(task: Task) -> Settings:
    given = task.settings
    return Settings(
        run=tuple(shlex.split(given["run"])),
        recover=tuple(shlex.split(given["recover"])),
        setup=tuple(shlex.split(given["setup"])) if "setup" in given else None,
        crashes=given.get("crashes", Settings.crashes),
        preemptions=given.get("preemptions", Settings.preemptions),
        timeout=task.timeout,
        max_failures=1,
        jobs=task.workers,
    )


def check(task: Task) -> Evidence:
    settings = _settings(task)
    with built(_compiler_arguments(task), None, lambda _: None) as program:
        report = Check(program, settings, None, print).report(task.settings.get("models", ()))
    results = report.results
    if report.status is Exit.NO_ANSWER:
        raise NoAnswerError(text.render(report), Place(str(task.file)))

    bounds = [counted(settings.crashes, "crash", "crashes")]
    if workload := task.settings.get("bounds"):
        bounds.insert(0, workload.format(**task.settings.get("defines", {})))
    if any(result.coverage.threads > 1 for result in results):
        bounds.append(counted(settings.preemptions, "preemption"))
    counts = " and ".join(f"{r.coverage.recoveries:,} recoveries on {r.model}" for r in results)
    stories = [f"{bug.summary}\n\n{text.render(report)}" for r in results for bug in r.bugs]
    counterexample = stories[0].replace(f"{task.root}/", "") if stories else None
    return Evidence(Strength.BOUNDED, f"{', '.join(bounds)}; {counts}", counterexample)
