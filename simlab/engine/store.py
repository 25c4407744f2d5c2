"""Progress saved in SQLite, so that a run can be resumed or extended.

A row is the tallies of one condition's first `done` replications. It is filed under everything
that those depend on, so results of different trials never meet. Equal keys mean equal numbers, so
runs that share a file can only ever write the same thing.
"""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from simlab.checks import SimlabError
from simlab.engine.plan import Plan
from simlab.engine.tallies import BY_KIND, Tallies

FORMAT = 1
_APPLICATION = 0x73696D6C  # "siml"
_INTERVAL = 1.0  # seconds between commits
_SCHEMA = """CREATE TABLE IF NOT EXISTS progress (
    trial TEXT, seed TEXT, condition TEXT, probe TEXT, done INTEGER,
    extendable INTEGER,  -- whether `done` ends a whole chunk
    final INTEGER,       -- whether a run ended here; such rows are never deleted
    tallies TEXT,
    UNIQUE (trial, seed, condition, probe, done)
)"""
_MATCH = "trial = ? AND seed = ? AND condition = ? AND probe = ?"


class Store:
    def __init__(self, database: sqlite3.Connection, trial: str) -> None:
        self._database, self._trial = database, trial
        self._waiting: list[tuple[Any, ...]] = []
        self._due = time.monotonic() + _INTERVAL

    def load(self, plan: Plan, reps: int) -> tuple[int, Tallies]:
        """Return the furthest saved point from which `reps` replications can be reached."""
        query = f"""SELECT done, tallies FROM progress WHERE {_MATCH}
            AND (done = ? OR extendable AND done < ?) ORDER BY done DESC LIMIT 1"""
        found = self._database.execute(query, (*self._key(plan), reps, reps)).fetchone()
        return (found[0], _decode(found[1])) if found else (0, {})

    def save(self, plan: Plan, done: int, tallies: Tallies, extendable: bool, final: bool) -> None:
        due = time.monotonic() > self._due
        if final or due:
            states = [[key, tally.kind, tally.state()] for key, tally in tallies.items()]
            self._waiting.append((*self._key(plan), done, extendable, final, json.dumps(states)))
        if due:
            self.commit()

    def commit(self) -> None:
        with self._database:
            self._database.executemany(
                """INSERT INTO progress VALUES (?, ?, ?, ?, ?, ?, ?, ?)
                ON CONFLICT DO UPDATE SET final = max(final, excluded.final)""",
                self._waiting,
            )
            self._database.executemany(
                f"DELETE FROM progress WHERE {_MATCH} AND done < ? AND NOT final",
                (row[:5] for row in self._waiting),
            )
        self._waiting, self._due = [], time.monotonic() + _INTERVAL

    def everything(self) -> Iterator[tuple[str, int, dict[str, Any], int, Tallies]]:
        """Yield each saved condition's trial, seed, values, and furthest point, oldest first."""
        query = """SELECT trial, seed, condition, max(done), tallies FROM progress
            GROUP BY trial, seed, condition, probe ORDER BY rowid"""
        for trial, seed, condition, done, tallies in self._database.execute(query):
            yield trial, int(seed), json.loads(condition), done, _decode(tallies)

    def _key(self, plan: Plan) -> tuple[str, ...]:
        condition = json.dumps(plan.condition, sort_keys=True)
        return self._trial, str(plan.seed), condition, plan.probe


def _decode(text: str) -> Tallies:
    tallies: Tallies = {}
    for name, kind, state in json.loads(text):
        key = name if isinstance(name, str) else (name[0], name[1])
        tallies[key] = BY_KIND[kind](key)
        tallies[key].restore(state)
    return tallies


@contextmanager
def open_store(path: Path, trial: str = "") -> Iterator[Store]:
    """Open or create a store. Whatever is waiting is committed on leaving, even by Ctrl-C."""
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            _check_format(database, path)
            store = Store(database, trial)
            try:
                yield store
            finally:
                store.commit()
    except sqlite3.OperationalError as error:
        raise SimlabError(
            f"Cannot save progress in {path}: {error}. Make room or allow writing, and run the "
            "same command again; what was saved is safe."
        ) from None
    except sqlite3.DatabaseError as error:
        raise SimlabError(
            f"{path} is damaged or is not simlab's: {error}. Move it aside."
        ) from None


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    def header() -> Any:
        query = """SELECT *, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version"""
        return database.execute(query).fetchone()

    if header() == (0, 0, 0):
        database.executescript(
            f"""BEGIN IMMEDIATE; {_SCHEMA}; PRAGMA application_id = {_APPLICATION};
            PRAGMA user_version = {FORMAT}; COMMIT"""
        )
    application, version, _ = header()
    if application != _APPLICATION:
        raise sqlite3.DatabaseError("it is another program's database")
    if version > FORMAT:
        raise SimlabError(f"{path} has format {version}, from a newer simlab. Upgrade to open it.")
