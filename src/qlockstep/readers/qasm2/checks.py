"""Refuses what would exhaust or crash Qiskit's parser."""

import re

from qlockstep.circuit.limits import MAX_GATES, check_declared, check_size
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm2.text import STATEMENT, Text
from qlockstep.readers.source import unexpected_character

# The parser recurses on the native stack, at most once for each operator or bracket of a statement.
MAX_OPERATORS = 1000
TOO_MANY_OPERATORS = f"a statement may hold at most {MAX_OPERATORS:,} operators and brackets."

_WHOLE_OPERAND = re.compile(r"\b(\w++)\s*+(?:[,;]|->)")
_NOT_ASCII = re.compile(r"[^\t\n -~]")
# The parser panics on an index or version that does not fit 64 bits.
_HUGE_INTEGER = re.compile(r"(?:\[\s*|OPENQASM\s+(?:[0-9]+\.)?)[0-9]{19}")


def check_any_dialect(text: Text, declarations: list[re.Match[str]]) -> None:
    """The checks that no translation can mend."""
    if character := _NOT_ASCII.search(text.code):
        raise text.error(unexpected_character(character[0]), character.start())
    _check_broadcasts(text, _checked_register_sizes(text, declarations))


def check_parsable(text: Text) -> None:
    if integer := _HUGE_INTEGER.search(text.code):
        raise text.error("the integer is too large.", integer.end())
    offset = 0
    for statement in text.code.split(";"):
        offset += len(statement) + 1
        if len(statement) > MAX_OPERATORS and sum(map(statement.count, "(+-*/^")) > MAX_OPERATORS:
            raise text.error(TOO_MANY_OPERATORS, offset - 1)


def _checked_register_sizes(text: Text, declarations: list[re.Match[str]]) -> dict[str, int]:
    """Those of the quantum registers, since only they repeat a statement."""
    sizes = {}
    totals = {"qreg": 0, "creg": 0}
    for declaration in declarations:
        keyword, name, digits = declaration.groups()
        if keyword in totals and digits:
            # Twenty digits are over any limit, and int() refuses thousands.
            size = int(digits[:20])
            totals[keyword] += size
            if keyword == "qreg":
                sizes[name] = size
            try:
                check_declared(totals["qreg"], totals["creg"])
            except CircuitError as error:
                raise text.error(error.reason, declaration.start()) from None
    return sizes


def _check_broadcasts(text: Text, sizes: dict[str, int]) -> None:
    if text.code.count(";") * max(sizes.values(), default=1) <= MAX_GATES:
        return
    total = 0
    for statement in STATEMENT.finditer(text.code):
        if "{" not in statement[1]:
            total += max((sizes.get(name, 1) for name in _WHOLE_OPERAND.findall(statement[1])), default=1)
        try:
            check_size(total)
        except CircuitError as error:
            raise text.error(error.reason, statement.start(1)) from None
