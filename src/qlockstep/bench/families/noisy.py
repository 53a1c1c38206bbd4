"""Circuits under the noise of a made-up device.

Those with shots end where they began, so that the share of shots that come back shows whether the noise was there.
"""

import math
from itertools import pairwise

from numpy.random import Generator
from qiskit import QuantumCircuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import InstructionProperties

from qlockstep.bench.families.experiment import Experiment
from qlockstep.bench.families.variational import ring_terms
from qlockstep.bench.job import Energy


def noisy_energy(qubits: int, rng: Generator) -> Experiment:
    """The exact energy after 8 layers, with relaxation and depolarizing noise."""
    circuit = _layers(qubits, rng.uniform(0, math.tau, (8, qubits, 2)).tolist())
    return Experiment("noisy_energy", circuit, Energy(ring_terms(qubits, rng)), _device(qubits))


def noisy_echo(qubits: int, rng: Generator) -> Experiment:
    """4 layers and their inverse, with relaxation, depolarizing noise and readout errors."""
    return Experiment("noisy", _echo(qubits, rng.uniform(0, math.tau, (4, qubits, 2)).tolist()), noise=_device(qubits))


def noisy_clifford(qubits: int, rng: Generator) -> Experiment:
    """The same with Clifford gates and no relaxation, so that all noise is Pauli noise."""
    device = _device(qubits)
    device.target.qubit_properties = None
    for name in device.target.operation_names:
        for wires, known in device.target[name].items():
            device.target.update_instruction_properties(name, wires, InstructionProperties(error=known and known.error))
    return Experiment("noisy", _echo(qubits, (rng.integers(0, 4, (4, qubits, 2)) * math.pi / 2).tolist()), noise=device)


def _device(qubits: int) -> GenericBackendV2:
    return GenericBackendV2(qubits, coupling_map=list(map(list, pairwise(range(qubits)))), seed=1)


def _layers(qubits: int, angles: list[list[list[float]]]) -> QuantumCircuit:
    """In the device's own gates: a rotation of each qubit, then CX on every edge of the line."""
    circuit = QuantumCircuit(qubits)
    for layer in angles:
        for qubit, pair in enumerate(layer):
            for angle in pair:
                circuit.sx(qubit)
                circuit.rz(angle, qubit)
        for low in [*range(0, qubits - 1, 2), *range(1, qubits - 1, 2)]:
            circuit.cx(low, low + 1)
    return circuit


def _echo(qubits: int, angles: list[list[list[float]]]) -> QuantumCircuit:
    circuit = _layers(qubits, angles)
    for step in circuit.inverse().data:
        if step.name == "sxdg":
            circuit.x(step.qubits)
            circuit.sx(step.qubits)
        else:
            circuit.append(step)
    return circuit.measure_all(inplace=False)
