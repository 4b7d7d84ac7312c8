import json
import os
import shutil

import pytest

from perdure import api
from perdure.claims import reuse
from perdure.tools import coq
from perdure.tools.catalog import HERD7, TLC

CLAIMS = """
[[claim]]
id = "small"
statement = "The counter stays small."
source = "Arithmetic"
engine = "tlc"
file = "specs/tla/Top.cfg"
expect = "counterexample"
settings.bounds = "one counter"

[[claim]]
id = "no-ehb"
statement = "The suite passes without ehb."
source = "Haria 2019"
engine = "herd7"
check = "suite"
file = "litmus/tso-bep"
expect = "counterexample"
settings = { engines = ["herd7"], only = ["Fig3.3"] }
edits = [{ file = "litmus/models/tso-bep.cat", old = "(co | ehb)", new = "co" }]
"""
MODULES = {
    "Top": "EXTENDS Middle",
    "Middle": "EXTENDS Bottom\nInit == n = 0\nNext == n' = 1\nSmall == n # Limit",
    "Bottom": "VARIABLE n\nLimit == 1",
    "Unrelated": "",
}


@pytest.fixture
def reused(perdure, write, root, tmp_path):
    shutil.copytree(root / "litmus", tmp_path / "litmus")
    write(CLAIMS, "specs/claims/mine.toml")
    write("INIT Init NEXT Next INVARIANT Small", "specs/tla/Top.cfg")
    for name, body in MODULES.items():
        write(f"---- MODULE {name} ----\n{body}\n====\n", f"specs/tla/{name}.tla")
    env = {"PERDURE_TLC_JAR": TLC.path(), "PERDURE_HERD7": HERD7.path(), "PERDURE_CACHE": "cache"}

    def run(*arguments, **more):
        done = perdure("verify", "--root", ".", "--json", *arguments, env=os.environ | env | more)
        return [claim["id"] for claim in json.loads(done.stdout)["claims"] if claim["reused"]]

    return run


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_an_edit_to_an_included_module(reused, tmp_path):
    assert reused() == []
    edit(tmp_path / "specs/tla/Unrelated.tla", "====", "X == 1\n====")
    assert reused() == ["small", "no-ehb"]
    edit(tmp_path / "specs/tla/Bottom.tla", "== 1", "== 2")
    assert reused() == ["no-ehb"]
    edit(tmp_path / "litmus/models/tso.cat", "as tso", "as total-store-order")
    assert reused() == []  # nor is a result that was not the expected one


def test_force_and_another_tool_and_a_damaged_record(reused, script, tmp_path):
    assert [reused("mine/no-ehb") for _ in range(2)] == [[], ["no-ehb"]]
    assert reused("mine/no-ehb", "--force") == []
    assert reused("mine/no-ehb", PERDURE_HERD7=script(f'exec "{HERD7.path()}" "$@"')) == []
    edit(tmp_path / "specs/claims/mine.toml", "Fig3.3", "Fig3.4")
    assert reused("mine/no-ehb") == []
    for record in (tmp_path / "cache/results").iterdir():
        record.write_text("{")
    assert [reused("mine/no-ehb") for _ in range(2)] == [[], ["no-ehb"]]


TLA = 'engine = "tlc"\nsettings.bounds = "one"\n'
IMPORTS = 'edits = [{ file = "specs/tla/Top.tla", old = "====", new = "INSTANCE Other ====" }]'
SUITE = 'engine = "native"\ncheck = "suite"\nsettings.engines = ["native"]\n'


@pytest.fixture
def place(write, tmp_path):
    """Where the result of a claim with these fields would be kept."""

    def find(fields):
        head = '[[claim]]\nid = "a"\nstatement = "So."\nsource = ""\nfile = "specs/tla/Top.cfg"\n'
        write(f'{head}canary.about = ""\n{fields}', "specs/claims/mine.toml")
        ((_, claim),) = api.claims(root=tmp_path)
        return reuse.place(tmp_path, claim, "quick", {})

    write("INIT Init", "specs/tla/Top.cfg")
    write("EXTENDS Linked ====", "specs/tla/Top.tla")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "specs/tla/linked").symlink_to(tmp_path / "elsewhere")
    return find


@pytest.mark.parametrize(
    ("fields", "file"),
    [
        (TLA, "elsewhere/Linked.tla"),
        (TLA, "specs/tla/Linked.class"),
        (TLA + IMPORTS, "specs/tla/Other.tla"),
        (TLA + "canary." + IMPORTS, "specs/tla/Other.tla"),
        (SUITE + 'canary.settings.engines = ["tlc"]', "elsewhere/Linked.tla"),
        (SUITE, "refimpl/CMakeLists.txt"),
        ('engine = "tlc"\ncheck = "hops"\nsettings.test = "mine/t.litmus"', "mine/t.litmus"),
        ('engine = "herd7"\ncheck = "replay"\nsettings.config = "mine/m.cfg"', "mine/m.cat"),
    ],
    ids=range(8),
)
def test_an_indirect_input_counts(place, write, fields, file):
    write("before", file)
    before = place(fields)
    assert place(fields) == before
    write("after", file)
    assert place(fields) != before


def test_the_environment_and_the_libraries_of_coq_count(place, monkeypatch):
    fields = 'engine = "coq"\nsettings.theorems = ["t"]'
    places = {place(fields)}
    monkeypatch.setattr(coq, "toolchain", lambda: "a later Iris")
    places.add(place(fields))
    monkeypatch.setenv("LD_LIBRARY_PATH", "another")
    assert len(places | {place(fields)}) == 3
