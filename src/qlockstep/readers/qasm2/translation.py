"""Rewrites the exporters' dialects as OpenQASM 2 that Qiskit's parser takes, with every line in its place.

A gate or register that the parser would refuse gets a name that stands in for it. A condition or an assignment becomes
a numbered marker, which `assembly` turns back. What is not understood is left as it is, for the parser to refuse.
"""

import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from qiskit import circuit as qk
from qiskit import qasm2

from qlockstep.circuit.model import Store
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm2.classical import Condition, Registers, outside_call
from qlockstep.readers.qasm2.gates import HEADERS, Assumed, assumed_gate
from qlockstep.readers.qasm2.names import StandIns, is_reserved
from qlockstep.readers.qasm2.text import DECLARATION, Text

_PART = re.compile(r"(\s*+)([^;{}]*+)([;{}]|\Z)")
_IF = re.compile(r"if\s*+\(([^()]*+)\)(.*)", re.DOTALL)
_ASSIGNMENT = re.compile(r"([^()=]*+)=(?!=)(.*)", re.DOTALL)
_CALL = re.compile(r"([A-Za-z_]\w*+)(\s*+\(.*\))?([^()]*+)", re.DOTALL)
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_HEADER = re.compile(r'include\s*"([^"]*)"\s*')
_DEFINITION = re.compile(r"\bgate\s++(\w++)\s*+\(((?:\s*+param[0-9]++\s*+,?+)++)\)[\w\s,]*+\{([^{}]*+)\}")
_EXPORTED_PARAMETER = re.compile(r"\bparam[0-9]")
_DELAY = re.compile(r"delay(_[0-9]+)?")
_OF_THE_LANGUAGE = frozenset({"OPENQASM", "U", "CX", "barrier", "if", "include", "measure", "reset"})
_RUNTIME_CALLS = frozenset({"extern", "RNGseed", "RNGbound", "RNGindex"})


@dataclass
class Translation:
    """`markers` holds what each numbered marker stands for. The first, None, ends the statement of a condition."""

    text: Text
    stand_ins: StandIns
    instructions: list[Any] = field(default_factory=list)
    markers: list[Condition | Store | None] = field(default_factory=lambda: [None])
    # The program's name for each of its gates that has another for the parser.
    own_names: dict[str, str] = field(default_factory=dict)
    resetting_gates: set[str] = field(default_factory=set)


def translate(text: Text, own_gates: set[str]) -> Translation:
    return _Translator(text, own_gates).translate()


class _Translator:
    def __init__(self, text: Text, own_gates: set[str]) -> None:
        self._text = text
        self._names = StandIns(text.code)
        self._out = Translation(text, self._names)
        self._own = {name: self._names.of_gate(name) if is_reserved(name) else name for name in own_gates}
        self._out.own_names = {stand_in: name for name, stand_in in self._own.items() if stand_in != name}
        self._unused_arguments = _unused_arguments(text.code)
        self._headers: set[str] = set()
        self._registers: set[str] = set()
        self._classical = Registers()
        self._assumed = {self._names.of_marker(): Assumed(1, 0, partial(_marker, self._names.of_marker()))}
        # The gate whose body is being read.
        self._gate: str | None = None

    def translate(self) -> Translation:
        code = _PART.sub(self._part, self._text.code)
        self._out.text = replace(self._text, code=code)
        self._out.instructions = [
            qasm2.CustomInstruction(name, *gate, builtin=True) for name, gate in self._assumed.items()
        ]
        return self._out

    def _part(self, part: re.Match[str]) -> str:
        space, statement, end = part.groups()
        try:
            translated = self._statement(statement, end, part.start(2))
        except CircuitError as error:
            raise self._text.error(error.reason, part.start(2)) from None
        if end == "}":
            self._gate = None
        return space + translated + "\n" * (statement.count("\n") - translated.count("\n"))

    def _statement(self, statement: str, end: str, offset: int) -> str:
        if declaration := DECLARATION.match(statement):
            return self._declaration(declaration, has_body=end == "{") + end
        if self._gate is not None:
            return self._operation(statement) + end
        if end == ";" and (header := _HEADER.fullmatch(statement)) and header[1] in HEADERS:
            self._headers.add(header[1])
            return ""
        if conditional := _IF.fullmatch(statement):
            marker = self._marked(self._classical.condition(conditional[1]))
            inner = conditional[2].lstrip()
            if end != ";" or not inner or DECLARATION.match(inner) or _IF.match(inner):
                raise CircuitError("`if` takes one gate, measurement, reset or assignment, and a semicolon after it.")
            lines = "\n" * statement.count("\n", 0, len(statement) - len(inner))
            return f"{marker};{lines}{self._conditionable(inner, offset)};{self._names.of_marker()}(0);"
        return self._conditionable(statement, offset) + end

    def _declaration(self, declaration: re.Match[str], has_body: bool) -> str:
        keyword, name, size = declaration.groups()
        if keyword in ("gate", "opaque"):
            stand_in = self._own.get(name, name)
            self._gate = stand_in if has_body else None
        else:
            # Exporters name registers x or t, though gates and registers share one scope.
            stand_in = self._names.of_register(name) if _NAME.match(name) else name
            self._registers.add(name)
            if keyword == "creg" and size:
                self._classical.declare(name, int(size))
        return declaration.string[: declaration.start(2)] + stand_in + declaration.string[declaration.end(2) :]

    def _conditionable(self, statement: str, offset: int) -> str:
        if assignment := _ASSIGNMENT.fullmatch(statement):
            placed = partial(self._text.error, offset=offset)
            return self._marked(self._classical.assignment(assignment[1], assignment[2], placed))
        return self._operation(statement)

    def _marked(self, meaning: Condition | Store) -> str:
        self._out.markers.append(meaning)
        return f"{self._names.of_marker()}({len(self._out.markers) - 1})"

    def _operation(self, statement: str) -> str:
        call = _CALL.fullmatch(statement)
        if call is None:
            return statement
        name, arguments, operands = call[1], call[2] or "", call[3]
        if self._gate is None:
            if name == "barrier" and operands.strip():
                # pytket lists classical bits too.
                qubits = [operand for operand in operands.split(",") if not self._classical.has(operand)]
                operands = " " + ",".join(qubits)
            operands = _NAME.sub(self._register, operands)
        elif name == "reset" or self._own.get(name) in self._out.resetting_gates:
            self._out.resetting_gates.add(self._gate)
            if name == "reset":
                return self._assume(name, Assumed(0, 1, qk.Reset)) + arguments + operands
        if name in self._own:
            if name in self._unused_arguments and arguments:
                arguments = self._unused_arguments[name] + "\n" * arguments.count("\n")
            return self._own[name] + arguments + operands
        if name in _OF_THE_LANGUAGE:
            return name + arguments + operands
        return self._assumed_call(name, arguments, operands)

    def _assumed_call(self, name: str, arguments: str, operands: str) -> str:
        num_angles = arguments.count(",") + 1 if arguments.strip("() \t\n") else 0
        qubits = operands.split(",") if operands.strip() else []
        gate = assumed_gate(name, num_angles, len(qubits), self._headers)
        if gate is None:
            if name in _RUNTIME_CALLS or (not qubits and any(map(self._classical.has, _NAME.findall(arguments)))):
                raise outside_call(name)
            if not name[0].islower():
                raise CircuitError(f"'{name}' is not defined. Check its spelling, or define it with `gate`.")
            return name + arguments + operands
        stand_in = self._assume(name, gate)
        if name == "id" and not num_angles:
            # PennyLane writes one identity for any number of qubits.
            return ";".join(f"{stand_in} {qubit}" for qubit in qubits)
        return stand_in + arguments + operands

    def _assume(self, name: str, gate: Assumed) -> str:
        stand_in = self._names.of_assumed_gate(name, gate.num_qubits)
        self._assumed[stand_in] = gate
        return stand_in

    def _register(self, name: re.Match[str]) -> str:
        return self._names.of_register(name[0]) if name[0] in self._registers else name[0]


def _marker(name: str, number: float) -> Any:
    return qk.Instruction(name, 0, 0, [number])


def _unused_arguments(code: str) -> dict[str, str]:
    """Zeros for the calls of each gate that Qiskit exported with its numbers already in the body.

    It writes the arguments all the same, and they may be complex amplitudes or the letters of a label.
    """
    return {
        name: f"({','.join('0' * parameters.count('param'))})"
        for name, parameters, body in _DEFINITION.findall(code)
        if not _EXPORTED_PARAMETER.search(body) and not _DELAY.fullmatch(name)
    }
