"""Parses the statements that exporters write, many times quicker than the reference parser and into the same nodes.

It reports no error: whatever it does not know for certain is left as text.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from openqasm3 import ast

from qlockstep.readers.qasm3.flat_expressions import FLOAT, NAME, NotFlatError, expression_list, identifier


def _pattern(text: str) -> re.Pattern[str]:
    """A space stands for any blanks, and a ~ for at least one."""
    return re.compile(text.replace(" ", r"[ \t\n]*+").replace("~", r"[ \t\n]++"))


_SIZE = r"(?: \[ ([0-9]{1,9}) \])?+"
_OPERAND = rf"(?:\$[0-9]++|{NAME}(?: \[ [0-9]{{1,9}} \])?+)"
_OPERANDS = rf"{_OPERAND}(?: , {_OPERAND})*+"
_NAMES = rf"{NAME}(?: , {NAME})*+"
# After an @ with no blank, a name is an annotation.
_MODIFIER = r"(inv|pow|ctrl|negctrl) (?:\(([^()@;]{0,100}+)\) )?@~"

# What brackets hold has a bounded length, so that a pattern which fails has not read the rest of the file.
_BLANKS = re.compile(r"(?:[ \t\n]++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_WORD = re.compile(rf"#?{NAME}")
_ONE_OPERAND = _pattern(rf"(\$[0-9]++|{NAME}){_SIZE}")
_ONE_MODIFIER = _pattern(_MODIFIER)
_CALL = _pattern(rf"({NAME}) (?:\(([^;{{}}]{{0,4000}})\) )?({_OPERANDS})?+ ;")
_MEASURE_INTO = _pattern(rf"({NAME}(?: \[ [0-9]{{1,9}} \])?+) = measure~({_OPERAND}) ;")
_MEASURE = _pattern(rf"measure~({_OPERAND})(?: -> (?!\$)({_OPERAND}))?+ ;")
_RESET = _pattern(rf"reset~({_OPERAND}) ;")
_BARRIER = _pattern(rf"barrier ({_OPERANDS})?+ ;")
_DELAY = _pattern(rf"delay \[ ({FLOAT}|[0-9]++)(dt|ns|us|ms|s) \] ({_OPERANDS})?+ ;")
_DECLARATION = _pattern(rf"(qubit|bit|input~float){_SIZE}~({NAME}) ;")
_PRAGMA = re.compile(r"#?pragma[ \t]++([^\n]++)")
_GATE = _pattern(rf"gate~({NAME}) (?:\( ({_NAMES}) \) )?({_NAMES}) (?=\{{)")
_BOX = _pattern(r"box (?=\{)")
_IF = _pattern(r"if \(((?:[^();{}]|\([^();{}]{0,100}+\)){1,1000}+)\)")

# What the end of any other statement is found by. Pragmas and annotations take the rest of their line.
_LANDMARK = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|'[^'\n]*'|@\w[^\n]*|\bin\s*+\{[^{};]*+\}|(\bpragma\b[^\n]*|[{};])""",
    re.DOTALL,
)

_MAX_DEPTH = 20


class OtherText(NamedTuple):
    text: str
    first_line: int


def flat_statements(text: str) -> list[Any]:
    """The flat statements at the top level, with an `OtherText` wherever there are others between them."""
    parser, pieces = _Parser(text), []
    # Where the text begins that no piece holds yet.
    start: tuple[int, int] | None = None
    while parser.skip_blanks():
        position, line = parser.position, parser.line
        try:
            statement = parser.statement(0)
        except NotFlatError:
            start = start or (position, line)
            parser.skip_statement(position, line)
            continue
        if start:
            pieces.append(OtherText(text[start[0] : position], start[1]))
            start = None
        pieces.append(statement)
    return [*pieces, OtherText(text[start[0] :], start[1])] if start else pieces


class _Parser:
    def __init__(self, text: str) -> None:
        self.position, self.line = 0, 1
        self._text = text
        # Only statements are asked for their line, so they can share all their parts.
        self._operands = cache(_operands)
        self._expressions = cache(expression_list)
        self._by_word: dict[str, Callable[[int], Any]] = {
            **dict.fromkeys(["pragma", "#pragma"], self._pragma),
            **dict.fromkeys(["qubit", "bit", "input"], self._declaration),
            "barrier": self._barrier,
            "box": self._box,
            "delay": self._delay,
            "gate": self._gate,
            "if": self._if,
            "measure": self._measure,
            "reset": self._reset,
        }

    def skip_blanks(self) -> bool:
        """Tells whether any text is left."""
        self._take(_BLANKS)
        return self.position < len(self._text)

    def skip_statement(self, position: int, line: int) -> None:
        """Goes to the likely end of the statement that begins there. After a wrong guess, a piece does not parse."""
        self.position, self.line, depth = position, line, 0
        for landmark in _LANDMARK.finditer(self._text, position):
            depth += (landmark[1] == "{") - (landmark[1] == "}")
            if landmark[1] and depth <= 0:
                self._go_to(landmark.end())
                return
        self._go_to(len(self._text))

    def statement(self, depth: int, is_in_gate: bool = False) -> Any:
        word, line = _WORD.match(self._text, self.position), self.line
        if word is None or depth > _MAX_DEPTH:
            raise NotFlatError
        statement = self._by_word.get(word[0], self._call_or_measurement)(depth)
        if is_in_gate and not isinstance(statement, ast.QuantumGate | ast.QuantumPhase | ast.QuantumBarrier):
            raise NotFlatError
        statement.span = ast.Span(line, 0, self.line, 0)
        return statement

    def _go_to(self, position: int) -> None:
        self.line += self._text.count("\n", self.position, position)
        self.position = position

    def _take_if_next(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self.position):
            self._go_to(found.end())
        return found

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if found := self._take_if_next(pattern):
            return found
        raise NotFlatError

    def _takes(self, symbol: str) -> bool:
        self.skip_blanks()
        if is_next := self._text.startswith(symbol, self.position):
            self.position += len(symbol)
        return is_next

    def _block(self, depth: int, is_in_gate: bool = False) -> list[Any]:
        if not self._takes("{"):
            return [self.statement(depth + 1, is_in_gate)]
        statements = []
        while not self._takes("}"):
            statements.append(self.statement(depth + 1, is_in_gate))
        return statements

    def _expression(self, text: str) -> Any:
        if len(expressions := self._expressions(text)) != 1:
            raise NotFlatError
        return expressions[0]

    def _call_or_measurement(self, depth: int) -> Any:
        if found := self._take_if_next(_MEASURE_INTO):
            return self._measurement(found[2], found[1])
        modifiers = []
        while found := self._take_if_next(_ONE_MODIFIER):
            name, argument = found.groups()
            if (name == "inv" and argument is not None) or (name == "pow" and argument is None):
                raise NotFlatError
            value = None if argument is None else self._expression(argument)
            modifiers.append(ast.QuantumGateModifier(ast.GateModifierName[name], value))
        name, arguments, operands = self._take(_CALL).groups("")
        if name == "gphase":
            return ast.QuantumPhase(modifiers, self._expression(arguments), self._operands(operands))
        if not operands:
            raise NotFlatError
        return ast.QuantumGate(modifiers, identifier(name), self._expressions(arguments), self._operands(operands))

    def _measure(self, depth: int) -> Any:
        return self._measurement(*self._take(_MEASURE).groups(""))

    def _measurement(self, qubit: str, target: str) -> Any:
        measurement = ast.QuantumMeasurement(*self._operands(qubit))
        return ast.QuantumMeasurementStatement(measurement, self._operands(target)[0] if target else None)

    def _reset(self, depth: int) -> Any:
        return ast.QuantumReset(*self._operands(self._take(_RESET)[1]))

    def _barrier(self, depth: int) -> Any:
        return ast.QuantumBarrier(self._operands(self._take(_BARRIER)[1] or ""))

    def _delay(self, depth: int) -> Any:
        length, unit, operands = self._take(_DELAY).groups("")
        return ast.DelayInstruction(ast.DurationLiteral(float(length), ast.TimeUnit[unit]), self._operands(operands))

    def _pragma(self, depth: int) -> Any:
        return ast.Pragma(self._take(_PRAGMA)[1])

    def _box(self, depth: int) -> Any:
        self._take(_BOX)
        return ast.Box(None, self._block(depth))

    def _if(self, depth: int) -> Any:
        condition = self._expression(self._take(_IF)[1])
        then = self._block(depth)
        self.skip_blanks()
        word = _WORD.match(self._text, self.position)
        has_else = word is not None and word[0] == "else" and self._takes("else")
        return ast.BranchingStatement(condition, then, self._block(depth) if has_else else [])

    def _declaration(self, depth: int) -> Any:
        if depth:
            raise NotFlatError
        keyword, digits, name = self._take(_DECLARATION).groups()
        size = ast.IntegerLiteral(int(digits)) if digits else None
        if keyword == "qubit":
            return ast.QubitDeclaration(identifier(name), size)
        if keyword == "bit":
            return ast.ClassicalDeclaration(ast.BitType(size), identifier(name))
        return ast.IODeclaration(ast.IOKeyword["input"], ast.FloatType(size), identifier(name))

    def _gate(self, depth: int) -> Any:
        if depth:
            raise NotFlatError
        name, *lists = self._take(_GATE).groups("")
        arguments, qubits = ([identifier(word) for word in _WORD.findall(names)] for names in lists)
        return ast.QuantumGateDefinition(identifier(name), arguments, qubits, self._block(depth, is_in_gate=True))


def _operands(text: str) -> list[Any]:
    return [
        ast.IndexedIdentifier(identifier(name), [[ast.IntegerLiteral(int(index))]]) if index else identifier(name)
        for name, index in _ONE_OPERAND.findall(text)
    ]
