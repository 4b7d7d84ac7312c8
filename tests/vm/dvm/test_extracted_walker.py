"""The extracted walker on tables small enough to work out by eye."""

import pytest

from perdure.vm.dvm.extracted import Edit, Snapshot, Walk, Walker

NONE, READ, WRITE, EXECUTE = range(4)
PRESENT, LEAF, PERMISSION_ENTRY = 1, 1 << 7, 1 << 63


@pytest.fixture(scope="module")
def walker():
    return Walker()


def test_each_kind_of_entry_is_decoded(walker):
    words = {
        0x1000: 0x2000 | PRESENT,
        0x2000: 0x3000 | PRESENT,
        0x3000: 0x4000 | PRESENT,
        0x3008: PERMISSION_ENTRY | EXECUTE << 30 | WRITE << 2,
        0x3010: 0x800000 | READ << 1 | LEAF | PRESENT,
        0x4028: 0x99000 | WRITE << 1 | LEAF | PRESENT,
    }
    expected = {
        5: Walk(0x99, WRITE, 4),
        6: Walk(0, NONE, 4),
        512 + 31: Walk(0, NONE, 3),
        512 + 32: Walk(512 + 32, WRITE, 3),
        512 + 511: Walk(512 + 511, EXECUTE, 3),
        1024 + 7: Walk(0x807, READ, 3),
        2**27: Walk(0, NONE, 1),
        2**36 + 5: Walk(0, NONE, 0),
    }
    assert walker.walk(words, 0x1000, expected) == [*expected.values()]


def test_a_permission_entry_splits_and_forms_again(walker):
    edits = [Edit(512, 64, 512, WRITE), Edit(513, 1, 9, READ), Edit(513, 1, 513, WRITE)]
    compact = Snapshot(3, [Walk(513, WRITE, 3), Walk(0, NONE, 3)])
    split = Snapshot(4, [Walk(9, READ, 4), Walk(0, NONE, 4)])
    assert walker.edit(edits, [513, 576]) == [compact, split, compact]
