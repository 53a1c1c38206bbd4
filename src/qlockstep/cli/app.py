"""The list of commands, and the options that come before one."""

from typing import Annotated

import typer

import qlockstep
from qlockstep.cli.bench import bench
from qlockstep.cli.calibrate import calibrate
from qlockstep.cli.detect import detect
from qlockstep.cli.doctor import doctor
from qlockstep.cli.m2d import m2d
from qlockstep.cli.mbqc import mbqc_app
from qlockstep.cli.plan import plan
from qlockstep.cli.run import run
from qlockstep.cli.sample import sample
from qlockstep.cli.sample_dem import sample_dem

# Plain help loads faster than rich's, and leaves brackets in what the user typed alone.
app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (run, plan, sample, detect, sample_dem, m2d, calibrate, doctor):
    app.command(command.__name__)(command)
app.add_typer(bench, name="bench")
app.add_typer(mbqc_app, name="mbqc")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"qlockstep {qlockstep.__version__}", flush=True)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """A fast quantum circuit simulator that gives the same bits on every machine."""
