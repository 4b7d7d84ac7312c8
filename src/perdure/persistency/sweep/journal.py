"""The finished chunks of a sweep. SQLite keeps them whole, however the sweep is stopped."""

import sqlite3
from pathlib import Path

import msgspec

from perdure.errors import BadInputError, Place
from perdure.persistency.sweep.work import Plan, Tally

VERSION = 1
_SCHEMA = f"""
    CREATE TABLE plan (json TEXT);
    CREATE TABLE chunks (number INTEGER PRIMARY KEY, json TEXT);
    PRAGMA user_version = {VERSION};
"""


class Journal:
    def __init__(self, folder: Path, plan: Plan, sources: str) -> None:
        """`sources` is a digest of the models and the code, which a resumed sweep must share."""
        self._place = Place(str(folder / "journal.sqlite"))
        wanted = msgspec.json.encode({"plan": plan, "sources": sources}).decode()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._place.file, isolation_level=None)
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._database.executescript(f"BEGIN; {_SCHEMA}")
                self._database.execute("INSERT INTO plan VALUES (?)", [wanted])
                self._database.commit()
            elif version != VERSION:
                raise self._refusal(f"this journal has version {version}, not {VERSION}")
            (kept,) = self._database.execute("SELECT json FROM plan").fetchone()
            self.done = {
                number: msgspec.json.decode(text, type=Tally)
                for number, text in self._database.execute("SELECT number, json FROM chunks")
            }
        except (OSError, sqlite3.Error, msgspec.MsgspecError) as error:
            raise self._refusal(f"cannot use this journal: {error}") from error
        if kept != wanted:
            is_same_plan = kept.startswith(wanted.partition('"sources"')[0])
            what = "models or code have changed since" if is_same_plan else "options differ from"
            raise self._refusal(f"the {what} the sweep that this journal records")

    def _refusal(self, cause: str) -> BadInputError:
        return BadInputError(cause, self._place, "name another folder with --out, or delete it")

    def add(self, number: int, tally: Tally) -> None:
        row = (number, msgspec.json.encode(tally).decode())
        try:
            self._database.execute("INSERT OR REPLACE INTO chunks VALUES (?, ?)", row)
        except sqlite3.Error as error:
            raise BadInputError(f"cannot write this journal: {error}", self._place) from error
        self.done[number] = tally

    def close(self) -> None:
        self._database.close()
