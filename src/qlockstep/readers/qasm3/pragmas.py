"""Runs the pragmas whose meaning is known, and refuses all others."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
from openqasm3 import ast

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.modifiers import moved
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import NOT_UNITARY, check_distinct, first_non_unitary
from qlockstep.readers.noise.operations import gates_of, operation
from qlockstep.readers.qasm3.braket_noise import CHANNELS
from qlockstep.readers.qasm3.expressions import evaluate, qubits_of
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.parse import parse
from qlockstep.readers.qasm3.values import real
from qlockstep.readers.source import Source

# These only instruct a compiler.
_FOR_COMPILERS = re.compile(r"braket verbatim|qdk\.qir\.profile \w+")
_WITH_MATRICES = re.compile(r"braket (?:noise (?=kraus)|(?=unitary))(unitary|kraus) ?\(([^()]*)\)(.*)")
_NOISE = re.compile(r"braket noise (\w+)(.*)")
_RESULT_OF_STATE = re.compile(
    r'braket result (?:state_vector|amplitude "[01]+"(?: ?, ?"[01]+")*|(?:probability|density_matrix)(?: all| (.+))?)'
)
_RESULT_OF_OBSERVABLE = re.compile(r"braket result (?:expectation|variance|sample) (.+)")
_DIAGONAL_FACTOR = re.compile(r"[zi](?: all| ?\((.+)\))")

_NUMBER = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+"
_ENTRY = re.compile(rf" ?(-? ?{_NUMBER})(?: ?(im)| ?([-+] ?-? ?{_NUMBER}) ?im)? ?")
_BETWEEN_MATRICES = re.compile(r"\] ?\] ?, ?\[ ?\[")
_BETWEEN_ROWS = re.compile(r"\] ?, ?\[")
_OUTER_BRACKETS = re.compile(r" ?\[ ?\[(.*)\] ?\] ?")


def run_pragma(machine: Machine, node: Any) -> None:
    command = " ".join(Source(node.command).without_comments().split())
    if _FOR_COMPILERS.fullmatch(command):
        return
    if machine.frame.is_gate:
        raise CircuitError("a gate cannot hold this pragma. Move it to where the gate is used.")
    if parts := _WITH_MATRICES.fullmatch(command):
        _apply_matrices(machine, *parts.groups())
    elif parts := _NOISE.fullmatch(command):
        _apply_noise(machine, *parts.groups())
    elif parts := _RESULT_OF_STATE.fullmatch(command):
        _check_qubits(machine, parts[1])
    elif parts := _RESULT_OF_OBSERVABLE.fullmatch(command):
        _check_observable(machine, parts[1])
    elif command.startswith("braket result adjoint_gradient"):
        raise CircuitError("a program cannot ask for gradients. Remove the pragma, and run it with gradients=True.")
    else:
        raise CircuitError(
            f"the pragma {command!r:.60} is unknown, and pragmas can change what a program means. Remove it if it "
            "does not, or give its noise as a noise model."
        )


def _apply_matrices(machine: Machine, name: str, matrices: str, operands: str) -> None:
    # Braket's first qubit is the highest bit of a matrix's index.
    qubits = _listed_qubits(machine, operands)[::-1]
    machine.out.gates += moved(_gates_of_matrices(name, matrices, len(qubits)), qubits)
    if name == "unitary":
        machine.add_errors(name, qubits[::-1])


def _gates_of_matrices(name: str, text: str, width: int) -> list[Gate]:
    inner = _OUTER_BRACKETS.fullmatch(text)
    if inner is None:
        raise CircuitError("write each matrix of the pragma as a list of rows, such as [[0, 1], [1, 0]].")
    matrices = [
        [list(map(_entry, row.split(","))) for row in _BETWEEN_ROWS.split(matrix)]
        for matrix in _BETWEEN_MATRICES.split(inner[1])
    ]
    checked = operation(name, width, matrices)
    if name == "unitary" and first_non_unitary([np.array(matrices[0])]) is not None:
        raise CircuitError(NOT_UNITARY)
    return gates_of(checked)


def _entry(text: str) -> complex:
    parts = _ENTRY.fullmatch(text)
    if parts is None:
        raise CircuitError(f"{text.strip()!r:.40} is not an entry of a matrix. Write numbers such as 0.6 - 0.8im.")
    return complex(0, _signed(parts[1])) if parts[2] else complex(_signed(parts[1]), _signed(parts[3] or "0"))


def _signed(text: str) -> float:
    digits = text.lstrip("+- ")
    return -float(digits) if text.removesuffix(digits).count("-") % 2 else float(digits)


def _apply_noise(machine: Machine, name: str, rest: str) -> None:
    if name not in CHANNELS:
        raise CircuitError(f"{name:.40} is not one of Braket's channels, which are {', '.join(CHANNELS)} and kraus.")
    channel, call = CHANNELS[name], _as_call(rest)
    probabilities = tuple(real(evaluate(machine, argument), "a probability") for argument in call.arguments)
    qubits = _qubits(machine, call)
    if (len(probabilities), len(qubits)) != (channel.num_probabilities, channel.width):
        raise CircuitError(f"{name} takes {channel.num_probabilities} probabilities and {channel.width} qubits.")
    if not all(0 <= probability <= 1 for probability in probabilities):
        raise CircuitError(f"the probabilities of {name} must be from 0 to 1.")
    key = f"#{name}", repr(probabilities)
    if key not in machine.expansions:
        machine.expansions[key] = channel.build(*probabilities)
    machine.out.gates += moved(machine.expansions[key], qubits)


def _check_observable(machine: Machine, observable: str) -> None:
    for text in observable.split("@"):
        factor = _DIAGONAL_FACTOR.fullmatch(text.strip())
        if factor is None:
            raise CircuitError(
                "for this result Braket measures in another basis than Z, so its counts would differ from ours. "
                "Remove the pragma, and pass the observable as observables=, or --observable."
            )
        _check_qubits(machine, factor[1])


def _check_qubits(machine: Machine, operands: str | None) -> None:
    """The caller chooses the outputs, but a misspelt qubit in a request for one is still an error."""
    if operands:
        _listed_qubits(machine, operands)


@lru_cache(maxsize=1024)
def _as_call(text: str, arguments: str = "") -> Any:
    """Arguments and qubits are written as those of a gate."""
    try:
        statements = parse(Source(f"_{arguments} {text};"))
    except CircuitError:
        statements = []
    if len(statements) != 1 or not isinstance(statements[0], ast.QuantumGate) or statements[0].duration:
        raise CircuitError(f"the pragma must end in a list of qubits, with no ';', not in {text.strip()!r:.60}.")
    return statements[0]


def _listed_qubits(machine: Machine, operands: str) -> tuple[int, ...]:
    # The empty brackets leave no room for arguments.
    return _qubits(machine, _as_call(operands, "()"))


def _qubits(machine: Machine, call: Any) -> tuple[int, ...]:
    qubits = tuple(qubit for operand in call.qubits for qubit in qubits_of(machine, operand).indices)
    check_distinct(qubits)
    return qubits
