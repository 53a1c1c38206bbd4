"""Defines subroutines, and writes them out where they are called."""

from typing import Any

from openqasm3 import ast

from qlockstep.circuit.limits import check_size
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import check_distinct
from qlockstep.readers.qasm3.array_statements import is_mutable, reference_to
from qlockstep.readers.qasm3.arrays import fixed
from qlockstep.readers.qasm3.expressions import array_of, evaluate, qubits_of, size_of, type_of
from qlockstep.readers.qasm3.jumps import add_returning_body, store_result
from qlockstep.readers.qasm3.knowledge import join, knowledge
from qlockstep.readers.qasm3.machine import Exit, Frame, Machine
from qlockstep.readers.qasm3.scope import Array, Definition, Duration, Qubits, Scope, Symbol, Variable
from qlockstep.readers.qasm3.size import body_size
from qlockstep.readers.qasm3.syntax import nodes_in
from qlockstep.readers.qasm3.values import Value


def define_subroutine(machine: Machine, node: Any) -> None:
    name = node.name.name
    if name in machine.subroutines:
        raise CircuitError(f"the subroutine {name} is already defined.")
    machine.used_gates.update(
        call.name.name
        for call in nodes_in(node.body)
        if isinstance(call, ast.QuantumGate) and call.name.name in machine.gates
    )
    if any(map(is_mutable, node.arguments)):
        machine.mutating_subroutines.add(name)
    size = body_size(machine, node, {argument.name.name for argument in node.arguments})
    machine.subroutines[name] = Definition(node, machine.source, size)


def call_subroutine(machine: Machine, call: Any) -> Value | None:
    name = call.name.name
    definition = machine.subroutines[name]
    node = definition.node
    if len(call.arguments) != len(node.arguments):
        raise CircuitError(f"{name} takes {len(node.arguments)} arguments, not {len(call.arguments)}.")
    check_size(machine.size + definition.size)
    if name in machine.active_calls:
        machine.spend_uncounted_step()
    given = [_argument(machine, *pair) for pair in zip(node.arguments, call.arguments, strict=True)]
    qubits = [qubit for argument in given if isinstance(argument, Qubits) for qubit in argument.indices]
    check_distinct(qubits)
    if machine.frame.is_gate and any(isinstance(inner, ast.QuantumStatement) for inner in nodes_in(node.body)):
        # It could reach global qubits, whose numbers mean nothing inside a gate.
        raise CircuitError(f"a gate cannot call {name}, which acts on qubits. Define {name} as a gate.")

    frame = Frame(name, is_gate=machine.frame.is_gate)
    with machine.inside(definition, Scope(machine.globals, "subroutine"), frame), machine.writing_apart() as body:
        frame.return_type = node.return_type and type_of(machine, node.return_type)
        for formal, argument in zip(node.arguments, given, strict=True):
            machine.scope.declare(formal.name.name, _bound(machine, formal, argument))
            if isinstance(argument, Array) and is_mutable(formal):
                machine.spend(argument.cells.size)
                frame.references += argument.variables
        exit_ = machine.run(node.body)
        if frame.return_type and exit_ is None:
            raise CircuitError(f"{name} can reach its end without returning a value.")
        if frame.result and exit_ is Exit.RETURN:
            store_result(machine, frame)
    add_returning_body(machine, frame, body.finish())
    if frame.has_returned:
        join(frame.references, frame.at_returns + ([] if exit_ is Exit.TAKEN else [knowledge(frame.references)]))
    if frame.result and machine.has_measured_reals:
        join([frame.result], frame.results)
    return machine.load(frame.result) if frame.result else frame.value


def _argument(machine: Machine, formal: Any, actual: Any) -> Value | Array | Qubits | Duration:
    if isinstance(formal, ast.QuantumArgument):
        return qubits_of(machine, actual)
    if isinstance(formal.type, ast.ArrayReferenceType):
        return fixed(array_of(machine, actual))
    return Duration() if isinstance(formal.type, ast.DurationType) else evaluate(machine, actual)


def _bound(machine: Machine, formal: Any, argument: Value | Array | Qubits | Duration) -> Symbol:
    if isinstance(argument, Duration):
        return argument
    if isinstance(argument, Array):
        return reference_to(machine, formal, argument)
    if isinstance(argument, Qubits):
        size = size_of(machine, formal.size)
        if len(argument.indices) != (count := 1 if size is None else size):
            raise CircuitError(f"the argument {formal.name.name} takes {count} qubits, not {len(argument.indices)}.")
        return Qubits(argument.indices, size is not None)
    variable = Variable(formal.name.name, type_of(machine, formal.type))
    machine.store(variable, machine.converted(argument, variable.type))
    return variable


def run_return(machine: Machine, node: Any) -> Exit:
    frame = machine.frame
    if (node.expression is None) != (frame.return_type is None):
        raise CircuitError(f"{frame.name} must return {frame.return_type or 'no value'}.")
    if frame.return_type:
        frame.value = machine.converted(evaluate(machine, node.expression), frame.return_type)
    return Exit.RETURN


def run_end(machine: Machine, node: Any) -> Exit:
    if machine.frame.name is not None:
        raise CircuitError("end is not supported inside a definition. Return a value and test it instead.")
    return Exit.RETURN
