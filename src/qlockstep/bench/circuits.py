"""Takes a Qiskit circuit apart: its leading resets, its final measurements, and its gates in a given basis."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate as QiskitGate
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Operator

from qlockstep.bench.job import Gate

_IDLE = ("barrier", "delay")


def split_measurements(circuit: QuantumCircuit) -> tuple[QuantumCircuit, dict[int, int]] | None:
    """The gates, and the qubit that each classical bit reads at the end. None if the circuit is dynamic.

    The reset of a qubit that nothing has touched does nothing, and is left out.
    """
    gates = QuantumCircuit(circuit.qubits, global_phase=circuit.global_phase)
    sources: dict[int, int] = {}
    measured: set[Any] = set()
    touched: set[Any] = set()
    for step in _with_resets_laid_open(circuit.data):
        if step.name in _IDLE or (step.name == "reset" and step.qubits[0] not in touched):
            continue
        touched.update(step.qubits)
        if step.name == "measure":
            measured.add(step.qubits[0])
            sources[circuit.find_bit(step.clbits[0]).index] = circuit.find_bit(step.qubits[0]).index
        elif measured.intersection(step.qubits) or not _is_unitary(step):
            return None
        else:
            gates._append(step)
    return gates, sources


def _with_resets_laid_open(steps: Iterable[Any]) -> Iterator[Any]:
    """`initialize` and sub-circuits hold resets of their own."""
    for step in steps:
        if step.clbits or _is_unitary(step) or (body := step.operation.definition) is None:
            yield step
        else:
            wires = dict(zip(body.qubits, step.qubits, strict=True))
            inner = (own.replace(qubits=[wires[qubit] for qubit in own.qubits]) for own in body.data)
            yield from _with_resets_laid_open(inner)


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
