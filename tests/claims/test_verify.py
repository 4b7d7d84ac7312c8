import json
import os
import shutil
from xml.etree import ElementTree

import pytest

CLAIM = """
[[claim]]
id = "publish"
statement = "The flag <b>never</b> outlives its data."
source = "Haria 2019"
engine = "herd7"
check = "suite"
file = "litmus/epochs"
settings = { engines = ["herd7"], only = ["Publish+ofence"] }
"""
BREAK = 'edits = [{ file = "litmus/models/tso-bep.cat", old = "(co | ehb)", new = "co" }]\n'
HARMLESS = BREAK.replace('new = "co"', 'new = "(ehb | co)"')
CANARY = '[claim.canary]\nabout = "No ehb."\n'
REFUTED = 'expect = "counterexample"\n'


@pytest.fixture
def verify(perdure, write, root, tmp_path):
    shutil.copytree(root / "litmus/models", tmp_path / "litmus/models")
    shutil.copytree(root / "litmus/tso-bep/epochs", tmp_path / "litmus/epochs")

    def run(claims, *arguments, **options):
        write(claims, "specs/claims/mine.toml")
        return perdure("verify", "--root", ".", *arguments, **options)

    return run


@pytest.mark.parametrize(
    ("claim", "verdict", "status", "junit"),
    [
        (CLAIM + CANARY + BREAK, "holds", 0, None),
        (CLAIM + CANARY + HARMLESS, "vacuous", 1, "failure"),
        (CLAIM + BREAK + CANARY, "violated", 1, "failure"),
        (CLAIM + REFUTED + BREAK, "counterexample", 0, None),
        (CLAIM + REFUTED, "not refuted", 1, "failure"),
        (CLAIM + CANARY + BREAK.replace('new = "co"', 'new = "(("'), "no answer", 3, "error"),
        (CLAIM + CANARY + BREAK.replace("(co | ehb)", "absent"), "no answer", 2, "error"),
    ],
    ids=range(7),
)
def test_verdicts(verify, tmp_path, claim, verdict, status, junit):
    done = verify(claim, "--json", "--junit", "out.xml")
    (result,) = json.loads(done.stdout)["claims"]
    assert (result["verdict"], done.returncode) == (verdict, status)
    assert f"[1/1] mine/publish: {verdict}" in done.stderr
    case = ElementTree.parse(tmp_path / "out.xml").find(".//testcase")
    assert [child.tag for child in case if child.tag != "system-out"] == [junit] * bool(junit)


def test_the_summary_says_how_far_it_checked(verify):
    done = verify(("\ufeff" + CLAIM + CANARY + BREAK).replace("\n", "\r\n"))
    assert "checked up to 1 test" in done.stdout
    assert "1 of 1 claims as expected" in done.stdout


def test_the_summary_counts_the_deep_claims_that_it_leaves_out(verify, tmp_path):
    deep = CLAIM.replace('"publish"', '"slow"') + 'depth = "deep"\n' + REFUTED + BREAK
    claims = CLAIM + REFUTED + BREAK + deep
    sentence = "Not run: 1 deep claim. Add `--depth deep`"
    assert sentence in verify(claims, "--html", "page.html").stdout
    assert sentence in (tmp_path / "page.html").read_text()
    assert json.loads(verify(claims, "--json").stdout)["deep_claims_not_run"] == 1
    assert "Not run" not in verify(claims, "mine/publish").stdout
    assert "Not run" not in verify(claims, "--depth", "deep").stdout


def test_a_program_that_fails_in_silence_does_not_hold(verify, write):
    write("int main(void) { return 1; }", "refimpl/silent.c")
    claim = CLAIM.partition("engine")[0] + (
        'engine = "native"\ncheck = "dvm_program"\nfile = "refimpl/silent.c"\n'
        "settings.arguments = []\n"
    )
    done = verify(claim + CANARY)
    assert done.returncode == 3
    assert "silent.c failed with status 1" in done.stdout


def test_a_missing_tool_is_no_answer(verify):
    done = verify(CLAIM + CANARY + BREAK, env={**os.environ, "PERDURE_HERD7": "absent"})
    assert done.returncode == 3
    assert "PERDURE_HERD7 names absent" in done.stdout


@pytest.mark.parametrize(("expectation", "status"), [("Never", 3), ("Always", 1)])
def test_the_other_engines_still_take_every_test(
    verify, write, root, tmp_path, expectation, status
):
    test = (tmp_path / "litmus/epochs/Publish+ofence.litmus").read_text()
    write(test.replace("Never", expectation), "litmus/epochs/Second.litmus")
    claim = CLAIM.replace('["herd7"]', '["native", "herd7"]').replace(
        '"herd7"\n', '"native+herd7"\n'
    )
    claim = claim.replace('"Publish+ofence"', '"Publish+ofence", "Second"')
    shutil.copytree(root / "refimpl", tmp_path / "refimpl")
    done = verify(claim + CANARY + BREAK, env={**os.environ, "PERDURE_HERD7": "absent"})
    assert done.returncode == status, done.stdout


@pytest.mark.parametrize(
    ("claims", "arguments", "message"),
    [
        (CLAIM, [], "needs a canary"),
        (CLAIM + "colour = 1\n" + CANARY, [], "colour"),
        (CLAIM + "= 1\n", [], "line 10"),
        ((CLAIM + CANARY) * 2, [], "two claims have the id"),
        (CLAIM.replace('"herd7"', '"herd"') + CANARY, [], "did you mean `herd7`?"),
        (CLAIM + CANARY, ["mien"], "did you mean `mine`?"),
        (CLAIM + CANARY, ["--engine", "tlc"], "no selected claim uses `tlc`"),
    ],
    ids=range(7),
)
def test_bad_input(verify, claims, arguments, message):
    done = verify(claims, *arguments)
    assert done.returncode == 2
    assert message in done.stderr
