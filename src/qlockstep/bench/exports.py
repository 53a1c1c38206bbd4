"""Records as CSV and as JSON lines. Every row carries the format's version."""

import csv
import json
from collections.abc import Sequence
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
    environment.cores environment.gpu environment.driver environment.versions tags notes
""".split()  # noqa: SIM905


def write(records: Sequence[BenchmarkRecord], file: Path) -> None:
    writer = {".csv": write_csv, ".jsonl": write_json_lines}.get(file.suffix.lower())
    if writer is None:
        raise BenchError(f"The name {file} does not say which format to write. End it in .csv or .jsonl.")
    try:
        with whole_file(file) as raw, TextIOWrapper(raw, encoding="utf-8", newline="") as stream:
            writer(records, stream)
    except OSError as error:
        raise BenchError(f"{file} cannot be written: {error.strerror or error}.") from None


def write_json_lines(records: Sequence[BenchmarkRecord], stream: TextIO) -> None:
    for record in records:
        stream.write(json.dumps(_plain(record), default=asdict) + "\n")


def write_csv(records: Sequence[BenchmarkRecord], stream: TextIO) -> None:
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
