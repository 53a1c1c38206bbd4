"""Hands a circuit to the compiler within its limits, and says where a program's active qubits peak."""

from enum import IntEnum

from qlockstep.circuit.clifford.rotations import described, true_rotations
from qlockstep.circuit.limits import MAX_GATES
from qlockstep.circuit.record import RecordBlock, Repeat
from qlockstep.engines.frames.encoding import Encoded
from qlockstep.kernels import _near_clifford
from qlockstep.kernels._near_clifford import Program, Trace, UnfitError

__all__ = ["Outputs", "UnfitError", "peak_of", "trace"]

# Every operation acts on a bit for each rotation and output.
MAX_TRACED_BITS = 10**11


class Outputs(IntEnum):
    """The numbers are shared with kernels/near_clifford/compiler/trace.h."""

    MEASUREMENTS = 0
    DETECTORS = 1
    PRODUCTS = 2


def trace(circuit: Encoded, outputs: Outputs) -> Trace:
    """It raises UnfitError, as compiling the trace may."""
    operations = circuit.num_operations
    events = circuit.num_detectors + circuit.num_observables
    columns = circuit.num_rotations + (circuit.num_measurements if outputs == Outputs.MEASUREMENTS else events)
    if operations > MAX_GATES or operations * columns > MAX_TRACED_BITS:
        raise UnfitError(
            f"its loops unroll to {operations:,} operations, with {columns:,} rotations and outputs. The limit is "
            f"{MAX_GATES:,} for the first number and {MAX_TRACED_BITS:,} for their product. Use fewer repetitions"
        )
    return _near_clifford.trace(circuit.arrays, outputs)


def peak_of(program: Program, body: RecordBlock) -> str:
    amount = f"{'' if program.is_peak_exact else 'at least '}{program.peak:,} active qubit{'s' * (program.peak != 1)}"
    return f"a peak of {amount}" + (f", at {_place(body, program.peak_rotation)}" if program.peak else "")


def _place(body: RecordBlock, number: int) -> str:
    """Of the rotation with this number, with every turn of a loop counted."""
    for instruction in body:
        inside = sum(len(rotations.products) * turns for rotations, turns in true_rotations((instruction,)))
        if number >= inside:
            number -= inside
        elif isinstance(instruction, Repeat):
            turn, number = divmod(number, inside // instruction.turns)
            return f"{_place(instruction.body, number)} in turn {turn + 1:,}"
        else:
            return described(next(true_rotations((instruction,)))[0], number)
    raise AssertionError("the body has that many rotations")
