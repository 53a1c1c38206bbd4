"""Takes a Qiskit circuit apart: its final measurements, its gates in a given basis, and its hash."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ControlFlowOp
from qiskit.circuit import Gate as QiskitGate
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Operator

from qlockstep.bench.job import Gate

_IDLE = ("barrier", "delay")


def split_measurements(circuit: QuantumCircuit) -> tuple[QuantumCircuit, dict[int, int]] | None:
    """The gates, and the qubit that each classical bit reads at the end. None if the circuit is dynamic."""
    gates = QuantumCircuit(circuit.qubits, global_phase=circuit.global_phase)
    sources: dict[int, int] = {}
    measured = set()
    for step in circuit.data:
        if step.name == "measure":
            measured.add(step.qubits[0])
            sources[circuit.find_bit(step.clbits[0]).index] = circuit.find_bit(step.qubits[0]).index
        elif step.name not in _IDLE:
            if measured.intersection(step.qubits) or not _is_unitary(step):
                return None
            gates._append(step)
    return gates, sources


def keyed_by_registers(counts: Mapping[str, int], circuit: QuantumCircuit, sources: dict[int, int]) -> dict[str, int]:
    """Turns counts of all the qubits into those of the circuit's own measurements."""
    if not sources:
        return dict(counts)
    # Qiskit cuts the string of all clbits by the sizes of the registers. Any left over make a last group.
    highest_first = iter(reversed(range(circuit.num_clbits)))
    sizes = [*(register.size for register in reversed(circuit.cregs)), circuit.num_clbits]
    groups = [bits for size in sizes if (bits := list(islice(highest_first, size)))]
    keyed: Counter[str] = Counter()
    for key, count in counts.items():
        words = ("".join(key[-1 - sources[bit]] if bit in sources else "0" for bit in bits) for bits in groups)
        keyed[" ".join(words)] += count
    return dict(keyed)


def lowered(circuit: QuantumCircuit, basis: Collection[str], wires: Sequence[int]) -> Iterator[Gate]:
    """Expands every gate that is not in the basis, up to a global phase. Nothing is optimised."""
    places = dict(zip(circuit.qubits, wires, strict=True))
    for step in circuit.data:
        operation, qubits = step.operation, tuple(places[qubit] for qubit in step.qubits)
        if step.name in _IDLE or not qubits:
            continue
        if step.is_standard_gate() and (step.name in basis or step.name in ("u", "cx")):
            yield Gate(step.name, qubits, tuple(map(float, step.params)), np.array(step.matrix))
        elif "unitary" in basis and (len(qubits) <= 2 or step.is_standard_gate() or isinstance(operation, UnitaryGate)):
            yield Gate("unitary", qubits, (), np.array(Operator(operation).data))
        else:
            yield from lowered(_definition(operation), basis, qubits)


def circuit_hash(circuit: QuantumCircuit) -> str:
    """Of the operations and their places. The names of the circuit and its registers do not count."""
    digest = hashlib.sha256(repr((circuit.num_qubits, [len(register) for register in circuit.cregs])).encode())
    places = {bit: index for bits in (circuit.qubits, circuit.clbits) for index, bit in enumerate(bits)}
    for step in circuit.data:
        parts: list[object] = [step.name, [places[bit] for bit in (*step.qubits, *step.clbits)]]
        parts += map(_described, step.params)
        if not step.is_standard_gate() and not isinstance(operation := step.operation, UnitaryGate):
            if isinstance(operation, ControlFlowOp):
                parts.append(getattr(operation, "condition", None))
            elif getattr(operation, "definition", None) is not None:
                parts.append(circuit_hash(operation.definition))
        digest.update(repr(parts).encode())
    return digest.hexdigest()


def _described(parameter: Any) -> object:
    if isinstance(parameter, QuantumCircuit):
        return circuit_hash(parameter)
    return hashlib.sha256(parameter.tobytes()).hexdigest() if isinstance(parameter, np.ndarray) else str(parameter)


def _is_unitary(step: Any) -> bool:
    if step.is_standard_gate() or step.name in _IDLE or isinstance(step.operation, QiskitGate):
        return True
    if step.clbits or step.is_control_flow():
        return False
    if not hasattr(step.operation, "definition"):
        return True  # A Clifford or an annotated gate.
    return step.operation.definition is not None and all(map(_is_unitary, step.operation.definition.data))


def _definition(operation: Any) -> QuantumCircuit:
    if getattr(operation, "definition", None) is not None:
        return operation.definition
    alone = QuantumCircuit(operation.num_qubits)
    alone.append(operation, alone.qubits)
    return transpile(alone, basis_gates=["u", "cx"], optimization_level=0, qubits_initially_zero=False)
