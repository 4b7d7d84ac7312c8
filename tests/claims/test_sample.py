import re

CLAIM = """
[[claim]]
id = "sample"
statement = "The engine answers."
source = "a test"
engine = "native"
check = "sample"
file = "specs"
expect = "counterexample"
settings = {{ dialect = "x86", engines = ["native"], programs = 10, max_states = {} }}
"""


def test_a_sample_says_how_many_programs_it_left_out(perdure, write, root, tmp_path):
    def verify(max_states):
        write(CLAIM.format(max_states), "specs/claims/px86.toml")
        done = perdure("verify", "--root", ".", "--json")
        return done.returncode, done.stdout

    (tmp_path / "refimpl").symlink_to(root / "refimpl")
    kept = re.search(r"the (\d+) of 10 programs .* at most 1,000 states", verify(1000)[1])
    assert 0 < int(kept[1]) < 10
    status, said = verify(1)
    assert status == 3
    assert "no program was answered" in said
