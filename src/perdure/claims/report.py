"""Results for people, for scripts and for CI."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from perdure.claims.runner import Result, Verdict
from perdure.errors import Exit
from perdure.evidence.task import Evidence
from perdure.report.english import counted

JSON_VERSION = 1


def trouble(result: Result) -> str:
    """Why a result is not the expected one."""
    if result.error:
        return str(result.error)
    if result.verdict is Verdict.VACUOUS and result.claim.canary:
        return f"The check also accepts its canary: {result.claim.canary.about}"
    if result.evidence and result.evidence.counterexample:
        return result.evidence.counterexample
    return "The expected counterexample was not found."


def summary(evidence: Evidence | None) -> str:
    if evidence is None:
        return ""
    if evidence.counterexample:
        return evidence.counterexample.splitlines()[0]
    return f"{evidence.strength} {evidence.bounds}".rstrip()


def _table(title: str, rows: Sequence[Sequence[str | Text]]) -> Table:
    table = Table(title=Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD)
    for heading in rows[0]:
        table.add_column(heading, overflow="fold")
    for row in rows[1:]:
        table.add_row(*row)
    return table


def show(results: Sequence[Result], console: Console, verbose: bool, too_deep: int) -> None:
    for subject, group in groupby(results, lambda result: result.subject):
        rows: list[Sequence[str | Text]] = [("claim", "engine", "result", "evidence", "time")]
        for result in group:
            claim, evidence = result.claim, result.evidence
            if evidence and evidence.table:
                console.print(_table(f"{subject}/{claim.id}", evidence.table))
            verdict = Text(result.verdict, "bold red" if result.status else "green")
            time = "reused" if result.is_reused else f"{result.seconds:.1f} s"
            rows.append((claim.id, claim.engine, verdict, summary(evidence), time))
        console.print(_table(subject, rows))

    for result in results:
        if result.status or verbose:
            console.print(f"{result.subject}/{result.claim.id}: {result.verdict}", style="bold")
            console.print(f"{result.claim.statement} ({result.claim.source})")
            if result.verdict is not Verdict.HOLDS:
                console.print(trouble(result), soft_wrap=True)
            elif result.claim.canary:
                console.print(f"Canary: {result.claim.canary.about}\n  {summary(result.canary)}")
            console.print()

    console.print(tally(results))
    if too_deep:
        console.print(not_run(too_deep))


def not_run(too_deep: int) -> str:
    return f"Not run: {counted(too_deep, 'deep claim')}. Add `--depth deep` to run every claim."


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    expected = sum(not result.status for result in results)
    reused = sum(result.is_reused for result in results)
    text = f"{expected} of {len(results)} claims as expected: {verdicts}"
    return f"{text}; {reused} reused" if reused else text


def as_json(results: Sequence[Result], depth: str, too_deep: int) -> dict[str, Any]:
    def entry(result: Result) -> dict[str, Any]:
        claim, evidence = result.claim, result.evidence
        return {
            "subject": result.subject,
            "id": claim.id,
            "statement": claim.statement,
            "source": claim.source,
            "engine": claim.engine,
            "file": claim.file,
            "expect": claim.expect,
            "verdict": result.verdict,
            "as_expected": not result.status,
            "strength": evidence and evidence.strength.name.lower(),
            "bounds": evidence and evidence.bounds,
            "counterexample": evidence and evidence.counterexample,
            "table": evidence.table if evidence else [],
            "canary": claim.canary
            and {
                "about": claim.canary.about,
                "counterexample": result.canary and result.canary.counterexample,
            },
            "error": result.error and str(result.error),
            "seconds": round(result.seconds, 3),
            "reused": result.is_reused,
            "tools": result.tools,
        }

    return {
        "version": JSON_VERSION,
        "depth": depth,
        "deep_claims_not_run": too_deep,
        "claims": [entry(r) for r in results],
    }


def _xml_text(text: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(c if c.isprintable() or c in "\n\t" else "\ufffd" for c in text)


def as_junit(results: Sequence[Result]) -> str:
    suites = ElementTree.Element("testsuites", name="perdure")
    for subject, group in groupby(results, lambda result: result.subject):
        suite = ElementTree.SubElement(suites, "testsuite", name=subject)
        for result in group:
            seconds = f"{result.seconds:.3f}"
            case = ElementTree.SubElement(
                suite, "testcase", classname=subject, name=result.claim.id, time=seconds
            )
            if result.status:
                tag = "failure" if result.status is Exit.VIOLATION else "error"
                element = ElementTree.SubElement(case, tag, message=result.verdict)
                element.text = _xml_text(trouble(result))
            ElementTree.SubElement(case, "system-out").text = _xml_text(summary(result.evidence))
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            suite.set(attribute, str(len(suite.findall(f".//{tag}"))))
    ElementTree.indent(suites)
    document: bytes = ElementTree.tostring(suites, "utf-8", xml_declaration=True)
    return document.decode()
