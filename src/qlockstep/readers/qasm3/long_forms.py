"""Nodes for what is long and flat in the text. The reference parser would nest these as deep as they are long."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from openqasm3 import ast

_T = TypeVar("_T")


@dataclass
class OperatorChain(ast.Expression):
    """Operands that are joined from left to right. No symbol is && or ||."""

    operands: list[Any]
    symbols: list[str]


@dataclass
class ElseIfChain(ast.Statement):
    """`blocks` has one for each condition, and then that of the last `else`."""

    conditions: list[Any]
    blocks: list[list[Any]]


def balanced(parts: Sequence[_T], joined: Callable[[_T, _T], _T]) -> _T:
    """For an associative operation."""
    half = len(parts) // 2
    return joined(balanced(parts[:half], joined), balanced(parts[half:], joined)) if half else parts[0]
