import json

from perdure.persistency.litmus import parser


def test_strict_against_tso_bep(perdure, tmp_path):
    done = perdure("compare", "tso-bep", "strict", "--events", 3, "--out", "found")
    assert done.returncode == 0, done.stderr
    assert "tso-bep allows all that strict does: checked up to 3 events." in done.stdout
    assert "Confirmed in native, herd7, tlc" in done.stderr
    programs = [
        [cell.text for cell in parser.load(path).threads[0]] for path in tmp_path.glob("found/*")
    ]
    assert ["w[] x 1", "w[] y 1"] in programs
    assert {len(program) for program in programs} == {2}
    assert len(programs) == len({tuple(program) for program in programs})


def test_x86_programs_differ_both_ways(perdure):
    arguments = ("--dialect", "x86", "--events", 4, "--engine", "native", "--json")
    report = json.loads(perdure("compare", "px86", "tso-bep", *arguments).stdout)
    assert report["confirmed"]
    # In the second, a thread reads another's store, flushes it, and stores.
    assert [difference["events"] for difference in report["differences"]] == [2, 4]


def test_a_model_against_itself(perdure):
    assert perdure("compare", "px86", "px86").returncode == 2
