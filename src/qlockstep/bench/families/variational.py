"""Circuits with parameters, for sweeps of an energy and for its gradient."""

from collections.abc import Callable
from itertools import count

from numpy.random import Generator
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from qlockstep.bench.families.experiment import Experiment
from qlockstep.bench.job import Energy

Steps = list[tuple[str, tuple[int, ...], int | None]]


def ring_terms(qubits: int, rng: Generator) -> tuple[tuple[str, tuple[int, ...], float], ...]:
    """XX, YY and ZZ on a ring, with random weights."""
    pairs = [(qubit, (qubit + 1) % qubits) for qubit in range(qubits)]
    return tuple((2 * letter, pair, float(rng.normal())) for pair in pairs for letter in "XYZ")


def _ladder(qubits: int) -> Steps:
    """8 layers of RY, RZ and a ladder of CX, with a parameter for each rotation."""
    steps: Steps = []
    places = count()
    for _ in range(8):
        steps += [(name, (qubit,), next(places)) for qubit in range(qubits) for name in ("ry", "rz")]
        steps += [("cx", (qubit, qubit + 1), None) for qubit in range(qubits - 1)]
    return steps


def _qaoa(qubits: int) -> Steps:
    """6 rounds, whose gates share 12 parameters."""
    steps: Steps = [("h", (qubit,), None) for qubit in range(qubits)]
    for cost in range(0, 12, 2):
        steps += [("rzz", (qubit, (qubit + far) % qubits), cost) for far in (1, 3) for qubit in range(qubits)]
        steps += [("rx", (qubit,), cost + 1) for qubit in range(qubits)]
    return steps


def _family(kind: str, steps_of: Callable[[int], Steps], sets: int) -> Callable[[int, Generator], Experiment]:
    def make(qubits: int, rng: Generator) -> Experiment:
        steps, circuit = steps_of(qubits), QuantumCircuit(qubits)
        parameters = ParameterVector("angle", len({place for *_, place in steps} - {None}))
        for name, wires, place in steps:
            getattr(circuit, name)(*(() if place is None else [parameters[place]]), *wires)
        angles = tuple(map(tuple, rng.uniform(0, 3, (sets, len(parameters))).tolist()))
        return Experiment(kind, circuit, Energy(ring_terms(qubits, rng), angles, tuple(steps)))

    return make


energy = _family("energy", _ladder, 1)
energy_sweep = _family("energy", _ladder, 100)
gradient_ladder = _family("gradient", _ladder, 1)
gradient_qaoa = _family("gradient", _qaoa, 1)
