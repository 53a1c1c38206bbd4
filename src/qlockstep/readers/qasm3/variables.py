"""Declarations, aliases, assignments and measurements."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from openqasm3 import ast

from qlockstep.circuit import operators
from qlockstep.circuit.limits import check_declared
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3 import arithmetic
from qlockstep.readers.qasm3.array_statements import assign_array, declare_array
from qlockstep.readers.qasm3.arrays import fixed, load_elements, store_elements, with_lasting_choice
from qlockstep.readers.qasm3.expressions import (
    array_of,
    evaluate,
    fixed_places,
    indexed_array,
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
from qlockstep.readers.qasm3.scope import Array, Duration, Qubits, Variable
from qlockstep.readers.qasm3.syntax import base_name, parts_of_alias
from qlockstep.readers.qasm3.values import BIT, Type, Value, apply, wrapped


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
    if isinstance(node.type, ast.ArrayType):
        declare_array(machine, node)
        return
    variable = Variable(name, type_of(machine, node.type), is_constant=isinstance(node, ast.ConstantDeclaration))
    if variable.type.name == "bit" and machine.scope is machine.globals and not variable.is_constant:
        machine.clbits_of(variable)
    if isinstance(node.init_expression, ast.QuantumMeasurement) and variable.type.name == "bit":
        machine.measure(qubits_of(machine, node.init_expression.qubit).indices, variable, range(variable.type.num_bits))
    elif node.init_expression is not None:
        machine.store(variable, machine.converted(evaluate(machine, node.init_expression), variable.type))
    if variable.is_constant and variable.known is None:
        raise CircuitError(f"the constant {name} cannot depend on a measurement.")
    machine.scope.declare(name, variable)


def declare_alias(machine: Machine, node: Any) -> None:
    first = node.value
    while parts := parts_of_alias(first):
        first = parts[0]
    symbol = machine.scope.find(first.name) if isinstance(first, ast.Identifier) else None
    if isinstance(symbol, Array):
        machine.scope.declare(node.target.name, fixed(array_of(machine, node.value)))
    elif isinstance(symbol, Variable):
        clbits = _aliased_clbits(machine, node.value)
        alias = Variable(node.target.name, Type("bit", len(clbits)), None, clbits, is_aliased=True)
        machine.scope.declare(alias.name, alias)
    else:
        machine.scope.declare(node.target.name, qubits_of(machine, node.value))


def _aliased_clbits(machine: Machine, node: Any) -> tuple[int, ...]:
    if isinstance(node, ast.Concatenation | ast.ArrayLiteral):
        clbits = tuple(clbit for part in parts_of_alias(node) for clbit in _aliased_clbits(machine, part))
    elif isinstance(node, ast.IndexExpression):
        whole = _aliased_clbits(machine, node.collection)
        clbits = tuple(whole[place] for place in fixed_places(machine, node.index, len(whole))[0])
    elif isinstance(node, ast.Identifier) and (variable := _writable(machine, node.name)).type.name == "bit":
        clbits = machine.clbits_of(variable)
        variable.known, variable.is_aliased = None, True
    else:
        raise CircuitError("let can name only qubits, bits or a part of an array.")
    if len(set(clbits)) != len(clbits):
        raise CircuitError("an alias cannot hold the same bit twice.")
    return clbits


def assign(machine: Machine, node: Any) -> None:
    if isinstance(machine.scope.find(base_name(node.lvalue)), Duration):
        return
    target, indices = _part(machine, node.lvalue)
    if isinstance(target, Array) and target.shape:
        if node.op.name != "=":
            raise CircuitError(f"{node.op.name} does not apply to a whole array. Loop over its elements.")
        assign_array(machine, target, node.rvalue)
        return
    with _as_variable(machine, target) as variable:
        picked = _picked(machine, variable, indices)
        value = evaluate(machine, node.rvalue)
        if symbol := node.op.name[:-1]:
            old = machine.load(variable) if picked is None else picked_bits(machine.load(variable), picked)
            value = machine.computed(partial(arithmetic.binary, symbol), old, value)
        _store(machine, variable, picked, value)


def measure(machine: Machine, node: Any) -> None:
    if not isinstance(node.measure, ast.QuantumMeasurement):
        raise unsupported(node.measure)
    if node.target is None:
        evaluate(machine, node.measure)
        return
    target, indices = _part(machine, node.target)
    if isinstance(target, Array) and target.shape:
        raise CircuitError("a measurement cannot fill a whole array. Measure into its elements, or use a bit[n].")
    with _as_variable(machine, target) as variable:
        picked, width = _picked(machine, variable, indices), variable.type.num_bits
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


def _part(machine: Machine, node: Any) -> tuple[Variable | Array, list[Any]]:
    """What the left side of an assignment names, and the indices that are left for its bits."""
    name, indices = base_name(node), list(getattr(node, "indices", ()))
    array = machine.scope.find(name)
    if not isinstance(array, Array):
        return _writable(machine, name), indices
    if array.is_readonly:
        raise CircuitError(f"{name} is an input or a readonly argument, so it cannot change.")
    while array.shape and indices:
        array = indexed_array(machine, array, indices.pop(0))
    return with_lasting_choice(machine, array), indices


@contextmanager
def _as_variable(machine: Machine, target: Variable | Array) -> Iterator[Variable]:
    """An element that a measurement chooses is changed as a copy, which is then written back."""
    if isinstance(target, Variable):
        yield target
    elif isinstance(target.choice, int):
        yield target.variables[0]
    else:
        copy = Variable(f"an element of {target.name}", target.type)
        machine.store(copy, load_elements(machine, target)[0])
        yield copy
        store_elements(machine, target, [machine.load(copy)])


def _picked(machine: Machine, variable: Variable, indices: list[Any]) -> Any:
    """None for all the bits, or what `selection` gives."""
    if not indices:
        return None
    if len(indices) != 1 or variable.type.is_real:
        raise CircuitError(f"{variable.name} cannot be indexed like this: it is a {variable.type}.")
    return selection(machine, indices[0], variable.type.num_bits)


def _store(machine: Machine, variable: Variable, picked: Any, value: Value) -> None:
    width = variable.type.num_bits
    if picked is None:
        machine.store(variable, machine.converted(value, variable.type))
    elif not isinstance(picked, Value):
        machine.store_bits(variable, picked, machine.converted(value, Type("bit", len(picked))))
    elif isinstance(picked.data, int | float):
        machine.store_bits(variable, [place_of(picked, width)], machine.converted(value, BIT))
    else:
        old, bit = machine.load(variable).data, machine.converted(value, BIT).data
        machine.store(
            variable, wrapped(apply(partial(operators.with_bit, width), old, picked.data, bit), variable.type)
        )
