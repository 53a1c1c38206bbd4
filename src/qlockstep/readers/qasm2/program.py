"""Parses a program as it is written, or else in translation."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from qiskit import qasm2

from qlockstep.circuit.model import Circuit
from qlockstep.errors import CircuitError
from qlockstep.readers.noise.model import Noise
from qlockstep.readers.qasm2.assembly import assembled
from qlockstep.readers.qasm2.checks import check_any_dialect, check_parsable
from qlockstep.readers.qasm2.gates import gates_beside_qelib1
from qlockstep.readers.qasm2.names import StandIns, is_reserved
from qlockstep.readers.qasm2.text import DECLARATION, STATEMENT, Text, whole_text
from qlockstep.readers.qasm2.translation import translate
from qlockstep.readers.qiskit.errors import InstructionError
from qlockstep.readers.qiskit.reader import read_qiskit
from qlockstep.readers.reading import Reading
from qlockstep.readers.source import Source

_PLACED_MESSAGE = re.compile(r"<input>:([0-9]+),[0-9]+: (.*)", re.DOTALL)


def with_includes(source: Source) -> Callable[[Noise | None, Any], Circuit]:
    """Reads all files now, and the program in them when the result is called."""
    return partial(_read, whole_text(source))


def _read(text: Text, noise: Noise | None, parameters: Any) -> Circuit:
    declarations = list(DECLARATION.finditer(text.code))
    check_any_dialect(text, declarations)
    gates = {declaration[2] for declaration in declarations if declaration[1] in ("gate", "opaque")}
    parser = _Parser(text, gates_beside_qelib1({declaration[2] for declaration in declarations}))
    # Most programs are standard, and a translation in Python takes longer than the parser does.
    circuit = None if any(map(is_reserved, gates)) else parser.circuit_if_valid()
    if circuit is not None:
        origins: range | list[int] = range(len(circuit.data))
    else:
        translation = translate(text, gates)
        parser = _Parser(translation.text, translation.instructions, translation.stand_ins)
        circuit, origins = assembled(parser.circuit(), translation)
    try:
        return read_qiskit(circuit, parameters, Reading(noise), names_identify_gates=True)
    except InstructionError as error:
        raise parser.error_at(origins[error.index], f"{error.name}: {error.cause}") from None


@dataclass(frozen=True)
class _Parser:
    text: Text
    instructions: list[Any]
    stand_ins: StandIns | None = None

    def circuit(self) -> Any:
        check_parsable(self.text)
        return self._parse(self.text.code)

    def circuit_if_valid(self) -> Any:
        try:
            return self.circuit()
        except CircuitError:
            return None

    def error_at(self, index: int, reason: str) -> CircuitError:
        """Qiskit keeps no lines, so this looks for the shortest start of the program that has the instruction."""
        code = self.text.code
        statements = [statement.span(1) for statement in STATEMENT.finditer(code)]
        found = bisect_left(statements, True, key=lambda span: len(self._parse(code[: span[1]]).data) > index)
        return self.text.error(self._in_own_words(reason), statements[found][0])

    def _parse(self, code: str) -> Any:
        try:
            return qasm2.loads(code, include_path=(), custom_instructions=self.instructions)
        except qasm2.QASM2Error as error:
            message = self._in_own_words(error.message)
            if placed := _PLACED_MESSAGE.match(message):
                raise self.text.error_on_line(placed[2], int(placed[1])) from None
            raise CircuitError(message, self.text.name) from None
        except RecursionError:
            raise CircuitError("an expression is nested too deeply.", self.text.name) from None

    def _in_own_words(self, message: str) -> str:
        return self.stand_ins.restored(message) if self.stand_ins else message
