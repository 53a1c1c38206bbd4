"""Estimates what a loop or definition expands to, so that a huge one is refused before any work."""

from collections.abc import Set
from typing import Any

from openqasm3 import ast

from qlockstep.circuit.limits import MAX_GATES
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.expressions import inclusive_range
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.scope import Definition, Qubits
from qlockstep.readers.qasm3.syntax import blocks_of, names_in, nodes_in


def body_size(machine: Machine, statement: Any, arguments: Set[str] = frozenset()) -> int:
    """Of one pass through a body. All branches count, and a loop whose range is not yet known counts once."""
    effects = machine.effects(statement)
    unknown = effects.assigned | effects.declared | arguments | machine.subroutines.keys()
    return max(1, _size_of_blocks(machine, statement, unknown))


def _size_of_blocks(machine: Machine, statement: Any, unknown: Set[str]) -> int:
    total = sum(_size(machine, inner, unknown) for block in blocks_of(statement) for inner in block)
    return min(total, MAX_GATES + 1)


def _size(machine: Machine, statement: Any, unknown: Set[str]) -> int:
    if isinstance(statement, ast.QuantumGate):
        gate = machine.gates.get(statement.name.name)
        width = max((_register_size(machine, operand, unknown) for operand in statement.qubits), default=1)
        return width * (gate.size if isinstance(gate, Definition) else 1)
    if isinstance(statement, ast.ForInLoop):
        return _num_iterations(machine, statement, unknown) * max(1, _size_of_blocks(machine, statement, unknown))
    if blocks_of(statement):
        test = [getattr(statement, part, None) for part in ("condition", "conditions", "while_condition", "target")]
        return 1 + _size_of_calls(machine, test) + _size_of_blocks(machine, statement, unknown)
    return 1 + _size_of_calls(machine, statement)


def _size_of_calls(machine: Machine, node: Any) -> int:
    if not machine.subroutines:
        return 0
    names = (call.name.name for call in nodes_in(node) if isinstance(call, ast.FunctionCall))
    return sum(machine.subroutines[name].size for name in names if name in machine.subroutines)


def _register_size(machine: Machine, operand: Any, unknown: Set[str]) -> int:
    if isinstance(operand, ast.Identifier) and operand.name not in unknown:
        symbol = machine.scope.find(operand.name)
        if isinstance(symbol, Qubits):
            return len(symbol.indices)
    return 1


def _num_iterations(machine: Machine, loop: Any, unknown: Set[str]) -> int:
    values = loop.set_declaration
    if isinstance(values, ast.DiscreteSet):
        return len(values.values)
    if not isinstance(values, ast.RangeDefinition) or not names_in(values).isdisjoint(unknown):
        return 1
    try:
        return len(inclusive_range(machine, values)[: MAX_GATES + 1])
    except CircuitError:
        # It is reported, with its own line, if the loop is reached.
        return 1
