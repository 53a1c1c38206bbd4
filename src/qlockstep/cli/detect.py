"""`qlockstep detect`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from qlockstep.cli import mpi, options
from qlockstep.cli import stim_flags as flags
from qlockstep.cli.progress_bar import progress_bar


def detect(
    file: flags.Input = None,
    out: flags.Output = None,
    out_format: flags.OutputFormat = flags.Format.TEXT,
    shots: flags.Shots = 1,
    seed: flags.Seed = None,
    append: flags.AppendObservables = False,
    prepend: Annotated[bool, typer.Option("--prepend_observables", help="Write them before.")] = False,
    obs_out: flags.ObservablesOutput = None,
    obs_out_format: flags.ObservablesFormat = flags.Format.TEXT,
    backend: flags.Backend = "auto",
    threads: flags.Threads = None,
    on_ranks: options.Mpi = False,
    tags: flags.Tags = None,
) -> None:
    """Sample the detection events of a Stim circuit, as `stim detect` does.

    Where outcomes are certain, the output equals Stim's byte for byte. Shots are written a batch at a time, so memory
    does not grow with their number. The format ptb64 needs a multiple of 64 shots. As in Stim, dets lists the
    observables first when no flag gives them a place. With --mpi, name the circuit with --in.
    """
    from qlockstep import frames

    source = flags.input_source(file, on_ranks, out, obs_out)
    sampler = frames.compile_detector_sampler(
        source, seed=seed, backend=backend, threads=threads, comm=mpi.world(on_ranks), tags=tags
    )
    with nullcontext() if flags.shows_shots(out) else progress_bar() as progress:
        sampler.sample_write(
            shots,
            filepath=flags.destination(out),
            format=out_format.value,
            obs_out_filepath=obs_out,
            obs_out_format=obs_out_format.value,
            # In this format Stim lists the observables first unless they are given a place.
            prepend_observables=prepend or (out_format == flags.Format.DETS and not append and obs_out is None),
            append_observables=append,
            progress=progress,
        )
