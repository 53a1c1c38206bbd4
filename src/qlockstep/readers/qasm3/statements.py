"""Sends each statement to its handler, and gives errors their line."""

from collections.abc import Callable, Sequence
from typing import Any

from openqasm3 import ast

from qlockstep.circuit.model import Reset
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3 import gate_calls, jumps, loops, pragmas, subroutines, variables
from qlockstep.readers.qasm3.expressions import evaluate, qubits_of, unsupported
from qlockstep.readers.qasm3.machine import Exit, Machine
from qlockstep.readers.qasm3.syntax import line_of


def run(machine: Machine, statements: Sequence[Any]) -> Exit | None:
    """Reads statements until one leaves the block."""
    for statement in statements:
        try:
            machine.spend(1)
            handler = _HANDLERS.get(type(statement).__name__)
            if handler is None:
                raise unsupported(statement)
            if exit_ := handler(machine, statement):
                return exit_
        except CircuitError as error:
            raise placed(error, machine, statement) from None
    return None


def placed(error: CircuitError | RecursionError, machine: Machine, statement: Any) -> CircuitError:
    if isinstance(error, RecursionError):
        error = CircuitError("definitions, blocks or expressions are nested too deeply, or call themselves.")
    if error.line is not None or error.source is not None:
        return error
    return type(error)(error.reason, machine.source, line_of(statement))


def _reset(machine: Machine, node: Any) -> None:
    qubits = qubits_of(machine, node.qubits).indices
    machine.spend(len(qubits) - 1)
    for qubit in qubits:
        machine.out.add(Reset(qubit))
        machine.add_errors("reset", (qubit,))


def _delay(machine: Machine, node: Any) -> None:
    qubits = [qubit for operand in node.qubits for qubit in qubits_of(machine, operand).indices]
    if machine.attacher and not machine.frame.is_gate:
        is_literal = isinstance(node.duration, ast.DurationLiteral)
        duration, unit = (node.duration.value, node.duration.unit.name) if is_literal else (None, "")
        for qubit in qubits if node.qubits else range(machine.num_qubits):
            machine.spend(1)
            machine.add_errors("delay", (qubit,))
            machine.out.gates += machine.attacher.during_delay(duration, unit, qubit)


def _idle(machine: Machine, operands: list[Any]) -> None:
    """A barrier does nothing, but a misspelt qubit in one is still an error."""
    for operand in operands:
        qubits_of(machine, operand)


def _discard(machine: Machine, node: Any) -> None:
    if isinstance(node.expression, ast.FunctionCall) and node.expression.name.name in machine.subroutines:
        machine.call(node.expression)
    else:
        evaluate(machine, node.expression)


# By name, since older versions of openqasm3 lack some of the classes.
_HANDLERS: dict[str, Callable[[Machine, Any], Exit | None]] = {
    "AliasStatement": variables.declare_alias,
    "Box": lambda machine, node: machine.run_scoped(node.body),
    "BranchingStatement": jumps.run_if,
    "BreakStatement": lambda machine, node: Exit.BREAK,
    "ClassicalAssignment": variables.assign,
    "ClassicalDeclaration": variables.declare_variable,
    "CompoundStatement": lambda machine, node: machine.run_scoped(node.statements),
    "ConstantDeclaration": variables.declare_variable,
    "ContinueStatement": lambda machine, node: Exit.CONTINUE,
    "DelayInstruction": _delay,
    "ElseIfChain": jumps.run_chain,
    "EndStatement": subroutines.run_end,
    "ExpressionStatement": _discard,
    "ForInLoop": loops.run_for,
    "Pragma": pragmas.run_pragma,
    "QuantumBarrier": lambda machine, node: _idle(machine, node.qubits),
    "QuantumGate": gate_calls.apply_gate,
    "QuantumGateDefinition": gate_calls.define_gate,
    "QuantumMeasurementStatement": variables.measure,
    "QuantumNop": lambda machine, node: _idle(machine, node.operands),
    "QuantumPhase": gate_calls.apply_gate,
    "QuantumReset": _reset,
    "QubitDeclaration": variables.declare_qubits,
    "ReturnStatement": subroutines.run_return,
    "SubroutineDefinition": subroutines.define_subroutine,
    "SwitchStatement": jumps.run_switch,
    "WhileLoop": loops.run_while,
}
