import re

import pytest

PAPER = """\
1. Alignment
INTENT MEM-INTENSITY
2. Spread
INTENT MEM-CAPACITY
3. Colors
MEM-INTENSITY RED 0 //hot pages
MEM-CAPACITY RED 5 //hint- 5% of RSS
MEM-INTENSITY BLUE 1 //cold pages
MEM-CAPACITY BLUE 3 //hint- 3% of RSS
"""
DECLARED = "".join(
    f"INTENT {name}\n"
    for name in ("MEM-INTENSITY", "MEM-CAPACITY", "MEM-LIMIT", "MEM-TRAYS", "NODE-AFFINITY")
)
SMALL = ("--tray-frames", 64, "--window", 100)


@pytest.fixture
def guided(paging, tmp_path):
    def run(text, *options, status=0):
        (tmp_path / "i").write_bytes(text if isinstance(text, bytes) else text.encode())
        return paging("trays", "--intents", "i", *SMALL, *options, status=status)

    return run


def placement(output, color):
    line = re.search(rf"^{color}: .*", output, re.M)[0]
    return {int(tray): int(count) for count, tray in re.findall(r"(\d+) in tray (\d+)", line)}


def test_trays_wake_ranks_one_stage_at_a_time(rows):
    stages = rows("trays", "--scramble", 0).values()
    assert [row["trays"] for row in stages] == [1, 2, 3, 4, 5, 6, 7, 8]
    assert {row[kernel] for row in stages for kernel in ("sequential", "interleaved")} == {8}
    assert [row["trays"] for row in rows("trays").values()] == [2, 3, 4, 6, 7, 8]


def test_memnice_makes_plateaus(rows):
    build = rows("trays", "--workload", "memnice")
    assert [build[step]["1_tray"] for step in (10, 32)] == [4096 - 512] * 2
    assert [build[step]["2_trays"] for step in (20, 32)] == [4096 - 1024] * 2
    assert all(row["4_trays"] == row["8_trays"] for row in build.values())
    assert build[32]["8_trays"] < build[30]["8_trays"] < 4096 - 1024


def test_hot_and_cold_pages_share_no_tray(guided, root):
    output = guided(PAPER)
    assert not placement(output, "RED").keys() & placement(output, "BLUE").keys()
    assert guided((root / "examples/paging/hot-and-cold.intents").read_text()) == output


@pytest.mark.parametrize(
    "respelled",
    [
        PAPER.lower(),
        PAPER.replace(" ", " \t ").replace("\n", "  \n\n "),
        PAPER.replace("\n", "\r\n").encode("utf-8-sig"),
        PAPER.replace("hot pages", "pages br\xfblantes").encode("latin-1"),
        PAPER.replace("RED 5", "RED 5 %").rstrip(),
    ],
)
def test_spelling_changes_nothing(guided, respelled):
    assert guided(respelled) == guided(PAPER)


def test_affinity_trays_and_limits(guided, trace):
    intents = DECLARED + (
        "NODE-AFFINITY A 1\nRANGE A 0-c8000\n"
        "MEM-TRAYS B 0 , 2 - 2\nRANGE B 0x100000 - 0x1c8000\n"
        "MEM-LIMIT C 1\nRANGE C 200000-2c8000\n"
    )
    name = trace(base + page for page in range(200) for base in (0, 0x100, 0x200))
    output = guided(intents, name, "--nodes", 2, "--trays", 3, "--scramble", 0)
    assert placement(output, "A").keys() == {3, 4, 5}
    assert placement(output, "B").keys() == {0, 2}
    assert sum(placement(output, "C").values()) == 1


def test_memnice_confines_a_trace(paging, trace):
    output = paging("trays", trace([*range(300), 1 << 40]), "--memnice", 2, *SMALL)
    assert placement(output, "No color").keys() == {0, 1}
    assert "outside a process's address space: 1." in output


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("INTENT MEM-INTENSE", "did you mean `MEM-INTENSITY`"),
        ("INTENT", "takes one name"),
        ("MEM-CAPACTY RED 5", "did you mean `MEM-CAPACITY`"),
        ("MEM-CAPACITY RED", "takes a color and a value"),
        ("MEM-CAPACITY RED 101", "from 1 to 100, not `101`"),
        ("MEM-CAPACITY RED 5 3", "not `5 3`"),
        ("MEM-INTENSITY RED hot", "a whole number"),
        ("MEM-LIMIT RED " + "9" * 5000, "a whole number"),
        ("MEM-CAPACITY RED 60\nMEM-CAPACITY BLUE 60", "add up to 120%"),
        ("MEM-LIMIT RED 1\nmem-limit red 2", "line 6 already gives"),
        ("NODE-AFFINITY RED 2", "a node is a whole number from 0 to 1"),
        ("MEM-TRAYS RED 3-1", "the last tray"),
        ("MEM-TRAYS RED 0\nNODE-AFFINITY RED 1", "none of the trays of RED is on its node"),
        ("RANGE RED 2000-1000", "end after it starts"),
        ("RANGE RED 0-800000001000", "addresses end at 0x800000000000"),
        ("RANGE RED 0-1800\nRANGE BLUE 1800-2000", "shares a page with one of RED"),
        ("\n".join(f"MEM-LIMIT C{n} 1" for n in range(31)), "at most 30 colors"),
        ("I\0N\0T\0", "not text"),
    ],
    ids=lambda text: text[:30].replace("\0", ""),
)
def test_a_bad_intent_gets_its_line_and_cause(guided, lines, cause):
    text = DECLARED + lines
    error = guided(text + "\n", "--nodes", 2, status=2)
    assert error.startswith(f"i:{len(text.splitlines())}: error: ")
    assert cause in error


def test_intents_that_cannot_be_followed(guided, trace):
    assert "i:1: error: MEM-LIMIT is not declared" in guided("MEM-LIMIT RED 1", status=2)
    assert "names no color" in guided(DECLARED, status=2)
    assert "more than 100,000 characters" in guided("\n" * 100_001, status=2)
    assert "RANGE RED" in guided(PAPER, trace([1]), status=2)
    assert "leaves RED no tray" in guided(DECLARED + "MEM-TRAYS RED 5", "--memnice", 2, status=2)


def test_user_mode_trades_faults_and_copies_for_frames(rows):
    table = rows("user", keys=2)
    user = {workload: row for (workload, heap), row in table.items() if heap == "user"}
    assert all(row["faults"] == row["copied"] == 0 for row in user.values())
    assert 10 * user["churn"]["cleared"] < table["churn", "demand"]["cleared"]
    assert user["vectors"]["remapped"] == table["vectors", "demand"]["copied"] > 0
    assert user["swaps"]["remapped"] == 100 * 2 * 256
    assert (user["batch"]["waits"], table["batch", "demand"]["faults"]) == (1, 4096)
    assert user["sparse"]["peak_frames"] >= 64 * table["sparse", "demand"]["peak_frames"]


def test_asking_ahead_saves_waits(rows, trace):
    name = trace([*range(1000)] * 2)

    def waits(batch):
        return rows("user", name, "--block", 1, "--batch", batch, keys=2)[name, "user"]["waits"]

    assert (waits(0), waits(64)) == (1000, 1)


def test_pressure_rises_until_frames_come_back(rows):
    table = rows("user", "--workload", "pressure", keys=2)
    found = {case: (row["signals"], row["returned"], row["revoked"]) for case, row in table.items()}
    assert found == {
        ("answers", 256): (1, 512, 0),
        ("answers", 768): (2, 1024, 0),
        ("ignores", 256): (3, 0, 256),
        ("ignores", 768): (3, 0, 768),
    }


def test_too_little_memory(paging):
    assert "--frames" in paging("user", "--frames", 100, status=2)
    assert "at most 64 trays" in paging("trays", "--nodes", 9, status=2)
