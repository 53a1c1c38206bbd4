"""A circuit's unitary, as the state of a circuit of twice the width: the column's bits, and then the row's."""

from collections.abc import Sequence
from dataclasses import replace

from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Circuit, Gates, Measure, Misread, Prepare, PrepareMixed, Reset, Restart
from qlockstep.circuit.modifiers import moved
from qlockstep.circuit.rewrites import FAN_OUT
from qlockstep.circuit.saves import Quantity, Save
from qlockstep.errors import RequestError


def doubled(circuit: Circuit, qubits: Sequence[int]) -> Circuit:
    """`qubits` has all that are driven. Measurements may only be of others."""
    width, held, out = circuit.num_qubits, set(qubits), BlockBuilder()
    rows = range(width, 2 * width)
    identity = [
        gate
        for qubit in qubits
        for gate in (Gate(GateKind.MATRIX, (qubit,), FAN_OUT), Gate(GateKind.X, (rows[qubit],), (), (qubit,)))
    ]
    out.gates += identity
    for instruction in circuit.body:
        match instruction:
            case Gates() if not instruction.channels:
                out.gates += moved(instruction.gates, rows)
            case Save(quantity=Quantity.UNITARY):
                # Where `transpile` takes a swap out, it reorders the instruction's qubits but not the circuit's inputs.
                columns = sorted(instruction.qubits)
                out.add(replace(instruction, qubits=(*columns, *map(rows.__getitem__, instruction.qubits))))
            case Restart() if held <= set(instruction.qubits):
                out.add(Restart((*qubits, *map(rows.__getitem__, qubits))))
                out.gates += identity
            case Measure() if instruction.qubit not in held:
                out.add(instruction)
            case Misread():
                out.add(instruction)
            case _:
                raise RequestError(f"The circuit has no unitary, since it {_fault(instruction)}.")
    return replace(circuit, num_qubits=2 * width, body=out.finish())


def _fault(instruction: object) -> str:
    match instruction:
        case Gates():
            return "has noise. Leave the noise out"
        case Measure():
            return f"measures qubit {instruction.qubit}. Remove that measurement"
        case Reset():
            return f"resets or initialises qubit {instruction.qubit}. Remove that, or use StatePreparation"
        case Restart() | Prepare() | PrepareMixed():
            return "sets the state. Remove that, or use StatePreparation"
        case Save():
            return f"also saves the {instruction.quantity.value} {instruction.label!r}. Save that in another circuit"
        case _:
            return "has conditions or classical variables. Write them as controlled gates"
