"""Planting a fault: a copy of the sources, with some edits."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from perdure.errors import BadInputError, Place
from perdure.evidence.claim import Edit
from perdure.evidence.inputs import SOURCE_FOLDERS


def edited_copy(root: Path, edits: Sequence[Edit], copy: Path) -> Path:
    for folder in SOURCE_FOLDERS:
        if (root / folder).is_dir():
            shutil.copytree(root / folder, copy / folder)
    for edit in edits:
        path = copy / edit.file
        if not (path.resolve().is_relative_to(copy.resolve()) and path.is_file()):
            raise BadInputError("a claim edits this, which is not a source file", Place(edit.file))
        text = path.read_text("utf-8")
        if (count := text.count(edit.old)) != 1:
            raise BadInputError(
                f"a claim edits `{edit.old}`, which occurs {count} times, not once",
                Place(edit.file),
            )
        path.write_text(text.replace(edit.old, edit.new), "utf-8")
    return copy
