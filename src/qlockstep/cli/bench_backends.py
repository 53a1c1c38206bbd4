"""`qlockstep bench backends` and `qlockstep bench install`."""

import sys
from typing import Annotated

import typer

from qlockstep.cli.bench_output import print_table, sweep_progress


def backends() -> None:
    """Show which backends are usable here, and how to get the rest."""
    from qlockstep.bench.survey import survey

    with sweep_progress() as progress:
        rows = [[own.name, own.device, "yes" if own.usable else "no", own.detail] for own in survey(progress)]
    print_table(["Backend", "Device", "Usable", "Version, or what is missing"], rows)


def install(
    names: Annotated[list[str], typer.Argument(help="SDKs or backends, or 'cpu' for every SDK that needs no GPU.")],
) -> None:
    """Install SDKs, each in an environment of its own."""
    from qlockstep.bench import environments
    from qlockstep.bench.survey import sdks_named

    for sdk in sdks_named(names):
        print(f"Installing {sdk}...", file=sys.stderr, flush=True)
        print(f"{sdk} is in {environments.install(sdk)}", flush=True)
