"""Parses the plain expressions of flat statements into the nodes that the reference parser would give."""

import re
from typing import Any

from openqasm3 import ast

from qlockstep.readers.qasm3.reference_parser import KEYWORDS

# Qiskit keeps Greek letters in the names of parameters.
_LETTERS = "A-Za-z_\u0391-\u03a1\u03a3-\u03a9\u03b1-\u03c9"
NAME = rf"[{_LETTERS}][{_LETTERS}0-9]*+"
FLOAT = r"(?:[0-9]++\.[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+|[0-9]++[eE][-+]?[0-9]++"

# The groups are a float, an integer, a name and any other symbol. ++ is one, so that it is not taken for two signs.
_TOKEN = re.compile(rf"({FLOAT})|([0-9]{{1,30}})|({NAME})|(\*\*|\+\+|<<|>>|&&|\|\||[<>=!]=|[^ \t\n])")
_END = ("", "", "", "")

# From the loosest to the tightest. Signs bind between the last two.
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %", "**"]
_BINARY = {symbol: (level, ast.BinaryOperator[symbol]) for level, it in enumerate(_LEVELS) for symbol in it.split()}
_POWER = len(_LEVELS) - 1
_UNARY = {symbol: ast.UnaryOperator[symbol] for symbol in "-!~"}

# Far below what the reference parser takes, so that it alone decides what is nested too deeply.
_MAX_TOKENS = 400
_MAX_DEPTH = 30


class NotFlatError(Exception):
    """The text is left to the reference parser, which may well accept it."""


def identifier(name: str) -> ast.Identifier:
    if name in KEYWORDS:
        raise NotFlatError
    return ast.Identifier(name)


def expression_list(text: str) -> list[Any]:
    tokens = _TOKEN.findall(text)
    if len(tokens) > _MAX_TOKENS:
        raise NotFlatError
    return _Parser(tokens).listed(closing="", depth=0) if tokens else []


class _Parser:
    def __init__(self, tokens: list[tuple[str, ...]]) -> None:
        # The next token is the last.
        self._tokens = [_END, *reversed(tokens)]

    def listed(self, closing: str, depth: int) -> list[Any]:
        expressions = [self._expression(0, depth)]
        while self._takes(","):
            expressions.append(self._expression(0, depth))
        if not (self._takes(closing) if closing else self._tokens[-1] is _END):
            raise NotFlatError
        return expressions

    def _takes(self, symbol: str) -> bool:
        if is_next := self._tokens[-1][3] == symbol:
            self._tokens.pop()
        return is_next

    def _expression(self, least_level: int, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise NotFlatError
        left = self._operand(depth)
        while (binary := _BINARY.get(self._tokens[-1][3])) and binary[0] >= least_level:
            self._tokens.pop()
            level, operator = binary
            depth += 1
            # Only ** groups from the right.
            left = ast.BinaryExpression(operator, left, self._expression(min(level + 1, _POWER), depth))
        return left

    def _operand(self, depth: int) -> Any:
        real, integer, name, symbol = self._tokens.pop()
        if real:
            return ast.FloatLiteral(float(real))
        if integer:
            return ast.IntegerLiteral(int(integer))
        if name in ("true", "false"):
            return ast.BooleanLiteral(name == "true")
        if name and self._takes("("):
            return ast.FunctionCall(identifier(name), self.listed(")", depth + 1))
        if name and self._takes("["):
            return ast.IndexExpression(identifier(name), self.listed("]", depth + 1))
        if name:
            return identifier(name)
        if symbol in _UNARY:
            return ast.UnaryExpression(_UNARY[symbol], self._expression(_POWER, depth + 1))
        if symbol == "(":
            inner = self._expression(0, depth + 1)
            if self._takes(")"):
                return inner
        raise NotFlatError
