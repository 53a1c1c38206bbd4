"""Declarations, aliases, assignments and measurements."""

from functools import partial
from typing import Any

from openqasm3 import ast

from qlockstep.circuit import operators
from qlockstep.circuit.limits import check_declared
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3 import arithmetic
from qlockstep.readers.qasm3.expressions import (
    evaluate,
    fixed_places,
    picked_bits,
    place_of,
    qubits_of,
    selection,
    size_of,
    type_of,
    unsupported,
    variable_named,
)
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.scope import Duration, Qubits, Variable
from qlockstep.readers.qasm3.syntax import base_name
from qlockstep.readers.qasm3.values import BIT, Type, Value, apply, converted, wrapped


def declare_qubits(machine: Machine, node: Any) -> None:
    if machine.has_physical_qubits:
        raise CircuitError("physical qubits such as $0 cannot be mixed with declared qubits.")
    size = size_of(machine, node.size)
    start = machine.num_qubits
    machine.num_qubits += 1 if size is None else size
    check_declared(machine.num_qubits, 0)
    machine.scope.declare(node.qubit.name, Qubits(tuple(range(start, machine.num_qubits)), size is not None))


def declare_variable(machine: Machine, node: Any) -> None:
    name = node.identifier.name
    if isinstance(node.type, ast.DurationType | ast.StretchType):
        machine.scope.declare(name, Duration())
        return
    variable = Variable(name, type_of(machine, node.type), is_constant=isinstance(node, ast.ConstantDeclaration))
    if variable.type.name == "bit" and machine.scope is machine.globals and not variable.is_constant:
        machine.clbits_of(variable)
    if isinstance(node.init_expression, ast.QuantumMeasurement) and variable.type.name == "bit":
        machine.measure(qubits_of(machine, node.init_expression.qubit).indices, variable, range(variable.type.num_bits))
    elif node.init_expression is not None:
        machine.store(variable, converted(evaluate(machine, node.init_expression), variable.type))
    if variable.is_constant and variable.known is None:
        raise CircuitError(f"the constant {name} cannot depend on a measurement.")
    machine.scope.declare(name, variable)


def declare_alias(machine: Machine, node: Any) -> None:
    first = node.value
    while isinstance(first, ast.Concatenation | ast.IndexExpression):
        first = first.lhs if isinstance(first, ast.Concatenation) else first.collection
    if isinstance(first, ast.Identifier) and isinstance(machine.scope.find(first.name), Variable):
        clbits = _aliased_clbits(machine, node.value)
        alias = Variable(node.target.name, Type("bit", len(clbits)), None, clbits, is_aliased=True)
        machine.scope.declare(alias.name, alias)
    else:
        machine.scope.declare(node.target.name, qubits_of(machine, node.value))


def _aliased_clbits(machine: Machine, node: Any) -> tuple[int, ...]:
    if isinstance(node, ast.Concatenation):
        clbits = _aliased_clbits(machine, node.lhs) + _aliased_clbits(machine, node.rhs)
    elif isinstance(node, ast.IndexExpression):
        whole = _aliased_clbits(machine, node.collection)
        clbits = tuple(whole[place] for place in fixed_places(machine, node.index, len(whole))[0])
    elif isinstance(node, ast.Identifier) and (variable := _writable(machine, node.name)).type.name == "bit":
        clbits = machine.clbits_of(variable)
        variable.known, variable.is_aliased = None, True
    else:
        raise CircuitError("let can name only qubits or bits.")
    if len(set(clbits)) != len(clbits):
        raise CircuitError("an alias cannot hold the same bit twice.")
    return clbits


def assign(machine: Machine, node: Any) -> None:
    if isinstance(machine.scope.find(base_name(node.lvalue)), Duration):
        return
    variable, picked = _target(machine, node.lvalue)
    value = evaluate(machine, node.rvalue)
    if symbol := node.op.name[:-1]:
        old = machine.load(variable) if picked is None else picked_bits(machine.load(variable), picked)
        value = arithmetic.binary(symbol, old, value)
    _store(machine, variable, picked, value)


def measure(machine: Machine, node: Any) -> None:
    if not isinstance(node.measure, ast.QuantumMeasurement):
        raise unsupported(node.measure)
    if node.target is None:
        evaluate(machine, node.measure)
        return
    variable, picked = _target(machine, node.target)
    width = variable.type.num_bits
    if picked is None and variable.type.name == "bit":
        picked = range(width)
    elif isinstance(picked, Value) and isinstance(picked.data, int):
        picked = [place_of(picked, width)]
    if picked is None or isinstance(picked, Value):
        _store(machine, variable, picked, evaluate(machine, node.measure))
    else:
        machine.measure(qubits_of(machine, node.measure.qubit).indices, variable, picked)


def _writable(machine: Machine, name: str) -> Variable:
    variable = variable_named(machine, name)
    if variable.is_constant:
        raise CircuitError(f"{name} is a constant or an input, so it cannot change.")
    return variable


def _target(machine: Machine, node: Any) -> tuple[Variable, Any]:
    """A variable, and the bits of it that are picked: None for all, or what `selection` gives."""
    variable = _writable(machine, base_name(node))
    if isinstance(node, ast.Identifier):
        return variable, None
    if len(node.indices) != 1 or variable.type.is_real:
        raise CircuitError(f"{variable.name} cannot be indexed like this: it is a {variable.type}.")
    return variable, selection(machine, node.indices[0], variable.type.num_bits)


def _store(machine: Machine, variable: Variable, picked: Any, value: Value) -> None:
    width = variable.type.num_bits
    if picked is None:
        machine.store(variable, converted(value, variable.type))
    elif not isinstance(picked, Value):
        machine.store_bits(variable, picked, converted(value, Type("bit", len(picked))))
    elif isinstance(picked.data, int | float):
        machine.store_bits(variable, [place_of(picked, width)], converted(value, BIT))
    else:
        old, bit = machine.load(variable).data, converted(value, BIT).data
        machine.store(
            variable, wrapped(apply(partial(operators.with_bit, width), old, picked.data, bit), variable.type)
        )
