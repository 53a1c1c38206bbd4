"""`qlockstep sample`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from qlockstep.cli import mpi, options
from qlockstep.cli import stim_flags as flags
from qlockstep.cli.progress_bar import progress_bar


def sample(
    file: flags.Input = None,
    out: flags.Output = None,
    out_format: flags.OutputFormat = flags.Format.TEXT,
    shots: flags.Shots = 1,
    seed: flags.Seed = None,
    skip_reference_sample: Annotated[
        bool, typer.Option("--skip_reference_sample", "--frame0", help="Write flips in place of results.")
    ] = False,
    skip_loop_folding: Annotated[
        bool, typer.Option("--skip_loop_folding", help="Accepted for Stim's scripts. It changes no result.")
    ] = False,
    backend: flags.Backend = "auto",
    threads: flags.Threads = None,
    on_ranks: options.Mpi = False,
    tags: flags.Tags = None,
) -> None:
    """Sample the measurements of a Stim circuit, as `stim sample` does.

    Where outcomes are certain, the output equals Stim's byte for byte. Shots are written a batch at a time, so memory
    does not grow with their number. The format ptb64 needs a multiple of 64 shots.
    With --mpi, name the circuit with --in.
    """
    from qlockstep import frames

    sampler = frames.compile_sampler(
        flags.input_source(file, on_ranks, out),
        skip_reference_sample=skip_reference_sample,
        seed=seed,
        backend=backend,
        threads=threads,
        comm=mpi.world(on_ranks),
        tags=tags,
    )
    with nullcontext() if flags.shows_shots(out) else progress_bar() as progress:
        sampler.sample_write(shots, filepath=flags.destination(out), format=out_format.value, progress=progress)
