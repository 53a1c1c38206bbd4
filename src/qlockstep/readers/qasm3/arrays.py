"""Makes arrays, takes parts of them, and reads and writes their elements."""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from qlockstep.circuit import operators
from qlockstep.circuit.classical import Choice
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.scope import Array, Variable
from qlockstep.readers.qasm3.values import INT, Number, Type, Value, apply

# The specification's.
MAX_DIMENSIONS = 7
MAX_ELEMENTS = 100_000


def check_shape(shape: Sequence[int], num_declared: int = 0) -> None:
    if len(shape) > MAX_DIMENSIONS:
        raise CircuitError(f"an array has at most {MAX_DIMENSIONS} dimensions.")
    if num_declared + math.prod(size or 1 for size in shape) > MAX_ELEMENTS:
        raise CircuitError(f"the arrays of a program may have at most {MAX_ELEMENTS:,} elements together.")


def new_array(machine: Machine, name: str, element_type: Type, shape: Sequence[int]) -> Array:
    check_shape(shape, machine.num_array_elements)
    cells = np.empty(math.prod(shape), object)
    machine.num_array_elements += cells.size
    cells[:] = [Variable(f"an element of {name}", element_type) for _ in range(cells.size)]
    return Array(name, element_type, cells.reshape(1, *shape))


def part_of(array: Array, picks: Sequence[Value | Sequence[int]]) -> Array:
    """A single index removes its dimension, and a slice keeps it. The part shares its elements with the array."""
    cells, choice, axis = array.cells, array.choice, 1
    for pick in picks:
        size = cells.shape[axis]
        if not isinstance(pick, Value):
            cells = cells.take(np.array(pick, np.intp), axis)
            axis += 1
        elif isinstance(pick.data, Number) or pick.type.name == "angle":
            cells = cells[(slice(None),) * axis + (operators.position(size, pick.known_integer("an index")),)]
        else:
            cells = np.moveaxis(cells, axis, 1)
            cells = cells.reshape(len(cells) * size, *cells.shape[2:])
            choice = apply(partial(_further_choice, size), choice, pick.data)
    return replace(array, cells=cells, choice=choice)


def _further_choice(size: int, choice: int, index: int) -> int:
    return choice * size + operators.position(size, index)


def fixed(array: Array) -> Array:
    """For a reference, which must name the same elements for as long as it lives."""
    Value(INT, array.choice).known("the index of a reference to an array")
    return array


def with_lasting_choice(machine: Machine, array: Array) -> Array:
    """The same part, even after a write to what its indices were computed from."""
    choice = machine.copied(Value(INT, array.choice)).data
    assert not isinstance(choice, float)
    return replace(array, choice=choice)


def load_elements(machine: Machine, array: Array) -> list[Value]:
    """Row by row."""
    machine.spend(array.cells.size - 1)
    if isinstance(array.choice, int):
        values = list(map(machine.load, array.variables))
    else:
        values = [_chosen(machine, array, cells) for cells in _candidates(machine, array)]
    # A call later in the same expression may write the elements.
    return list(map(machine.copied, values)) if machine.mutating_subroutines else values


def store_elements(machine: Machine, array: Array, values: Sequence[Value]) -> None:
    """The values must have the elements' type. Neither they nor the array's choice may read the elements."""
    machine.spend(array.cells.size)
    if isinstance(array.choice, int):
        for cell, value in zip(array.variables, values, strict=True):
            machine.store(cell, value)
        return
    for cells, value in zip(_candidates(machine, array), values, strict=True):
        for number, cell in enumerate(cells):
            is_chosen = Value(INT, apply(operator.eq, array.choice, number)).expression
            machine.store(cell, Value(array.type, Choice(is_chosen, value.expression, machine.load(cell).expression)))


def _candidates(machine: Machine, array: Array) -> list[list[Variable]]:
    """For each element of the part, the variables among which a measurement chooses."""
    if array.type.is_real:
        machine.require_measured_reals()
    candidates: list[list[Variable]] = array.cells.reshape(len(array.cells), math.prod(array.shape)).T.tolist()
    return candidates


def _chosen(machine: Machine, array: Array, cells: list[Variable]) -> Value:
    values = list(map(machine.load, cells))
    if all(isinstance(value.data, Number) for value in values):
        table = tuple(value.expression.evaluate(0) for value in values)
        return Value(array.type, apply(partial(_looked_up, table), array.choice))
    return Value(array.type, apply(_nth, array.choice, *(value.expression for value in values)))


def _looked_up(table: tuple[int, ...], choice: int) -> int:
    return table[choice]


def _nth(choice: int, *numbers: int) -> int:
    return numbers[choice]
