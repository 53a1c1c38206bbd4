"""`qlockstep bench list`, `export`, `report` and `merge`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qlockstep.cli.bench_output import print_table

if TYPE_CHECKING:
    from qlockstep.bench import BenchmarkRecord

DEFAULT_STORE = Path("results.db")
StoreFile = Annotated[Path, typer.Option("--store", metavar="FILE", help="The SQLite file of records.")]
_RunId = Annotated[str | None, typer.Option("--run-id", metavar="ID", help="Only this run.")]
_Backend = Annotated[str | None, typer.Option("--backend", metavar="NAME", help="Only this backend.")]
_Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="TEXT", help="Only with this tag. Repeatable.")]


def list_records(
    store: StoreFile = DEFAULT_STORE, run_id: _RunId = None, backend: _Backend = None, tags: _Tags = None
) -> None:
    """Show the records."""
    from qlockstep.bench.report.tables import seconds

    rows = [
        [
            *(own.run_id, own.circuit.name, str(own.circuit.width), own.backend.name, own.options.precision or ""),
            *(own.status, seconds(own.result.qpu_time_s), ", ".join(own.tags), own.reason),
        ]
        for own in _chosen(store, run_id, backend, tags)
    ]
    print_table(["Run", "Circuit", "Width", "Backend", "Precision", "Status", "Time", "Tags", "Reason"], rows)


def export(
    output: Annotated[Path, typer.Argument(help="A .csv or .jsonl file to write.")],
    store: StoreFile = DEFAULT_STORE,
    run_id: _RunId = None,
    backend: _Backend = None,
    tags: _Tags = None,
) -> None:
    """Write the records as CSV or JSON lines."""
    from qlockstep.bench.store import export_chosen

    records = _chosen(store, run_id, backend, tags, output, counts=output.suffix.lower() == ".jsonl")
    export_chosen(store, records, output)
    print(f"Wrote {len(records):,} records to {output}")


def report(
    output: Annotated[Path, typer.Argument(help="An .html page, or its plots as .svg or .png.")] = Path("report.html"),
    store: StoreFile = DEFAULT_STORE,
    run_id: _RunId = None,
    backend: _Backend = None,
    tags: _Tags = None,
) -> None:
    """Write a page of plots and tables."""
    records = _chosen(store, run_id, backend, tags, output)
    from qlockstep.bench.report.page import write_report

    write_report(records, output)
    print(f"Wrote {output} from {len(records):,} records")


def merge(
    others: Annotated[list[Path], typer.Argument(help="The stores to copy from.")], store: StoreFile = DEFAULT_STORE
) -> None:
    """Add the records of other stores, such as those of other machines."""
    from qlockstep.bench.store import merge_all

    added, read = merge_all(others, store)
    print(f"Added {added:,} of {read:,} records to {store}")


def _chosen(
    store: Path,
    run_id: str | None,
    backend: str | None,
    tags: list[str] | None,
    output: Path | None = None,
    counts: bool = False,
) -> "list[BenchmarkRecord]":
    from qlockstep.bench.errors import BenchError
    from qlockstep.bench.store import Store

    records = Store(store, must_exist=True).query(run_id=run_id, backend=backend, tags=tags or (), counts=counts)
    if output is not None and output.exists() and output.samefile(store):
        raise BenchError(f"{output} is the store itself. Name another file to write.")
    if output is not None and not records:
        raise BenchError(f"No record in {store} matches. `qlockstep bench list` shows what it holds.")
    return records
