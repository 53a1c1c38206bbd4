"""Walks a Cirq circuit and the decompositions of its operations. Cirq's first qubit is a matrix's highest bit."""

from typing import Any

import cirq
import numpy as np

from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.channels import MAX_TRANSFER_QUBITS
from qlockstep.circuit.gates import MAX_MATRIX_QUBITS, Gate, GateKind
from qlockstep.circuit.limits import check_nesting, check_size
from qlockstep.circuit.model import Block, Circuit, Gates, If, Prepare, Reset
from qlockstep.circuit.modifiers import controlled, moved
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import NOT_UNITARY, checked_state, first_non_unitary
from qlockstep.readers.cirq.library import named_gates
from qlockstep.readers.cirq.records import Records
from qlockstep.readers.cirq.symbols import Symbols
from qlockstep.readers.noise import operations

# Up to here Cirq's simulators too prefer a gate's matrix to its decomposition.
_SMALL_MATRIX_QUBITS = 4
_ONE_RUN_AT_A_TIME = "Use simulate of qlockstep.interop.cirq.Simulator, which follows one run at a time."


def read_cirq(circuit: Any, symbols: Symbols) -> Circuit:
    qubits = sorted(circuit.all_qubits())
    for qubit in qubits:
        if qubit.dimension != 2:
            raise CircuitError(
                f"{qubit} has {qubit.dimension} levels, and only qubits can be simulated. Encode each qudit in qubits, "
                "or use cirq.Simulator."
            )
    reader, out = _Reader({qubit: index for index, qubit in enumerate(qubits)}, symbols), BlockBuilder()
    for index, moment in enumerate(circuit):
        for operation in moment:
            try:
                reader.read(operation, out)
            except CircuitError as error:
                raise CircuitError(f"moment {index} ({_described(operation)}): {error.reason}") from None
    return Circuit(len(qubits), reader.records.key_groups, out.finish())


def _described(operation: Any) -> str:
    text = " ".join(str(operation).split())
    return text if len(text) <= 60 else f"{text[:57]}..."


def _size(circuit: Any) -> int:
    """How many operations its subcircuits expand to, without expanding them."""
    total = 0
    for operation in circuit.all_operations():
        inner = operation.untagged
        if isinstance(inner, cirq.CircuitOperation) and not cirq.is_parameterized(inner.repetitions):
            total += abs(int(inner.repetitions)) * max(_size(inner.circuit), 1)
        else:
            total += 1
        check_size(total)
    return total


class _Reader:
    def __init__(self, places: dict[Any, int], symbols: Symbols) -> None:
        self._places, self._symbols = places, symbols
        self.records = Records()
        self._count = self._depth = 0
        # By the id of a gate, which is kept so that its id is not used again. Noise follows every moment.
        self._expansions: dict[int, tuple[list[Gate], Any]] = {}

    def read(self, operation: Any, out: BlockBuilder) -> None:
        self._count += 1
        check_size(self._count)
        operation = operation.untagged
        gate, qubits = operation.gate, self._qubits(operation.qubits)
        if (gates := named_gates(gate, qubits, self._symbols)) is not None:
            out.gates += gates
        elif known := self._expansions.get(id(gate)):
            out.gates += moved(known[0], qubits[::-1])
        elif type(gate) is cirq.MeasurementGate:
            out.add_all(self.records.measurement(gate, qubits))
        elif type(gate) is cirq.ResetChannel:
            out.add(Reset(qubits[0]))
        elif type(gate) is cirq.StatePreparationChannel:
            out.add_all([*map(Reset, qubits), Prepare(qubits[::-1], checked_state(gate.state, len(qubits), 1e-6))])
        elif isinstance(operation, cirq.ClassicallyControlledOperation):
            self._read_conditioned(operation, out)
        elif isinstance(operation, cirq.CircuitOperation):
            self._read_subcircuit(operation, out)
        elif not self._read_controlled(operation, out):
            self._read_by_protocols(operation, qubits, out)

    def _qubits(self, qubits: Any) -> tuple[int, ...]:
        return tuple(map(self._places.__getitem__, qubits))

    def _read_all(self, inner: Any, out: BlockBuilder) -> None:
        self._depth += 1
        check_nesting(self._depth)
        for operation in inner:
            self.read(operation, out)
        self._depth -= 1

    def _block(self, operation: Any) -> Block:
        inner = BlockBuilder()
        self._read_all([operation], inner)
        return inner.finish()

    def _read_conditioned(self, operation: Any, out: BlockBuilder) -> None:
        # They come as a set, and the order must not differ between processes.
        conditions = [self.records.condition(it) for it in sorted(operation.classical_controls, key=repr)]
        block = self._block(operation.without_classical_controls())
        for condition in conditions:
            block = (If(condition, block),)
        out.add_all(block)

    def _read_subcircuit(self, operation: Any, out: BlockBuilder) -> None:
        if operation.repeat_until is not None:
            raise CircuitError(f"repeat_until gives a record of no fixed length. {_ONE_RUN_AT_A_TIME}")
        if cirq.is_parameterized(operation.repetitions):
            operation = self._symbols.resolved(operation)
        check_size(self._count + _size(cirq.Circuit(operation)))
        try:
            parts = cirq.decompose_once(operation)
        except (TypeError, ValueError) as error:
            raise CircuitError(f"Cirq cannot unroll it: {error}") from None
        self._read_all(parts, out)

    def _read_controlled(self, operation: Any, out: BlockBuilder) -> bool:
        """False unless it is a unitary under controls."""
        if type(operation) is cirq.ControlledOperation:
            controls, values, inner = operation.controls, operation.control_values, operation.sub_operation
        elif type(gate := operation.gate) is cirq.ControlledGate:
            controls, values = operation.qubits[: gate.num_controls()], gate.control_values
            inner = gate.sub_gate.on(*operation.qubits[len(controls) :])
        else:
            return False
        match self._block(inner):
            case ():
                return True
            case (Gates() as run,) if not run.channels:
                places = self._qubits(controls)
                # Each acts on other states than the rest.
                for bits in dict.fromkeys(map(tuple, values.expand())):
                    ones, zeros = (tuple(q for q, bit in zip(places, bits, strict=True) if bit == it) for it in (1, 0))
                    out.gates += controlled(run.gates, ones, zeros)
                    self._count += len(run.gates)
                    check_size(self._count)
                return True
        return False

    def _read_by_protocols(self, operation: Any, qubits: tuple[int, ...], out: BlockBuilder) -> None:
        gate, is_symbolic = operation.gate, cirq.is_parameterized(operation)
        is_small = len(qubits) <= _SMALL_MATRIX_QUBITS and hasattr(gate, "_unitary_") and not is_symbolic
        if not (type(gate) is cirq.MatrixGate or (is_small and cirq.has_unitary(operation))):
            parts = cirq.decompose_once(operation, None)
            # A decomposition may borrow qubits that the circuit does not have.
            if parts is not None and all(set(operation.qubits).issuperset(part.qubits) for part in parts):
                return self._read_all(parts, out)
        if is_symbolic:
            return self._read_all([self._symbols.resolved(operation)], out)
        gates = _matrix_gates(operation) if cirq.has_unitary(operation) else _channel_gates(operation)
        if gate is not None:
            self._expansions[id(gate)] = gates, gate
        return out.gates.extend(moved(gates, qubits[::-1]))


def _matrix_gates(operation: Any) -> list[Gate]:
    if (width := len(operation.qubits)) > MAX_MATRIX_QUBITS:
        raise CircuitError(
            f"a matrix may act on at most {MAX_MATRIX_QUBITS} qubits, not {width}. Give the gate a decomposition on "
            "its own qubits."
        )
    matrix = np.array(cirq.unitary(operation), np.complex128, order="C")
    if matrix.shape != (1 << width, 1 << width) or first_non_unitary([matrix]) is not None:
        raise CircuitError(NOT_UNITARY)
    if not width:
        return [Gate(GateKind.GLOBAL_PHASE, (), (float(np.angle(matrix.item())),))]
    return [Gate(GateKind.MATRIX, tuple(range(width)), matrix)]


def _channel_gates(operation: Any) -> list[Gate]:
    if cirq.is_measurement(operation):
        raise CircuitError(f"the choice that a channel makes cannot be recorded. Remove its key. {_ONE_RUN_AT_A_TIME}")
    if not cirq.has_kraus(operation):
        raise CircuitError("it has no unitary, decomposition or Kraus operators, so it cannot be simulated.")
    if (width := len(operation.qubits)) > MAX_TRANSFER_QUBITS:
        raise CircuitError(
            f"a channel may act on at most {MAX_TRANSFER_QUBITS} qubits, not {width}. Split it into parts on fewer."
        )
    return operations.gates_of(operations.operation("kraus", width, cirq.kraus(operation))) if width else []
