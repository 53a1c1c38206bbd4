"""The `qlockstep mbqc` commands."""

import typer

from qlockstep.cli.mbqc.compile import compile_
from qlockstep.cli.mbqc.draw import draw
from qlockstep.cli.mbqc.run import run
from qlockstep.cli.mbqc.verify import verify

mbqc_app = typer.Typer(
    help="Compile, simulate and check measurement-based programs.", no_args_is_help=True, rich_markup_mode=None
)
mbqc_app.command("compile")(compile_)
for command in (run, verify, draw):
    mbqc_app.command()(command)
