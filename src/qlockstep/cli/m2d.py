"""`qlockstep m2d`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from qlockstep.cli import stim_flags as flags
from qlockstep.cli.progress_bar import progress_bar


def m2d(
    circuit: Annotated[Path, typer.Option(metavar="FILE", help="The circuit that was run.")],
    file: Annotated[
        Path | None, typer.Option("--in", metavar="FILE", help="The measurements. By default, standard input.")
    ] = None,
    in_format: Annotated[flags.Format, typer.Option("--in_format", help="Their format.")] = flags.Format.TEXT,
    sweep: Annotated[Path | None, typer.Option(metavar="FILE", help="The sweep bits. By default, all are 0.")] = None,
    sweep_format: Annotated[flags.Format, typer.Option("--sweep_format", help="Their format.")] = flags.Format.TEXT,
    out: flags.Output = None,
    out_format: flags.OutputFormat = flags.Format.TEXT,
    append: flags.AppendObservables = False,
    obs_out: flags.ObservablesOutput = None,
    obs_out_format: flags.ObservablesFormat = flags.Format.TEXT,
    skip_reference_sample: Annotated[
        bool, typer.Option("--skip_reference_sample", help="Take it that all measurements can be 0 without noise.")
    ] = False,
    ran_without_feedback: Annotated[
        bool, typer.Option("--ran_without_feedback", help="The device left out the gates that measurements control.")
    ] = False,
    threads: flags.Threads = None,
) -> None:
    """Convert measurements to detection events, as `stim m2d` does."""
    from qlockstep import frames

    converter = frames.compile_m2d_converter(
        flags.input_source(circuit, False, out, obs_out),
        skip_reference_sample=skip_reference_sample,
        ran_without_feedback=ran_without_feedback,
        threads=threads,
    )
    measurements = flags.input_source(file, False, out, obs_out, noun="measurements")
    with nullcontext() if flags.shows_shots(out) else progress_bar() as progress:
        converter.convert_file(
            measurements_filepath=measurements,
            measurements_format=in_format.value,
            sweep_bits_filepath=sweep,
            sweep_bits_format=sweep_format.value,
            detection_events_filepath=flags.destination(out),
            detection_events_format=out_format.value,
            append_observables=append,
            obs_out_filepath=obs_out,
            obs_out_format=obs_out_format.value,
            progress=progress,
        )
