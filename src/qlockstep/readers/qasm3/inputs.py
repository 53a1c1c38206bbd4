"""Gives the `input` variables the values that the caller passes."""

import math
from dataclasses import replace
from typing import Any

from openqasm3 import ast

from qlockstep.errors import CircuitError
from qlockstep.readers.parameters import values_by_name
from qlockstep.readers.qasm3.array_statements import array_of_type
from qlockstep.readers.qasm3.arrays import check_shape
from qlockstep.readers.qasm3.expressions import type_of
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.scope import Variable
from qlockstep.readers.qasm3.syntax import line_of
from qlockstep.readers.qasm3.tracing import Traced
from qlockstep.readers.qasm3.values import FLOAT, INT, Number, Type, Value, converted
from qlockstep.readers.source import Source


def is_input(statement: Any) -> bool:
    return isinstance(statement, ast.IODeclaration) and statement.io_identifier.name == "input"


def input_values(statements: list[tuple[str | None, Any]], parameters: Any, source: Source) -> dict[str, Number]:
    inputs = [(file, statement) for file, statement in statements if is_input(statement)]
    names: list[str] = []
    num_elements = 0
    for file, statement in inputs:
        try:
            own = _names(statement, num_elements)
        except CircuitError as error:
            raise CircuitError(error.reason, file, line_of(statement)) from None
        names += own
        num_elements += len(own) * isinstance(statement.type, ast.ArrayType)
    try:
        return values_by_name(names, parameters)
    except CircuitError as error:
        file, line = (inputs[0][0], line_of(inputs[0][1])) if inputs else (source.name, None)
        raise CircuitError(error.reason, file, line) from None


def _names(node: Any, num_declared: int = 0) -> list[str]:
    """The elements of an array are named like those of a ParameterVector, row by row."""
    if not isinstance(node.type, ast.ArrayType):
        return [node.identifier.name]
    shape = [size.value for size in node.type.dimensions if isinstance(size, ast.IntegerLiteral)]
    if len(shape) != len(node.type.dimensions):
        raise CircuitError("write the sizes of an input array as plain numbers.")
    check_shape(shape, num_declared)
    return [f"{node.identifier.name}[{index}]" for index in range(math.prod(shape))]


def declare_input(machine: Machine, node: Any, values: dict[str, Number]) -> None:
    name = node.identifier.name
    if isinstance(node.type, ast.ArrayType):
        array = array_of_type(machine, name, node.type)
        for element, variable in zip(_names(node), array.variables, strict=True):
            variable.known, variable.is_constant = _as_type(element, values[element], array.type), True
        machine.scope.declare(name, replace(array, is_readonly=True))
    else:
        to = type_of(machine, node.type)
        machine.scope.declare(name, Variable(name, to, _as_type(name, values[name], to), is_constant=True))


def _as_type(name: str, number: Number, to: Type) -> Number:
    if to.is_real or (to.name == "angle" and not isinstance(number, Traced)):
        value = converted(Value(FLOAT, number), to)
    elif isinstance(number, Traced):
        raise CircuitError(f"the input {name} is a {to}, so it has no gradient. Declare it const, or as a float.")
    else:
        value = converted(Value(INT, int(number)), to, is_cast=True)
        if value.data != number:
            raise CircuitError(f"the input {name} is a {to}, which cannot hold {number}.")
    return value.known("an input")
