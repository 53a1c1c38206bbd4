"""Records in one SQLite file."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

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
_RECORD = TypeAdapter(BenchmarkRecord)
_COUNTS: TypeAdapter[dict[str, int] | None] = TypeAdapter(dict[str, int] | None)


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
        added = 0
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            self._has_tables(database)
            for record in records:
                text = _RECORD.dump_json(record, exclude={"result": {"counts", "statevector", "samples"}}).decode()
                counts = None if record.result.counts is None else _COUNTS.dump_json(record.result.counts).decode()
                row = (record.id, record.run_id, record.backend.name, record.status, text, counts)
                added += database.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?)", row).rowcount
                tags = [(tag, record.id) for tag in record.tags]
                database.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", tags)
        return added

    def merge(self, other: str | os.PathLike[str]) -> int:
        """Copies in the records of another store, and gives the number that were new."""
        return self.add(Store(other, must_exist=True).query())

    def export(self, file: str | os.PathLike[str]) -> None:
        """Writes every record to a .csv or a .jsonl file."""
        exports.write(self.query(), Path(file))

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


def checked_tags(tags: Iterable[str] | None) -> list[str]:
    if isinstance(tags, str) or not isinstance(tags, Iterable | None):
        raise BenchError(f"tags must be a list of texts, such as ['cpu'], not {tags!r}.")
    return [checked_text("A tag", tag) for tag in tags or ()]
