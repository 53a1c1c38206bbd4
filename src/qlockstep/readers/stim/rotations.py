"""The gates that clifft and tsim add to Stim's language. They pass through Stim's parser as tags on its own gates."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from qlockstep.circuit.clifford.rotations import gate_as_rotations, rotations_by
from qlockstep.circuit.gate_table import standard_gates
from qlockstep.circuit.record import PAULI_BITS, PauliProduct, PauliRotations
from qlockstep.errors import CircuitError
from qlockstep.readers.source import Source
from qlockstep.readers.stim.targets import Targets


class _Form(NamedTuple):
    """A gate of `width` 0 takes Pauli products. It is a rotation about an `axis`, or the gate table's gate `name`."""

    width: int
    angles: int = 0
    axis: str = ""
    half_turns: float = 0.0
    name: str = ""


_FORMS = {
    "T": _Form(1, axis="Z", half_turns=0.25),
    "T_DAG": _Form(1, axis="Z", half_turns=-0.25),
    "TPP": _Form(0, half_turns=0.25),
    "TPP_DAG": _Form(0, half_turns=-0.25),
    "R_PAULI": _Form(0, 1),
    **{f"R_{axis}": _Form(len(axis), 1, axis) for axis in ("X", "Y", "Z", "XX", "YY", "ZZ")},
    **dict.fromkeys(("U3", "U"), _Form(1, 3, name="u")),
    "CCZ": _Form(3, name="ccz"),
    "CCX": _Form(3, name="ccx"),
    "CH": _Form(2, name="ch"),
}
_NAMES = "|".join(_FORMS)
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# Stim lets an instruction follow a brace on the same line.
_WRITTEN = re.compile(
    rf"(?P<before>(?:\s*(?:REPEAT(?:\[[^\]]*\])?[\s0-9]*\{{|\}}))*\s*)(?P<name>{_NAMES})\b(?:\[[^\]]*\])?"
    r"(?:\((?P<angles>[^)#]*)\))?(?P<targets>[^#]*)",
    re.IGNORECASE | re.ASCII,
)
_QUBIT = re.compile(r"[0-9]+")
_PRODUCT = re.compile(r"!?[XYZ][0-9]+(?:\*!?[XYZ][0-9]+)*", re.IGNORECASE)
_OWN_TAG = rf"qlockstep ({_NAMES}) ([0-9]{{1,9}})((?: {_NUMBER})*)"
_TSIM_TAG = r"(?:S|SPP)(?:_DAG)?\[T(?::[^\]]*)?\]|(?:I\[(?:R_[XYZ]|U3)|SPP(?:_DAG)?\[R_PAULI)\([^\]]*\]"
# These search a circuit as Stim prints it.
OWN_GATE = re.compile(rf"^ *(?:I|SPP)\[{_OWN_TAG}\]", re.MULTILINE)
TSIM_GATE = re.compile(rf"^ *({_TSIM_TAG})", re.MULTILINE)
_TSIM_NAMES = {"S": "T", "S_DAG": "T_DAG", "SPP": "TPP", "SPP_DAG": "TPP_DAG"}
_TSIM_ANGLE = re.compile(rf"\s*(theta|phi|lambda)\s*=\s*({_NUMBER})\s*\*\s*pi\s*")


class AddedGate(NamedTuple):
    name: str
    half_turns: tuple[float, ...]
    line: int | None = None

    def rotations(self, words: list[str], targets: Targets) -> list[PauliRotations]:
        form = _FORMS[self.name]
        if len(self.half_turns) != form.angles or not all(map(math.isfinite, self.half_turns)):
            raise CircuitError(f"{self.name} takes {form.angles} finite angles in parentheses, in half-turns.")
        # Whole turns are taken off first, which is exact.
        angles = tuple(math.fmod(it, 2) * math.pi for it in self.half_turns or [form.half_turns])
        if not form.width:
            return rotations_by(angles[0], targets.products(words), self.line)
        groups = list(self._groups(targets.qubits(words), form.width))
        if form.axis:
            pauli = PAULI_BITS[form.axis[0]]
            products = [PauliProduct(tuple((qubit, pauli) for qubit in group)) for group in groups]
            return rotations_by(angles[0], products, self.line)
        gates = (gate for group in groups for gate in standard_gates(form.name, angles[: form.angles], group))
        return [rotations for gate in gates for rotations in gate_as_rotations(gate, self.line)]

    def _groups(self, qubits: list[int], width: int) -> Iterator[tuple[int, ...]]:
        for first in range(0, len(qubits), width):
            if len(set(group := tuple(qubits[first : first + width]))) < width:
                raise CircuitError(f"{self.name} takes {width} different qubits at a time, not {list(group)}.")
            yield group


def with_gates_as_tags(source: Source) -> Source:
    """Every line keeps its place."""
    lines = source.text.split("\n")
    for index, line in enumerate(lines):
        if match := _WRITTEN.match(line):
            try:
                lines[index] = _as_tag(match, index + 1)
            except CircuitError as error:
                raise CircuitError(error.reason, source.name, index + 1) from None
    return Source("\n".join(lines), source.path)


def added_gate(line: str, reads_tsim: bool) -> AddedGate | None:
    """The gate that a tag on this printed line stands for, if any."""
    if match := OWN_GATE.match(line):
        if line.startswith("I") == bool(_FORMS[match[1]].width):
            return AddedGate(match[1], tuple(map(float, match[3].split())), int(match[2]))
    elif reads_tsim and (match := TSIM_GATE.match(line)):
        carrier, _, tag = match[1][:-1].partition("[")
        return AddedGate(_TSIM_NAMES[carrier], ()) if tag[0] == "T" else _tsim_rotation(carrier, tag)
    return None


def _as_tag(match: re.Match[str], line: int) -> str:
    name = match["name"].upper()
    form, angles = _FORMS[name], [it.strip() for it in match["angles"].split(",")] if match["angles"] else []
    if not all(re.fullmatch(_NUMBER, it) for it in angles):
        raise CircuitError(f"the angles of {name} must be numbers, in half-turns: 0.25 stands for pi/4.")
    words = "*".join(it.strip() for it in match["targets"].split("*")).split()
    if wrong := [word for word in words if not (_QUBIT if form.width else _PRODUCT).fullmatch(word)]:
        expected = "numbers of qubits" if form.width else "Pauli products such as X0*Z1"
        raise CircuitError(f"the targets of {name} are {expected}, not {wrong[0]!r:.60}.")
    tag = " ".join(["qlockstep", name, str(line), *angles])
    return f"{match['before']}{'I' if form.width else 'SPP'}[{tag}] {' '.join(words)}"


def _tsim_rotation(carrier: str, tag: str) -> AddedGate:
    name, _, rest = tag.partition("(")
    listed, has_end, after = rest.partition(")")
    expected = ("theta", "phi", "lambda")[: _FORMS[name].angles]
    matches = list(map(_TSIM_ANGLE.fullmatch, listed.split(",")))
    angles = {match[1]: float(match[2]) for match in matches if match}
    if not has_end or after[:1] not in ("", ":") or len(matches) != len(expected) or angles.keys() != set(expected):
        example = ", ".join(f"{key}=0.3*pi" for key in expected)
        raise CircuitError(f"tsim writes this tag as {name}({example}).")
    return AddedGate(name, tuple(angles[key] * (-1 if carrier == "SPP_DAG" else 1) for key in expected))
