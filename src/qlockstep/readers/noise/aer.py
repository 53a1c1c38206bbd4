"""Reads Aer's noise models and errors. Aer has no public way to a model's errors but to spell them all out."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from qiskit.circuit import Delay

from qlockstep.circuit.gates import Gate
from qlockstep.errors import CircuitError, RequestError
from qlockstep.readers.noise.mixtures import Term, lindblad, mixture
from qlockstep.readers.noise.model import EVERYWHERE, Error, Noise, Qubits
from qlockstep.readers.noise.operations import OF_MATRICES, Operation, checked_chances, operation
from qlockstep.readers.noise.relaxation import Relaxation


def read_model(model: Any) -> Noise:
    listed = [(name, EVERYWHERE, error) for name, error in model._default_quantum_errors.items()]
    listed += [(name, *entry) for name, own in model._local_quantum_errors.items() for entry in own.items()]
    noise = Noise(lambda: _identity(listed, noise))
    for name, qubits, error in listed:
        if not isinstance(name, str):
            raise RequestError(
                "The noise model has an error for an instruction without a label, which Aer cannot run either. "
                "Add the error under the instruction's name."
            )
        noise.errors.setdefault(name, {})[qubits] = Error(error.num_qubits, partial(error_gates, error))
    for qubits, readout in {EVERYWHERE: model._default_readout_error, **model._local_readout_errors}.items():
        if readout is not None:
            noise.readouts[qubits] = checked_chances(readout.probabilities, readout.number_of_qubits)
    for extra in model._custom_noise_passes:
        if type(extra).__name__ != "RelaxationNoisePass" or extra._ops != (Delay,) or noise.relaxation:
            raise RequestError(
                f"The noise model has a {type(extra).__name__} of its own. Run that pass on the circuit instead."
            )
        noise.relaxation = list(map(Relaxation, *(own.tolist() for own in (extra._t1s, extra._t2s, extra._p1s))))
        noise.dt = extra._dt
    return noise


def error_gates(error: Any) -> list[Gate]:
    """For a QuantumError, a PauliError or a PauliLindbladError."""
    if hasattr(error, "rates"):
        return lindblad(_pauli_terms(error.rates, error.generators))
    if hasattr(error, "paulis"):
        return mixture(_pauli_terms(error.probabilities, error.paulis), error.num_qubits)
    reader = _StepReader()
    circuits = (tuple(reader.steps(circuit, range(error.num_qubits))) for circuit in error.circuits)
    return mixture(list(map(Term, map(float, error.probabilities), circuits)), error.num_qubits)


def _identity(listed: Sequence[tuple[str, Qubits, Any]], noise: Noise) -> Hashable:
    """Aer tells errors apart by their ids too. It offers no way to change one, but hands out its own numbers."""
    errors = [
        (name, qubits, error.id, *(error.rates if hasattr(error, "rates") else error.probabilities))
        for name, qubits, error in listed
    ]
    readouts = [(qubits, chances.tobytes()) for qubits, chances in noise.readouts.items()]
    return (*errors, *readouts, *noise.relaxation, noise.dt)


def _pauli_terms(weights: Any, paulis: Any) -> list[Term]:
    """Each on its own qubits alone, since a layer's error may be as wide as a device."""
    terms = []
    for weight, letters in zip(weights.tolist(), paulis.x + 2 * paulis.z, strict=True):
        qubits = np.flatnonzero(letters).tolist()
        steps = ((Operation("pauli", 1, "IXZY"[letters[qubit]]), (qubit,)) for qubit in qubits)
        terms.append(Term(weight, tuple(steps)))
    return terms


class _StepReader:
    """The terms of a composed error repeat a few steps many times, and each is checked once."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[Operation, Qubits]] = {}

    def steps(self, circuit: Any, qubits: Sequence[int]) -> Iterator[tuple[Operation, Qubits]]:
        place_of = dict(zip(circuit.qubits, qubits, strict=True)).__getitem__
        for instruction in circuit.data:
            name, own = instruction.name, tuple(map(place_of, instruction.qubits))
            if instruction.is_standard_gate():
                values = params = instruction.params
            elif name in OF_MATRICES:
                params = instruction.operation.params
                values = [np.asarray(matrix).tobytes() for matrix in params]
            elif name in ("pauli", "reset"):
                values = params = instruction.params
            else:
                yield from self._defined(instruction.operation, own)
                continue
            if (step := self._known.get(key := (name, own, *values))) is None:
                step = self._known[key] = operation(name, len(own), params), own
            yield step

    def _defined(self, instruction: Any, qubits: Qubits) -> Iterator[tuple[Operation, Qubits]]:
        if instruction.name not in ("barrier", "delay"):
            if (definition := getattr(instruction, "definition", None)) is None:
                raise CircuitError(f"{instruction.name} has no definition. Build the error from standard gates.")
            yield from self.steps(definition, qubits)
