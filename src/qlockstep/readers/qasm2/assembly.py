"""Turns the parsed translation into the circuit that the program means."""

from typing import Any

from qiskit import QuantumCircuit
from qiskit import circuit as qk
from qiskit.circuit.classical import expr, types

from qlockstep.circuit.model import Store
from qlockstep.readers.qasm2.classical import COMPARISONS, Condition
from qlockstep.readers.qasm2.translation import Translation
from qlockstep.readers.qiskit.ready_store import ReadyStore

_BUILDERS = {
    "!=": expr.not_equal,
    "<": expr.less,
    "<=": expr.less_equal,
    ">": expr.greater,
    ">=": expr.greater_equal,
}


def assembled(parsed: Any, translation: Translation) -> tuple[Any, list[int]]:
    """The circuit, and for each of its instructions the index in `parsed`."""
    circuit, origins = parsed.copy_empty_like(), []
    marker, condition = translation.stand_ins.of_marker(), None
    special = {*translation.own_names, *translation.resetting_gates}
    for index, instruction in enumerate(parsed.data):
        if instruction.name == marker:
            meaning = translation.markers[int(instruction.params[0])]
            if not isinstance(meaning, Store):
                condition = meaning
                continue
            instruction = qk.CircuitInstruction(ReadyStore(meaning))
        elif instruction.name in special:
            operation = _with_resets(instruction.operation, translation.resetting_gates)
            # A noise model finds the gate by its label.
            operation.label = translation.own_names.get(instruction.name)
            instruction = instruction.replace(operation=operation)
        circuit._append(instruction if condition is None else _conditional(instruction, condition, circuit))
        origins.append(index)
    return circuit, origins


class _Resetting(qk.Instruction):  # type: ignore[misc]
    """A program's gate that resets qubits, and so is no `Gate`. Its definition is built on demand, as theirs are."""

    def __init__(self, gate: Any, resetting_gates: set[str]) -> None:
        super().__init__(gate.name, gate.num_qubits, 0, [])
        self._gate = gate
        self._resetting_gates = resetting_gates

    def _define(self) -> None:
        body = self._gate.definition
        definition = body.copy_empty_like()
        for instruction in body.data:
            definition._append(
                instruction.replace(operation=_with_resets(instruction.operation, self._resetting_gates))
            )
        self._definition = definition


def _with_resets(operation: Any, resetting_gates: set[str]) -> Any:
    is_own = type(operation).__module__ == "qiskit.qasm2.parse"
    return _Resetting(operation, resetting_gates) if is_own and operation.name in resetting_gates else operation


def _conditional(instruction: Any, condition: Condition, circuit: Any) -> Any:
    clbits = [circuit.clbits[index] for index in condition.clbits]
    test = _test(clbits, condition, circuit)
    all_clbits = list(dict.fromkeys([*clbits, *instruction.clbits]))
    body = QuantumCircuit(list(instruction.qubits), all_clbits)
    body._append(instruction)
    return qk.CircuitInstruction(qk.IfElseOp(test, body), instruction.qubits, all_clbits)


def _test(clbits: list[Any], condition: Condition, circuit: Any) -> Any:
    if len(clbits) <= 1:
        holds = [COMPARISONS[condition.comparison](bit, condition.value) for bit in range(len(clbits) + 1)]
        return expr.lift(holds[0]) if holds[0] == holds[-1] else (clbits[0], holds[1])
    ((register, _),) = circuit.find_bit(clbits[0]).registers
    if condition.comparison == "==":
        return register, condition.value
    width = max(len(clbits), condition.value.bit_length())
    return _BUILDERS[condition.comparison](register, expr.lift(condition.value, types.Uint(width)))
