"""Each case of the claim's C file is unsafe as it stands and safe once mended, under an audit."""

from perdure.crash.check import Check, built
from perdure.crash.settings import Settings as CrashSettings
from perdure.evidence.settings import BaseSettings, Names
from perdure.evidence.task import Evidence, Strength, Task
from perdure.report.english import counted


class Settings(BaseSettings):
    cases: Names


def check(task: Task[Settings]) -> Evidence:
    bounds = f"{counted(len(task.settings.cases), 'case')}, each broken and mended"
    table = [["case", "cause"]]
    with built([str(task.file), "-O2"], None, print, task.root) as program:
        for name in task.settings.cases:
            for version, expected in (("broken", "unsafe"), ("mended", "safe")):
                settings = CrashSettings(
                    (version, name), ("recover", name), audit=True, timeout=task.timeout
                )
                [result] = Check(program, settings, None, print).report(["px86"]).results
                if result.verdict != expected:
                    found = f"`{name}`, {version}: {result.verdict} ({result.summary})"
                    return Evidence(Strength.SAMPLED, bounds, f"{found}\n\n{result.stopped or ''}")
                table += [[name, bug.cause] for bug in result.bugs]
    return Evidence(Strength.SAMPLED, bounds, table=table)
