"""`qlockstep bench`."""

import typer

from qlockstep.cli.bench_backends import backends, install
from qlockstep.cli.bench_records import export, list_records, merge, report
from qlockstep.cli.bench_run import run

bench = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Compare simulators and hardware.")
for command in (run, backends, install, report, export, merge):
    bench.command()(command)
bench.command("list")(list_records)
