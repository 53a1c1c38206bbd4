"""Turns a circuit into a pattern."""

from __future__ import annotations

from itertools import chain, repeat
from typing import TYPE_CHECKING

from qlockstep.circuit.classical import Bits
from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.model import Circuit, Gates, Measure, Prepare, Reset, Restart, Store
from qlockstep.circuit.saves import Save
from qlockstep.errors import CircuitError
from qlockstep.mbqc._blocks import Cluster
from qlockstep.mbqc._checks import MAX_ROWS, Progress, checked_bit, checked_progress, report_round, stage
from qlockstep.mbqc._matrices import H, merged
from qlockstep.mbqc._pattern import ANY_INPUT, MBQCPattern
from qlockstep.mbqc._routing import route
from qlockstep.mbqc._synthesis import add_gate, add_preparation
from qlockstep.mbqc._wires import Wires
from qlockstep.readers import read_circuit
from qlockstep.readers.reading import Reading

if TYPE_CHECKING:
    from qlockstep._options import CircuitSource, Parameters

_ONLY_UNITARY = "A pattern holds gates and final measurements only."


def compile_circuit(
    circuit: CircuitSource,
    *,
    for_hardware: bool = False,
    parameters: Parameters | None = None,
    progress: Progress | None = None,
) -> MBQCPattern:
    """Compiles a unitary circuit, which may end in measurements. Qubit q enters and leaves on row q.

    A reset or an `initialize` may come before all else on its qubit. The reset takes no rounds, as it does nothing to
    an input of zeros, and `fixed_inputs` records that its row may have no other. A `StatePreparation` on untouched
    qubits is also compiled for zeros. The global phase is not kept.

    Args:
        circuit: A Qiskit circuit, or OpenQASM 2 or 3 as a path or as text.
        for_hardware: Starts every row with an H, for hardware whose input is all plus states.
        parameters: Values for the circuit's parameters, as a mapping or in order.
        progress: Called now and then with the estimated share that is done, and with 1.0 at the end.

    Raises:
        QlockstepError: The circuit is invalid or not unitary, or the pattern would be too large.
    """
    report = checked_progress(progress)
    starts_in_plus = checked_bit("for_hardware", for_hardware)
    source = read_circuit(circuit, parameters, Reading(keeps_fresh_resets=True))
    if source.counts_record:
        raise CircuitError("A Stim circuit cannot be compiled to a pattern. Give a Qiskit circuit or OpenQASM.")
    if footprint(source.body).is_noisy:
        raise CircuitError("A circuit with noise cannot be compiled to a pattern. Remove its channels.")
    num_rows = source.num_qubits
    if not 1 <= num_rows <= MAX_ROWS:
        raise CircuitError(f"The circuit has {num_rows:,} qubits, but a pattern has from 1 to {MAX_ROWS:,} rows.")
    readout, reset = _readout(source), _leading_resets(source)
    start = "+" if starts_in_plus else "0"
    fixed_inputs = "".join(start if row in reset else ANY_INPUT for row in reversed(range(num_rows)))

    wires = Wires(num_rows)
    if starts_in_plus:
        for qubit in range(num_rows):
            wires.rotate(H, qubit)
    _synthesise(source, wires, stage(report, 0, 0.3))

    line = route(wires, stage(report, 0.3, 0.8))
    cluster = Cluster(num_rows)
    for cnot in filter(None, line.cnots):
        cluster.rotate(cnot.before_control, cnot.control)
        cluster.rotate(cnot.before_target, cnot.target)
        cluster.cnot(cnot.control, cnot.target)
    for qubit in range(num_rows):
        cluster.rotate(merged(line.runs[qubit], wires.take(qubit)), qubit)
    report(0.9)
    pattern = MBQCPattern(num_rows, cluster.rounds(), cluster.edges, readout=readout, fixed_inputs=fixed_inputs)
    report(1.0)
    return pattern


def _readout(circuit: Circuit) -> list[list[int | None]] | None:
    """The layout of a key, if the circuit measures anything. Refuses all but gates, resets and final measurements."""
    measured: set[int] = set()
    qubit_of_clbit: dict[int, int | None] = {}
    for instruction in circuit.body:
        if isinstance(instruction, Measure):
            measured.add(instruction.qubit)
            qubit_of_clbit[instruction.clbit] = instruction.qubit
        elif isinstance(instruction, Store) and isinstance(instruction.value, Bits):
            # A copy, as of the bits that a subroutine returns, only changes where an outcome is shown.
            copied = [qubit_of_clbit.get(clbit) for clbit in instruction.value.clbits]
            qubit_of_clbit.update(zip(instruction.clbits, chain(copied, repeat(None)), strict=False))
        elif isinstance(instruction, Gates | Prepare):
            if reused := measured.intersection(instruction.qubits):
                raise CircuitError(
                    f"A gate acts on qubit {min(reused)} after it is measured. {_ONLY_UNITARY} "
                    "Move the measurement to the end."
                )
        elif isinstance(instruction, Reset):
            continue
        elif isinstance(instruction, Save):
            raise CircuitError(f"The circuit saves {instruction.label!r}. {_ONLY_UNITARY} Remove the save instruction.")
        elif isinstance(instruction, Restart):
            raise CircuitError(f"The circuit sets its state. {_ONLY_UNITARY} Use StatePreparation, or gates.")
        else:
            raise CircuitError(
                f"The circuit has a classical '{type(instruction).__name__.lower()}' that acts at run time. "
                f"{_ONLY_UNITARY} Replace conditions with controlled gates, and remove classical variables."
            )
    if not measured or not any(circuit.key_groups):
        return None
    return [[qubit_of_clbit.get(clbit) for clbit in group] for group in circuit.key_groups]


def _leading_resets(circuit: Circuit) -> set[int]:
    """The qubits that are reset before they are used. Refuses any later reset."""
    used, reset = set[int](), set[int]()
    for instruction in circuit.body:
        if isinstance(instruction, Gates | Prepare):
            used.update(instruction.qubits)
        elif isinstance(instruction, Measure):
            used.add(instruction.qubit)
        elif isinstance(instruction, Reset):
            if instruction.qubit in used:
                raise CircuitError(
                    f"The circuit resets qubit {instruction.qubit} after it is used, by a reset or an initialize. "
                    f"{_ONLY_UNITARY} Go on with a fresh qubit instead."
                )
            reset.add(instruction.qubit)
    return reset


def _synthesise(circuit: Circuit, wires: Wires, progress: Progress) -> None:
    total = sum(len(instruction.gates) for instruction in circuit.body if isinstance(instruction, Gates))
    done = 0
    for instruction in circuit.body:
        if isinstance(instruction, Prepare):
            add_preparation(wires, instruction.amplitudes, instruction.qubits)
        elif isinstance(instruction, Gates):
            for gate in instruction.gates:
                report_round(progress, done, total)
                add_gate(wires, gate)
                done += 1
