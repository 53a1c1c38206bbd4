"""Tells whether a Qiskit circuit has changed. Qiskit's `==` cannot: it has a tolerance, and it is slow."""

import io
import pickle
from types import FunctionType
from typing import Any

from qiskit.circuit import Barrier, Measure, ParameterExpression, QuantumCircuit, Reset
from qiskit.circuit.library import DiagonalGate, StatePreparation
from qiskit.converters import circuit_to_dag

# Like the standard gates, these have no Python object behind them that could be edited in place.
_IMMUTABLE = (Barrier, Measure, Reset)


class Snapshot:
    """What a circuit holds, down through its definitions and blocks.

    Two expressions of parameters count as equal if Qiskit finds them so. Every other number is compared exactly.
    """

    def __init__(self, circuit: Any) -> None:
        self._dag = None
        if not circuit.num_vars and all(map(_is_immutable, circuit.data)):
            self._dag = circuit_to_dag(circuit, copy_operations=False)
        else:
            self._contents, inner_circuits = _contents(circuit)
            self._inner = [Snapshot(inner) for inner in inner_circuits]

    def matches(self, circuit: Any) -> bool:
        if self._dag is not None:
            # This stays in Qiskit's Rust code, and is ten times as fast as a walk in Python.
            return bool(self._dag.structurally_equal(circuit_to_dag(circuit, copy_operations=False)))
        contents, inner_circuits = _contents(circuit)
        return contents == self._contents and all(map(Snapshot.matches, self._inner, inner_circuits))


def _is_immutable(instruction: Any) -> bool:
    return bool(instruction.is_standard_gate()) or getattr(instruction.operation, "base_class", None) in _IMMUTABLE


def _contents(circuit: Any) -> tuple[object, list[Any]]:
    """A value that stands for the circuit, and the circuits inside it, which that value leaves out."""
    rows, operations = [], []
    for instruction in circuit.data:
        if instruction.is_standard_gate():
            rows.append((instruction.qubits, instruction.name, instruction.params))
        else:
            rows.append((instruction.qubits, None, instruction.clbits))
            operations.append(instruction.operation)
    state = io.BytesIO()
    pickler = _StatePickler(state)
    pickler.dump(operations)
    wires = [list(group) for group in (circuit.qubits, circuit.clbits, circuit.cregs, circuit.iter_input_vars())]
    return (wires, circuit.global_phase, rows, state.getvalue(), pickler.kept), pickler.circuits


class _StatePickler(pickle.Pickler):
    """Writes down the whole state of operations of any class, to be compared and never loaded.

    It sets aside what pickles slowly, or only by name.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.circuits: list[Any] = []
        self.kept: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, QuantumCircuit):
            self.circuits.append(value)
            return int, (0,)
        if type(value) in (StatePreparation, DiagonalGate):
            # Two lists of the same objects compare at a glance. The argument that made this one is not read again.
            state = {name: own for name, own in vars(value).items() if name != "_params_arg"}
            self.kept += type(value), state.pop("_params").copy()
            return dict, (state,)
        if isinstance(value, ParameterExpression | type | FunctionType) and value is not int and value is not dict:
            self.kept.append(value)
            return int, (1,)
        return NotImplemented
