import csv
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from bench_samples import AWKWARD, record

from qlockstep import QlockstepError
from qlockstep.bench.store import FORMAT_VERSION, Store, merge_all


def execute(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(statement)


def test_a_query_matches_every_argument_exactly():
    records = [
        record("a", tags=["cpu", "big"]),
        record("a", tags=["cpu"], run_id=AWKWARD),
        record("b", tags=["c%"], status="wrong"),
    ]
    store = Store(None)
    store.add(records)
    assert store.query() == records
    assert store.query(backend="a", tags=["big", "cpu"]) == records[:1]
    assert store.query(run_id=AWKWARD) == records[1:2]
    assert store.query(tags=["c%"]) == store.query(status="wrong") == records[2:]
    assert store.query(backend="' OR 1 --") == []


def test_writers_that_start_together_lose_nothing(tmp_path):
    def write(name):
        store = Store(tmp_path / "results.db")
        return sum(store.add([record(name)]) for _ in range(10))

    with ThreadPoolExecutor(4) as writers:
        assert list(writers.map(write, "abcd")) == [10] * 4
    assert len(Store(tmp_path / "results.db").query()) == 40


def test_merging_twice_adds_nothing(tmp_path):
    records = [record("a"), record("b", tags=["far"])]
    here, there = Store(tmp_path / "here.db"), Store(tmp_path / "there.db")
    here.add(records[:1])
    there.add(records)
    assert [here.merge(tmp_path / "there.db") for _ in range(2)] == [1, 0]
    assert (here.query(), here.query(tags=["far"])) == (records, records[1:])


def test_fields_of_a_later_release_outlive_a_merge_and_an_export(tmp_path):
    Store(later := tmp_path / "later.db").add([own := record(tags=["far"])])
    execute(later, "UPDATE records SET record = json_set(record, '$.joules', 7, '$.result.more', json('[1, 2]'))")
    here = Store(tmp_path / "here.db")
    assert (here.merge(later), here.query(tags=["far"])) == (1, [own])
    # This one has the record already, but without those fields.
    Store(tmp_path / "third.db").add([own])
    assert merge_all([tmp_path / "here.db"], tmp_path / "third.db") == (0, 1)
    Store(tmp_path / "third.db").export(tmp_path / "all.jsonl")
    line = json.loads((tmp_path / "all.jsonl").read_text())
    assert (line["joules"], line["result"]["more"], line["result"]["counts"]) == (7, [1, 2], {"0000": 3})


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("ALTER TABLE records ADD COLUMN joules", "records.joules"),
        ("CREATE TABLE traces (id)", "traces.id"),
        ("UPDATE records SET record = '{}'", "damaged"),
    ],
)
def test_a_merge_that_would_lose_or_spoil_something_does_nothing(tmp_path, statement, message):
    for name in ("good", "odd"):
        Store(tmp_path / name).add([record()])
    execute(tmp_path / "odd", statement)
    with pytest.raises(QlockstepError, match=message):
        merge_all([tmp_path / "good", tmp_path / "odd"], tmp_path / "all.db")
    assert not (tmp_path / "all.db").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: execute(file, f"PRAGMA user_version = {FORMAT_VERSION + 1}"), "Upgrade"),
        (lambda file: execute(file, "PRAGMA application_id = 7"), "another program's"),
        (lambda file: file.write_text("OPENQASM 2.0;" * 20), "not a database"),
        (lambda file: execute(file, "UPDATE records SET record = '{}'"), "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_untouched(tmp_path, spoil, message):
    file = tmp_path / "results.db"
    Store(file).add([record()])
    spoil(file)
    before = file.read_bytes()
    with pytest.raises(QlockstepError, match=message):
        Store(file).query()
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (before, [file])


def test_exports_keep_text_as_text(tmp_path):
    store = Store(None)
    store.add([record(AWKWARD, notes=f"{AWKWARD}\nmore", tags=[AWKWARD])])
    store.export(tmp_path / "all.csv")
    store.export(tmp_path / "all.jsonl")
    with (tmp_path / "all.csv").open(encoding="utf-8", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["backend.name"], row["notes"]) == (f"'{AWKWARD}", f"'{AWKWARD}\nmore")
    assert (json.loads(row["tags"]), row["result.qpu_time_s"], row["format_version"]) == ([AWKWARD], "1.0", "1")
    line = json.loads((tmp_path / "all.jsonl").read_text())
    assert (line["backend"]["name"], line["result"]["counts"], line["format_version"]) == (AWKWARD, {"0000": 3}, 1)
