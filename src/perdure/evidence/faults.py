"""Planting a fault, for claims, mutants and tests alike: a copy of the sources with some edits."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from perdure.errors import BadInputError, Place
from perdure.evidence.claim import Edit
from perdure.evidence.inputs import SOURCE_FOLDERS


def _with_links(file: Path, root: Path) -> list[Path]:
    """A TLA+ module is linked into each folder that uses it, and a copy has files for links."""
    if file.suffix != ".tla":
        return [file]
    namesakes = (path for path in root.rglob("*.tla") if path.name == file.name)
    return [path for path in namesakes if path.read_bytes() == file.read_bytes()]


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
        for same in _with_links(path, copy):
            same.write_text(text.replace(edit.old, edit.new), "utf-8")
    return copy
