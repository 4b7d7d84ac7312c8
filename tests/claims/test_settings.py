"""A mistake in a claim is found when the ledger is loaded, in whichever layer it is."""

import pytest

from perdure import api
from perdure.claims import checks
from perdure.errors import BadInputError
from perdure.tools.tlc_config import Configuration

PLAN = 'model = "hops", threads = 2, persistent = 1, volatile = 0, cover = 1'
SOUND = {
    "suite": 'settings.engines = ["herd7"]',
    "tlc": 'settings.bounds = "{Limit} steps"',
    "alloy": 'settings = { assertion = "a", scope = "{events}", bounds = "few", events = 2 }',
    "traces": f"settings.sets = [{{ {PLAN} }}]",
    "hops": "",
    "hops_outcomes": "settings.programs = 1",
    "mod_replay": "settings.seed = 1\nquick.count = 1",
}


@pytest.fixture
def ledger(write, tmp_path):
    def save(check, *lines):
        head = ["[[claim]]", 'id = "mine"', 'statement = "So."', 'source = ""', 'engine = "tlc"']
        head += [f'check = "{check}"', 'file = "specs/M.cfg"', 'canary.about = "Weaker."']
        write("CONSTANTS Limit = 1", "specs/M.cfg")
        write("\n".join([*head, *lines]), "specs/claims/toy.toml")
        return tmp_path

    return save


def refusal(root):
    with pytest.raises(BadInputError) as error:
        api.claims(root=root)
    assert "toy.toml: error: claim `mine`: " in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("layer", ["settings", "quick", "deep", "canary.settings"])
@pytest.mark.parametrize("check", checks.MODULES)
def test_no_check_overlooks_a_name_in_any_layer(ledger, check, layer):
    assert f"there is no `colour` in `{layer}`" in refusal(ledger(check, f"{layer}.colour = 1"))


@pytest.mark.parametrize(
    ("check", "mistake", "message"),
    [
        ("suite", 'deep.onyl = ["A"]', "did you mean `only`?"),
        ("suite", 'deep.only = "A"', "Expected `array`, got `str` - at `only`"),
        ("suite", 'deep.engines = ["herd"]', "did you mean `herd7`?"),
        ("suite", "deep.engines = []", "length >= 1"),
        ("suite", 'deep.model = "px68"', "did you mean `px86`?"),
        ("suite", "quikc.table = true", "did you mean `quick`?"),
        ("suite", "canary.edit = []", "did you mean `edits`?"),
        ("suite", 'expect = "hold"', "did you mean `holds`?"),
        ("tlc", "deep.constants.Limt = 2", "did you mean `Limit`?"),
        ("tlc", 'canary.settings.bounds = "{Limt}"', "did you mean `Limit`?"),
        ("tlc", "quick.constants = 1\ndeep.constants.Limit = 2", "Expected `object`"),
        ("alloy", "deep.event = 6", "did you mean `events`?"),
        ("alloy", 'deep.scope = "{nodes}"', "missing required field `nodes`"),
        ("hops", 'deep.variant = "as-prnted"', "did you mean `as-printed`?"),
        ("hops_outcomes", "deep.hardware.migrate = true", "did you mean `migration`?"),
        ("hops_outcomes", 'deep.folders = ["hops"]', "either `folders` or `programs`"),
        ("traces", f"deep.sets = [{{ {PLAN}, hardware.varient = 1 }}]", "deep.sets[0].hardware"),
        ("traces", f"deep.sets = [{{ {PLAN}, count = 9 }}]", "either `cover`"),
        ("mod_replay", 'settings.count = "overridden"', "Expected `int`"),
        ("mod_replay", "deep.count = 0", ">= 1"),
    ],
)
def test_a_mistake_is_named(ledger, check, mistake, message):
    assert len(api.claims(root=ledger(check, SOUND[check]))) == 1
    assert message in refusal(ledger(check, SOUND[check], mistake))


def test_a_setting_that_only_the_deep_run_has_is_missing(ledger, perdure):
    root = ledger("mod_replay", "settings.seed = 1", "deep.count = 1")
    done = perdure("verify", "--list", "--root", root)
    assert done.returncode == 2
    assert "missing required field `count`" in done.stderr


def test_constants_are_replaced_however_the_file_is_laid_out(write, tmp_path):
    text = '\ufeff(* A = 0 *) CONSTANTS A = 1 B = {{1}, {}} \\* C = 0\r\nC =\n"INIT" D <- E INIT I'
    config = Configuration.read(tmp_path / write(text, "M.cfg"), {"A": True, "B": 2})
    assert " ".join(str(config).split()) == 'CONSTANT A = TRUE B = 2 C = "INIT" D <- E INIT I'
