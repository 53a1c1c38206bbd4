"""Records as CSV and as JSON lines. Every row carries the format's version."""

import csv
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from io import TextIOWrapper
from pathlib import Path
from typing import Any, TextIO

from qlockstep._whole_file import whole_file
from qlockstep.bench.errors import BenchError
from qlockstep.bench.records import BenchmarkRecord

FORMAT_VERSION = 1
# A dot reaches into a part of the record. New columns go at the end.
_COLUMNS = """
    format_version id run_id created status reason backend.name backend.provider backend.device backend.synthetic
    backend.simulation circuit.name circuit.kind circuit.width circuit.sha256 options.shots options.seed
    options.precision options.threads result.qpu_time_s result.conversion_time_s result.total_time_s result.times_s
    result.peak_memory_bytes result.fidelities result.figures settings environment.host environment.cpu
    environment.cores environment.gpu environment.driver environment.versions tags notes result.cores_used
    result.other_cores result.machine_was_busy result.expectations result.logical_errors
""".split()  # noqa: SIM905


def write(records: Sequence[BenchmarkRecord], file: Path, stored: Mapping[str, str]) -> None:
    """`stored` has each record's JSON by its id, with any fields of a later release."""
    if file.suffix.lower() not in (".csv", ".jsonl"):
        raise BenchError(f"The name {file} does not say which format to write. End it in .csv or .jsonl.")
    try:
        with whole_file(file) as raw, TextIOWrapper(raw, encoding="utf-8", newline="") as stream:
            if file.suffix.lower() == ".csv":
                _write_csv(records, stream)
            else:
                _write_json_lines(records, stored, stream)
    except OSError as error:
        raise BenchError(f"{file} cannot be written: {error.strerror or error}.") from None


def _write_json_lines(records: Sequence[BenchmarkRecord], stored: Mapping[str, str], stream: TextIO) -> None:
    for record in records:
        line = _plain(record)
        for name, value in json.loads(stored[record.id]).items():
            line[name] = line.get(name, {}) | value if isinstance(value, dict) else value
        stream.write(json.dumps(line, default=asdict) + "\n")


def _write_csv(records: Sequence[BenchmarkRecord], stream: TextIO) -> None:
    # Quoted, so that a spreadsheet that splits at semicolons cannot find a formula in the middle of a text.
    table = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(_COLUMNS)
    places = [column.partition(".") for column in _COLUMNS]
    for plain in map(_plain, records):
        table.writerow(_cell(plain[part][name] if name else plain[part]) for part, _, name in places)


def _plain(record: BenchmarkRecord) -> dict[str, Any]:
    parts = {name: getattr(value, "__dict__", value) for name, value in vars(record).items()}
    result = {name: value for name, value in parts["result"].items() if name not in ("statevector", "samples")}
    return {"format_version": FORMAT_VERSION, **parts, "result": result}


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, default=asdict, ensure_ascii=False)
    if isinstance(value, str) and (value.lstrip().startswith(tuple("=+-@")) or value.startswith(tuple("\t\r'"))):
        return f"'{value}"
    return value
