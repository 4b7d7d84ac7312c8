import csv
import io

import pytest

from perdure.cli import main


@pytest.fixture
def paging(tmp_path, monkeypatch, capsys):
    """Runs `perdure paging` in this process, to spare each case the start of an interpreter."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()  # whatever the test printed before
        found = main(["paging", *map(str, arguments)])
        printed = capsys.readouterr()
        assert found == status, printed.err
        if status:
            assert printed.out == ""
        return printed.err if status else printed.out

    return run


@pytest.fixture
def rows(paging):
    """The command's CSV, by the values in each row's first `keys` columns."""

    def cell(text):
        return float(text) if text[:1].isdigit() else text

    def run(*arguments, keys=1):
        table = csv.DictReader(io.StringIO(paging(*arguments, "--csv")))
        parsed = [{name: cell(text) for name, text in row.items()} for row in table]
        names = [tuple(row.values())[:keys] for row in parsed]
        return {name if keys > 1 else name[0]: row for name, row in zip(names, parsed, strict=True)}

    return run


@pytest.fixture
def trace(tmp_path):
    """Writes a trace of these pages, and returns its name."""

    def write(pages, name="trace"):
        (tmp_path / name).write_text("".join(f"{page * 4096:#x}\n" for page in pages))
        return name

    return write
