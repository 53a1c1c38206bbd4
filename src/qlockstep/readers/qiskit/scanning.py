"""Reads the plain instructions of a Qiskit circuit through the C API, which makes no Python object for them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from qiskit.circuit import Barrier, QuantumCircuit
from qiskit.circuit.quantumcircuitdata import QuantumCircuitData

from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.gate_table import NAMED, Primitive, signature, standard_gates
from qlockstep.circuit.gates import MAX_ANGLE, Gate, GateKind
from qlockstep.circuit.model import Block, Gates, Measure, Reset
from qlockstep.readers.qiskit._scanner import Scanner, summary
from qlockstep.readers.qiskit.c_api import function_addresses


def _named_gate(name: str) -> tuple[str, GateKind | None, int, int, int]:
    entry, (num_angles, num_qubits) = NAMED[name], signature(name)
    kind, num_controls = (entry.kind, entry.names[name]) if isinstance(entry, Primitive) else (None, 0)
    return name, kind, num_controls, num_qubits, num_angles


def _new_scanner() -> Scanner | None:
    addresses = function_addresses()
    return Scanner(addresses, list(map(_named_gate, NAMED)), Gate, MAX_ANGLE) if addresses else None


_SCANNER = _new_scanner()
# A longer circuit would lose more by a scan that stops halfway than it could gain.
_SHORT = 256


def short_run(circuit: Any, qubits: Sequence[int], num_clbits: int) -> Block | None:
    """The block of a short circuit that has these bits, no phase and only primitive gates. None for any other."""
    if _SCANNER is None or type(circuit) is not QuantumCircuit:
        return None
    data = circuit._data
    size, phase = len(data), data.global_phase
    fits = data.num_qubits == len(qubits) and data.num_clbits == num_clbits
    if not (fits and 0 < size <= _SHORT and type(phase) is float and phase == 0):
        return None
    gates: list[Gate] = []
    if _SCANNER.scan(data, 0, list(zip(qubits)), gates)[0] < size:
        return None
    run = Gates(gates)
    run.remember(*summary(gates))
    return (run,)


def left_by_scan(
    circuit: Any, qubits: Sequence[int], clbits: Sequence[int], out: BlockBuilder
) -> Iterable[tuple[int, Any]]:
    """Adds the plain instructions to `out`, and gives each other one with its index when its turn has come."""
    # A blueprint builds itself here, and another subclass may give any instructions.
    instructions = circuit.data
    if _SCANNER is None or type(instructions) is not QuantumCircuitData or instructions._circuit is not circuit:
        return enumerate(instructions)
    return _scan(_SCANNER, circuit._data, list(zip(qubits)), clbits, out)


def _scan(
    scanner: Scanner, data: Any, alone: list[tuple[int]], clbits: Sequence[int], out: BlockBuilder
) -> Iterator[tuple[int, Any]]:
    scan, gates, end, size = scanner.scan, out.gates, 0, len(data)
    while end < size:
        index, end, plain = scan(data, end, alone, gates)
        if plain is None:
            if end - index == 1:
                yield index, data[index]
            elif index < end:
                yield from enumerate(data[index:end], index)
            continue
        name, qubits, argument = plain
        if name == "measure":
            out.add(Measure(qubits[0], clbits[argument]))
        elif name == "reset":
            out.add(Reset(qubits[0]))
        elif name != "barrier":
            gates += standard_gates(name, argument, qubits)
        # The C API takes a subclass for a barrier, whatever its definition.
        elif type((instruction := data[index]).operation) is not Barrier:
            yield index, instruction


def summarise(block: Block) -> Block:
    """Works out now what the planner asks of each run, since Python would take longer for it than the scan did."""
    for instruction in block:
        if type(instruction) is Gates:
            instruction.remember(*summary(instruction.gates))
    return block
