"""Records in one SQLite file."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from qlockstep.bench import exports
from qlockstep.bench.errors import BenchError, checked_choice, checked_text
from qlockstep.bench.records import STATUSES, BenchmarkRecord

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"qlbn")
_WAIT_FOR_WRITER_S = 60
# Counts have a column of their own, so that a report need not read them.
_SCHEMA = (
    "CREATE TABLE records (id TEXT PRIMARY KEY, run_id TEXT, backend TEXT, status TEXT, record TEXT, counts TEXT)",
    "CREATE INDEX records_by_run ON records (run_id)",
    "CREATE TABLE tags (tag TEXT, id TEXT, PRIMARY KEY (tag, id))",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_RECORD_COLUMNS = ("id", "run_id", "backend", "status", "record", "counts")
_COLUMNS = {*(("records", name) for name in _RECORD_COLUMNS), ("tags", "tag"), ("tags", "id")}
_LIST_COLUMNS = """
    SELECT own.name, columns.name FROM sqlite_master AS own, pragma_table_info(own.name) AS columns
    WHERE own.type = 'table' AND own.name NOT LIKE 'sqlite%'
"""
_INSERT_RECORD = f"INSERT OR IGNORE INTO records ({', '.join(_RECORD_COLUMNS)}) VALUES (?, ?, ?, ?, ?, ?)"
_RECORD = TypeAdapter(BenchmarkRecord)
_COUNTS: TypeAdapter[dict[str, int] | None] = TypeAdapter(dict[str, int] | None)


class Rows(NamedTuple):
    records: list[tuple[Any, ...]]
    tags: list[tuple[str, str]]


class Store:
    """With no path, the records last as long as this object."""

    def __init__(self, path: str | os.PathLike[str] | None, *, must_exist: bool = False) -> None:
        if not isinstance(path, str | os.PathLike | None):
            raise BenchError(f"A store is the path of a file, not {path!r}.")
        self._path = None if path is None else Path(path).absolute()
        self._memory = (
            None if self._path else sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        )
        if must_exist and not (self._path and self._path.is_file() and self._path.stat().st_size):
            raise BenchError(f"There is no store at {path}. Name another, or make one with `qlockstep bench run`.")
        with self._opened() as database:
            if not self._has_tables(database):
                database.execute("BEGIN IMMEDIATE")
                # Another writer may have won the race for the lock.
                for statement in () if self._has_tables(database) else _SCHEMA:
                    database.execute(statement)

    def __del__(self) -> None:
        if memory := getattr(self, "_memory", None):
            memory.close()

    def query(
        self,
        *,
        run_id: str | None = None,
        backend: str | None = None,
        tags: Sequence[str] = (),
        status: str | None = None,
        counts: bool = True,
    ) -> list[BenchmarkRecord]:
        """The records that match every argument and carry every tag, oldest first. `counts=False` is quicker."""
        if status is not None:
            checked_choice("status", status, STATUSES)
        columns = {"run_id": run_id, "backend": backend, "status": status}
        tests = [(f"{name} = ?", checked_text(name, value)) for name, value in columns.items() if value is not None]
        tests += [("id IN (SELECT id FROM tags WHERE tag = ?)", tag) for tag in checked_tags(tags)]
        where = " AND ".join(test for test, _ in tests) or "1"
        with self._opened() as database:
            rows = database.execute(
                f"SELECT id, record, {'counts' if counts else 'NULL'} FROM records WHERE {where} ORDER BY rowid",
                [value for _, value in tests],
            ).fetchall()
        return [self._decoded(*row) for row in rows]

    def add(self, records: Iterable[BenchmarkRecord]) -> int:
        """Commits the records that the store lacks, and gives their number."""
        listed = list(records)
        return self._insert(Rows(list(map(_row, listed)), [(tag, own.id) for own in listed for tag in own.tags]))

    def merge(self, other: str | os.PathLike[str]) -> int:
        """Copies in the records of another store, and gives the number that were new.

        They are copied as they are stored, with any fields that this release does not know.
        """
        return self._insert(Store(other, must_exist=True)._rows())

    def export(self, file: str | os.PathLike[str]) -> None:
        """Writes every record to a .csv or a .jsonl file."""
        self._export(self.query(), Path(file))

    def _export(self, records: Sequence[BenchmarkRecord], file: Path) -> None:
        with self._opened() as database:
            stored = dict(database.execute("SELECT id, record FROM records"))
        exports.write(records, file, stored)

    def _rows(self) -> Rows:
        with self._opened() as database:
            database.execute("BEGIN")
            if unknown := sorted(set(database.execute(_LIST_COLUMNS)) - _COLUMNS):
                raise BenchError(
                    f"{self._path} has a column {'.'.join(unknown[0])} for which this release has no place, so a merge "
                    "would lose it. Merge the other way round, or upgrade qlockstep."
                )
            rows = Rows(*(database.execute(f"SELECT * FROM {name} ORDER BY rowid").fetchall() for name in Rows._fields))
        for identifier, *_, text, counts in rows.records:
            # One damaged record would make the other store unreadable too.
            self._decoded(identifier, text, counts)
        return rows

    def _insert(self, *tables: Rows) -> int:
        added = 0
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            self._has_tables(database)
            for rows in tables:
                for row in rows.records:
                    if database.execute(_INSERT_RECORD, row).rowcount:
                        added += 1
                    else:
                        _complete(database, row[0], row[4])
                database.executemany("INSERT OR IGNORE INTO tags (tag, id) VALUES (?, ?)", rows.tags)
        return added

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """A connection for one step, so that any thread may use the store. Leaving it commits."""
        try:
            if self._memory is not None:
                with self._memory:
                    yield self._memory
                return
            database = sqlite3.connect(self._path or "", timeout=_WAIT_FOR_WRITER_S, isolation_level=None)
            with closing(database), database:
                yield database
        except sqlite3.Error as error:
            raise BenchError(f"The store {self._path} cannot be used: {error}. Name another file.") from None

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        owner, version, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (owner or version or tables):
            return False
        if owner != _APPLICATION_ID:
            raise BenchError(f"{self._path} is another program's database. Name another file for the store.")
        if version > FORMAT_VERSION:
            raise BenchError(
                f"The store {self._path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade qlockstep, or name another file."
            )
        return True

    def _decoded(self, identifier: str, text: str, counts: str | None) -> BenchmarkRecord:
        try:
            record = _RECORD.validate_json(text)
            if counts is None:
                return record
            return replace(record, result=replace(record.result, counts=_COUNTS.validate_json(counts)))
        except (ValidationError, BenchError):
            raise BenchError(f"Record {identifier} in {self._path} is damaged. Delete its row to go on.") from None


def merge_all(others: Iterable[Path], file: Path) -> tuple[int, int]:
    """The records that were new, and all that were read. Nothing is written unless every store can be read."""
    tables = [Store(other, must_exist=True)._rows() for other in others]
    return Store(file)._insert(*tables), sum(len(rows.records) for rows in tables)


def export_chosen(store: Path, records: Sequence[BenchmarkRecord], file: Path) -> None:
    Store(store)._export(records, file)


def _complete(database: sqlite3.Connection, identifier: str, text: str) -> None:
    """Gives a stored record the fields that it lacks, as after a merge by a release that dropped them."""
    (stored,) = database.execute("SELECT record FROM records WHERE id = ?", [identifier]).fetchone()
    if stored != text and (whole := _with_missing(json.loads(stored), json.loads(text))) != json.loads(stored):
        database.execute("UPDATE records SET record = ? WHERE id = ?", [json.dumps(whole), identifier])


def _with_missing(own: Any, other: Any) -> Any:
    if not (isinstance(own, dict) and isinstance(other, dict)):
        return own
    return other | {name: _with_missing(value, other.get(name)) for name, value in own.items()}


def _row(record: BenchmarkRecord) -> tuple[Any, ...]:
    text = _RECORD.dump_json(record, exclude={"result": {"counts", "statevector", "samples"}}).decode()
    counts = None if record.result.counts is None else _COUNTS.dump_json(record.result.counts).decode()
    return record.id, record.run_id, record.backend.name, record.status, text, counts


def checked_tags(tags: Iterable[str] | None) -> list[str]:
    if isinstance(tags, str) or not isinstance(tags, Iterable | None):
        raise BenchError(f"tags must be a list of texts, such as ['cpu'], not {tags!r}.")
    return [checked_text("A tag", tag) for tag in tags or ()]
