"""What names mean."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

from qlockstep.circuit.classical import Expression
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.values import FLOAT, Number, Type

# A variable's value; or the few numbers that its clbits can spell; or None if reading can tell nothing.
Held = Number | frozenset[int] | None


@dataclass(eq=False)
class Variable:
    """Once there are `clbits`, they always hold the value, even where it is `known`."""

    name: str
    type: Type
    held: Held = 0
    clbits: tuple[int, ...] | None = None
    is_constant: bool = False
    # Another name can write the clbits, so the value is never taken as known.
    is_aliased: bool = False

    @property
    def known(self) -> Number | None:
        return None if isinstance(self.held, frozenset) else self.held

    @known.setter
    def known(self, value: Number | None) -> None:
        self.held = value


@dataclass(frozen=True, eq=False)
class Array:
    """An array or a part of one, down to a single element, which has no dimensions.

    `cells` are its variables, with one more axis in front. That has the parts among which indices that depend on
    measurements make their `choice`.
    """

    name: str
    type: Type
    cells: NDArray[Any]
    choice: int | Expression = 0
    is_readonly: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape[1:]

    @property
    def variables(self) -> list[Variable]:
        variables: list[Variable] = self.cells.ravel().tolist()
        return variables


class Qubits(NamedTuple):
    indices: tuple[int, ...]
    is_register: bool


class Duration:
    """Durations only time a program, so their values are never worked out."""


class Definition(NamedTuple):
    """A gate or subroutine. `size` estimates the operations of one call. A gate's `scope` has its qubits."""

    node: Any
    source: str | None
    size: int
    scope: "Scope | None" = None


Symbol = Variable | Array | Qubits | Duration


@dataclass
class Scope:
    """`owner` is "gate" or "subroutine" for the outermost scope of one, which hides most global names.

    Where the names of qubits always mean the same, `calls` keeps the gate calls that have been checked.
    """

    parent: "Scope | None"
    owner: str | None = None
    symbols: dict[str, Symbol] = field(default_factory=dict)
    calls: dict[Hashable, Any] | None = None

    def declare(self, name: str, symbol: Symbol) -> None:
        if name in self.symbols:
            raise CircuitError(f"{name} is already declared.")
        self.symbols[name] = symbol

    def find(self, name: str) -> Symbol | None:
        if (symbol := self.symbols.get(name)) is not None or self.parent is None:
            return symbol
        symbol = self.parent.find(name)
        if self.owner and isinstance(symbol, Variable) and not symbol.is_constant:
            return None
        if self.owner and isinstance(symbol, Array) and not symbol.is_readonly:
            return None
        return None if self.owner == "gate" and isinstance(symbol, Qubits) else symbol

    def get(self, name: str) -> Symbol:
        if (symbol := self.find(name)) is not None:
            return symbol
        scope: Scope | None = self
        while scope is not None:
            if name in scope.symbols:
                raise CircuitError(f"{name} is global, so this definition cannot see it. Pass it as an argument.")
            scope = scope.parent
        raise CircuitError(f"{name} is not declared.")


def global_scope() -> Scope:
    values = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau, "euler": math.e, "\u2107": math.e}
    built_in = Scope(None, None, {name: Variable(name, FLOAT, x, is_constant=True) for name, x in values.items()})
    return Scope(built_in, calls={})
