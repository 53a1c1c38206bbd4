"""Reads Qiskit's conditions, `expr` trees and stores."""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from qiskit.circuit import ClassicalRegister, Clbit
from qiskit.circuit.classical import expr, types

from qlockstep.circuit import operators
from qlockstep.circuit.classical import Bits, Choice, Constant, Expression, Operation
from qlockstep.circuit.model import Store
from qlockstep.errors import CircuitError

Clbits = Mapping[Any, int]

_STAYS_IN_RANGE: dict[str, Callable[[int, int], int]] = {
    "BIT_AND": operator.and_,
    "BIT_OR": operator.or_,
    "BIT_XOR": operator.xor,
    "EQUAL": operator.eq,
    "NOT_EQUAL": operator.ne,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
    "SHIFT_RIGHT": operator.rshift,
    "DIV": operators.divide,
}
_WRAPS_AROUND = {"ADD": operator.add, "SUB": operator.sub, "MUL": operator.mul}


class ExpressionReader:
    """Gives each variable clbits of its own, after those of the circuit."""

    def __init__(self, num_clbits: int) -> None:
        self._num_clbits = num_clbits
        self._variables: dict[Any, tuple[int, ...]] = {}

    def read(self, node: Any, clbits: Clbits) -> Expression:
        if isinstance(node, tuple):
            target, value = node
            if type(target) is Clbit and (clbit := clbits.get(target)) is not None:
                return Operation(operator.eq, (Bits((clbit,)), Constant(int(value))))
            return Operation(operator.eq, (self.read(target, clbits), Constant(int(value))))
        if isinstance(node, Clbit | ClassicalRegister | expr.Var):
            return Bits(self._storage(node, clbits))
        width = _width(node)
        if isinstance(node, expr.Value):
            return Constant(int(node.value))
        if isinstance(node, expr.Cast):
            operand = self.read(node.operand, clbits)
            return Operation(bool, (operand,)) if node.type.kind is types.Bool else operators.truncated(operand, width)
        if isinstance(node, expr.Index):
            operands = (self.read(node.target, clbits), self.read(node.index, clbits))
            return Operation(partial(operators.bit_at, _width(node.target)), operands)
        if isinstance(node, expr.Unary) and node.op.name in ("BIT_NOT", "LOGIC_NOT"):
            return Operation(operator.xor, (self.read(node.operand, clbits), Constant((1 << width) - 1)))
        if isinstance(node, expr.Binary):
            return _binary(node.op.name, self.read(node.left, clbits), self.read(node.right, clbits), width)
        raise CircuitError(f"the expression {node} is not supported.")

    def store(self, target: Any, value: Expression, clbits: Clbits) -> Store:
        if not isinstance(target, expr.Index):
            return Store(self._storage(target, clbits), value)
        whole = self._storage(target.target, clbits)
        index = self.read(target.index, clbits)
        if not index.clbits:
            return Store((whole[operators.position(len(whole), index.evaluate(0))],), value)
        return Store(whole, Operation(partial(operators.with_bit, len(whole)), (Bits(whole), index, value)))

    def _storage(self, node: Any, clbits: Clbits) -> tuple[int, ...]:
        if isinstance(node, expr.Var) and node.standalone:
            if node not in self._variables:
                start = self._num_clbits
                self._num_clbits += _width(node)
                self._variables[node] = tuple(range(start, self._num_clbits))
            return self._variables[node]
        storage = node.var if isinstance(node, expr.Var) else node
        bits = [storage] if isinstance(storage, Clbit) else storage
        if not all(bit in clbits for bit in bits):
            raise CircuitError(f"{storage} is not part of the circuit or block that uses it.")
        return tuple(clbits[bit] for bit in bits)


def _width(node: Any) -> int:
    if node.type.kind is types.Bool:
        return 1
    if node.type.kind is types.Uint:
        return int(node.type.width)
    raise CircuitError(f"classical values of type {node.type} are not supported. Use Bool or Uint.")


def _binary(name: str, left: Expression, right: Expression, width: int) -> Expression:
    if name == "LOGIC_AND":
        return Choice(left, right, Constant(0))
    if name == "LOGIC_OR":
        return Choice(left, Constant(1), right)
    if name == "SHIFT_LEFT":
        return Operation(partial(operators.shift_left, width), (left, right))
    if name in _WRAPS_AROUND:
        return operators.truncated(Operation(_WRAPS_AROUND[name], (left, right)), width)
    if name in _STAYS_IN_RANGE:
        return Operation(_STAYS_IN_RANGE[name], (left, right))
    raise CircuitError(f"the classical operator {name} is not supported.")
