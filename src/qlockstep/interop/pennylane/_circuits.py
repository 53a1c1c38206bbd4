"""Compiles steps as one Qiskit circuit, with a parameter for each angle, and keeps the last few."""

from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ControlledGate, Instruction, ParameterVector, library
from qiskit.circuit.classical import expr

import qlockstep as ql
from qlockstep.interop.pennylane._errors import UnsupportedError
from qlockstep.interop.pennylane._gates import RECIPES, Part, controlled, inverse, pauli_rotation
from qlockstep.interop.pennylane._steps import Step

_MOST_CIRCUITS = 64


class Structure(NamedTuple):
    """The first wire is the highest qubit, so that states have PennyLane's order.

    The clbits are the outcomes in mid-circuit, and then those of the `sampled` wires. If the structure `is_deferred`
    nothing is measured, and a condition is a control by the wires that hold its outcomes.
    """

    steps: tuple[Step, ...]
    wires: tuple[Hashable, ...]
    num_angles: int
    num_outcomes: int
    sampled: tuple[Hashable, ...]
    is_deferred: bool


def compiled_once(structure: Structure) -> ql.CompiledCircuit:
    return ql.compile(_Builder(structure).circuit)


compiled = lru_cache(_MOST_CIRCUITS)(compiled_once)


class _Builder:
    def __init__(self, structure: Structure) -> None:
        self._is_deferred = structure.is_deferred
        self._places = {wire: place for place, wire in enumerate(reversed(structure.wires))}
        self._angles: Iterator[Any] = iter(ParameterVector("angle", structure.num_angles))
        self._holders: list[int] = []
        num_clbits = 0 if structure.is_deferred else structure.num_outcomes + len(structure.sampled)
        self.circuit = QuantumCircuit(len(structure.wires), num_clbits)
        for step in structure.steps:
            self._add(step)
        for clbit, wire in enumerate(structure.sampled, structure.num_outcomes):
            self.circuit.measure(self._places[wire], clbit)

    def _add(self, step: Step) -> None:
        kind, wires, detail = step
        if kind == "measure":
            self._measure(self._places[wires[0]], *detail)
        elif kind != "if":
            self._append(self._parts(step))
        elif self._is_deferred:
            outcomes, branches, inner = detail
            parts, holders = self._parts(inner), [self._holders[outcome] for outcome in outcomes]
            for branch in branches:
                self._append(controlled(parts, tuple(zip(holders, branch, strict=True))))
            if not branches:
                # The circuit must keep the parameters.
                self._append(parts + inverse(parts))
        else:
            outcomes, branches, inner = detail
            with self.circuit.if_test(self._condition(outcomes, branches)):
                self._append(self._parts(inner))

    def _measure(self, qubit: int, resets: bool, holder: Hashable | None) -> None:
        """The `holder` is a wire that has the outcome at the end. It is the measured one if nothing else needs that."""
        circuit, clbit = self.circuit, len(self._holders)
        self._holders.append(own := qubit if holder is None else self._places[holder])
        if holder is not None and own == qubit:
            resets = False
        if own != qubit:
            circuit.cx(qubit, own)
        if self._is_deferred:
            if resets:
                circuit.cx(own, qubit)
            return
        circuit.measure(qubit, clbit)
        if resets:
            circuit.reset(qubit)
        else:
            # Without a gate after it, the measurement would be final, and outputs would be taken before it.
            circuit.z([qubit, qubit])

    def _condition(self, outcomes: Sequence[int], branches: Sequence[Sequence[int]]) -> Any:
        """Decides on the first outcome, so its depth is no more than their number."""
        if len(branches) in (0, 1 << len(outcomes)):
            return expr.lift(bool(branches))
        bit, rest = expr.lift(self.circuit.clbits[outcomes[0]]), outcomes[1:]
        sides = []
        for value, literal in enumerate((expr.logic_not(bit), bit)):
            if own := [branch[1:] for branch in branches if branch[0] == value]:
                is_all = len(own) == 1 << len(rest)
                sides.append(literal if is_all else expr.logic_and(literal, self._condition(rest, own)))
        return expr.logic_or(*sides) if len(sides) == 2 else sides[0]

    def _parts(self, step: Step) -> list[Part]:
        kind, wires, detail = step
        qubits = tuple(map(self._places.__getitem__, wires))
        if recipe := RECIPES.get(kind):
            return recipe.parts(qubits, *(next(self._angles) for _ in range(recipe.num_angles)))
        match kind:
            case "rotation":
                return pauli_rotation(detail, qubits, next(self._angles))
            case "controlled":
                return controlled(self._parts(detail[1]), tuple(zip(qubits, detail[0], strict=True)))
            case "adjoint":
                return inverse(self._parts(detail))
            case "flips":
                return [Part(library.XGate(), (qubit,)) for qubit in qubits]
        return [Part(_with_data(kind, len(qubits), detail), qubits[::-1])]

    def _append(self, parts: list[Part]) -> None:
        for gate, targets, controls in parts:
            if controls and gate.name == "kraus":
                raise UnsupportedError('A channel under a condition has no adjoint. Use diff_method="finite-diff".')
            if controls and not targets:
                (first, value), others = controls[0], controls[1:]
                flips = [] if value else [Part(library.XGate(), (first,))]
                self._append([*flips, Part(library.PhaseGate(*gate.params), (first,), others), *flips])
            elif controls:
                qubits, values = zip(*controls, strict=True)
                self.circuit.append(_under_controls(gate, values), qubits + targets, copy=False)
            else:
                self.circuit.append(gate, targets, copy=False)


def _under_controls(gate: Any, values: tuple[int, ...]) -> Any:
    """`Gate.control` would synthesise a definition, which nothing reads."""
    width, state = len(values) + gate.num_qubits, sum(value << place for place, value in enumerate(values))
    return ControlledGate("controlled", width, gate.params, None, len(values), None, state, gate)


def _with_data(kind: str, width: int, detail: Any) -> Any:
    name, data = detail if kind == "matrix" else ("DiagonalQubitUnitary", detail)
    entries, size = np.frombuffer(data, np.complex128), 1 << width
    if kind == "kraus":
        return Instruction("kraus", width, 0, list(entries.reshape(-1, size, size)))
    if kind == "state":
        return library.StatePreparation(entries)
    if kind == "diagonal" and np.allclose(abs(entries), 1):
        return library.DiagonalGate(entries)
    if kind == "matrix" and np.allclose((matrix := entries.reshape(size, size)) @ matrix.conj().T, np.eye(size)):
        return library.UnitaryGate(matrix, check_input=False)
    raise UnsupportedError(
        f"The matrix of {name} is not unitary, so it is no gate. If it is only rounded, give it in double precision."
    )
