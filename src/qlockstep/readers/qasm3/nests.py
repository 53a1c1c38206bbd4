"""A lower bound on what nested loops expand to, where an inner range depends on the counters around it."""

from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from typing import Any

from openqasm3 import ast

from qlockstep.circuit.limits import MAX_GATES
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.expressions import inclusive_range, type_of
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.scope import Array, Scope, Variable
from qlockstep.readers.qasm3.syntax import names_in
from qlockstep.readers.qasm3.values import INT, Value

_SEGMENTS = 8
_MOST_TRIALS = 5000


def least_size(machine: Machine, loop: Any) -> int:
    """It counts only statements that are sure to be read. 0 says nothing."""
    nests = [nest for nest in _nests(machine, loop) if len(nest) > 1]
    if not nests:
        return 0
    # An array can change under another name.
    names = names_in([inner.set_declaration for nest in nests for inner in nest])
    arrays = {name for name in names if isinstance(machine.scope.find(name), Array)}
    unknown = machine.effects(loop).assigned | machine.subroutines.keys() | arrays
    return sum(len(nest[-1].block) * _Turns(machine).of(nest) for nest in nests if _is_countable(nest, unknown))


def _nests(machine: Machine, loop: Any) -> Iterator[list[Any]]:
    """Each path down through loops over a range that run to their end."""
    effects = machine.effects(loop)
    if effects.breaks or effects.continues or effects.returns:
        return
    if isinstance(loop.set_declaration, ast.RangeDefinition):
        yield [loop]
        for inner in loop.block:
            if isinstance(inner, ast.ForInLoop):
                yield from ([loop, *nest] for nest in _nests(machine, inner))


def _is_countable(nest: Sequence[Any], unknown: Set[str]) -> bool:
    """Whether some range depends on the counters, and none on anything else that the loops change."""
    counters, depends = set[str](), False
    for loop in nest:
        names = names_in(loop.set_declaration)
        if not names.isdisjoint(unknown):
            return False
        depends |= not names.isdisjoint(counters)
        counters.add(loop.identifier.name)
        declarations = (it for it in loop.block if isinstance(it, ast.ClassicalDeclaration | ast.ConstantDeclaration))
        unknown = unknown | {it.identifier.name for it in declarations}
    return depends


class _Turns:
    """Counts the turns of a nest's innermost loop, from a few values of each counter.

    With affine ranges they are the points of a convex body. No slice between two others is smaller than both.
    """

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._trials = 0

    def of(self, nest: Sequence[Any]) -> int:
        try:
            has_wide_counters = all(type_of(self._machine, loop.type).num_bits >= 32 for loop in nest)
            return self._count(nest, has_wide_counters and _is_convex(nest), MAX_GATES)
        except CircuitError:
            # It is reported, with its own line, if the loop is reached.
            return 0

    def _count(self, nest: Sequence[Any], is_convex: bool, enough: float) -> int:
        self._trials += 1
        values = inclusive_range(self._machine, nest[0].set_declaration)[: MAX_GATES + 1]
        if len(nest) == 1 or not values or self._trials > _MOST_TRIALS:
            return len(values) if len(nest) == 1 else 0
        places = sorted({(len(values) - 1) * part // _SEGMENTS for part in range(_SEGMENTS + 1)})
        share = enough / (max(len(values) // _SEGMENTS - 1, 1) if is_convex else 1)
        total = last = self._count_at(values[0], nest, is_convex, share)
        for start, end in pairwise(places):
            if total > enough:
                break
            before, last = last, self._count_at(values[end], nest, is_convex, share)
            total += last + is_convex * (end - start - 1) * min(before, last)
        return total

    def _count_at(self, value: int, nest: Sequence[Any], is_convex: bool, enough: float) -> int:
        machine, outer = self._machine, self._machine.scope
        counter = Variable(nest[0].identifier.name, type_of(machine, nest[0].type))
        counter.known = machine.converted(Value(INT, value), counter.type).known("a counter")
        if counter.known != value or counter.type.name not in ("int", "uint"):
            return 0
        machine.scope = Scope(outer, None, {counter.name: counter})
        try:
            return self._count(nest[1:], is_convex, enough)
        finally:
            machine.scope = outer


def _is_convex(nest: Sequence[Any]) -> bool:
    """In three loops or more, a factor or a step could leave the points on some slices alone."""
    counters, ranges = {loop.identifier.name for loop in nest}, [loop.set_declaration for loop in nest]
    bounds = [bound for it in ranges for bound in (it.start, it.end) if _degree(bound, counters)]
    if any(_degree(it.step, counters) for it in ranges) or any(_degree(bound, counters) > 1 for bound in bounds):
        return False
    has_steps = any(it.step for it in ranges[1:])
    return len(nest) == 2 or (not has_steps and all(_is_shifted_counter(bound, counters) for bound in bounds))


def _is_shifted_counter(node: Any, counters: Set[str]) -> bool:
    if not isinstance(node, ast.BinaryExpression):
        return isinstance(node, ast.Identifier)
    varying = [side for side in (node.lhs, node.rhs) if _degree(side, counters)]
    return node.op.name in ("+", "-") and len(varying) == 1 and _is_shifted_counter(varying[0], counters)


def _degree(node: Any, counters: Set[str]) -> int:
    """As a polynomial in the counters. 2 stands for anything that is not affine."""
    if names_in(node).isdisjoint(counters):
        return 0
    match node:
        case ast.Identifier():
            return 1
        case ast.UnaryExpression() if node.op.name == "-":
            return _degree(node.expression, counters)
        case ast.BinaryExpression() if node.op.name in ("+", "-", "*"):
            left, right = _degree(node.lhs, counters), _degree(node.rhs, counters)
            return left + right if node.op.name == "*" else max(left, right)
    return 2
