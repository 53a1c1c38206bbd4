"""`qlockstep bench`."""

import typer

from qlockstep.cli.bench_backends import backends, install

bench = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Compare simulators and hardware.")
for command in (backends, install):
    bench.command()(command)
