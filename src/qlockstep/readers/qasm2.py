"""Reads OpenQASM 2 with Qiskit's parser, after refusing what would exhaust or crash it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from qiskit import qasm2
from qiskit.circuit.library import IGate

from qlockstep.circuit.limits import MAX_GATES, check_declared, check_nesting, check_size
from qlockstep.circuit.model import Circuit
from qlockstep.errors import CircuitError
from qlockstep.readers.noise.model import Noise
from qlockstep.readers.qiskit.errors import InstructionError
from qlockstep.readers.qiskit.reader import read_qiskit
from qlockstep.readers.reading import Reading
from qlockstep.readers.source import Includes, Source, unexpected_character

# The parser recurses on the native stack, at most once for each operator or bracket of a statement.
MAX_OPERATORS = 1000

_INCLUDE = re.compile(r'\binclude\s*"(?!qelib1\.inc")([^"\n]*)"\s*;')
_DECLARATION = re.compile(r"\b(gate|opaque|qreg|creg)\s+(\w+)(?:\s*\[\s*0*([0-9]+))?")
# This is how Qiskit exports a delay.
_OPAQUE_DELAY = re.compile(r"\bopaque(\s+delay(?:_[0-9]+)?\s*\(\s*\w+\s*\)\s*\w+\s*);")
_STATEMENT = re.compile(r"\s*+([^;{]*+(?:;|\{[^}]*+\}?|$))")
_WHOLE_OPERAND = re.compile(r"\b(\w++)\s*+[,;]")
_NOT_ASCII = re.compile(r"[^\t\n -~]")
# The parser panics on an index or version that does not fit 64 bits.
_HUGE_INTEGER = re.compile(r"(?:\[\s*|OPENQASM\s+(?:[0-9]+\.)?)[0-9]{19}")
_PLACED_MESSAGE = re.compile(r"<input>:([0-9]+),[0-9]+: (.*)", re.DOTALL)


class _Piece(NamedTuple):
    """A stretch of one file, without comments."""

    source: str | None
    first_line: int
    code: str


def with_includes(source: Source) -> Callable[[Noise | None, Any], Circuit]:
    """Reads all files now, and the program in them when the result is called."""
    return partial(_read, list(_pieces([source], Includes())))


def _read(pieces: list[_Piece], noise: Noise | None, parameters: Any) -> Circuit:
    program = _Program(pieces)
    program.check()
    circuit = program.parse()
    try:
        return read_qiskit(circuit, parameters, Reading(noise), names_identify_gates=True)
    except InstructionError as error:
        raise program.error(f"{error.name}: {error.cause}", program.offset_of_instruction(error.index)) from None


def _pieces(chain: list[Source], includes: Includes) -> Iterator[_Piece]:
    source = chain[-1]
    code = source.without_comments()
    start, line = 0, 1
    for include in _INCLUDE.finditer(code):
        yield _Piece(source.name, line, code[start : include.start()])
        line += code.count("\n", start, include.end())
        start = include.end()
        try:
            check_nesting(len(chain))
            included = includes.read(include[1], chain)
        except CircuitError as error:
            raise CircuitError(error.reason, source.name, line) from None
        yield from _pieces([*chain, included], includes)
    yield _Piece(source.name, line, code[start:])


class _Program:
    """A program with its includes written out, so that the checks see all that the parser does."""

    def __init__(self, pieces: list[_Piece]) -> None:
        self._pieces = pieces
        self._code = _OPAQUE_DELAY.sub(r"gate\1{}", "\n".join(piece.code for piece in self._pieces))
        self._declarations = list(_DECLARATION.finditer(self._code))

    def check(self) -> None:
        if character := _NOT_ASCII.search(self._code):
            raise self.error(unexpected_character(character[0]), character.start())
        self._check_broadcasts(self._checked_register_sizes())
        if integer := _HUGE_INTEGER.search(self._code):
            raise self.error("the integer is too large.", integer.end())
        offset = 0
        for statement in self._code.split(";"):
            offset += len(statement) + 1
            if len(statement) > MAX_OPERATORS and sum(map(statement.count, "(+-*/^")) > MAX_OPERATORS:
                raise self.error(f"a statement may hold at most {MAX_OPERATORS:,} operators and brackets.", offset - 1)

    def parse(self, end: int | None = None) -> Any:
        try:
            return qasm2.loads(self._code[:end], include_path=(), custom_instructions=self._assumed_gates())
        except qasm2.QASM2Error as error:
            if placed := _PLACED_MESSAGE.match(error.message):
                raise self._error_on_line(placed[2], int(placed[1])) from None
            raise CircuitError(error.message, self._pieces[0].source) from None
        except RecursionError:
            raise CircuitError("an expression is nested too deeply.", self._pieces[0].source) from None

    def offset_of_instruction(self, index: int) -> int:
        """Qiskit keeps no lines, so this looks for the shortest start of the program that has the instruction."""
        statements = [statement.span(1) for statement in _STATEMENT.finditer(self._code)]
        found = bisect_left(statements, True, key=lambda span: len(self.parse(span[1]).data) > index)
        return statements[found][0]

    def error(self, reason: str, offset: int) -> CircuitError:
        return self._error_on_line(reason, self._code.count("\n", 0, offset) + 1)

    def _error_on_line(self, reason: str, line: int) -> CircuitError:
        for piece in self._pieces:
            num_lines = piece.code.count("\n") + 1
            if line <= num_lines:
                break
            line -= num_lines
        return CircuitError(reason, piece.source, piece.first_line + line - 1)

    def _assumed_gates(self) -> list[Any]:
        """The gates that exporters assume in qelib1.inc, except those whose names the program takes for itself.

        No name may be both: the parser would number it once and list it twice, and each later gate would be another.
        """
        declared = {declaration[2] for declaration in self._declarations}
        idle = [
            qasm2.CustomInstruction("id", 0, 1, IGate),
            qasm2.CustomInstruction("u0", 1, 1, lambda duration: IGate(), builtin=True),
        ]
        extended = [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.builtin and gate.name != "u0"]
        return [gate for gate in idle + extended if gate.name not in declared]

    def _checked_register_sizes(self) -> dict[str, int]:
        sizes = {}
        totals = {"qreg": 0, "creg": 0}
        for declaration in self._declarations:
            keyword, name, digits = declaration.groups()
            if keyword in totals and digits:
                # Twenty digits are over any limit, and int() refuses thousands.
                sizes[name] = int(digits[:20])
                totals[keyword] += sizes[name]
                try:
                    check_declared(totals["qreg"], totals["creg"])
                except CircuitError as error:
                    raise self.error(error.reason, declaration.start()) from None
        return sizes

    def _check_broadcasts(self, sizes: dict[str, int]) -> None:
        if self._code.count(";") * max(sizes.values(), default=1) <= MAX_GATES:
            return
        total = 0
        for statement in _STATEMENT.finditer(self._code):
            if "{" not in statement[1]:
                total += max((sizes.get(name, 1) for name in _WHOLE_OPERAND.findall(statement[1])), default=1)
            try:
                check_size(total)
            except CircuitError as error:
                raise self.error(error.reason, statement.start(1)) from None
