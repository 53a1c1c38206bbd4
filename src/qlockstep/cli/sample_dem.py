"""`qlockstep sample_dem`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from qlockstep.cli import mpi, options
from qlockstep.cli import stim_flags as flags
from qlockstep.cli.progress_bar import progress_bar


def sample_dem(
    file: Annotated[
        Path | None, typer.Option("--in", metavar="FILE", help="The error model. By default, standard input.")
    ] = None,
    out: flags.Output = None,
    out_format: flags.OutputFormat = flags.Format.TEXT,
    shots: flags.Shots = 1,
    seed: flags.Seed = None,
    obs_out: flags.ObservablesOutput = None,
    obs_out_format: flags.ObservablesFormat = flags.Format.TEXT,
    err_out: Annotated[
        Path | None, typer.Option("--err_out", metavar="FILE", help="Write the errors that occurred to this file.")
    ] = None,
    err_out_format: Annotated[
        flags.Format, typer.Option("--err_out_format", help="Their format there.")
    ] = flags.Format.TEXT,
    replay: Annotated[
        Path | None, typer.Option("--replay_err_in", metavar="FILE", help="Apply these errors, and draw none.")
    ] = None,
    replay_format: Annotated[
        flags.Format, typer.Option("--replay_err_in_format", help="Their format there.")
    ] = flags.Format.TEXT,
    backend: flags.Backend = "auto",
    threads: flags.Threads = None,
    on_ranks: options.Mpi = False,
) -> None:
    """Sample a detector error model, as `stim sample_dem` does."""
    from qlockstep import frames

    source = flags.input_source(file, on_ranks, out, obs_out, err_out, noun="error model")
    sampler = frames.compile_dem_sampler(source, seed=seed, backend=backend, threads=threads, comm=mpi.world(on_ranks))
    with nullcontext() if flags.shows_shots(out) else progress_bar() as progress:
        sampler.sample_write(
            shots,
            det_out_file=flags.destination(out),
            det_out_format=out_format.value,
            obs_out_file=obs_out,
            obs_out_format=obs_out_format.value,
            err_out_file=err_out,
            err_out_format=err_out_format.value,
            replay_err_in_file=replay,
            replay_err_in_format=replay_format.value,
            progress=progress,
        )
