"""docs/findings.md quotes, places and classes each finding, and names claims that exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/findings.md").read_text()

#: Each class and the heading that its findings stand under, in the page's order.
CLASSES = {
    "An error in the text": "Errors in the text",
    "An ambiguity with a safe reading": "Ambiguities with a safe reading",
    "A detail left unstated": "Details left unstated",
    "The authors' own statement, now checked": "The authors' own statements, now checked",
}
ID = r"[HMDP][1-9]\d*"
SOURCE = r"(Haria 2019|Azimi et al\. 2007|Douglas 2011|Jantz et al\. 2013)"


def sections(text, marks):
    """The text under each heading of one level, by heading."""
    return dict(re.findall(rf"^{marks} ([^\n]*)\n(.*?)(?=^##? |^{marks} |\Z)", text, re.M | re.S))


FINDINGS = {
    title.partition(".")[0]: text
    for title, text in sections(PAGE, "###").items()
    if re.match(rf"{ID}\.", title)
}
each_finding = pytest.mark.parametrize("name", FINDINGS)


def paragraph(name, label):
    found = re.search(rf"^\*\*{label}\.\*\* (.*?)(?=\n\n|\Z)", FINDINGS[name], re.M | re.S)
    assert found, f"{name} has no {label}"
    return " ".join(found[1].split())


def class_of(name):
    return paragraph(name, "Class").removesuffix(".")


def ledger():
    return {
        f"{file.stem}/{claim}"
        for file in (ROOT / "specs/claims").glob("*.toml")
        for claim in re.findall(r'^id = "(.*)"', file.read_text(), re.M)
    }


def claims_in(text):
    return set(re.findall(r"`([a-z][\w-]*/[\w.-]+)`", text))


@each_finding
def test_a_finding_quotes_its_passage_with_the_section(name):
    passage = paragraph(name, "Passage")
    assert re.match(rf"{SOURCE}, section \d", passage)
    assert re.search(r'"[^"]{10,}"', passage)


@each_finding
def test_a_finding_stands_under_its_class(name):
    assert class_of(name) in CLASSES
    assert f"### {name}. " in sections(PAGE, "##")[CLASSES[class_of(name)]]


@each_finding
def test_a_finding_has_an_example_and_a_claim(name):
    assert paragraph(name, "Example")
    assert claims_in(paragraph(name, "Claims"))


def test_errors_come_first_and_have_repairs():
    classes = [class_of(name) for name in FINDINGS]
    assert classes == sorted(classes, key=list(CLASSES).index)
    errors = [name for name in FINDINGS if class_of(name) == "An error in the text"]
    assert errors
    assert re.findall(rf"^\| \[({ID})\]", PAGE, re.M) == errors
    assert all(paragraph(name, "Repair") for name in errors)


@pytest.mark.parametrize("kind", CLASSES)
def test_the_summary_lists_a_class_rightly(kind):
    row = re.search(rf"^\| \[{kind}\].*", PAGE, re.M)
    assert row
    assert re.findall(ID, row[0]) == [name for name in FINDINGS if class_of(name) == kind]


def test_every_claim_that_is_named_exists():
    assert claims_in(PAGE)
    assert claims_in(PAGE) - ledger() == set()


def test_every_finding_that_a_claim_cites_exists():
    claims = "".join(file.read_text() for file in (ROOT / "specs/claims").glob("*.toml"))
    cited = set(re.findall(rf'(?:^id = "|\(|questions? |findings? )({ID})\b', claims, re.M))
    assert cited
    assert cited - set(FINDINGS) == set()


@pytest.mark.parametrize(
    ("file", "told"),
    [
        ("docs/findings.md", r"^### D5\..*?^#"),
        ("docs/background/proofs-vm.md", r"^\| `noninterference` \|.*?$"),
        ("coq/Theorems.v", r"\(\*\*(?:(?!\(\*\*).)*?\*\)\s*Theorem noninterference"),
    ],
)
def test_noninterference_is_told_with_its_premises(file, told):
    prose = re.search(told, (ROOT / file).read_text(), re.M | re.S)
    assert prose
    words = " ".join(prose[0].split())
    assert re.search(r"[Ww]ithout preload|no preload", words)
    assert re.search(r"a word that it loads choose", words)
    assert re.search(r"forks an (insider|observer)", words)
