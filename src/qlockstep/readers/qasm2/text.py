"""A program with its includes written out, and the file and line of each place in it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from qlockstep.circuit.limits import check_nesting
from qlockstep.errors import CircuitError
from qlockstep.readers.source import Includes, Source

QUANTINUUM_HEADERS = ("hqslib1.inc", "hqslib1_dev.inc")
DECLARATION = re.compile(r"\b(gate|opaque|qreg|creg)\s+(\w+)(?:\s*\[\s*0*([0-9]+))?")
STATEMENT = re.compile(r"\s*+([^;{]*+(?:;|\{[^}]*+\}?|$))")

_INCLUDE = re.compile(r'\binclude\s*"(?!qelib1\.inc")([^"\n]*)"\s*;')
# Quantinuum's own file leaves its native gates opaque, and builds the language's two primitives from them.
_COPY_OF_HEADER = re.compile(r"\b(?:opaque\s+U1q|gate\s+CX)\b")
# This is how Qiskit exports a delay.
_OPAQUE_DELAY = re.compile(r"\bopaque(\s+delay(?:_[0-9]+)?\s*\(\s*\w+\s*\)\s*\w+\s*);")


class _Piece(NamedTuple):
    """A stretch of one file, without comments."""

    source: str | None
    first_line: int
    code: str


@dataclass(frozen=True)
class Text:
    """`code` is the pieces joined, or a rewriting of them that keeps every line in its place."""

    code: str
    pieces: list[_Piece]

    @property
    def name(self) -> str | None:
        return self.pieces[0].source

    def error(self, reason: str, offset: int) -> CircuitError:
        return self.error_on_line(reason, self.code.count("\n", 0, offset) + 1)

    def error_on_line(self, reason: str, line: int) -> CircuitError:
        for piece in self.pieces:
            num_lines = piece.code.count("\n") + 1
            if line <= num_lines:
                break
            line -= num_lines
        return CircuitError(reason, piece.source, piece.first_line + line - 1)


def whole_text(source: Source) -> Text:
    """Only the includes of the known headers are left, so that the checks see all that the parser does."""
    pieces = list(_pieces([source], Includes()))
    return Text(_OPAQUE_DELAY.sub(r"gate\1{}", "\n".join(piece.code for piece in pieces)), pieces)


def _pieces(chain: list[Source], includes: Includes) -> Iterator[_Piece]:
    source = chain[-1]
    code = source.without_comments()
    start, line = 0, 1
    for include in _INCLUDE.finditer(code):
        first_line, before = line, code[start : include.start()]
        line += code.count("\n", start, include.end())
        start = include.end()
        try:
            check_nesting(len(chain))
            included = _included(include[1], chain, includes)
        except CircuitError as error:
            raise CircuitError(error.reason, source.name, line) from None
        yield _Piece(source.name, first_line, before if included else before + include[0])
        if included:
            yield from _pieces([*chain, included], includes)
    yield _Piece(source.name, line, code[start:])


def _included(name: str, chain: list[Source], includes: Includes) -> Source | None:
    """None for Quantinuum's header. Another file under that name is the program's own."""
    if name not in QUANTINUUM_HEADERS:
        return includes.read(name, chain)
    if not os.path.exists(os.path.join(os.path.dirname(chain[-1].name or ""), name)):
        return None
    included = includes.read(name, chain)
    return None if _COPY_OF_HEADER.search(included.without_comments()) else included
