"""The file that keeps progress: checksummed records in SQLite. Nothing damaged gets out of it."""

import gzip
import itertools
import json
import logging
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from simlab.checks import SimlabError
from simlab.digests import Digests, digest
from simlab.engine.tallies import Tallies

FORMAT = 3
_APPLICATION = b"siml"  # at byte 68 of the file
_SCHEMA = "CREATE TABLE records (condition TEXT, id TEXT, record BLOB, UNIQUE (condition, id))"
_FORMAT_1 = "SELECT trial, seed, condition, probe, done, extendable, final, tallies FROM progress"
_DAMAGE = (sqlite3.DatabaseError, OSError, EOFError, zlib.error, ValueError, TypeError, LookupError)
_NOT_THE_FILES_FAULT = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
}


class Record(NamedTuple):
    """The tallies of one condition's first `done` replications, and all that they depend on."""

    seed: int
    condition: str  # as JSON
    trial: str  # a digest of the inputs that all conditions share
    inputs: Digests  # none in format 1
    files: Digests
    stretch: tuple[int, str]  # the first chunk's length, and a digest of its tallies
    attempt: int  # how often the work was started afresh
    machine: Digests  # the CPU and versions, to explain a difference by
    done: int
    extendable: bool  # whether `done` ends a whole chunk
    final: bool  # whether a run ended here; such records are never deleted
    tallies: Any

    @property
    def key(self) -> tuple[str, str]:
        """Where the record is filed. Equal keys mean equal numbers, whichever run writes them."""
        return digest(self.condition), digest(json.dumps(self[:-1], sort_keys=True))


class Store:
    """An open file of records. `open_store` makes one."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database, self.path = database, path

    def read(self, condition: str) -> list[Record]:
        """Return a condition's records, oldest first, and discard any that is damaged."""
        query = "SELECT rowid, record FROM records WHERE condition = ? ORDER BY rowid"
        with _explaining(self.path):
            rows = self._database.execute(query, [digest(condition)]).fetchall()
            records = {rowid: _decode(blob) for rowid, blob in rows}
            if damaged := [[rowid] for rowid, record in records.items() if not record]:
                _warn(f"Some progress in {self.path} is damaged, and will be computed again.")
                with self._database:
                    self._database.executemany("DELETE FROM records WHERE rowid = ?", damaged)
        return [record for record in records.values() if record and record.condition == condition]

    def write(self, records: list[Record], outdated: list[tuple[str, str]]) -> None:
        """Add some records and delete others by their keys, all or nothing."""
        with _explaining(self.path), self._database:
            _insert(self._database, records)
            self._database.executemany(
                "DELETE FROM records WHERE condition = ? AND id = ?", outdated
            )


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Open a store for writing, after creating, migrating or rebuilding it as needed."""
    with _explaining(path):
        rescued = [] if _is_sound(path) else _rescue(path)
        database = _connect(path)
    with closing(database):
        with _explaining(path), database:
            database.execute("BEGIN IMMEDIATE")  # another run may be setting it up too
            if (version := _version(database)) < FORMAT:
                rescued += filter(None, _records(database)) if version else []
                database.execute("DROP TABLE IF EXISTS progress")
                database.execute("DROP TABLE IF EXISTS records")
                database.execute(_SCHEMA)
                database.execute(f"PRAGMA application_id = {int.from_bytes(_APPLICATION)}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            _insert(database, rescued)
        yield Store(database, path)


def read_store(path: Path) -> list[Record]:
    """Return every undamaged record, oldest first, and leave the file as it is."""
    with _explaining(path):
        sound = _is_sound(path)
        with closing(_connect(path)) as database:
            records = list(_records(database))
    if not (sound and all(records)):
        _warn(f"Some of {path} is damaged, and is left out. Run the simulation again to mend it.")
    return [record for record in records if record]


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=60)


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _is_sound(path: Path) -> bool:
    """Say whether a store's structure is intact, and refuse a file that is no store."""
    with closing(_connect(path)) as database:
        try:
            database.execute("BEGIN")
            version, tables = _version(database), _tables(database)
            (application,) = database.execute("PRAGMA application_id").fetchone()
            intact = database.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
        except (sqlite3.DatabaseError, UnicodeError) as error:
            if getattr(error, "sqlite_errorcode", 1) & 0xFF in _NOT_THE_FILES_FAULT:
                raise
            with path.open("rb") as file:
                if file.read(72)[68:] != _APPLICATION:
                    raise SimlabError(
                        f"{path} is not a store of simlab's. Move it aside."
                    ) from None
            return False
    if (application, version, tables) == (0, 0, []):
        return True
    if application != int.from_bytes(_APPLICATION):
        raise SimlabError(f"{path} is another program's database. Move it aside.")
    if version > FORMAT:
        raise SimlabError(f"{path} has format {version}, from a newer simlab. Upgrade to open it.")
    return intact and (version == 1 or (version > 1 and tables == [_SCHEMA]))


def _tables(database: sqlite3.Connection) -> list[str]:
    return [sql for (sql,) in database.execute("SELECT sql FROM sqlite_master") if sql]


def _rescue(path: Path) -> list[Record]:
    """Move a damaged store aside, and return what can still be read of it."""
    with closing(_connect(path)) as database:
        records = [record for record in _records(database) if record]
    names = (path.with_name(f"{path.name}.damaged{count or ''}") for count in itertools.count())
    aside = path.rename(next(name for name in names if not name.exists()))
    _warn(f"{path} was damaged, and is now {aside.name}. What is lost will be computed again.")
    return records


def _records(database: sqlite3.Connection) -> Iterator[Record | None]:
    """Yield a store's records, in any format, with None for what is damaged."""
    try:
        if _version(database) == 1:
            yield from map(_from_format_1, database.execute(f"{_FORMAT_1} ORDER BY rowid"))
        elif _tables(database):
            rows = database.execute("SELECT record FROM records ORDER BY rowid")
            yield from (_decode(blob) for (blob,) in rows)
    except _DAMAGE:
        yield None


def _from_format_1(row: tuple[Any, ...]) -> Record | None:
    trial, seed, condition, probe, done, extendable, final, text = row
    with suppress(*_DAMAGE):
        Tallies.restore(tallies := json.loads(text))
        json.loads(condition)
        where = int(done), bool(extendable), bool(final)
        return Record(
            int(seed), condition, str(trial), {}, {}, (0, str(probe)), 0, {}, *where, tallies
        )
    return None


def _decode(blob: bytes) -> Record | None:
    with suppress(*_DAMAGE):
        record = Record(**json.loads(gzip.decompress(blob)))  # which checks the CRC
        return record._replace(stretch=(record.stretch[0], record.stretch[1]))
    return None


def _insert(database: sqlite3.Connection, records: Iterable[Record]) -> None:
    rows = (
        (*record.key, gzip.compress(json.dumps(record._asdict()).encode(), 1, mtime=0))
        for record in records
    )
    database.executemany("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", rows)


def _warn(message: str) -> None:
    logging.getLogger("simlab").warning(message)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        raise SimlabError(
            f"Cannot save progress in {path}: {error}. Make room or allow writing, and run the "
            "same command again; what was saved is safe."
        ) from None
