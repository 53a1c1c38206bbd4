"""Parses a file: its flat statements quickly, and the text between them with the reference parser."""

from dataclasses import replace
from typing import Any

from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.flat_statements import OtherText, flat_statements
from qlockstep.readers.qasm3.idle_arguments import with_numbers_for_idle_arguments
from qlockstep.readers.qasm3.reference_parser import parse_by_reference
from qlockstep.readers.source import Source

# The reference parser is written in Python, and needs minutes and gigabytes for more.
MAX_CHARACTERS = 8 << 20


def parse(source: Source) -> list[Any]:
    """The statements of a file."""
    if len(source.text) > MAX_CHARACTERS:
        raise CircuitError(
            f"OpenQASM 3 text is limited to {MAX_CHARACTERS >> 20} MiB. Use loops, OpenQASM 2 or a Qiskit circuit.",
            source.name,
        )
    source = replace(source, text=with_numbers_for_idle_arguments(source.text))
    pieces = flat_statements(source.text)
    if len(pieces) > 1 or not any(isinstance(piece, OtherText) for piece in pieces):
        try:
            return _joined(pieces)
        except CircuitError:
            # The fault may lie in where the text was cut. Only the whole text gives the true error.
            pass
    return parse_by_reference(source)


def _joined(pieces: list[Any]) -> list[Any]:
    statements = []
    for index, piece in enumerate(pieces):
        if isinstance(piece, OtherText):
            # With this before it, a version line that is not at the top stays an error.
            version = "OPENQASM 3;" if index else ""
            statements += parse_by_reference(Source(version + piece.text), piece.first_line)
        else:
            statements.append(piece)
    return statements
