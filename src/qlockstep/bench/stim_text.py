"""Stim circuits as text: with every digit, and with the non-Clifford gates that a `stim.Circuit` cannot hold."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import stim

from qlockstep.bench.job import NearClifford

_LINE_START = r"(?mi)(?:^|(?<=[{{}}]))[ \t]*(?:{})(?![\w])(?:\[[^\]\n]*\])?(?:\([^)\n]*\))?"
_COMMENT_OUTSIDE_TAGS = re.compile(r"(\[[^\]\n]*\])|#.*")
_ON_QUBITS = re.compile(_LINE_START.format("T|T_DAG|R_[XYZ]|R_XX|R_YY|R_ZZ|U3?|CC[XZ]|CH"))
_ON_PRODUCTS = re.compile(_LINE_START.format("R_PAULI|TPP|TPP_DAG"))


@dataclass(frozen=True)
class Pickled:
    """Comes out of a pickle as a `stim.Circuit`. Stim's own pickles round each probability to six digits."""

    circuit: stim.Circuit

    def __reduce__(self) -> tuple[Any, ...]:
        return stim.Circuit, (exact_text(self.circuit),)


def exact_text(circuit: stim.Circuit) -> str:
    text = str(circuit)
    return text if stim.Circuit(text) == circuit else "\n".join(_exact_lines(circuit))


def _exact_lines(circuit: stim.Circuit) -> Iterator[str]:
    for step in circuit:
        if isinstance(step, stim.CircuitRepeatBlock):
            yield from (f"REPEAT {step.repeat_count} {{", *_exact_lines(step.body_copy()), "}")
        elif arguments := step.gate_args_copy():
            name, _, rest = str(step).rpartition("(")
            yield f"{name}({', '.join(map(repr, arguments))}){rest.partition(')')[2]}"
        else:
            yield str(step)


def read_stim(text: str) -> stim.Circuit | NearClifford:
    """Raises Stim's own errors. It reads the sizes of a non-Clifford circuit with other gates in those places."""
    code = _COMMENT_OUTSIDE_TAGS.sub(r"\1", text)
    outline = _ON_PRODUCTS.sub("SPP", _ON_QUBITS.sub("I", code))
    circuit = stim.Circuit(outline)
    if outline == code:
        return circuit
    lines = map(str.strip, code.split("\n"))
    return NearClifford(
        "\n".join(filter(None, lines)), circuit.num_qubits, circuit.num_measurements, circuit.num_detectors
    )
