"""When a circuit's detectors are drawn from its faults, with no frames. The rule reads the circuit alone."""

from qlockstep.engines.frames.encoding import Encoded
from qlockstep.kernels import _frames

# Tracing unrolls the loops. These keep it below about half a second and 150 MB.
_MOST_OPERATIONS = 1 << 20
_TRACING_PER_OPERATION = 100
_LEAST_TRACING = 1 << 16
# Times, in rows that frames read or write. A hit takes longer as a fault than on frames, which pay for all the rest.
_ROWS_PER_STEP = 6
_ROWS_PER_OUTPUT = 4
_ROWS_PER_HIT = 4


def quickest_program(circuit: Encoded, frames: _frames.Program) -> _frames.Program | _frames.FaultProgram:
    """Faults take time only where they occur, so they win where noise is rare. They must be exact, too."""
    work = frames.work
    saved = work.rows + _ROWS_PER_STEP * work.steps + _ROWS_PER_OUTPUT * work.outputs
    if _ROWS_PER_HIT * work.hits > saved or (exact := exact_faults(circuit)) is None:
        return frames
    # Where detectors do not cancel, a fault flips very many.
    return exact[1] if exact[1].work.rows <= 2 * saved else frames


def exact_faults(circuit: Encoded) -> tuple[_frames.Sites, _frames.FaultProgram] | None:
    """None unless the circuit is short enough, its noise is independent faults, and they alone decide its outputs."""
    if circuit.num_operations > _MOST_OPERATIONS:
        return None
    sites = _frames.trace_sites(circuit.arrays, _LEAST_TRACING + _TRACING_PER_OPERATION * circuit.num_operations)
    if sites is None or sites.random_output is not None or (program := sites.independent_faults()) is None:
        return None
    return sites, program
