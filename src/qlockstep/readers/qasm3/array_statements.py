"""Declares arrays, assigns whole ones, and passes them to subroutines."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from openqasm3 import ast

from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.arrays import load_elements, new_array, store_elements
from qlockstep.readers.qasm3.expressions import array_of, evaluate, size_of, type_of
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.scope import Array
from qlockstep.readers.qasm3.values import Value


def array_of_type(machine: Machine, name: str, node: Any) -> Array:
    return new_array(machine, name, type_of(machine, node.base_type), _shape(machine, node.dimensions))


def declare_array(machine: Machine, node: Any) -> None:
    array = array_of_type(machine, node.identifier.name, node.type)
    if node.init_expression is not None:
        assign_array(machine, array, node.init_expression)
    machine.scope.declare(array.name, array)


def assign_array(machine: Machine, array: Array, source: Any) -> None:
    values = [machine.copied(machine.converted(it, array.type)) for it in _elements(machine, source, array.shape)]
    store_elements(machine, array, values)


def _elements(machine: Machine, node: Any, shape: Sequence[int]) -> list[Value]:
    if not isinstance(node, ast.ArrayLiteral):
        if not shape:
            return [evaluate(machine, node)]
        source = array_of(machine, node)
        if source.shape != tuple(shape):
            raise CircuitError(f"an array of the shape {list(shape)} is needed here, not {list(source.shape)}.")
        return load_elements(machine, source)
    if not shape or len(node.values) != shape[0]:
        needed = f"{shape[0]} elements are" if shape else "a single value is"
        raise CircuitError(f"{needed} needed here, but the braces hold {len(node.values)}.")
    return [value for row in node.values for value in _elements(machine, row, shape[1:])]


def is_mutable(formal: Any) -> bool:
    return getattr(formal, "access", None) is ast.AccessControl["mutable"]


def reference_to(machine: Machine, formal: Any, array: Array) -> Array:
    name, dimensions = formal.name.name, formal.type.dimensions
    if (wanted := type_of(machine, formal.type.base_type)) != array.type:
        raise CircuitError(f"the argument {name} takes an array of {wanted}, not of {array.type}.")
    if isinstance(dimensions, list):
        if (shape := _shape(machine, dimensions)) != list(array.shape):
            raise CircuitError(f"the argument {name} takes an array of the shape {shape}, not {list(array.shape)}.")
    elif (count := size_of(machine, dimensions)) != len(array.shape):
        raise CircuitError(f"the argument {name} takes an array of {count} dimensions, not {len(array.shape)}.")
    if is_mutable(formal) and array.is_readonly:
        raise CircuitError(f"{array.name} is read-only here, so it cannot be the mutable argument {name}.")
    return replace(array, name=name, is_readonly=not is_mutable(formal))


def _shape(machine: Machine, dimensions: list[Any]) -> list[int]:
    return [size_of(machine, dimension) or 0 for dimension in dimensions]
