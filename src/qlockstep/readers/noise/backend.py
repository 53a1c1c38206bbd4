"""Turns a device's calibration into the errors that Aer's `NoiseModel.from_backend` makes of it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from qiskit import circuit as qk

from qlockstep.circuit.channels import PauliMixture
from qlockstep.circuit.gates import Gate, channel_gate
from qlockstep.errors import CircuitError, RequestError
from qlockstep.readers.noise import read_noise
from qlockstep.readers.noise.model import Error, Noise
from qlockstep.readers.noise.operations import checked_chances
from qlockstep.readers.noise.relaxation import Relaxation

_LASTING = Relaxation(math.inf, math.inf)


def read_backend(backend: Any) -> Noise:
    # A simulator runs with this model, whatever its target says.
    if (model := getattr(backend.options, "noise_model", None)) is not None:
        return read_noise(model)
    if type(backend).__module__.startswith(("qiskit_aer.", "qlockstep.")):
        return Noise(tuple)
    target, facts = backend.target, list[Any]()
    relaxation = list(map(_relaxation, target.qubit_properties or ()))
    noise = Noise(lambda: (*facts, *relaxation, noise.dt), relaxation=relaxation, dt=backend.dt)
    for name, by_qubits in target.items():
        operation = target.operation_from_name(name)
        for qubits, properties in (by_qubits or {}).items():
            if qubits is None or properties is None:
                continue
            if name == "measure":
                flips = _readout_flips(properties)
                facts.append((qubits, flips))
                noise.readouts[qubits] = _readout(qubits, *flips)
            elif not isinstance(operation, qk.Measure):
                seconds, infidelity = properties.duration or 0.0, isinstance(operation, qk.Gate) and properties.error
                own = [relaxation[qubit] if relaxation else _LASTING for qubit in qubits]
                if infidelity or (seconds and relaxation):
                    facts.append((name, qubits, seconds, infidelity))
                    read = partial(_gate_error, own, seconds, infidelity or 0.0)
                    noise.errors.setdefault(name, {})[qubits] = Error(len(qubits), read)
    return noise


def _relaxation(properties: Any) -> Relaxation:
    t1, t2 = (math.inf if time is None else time for time in (getattr(properties, it, None) for it in ("t1", "t2")))
    return Relaxation(t1, min(t2, 2 * t1))


def _readout_flips(properties: Any) -> tuple[float, float]:
    if hasattr(properties, "prob_meas1_prep0") and hasattr(properties, "prob_meas0_prep1"):
        return properties.prob_meas1_prep0, properties.prob_meas0_prep1
    return properties.error or 0.0, properties.error or 0.0


def _readout(qubits: tuple[int, ...], up: float, down: float) -> Any:
    try:
        return checked_chances([[1 - up, up], [down, 1 - down]], 1)
    except CircuitError:
        raise RequestError(f"The backend's readout error on qubit {qubits[0]} is not from 0 to 1.") from None


def _gate_error(qubits: Sequence[Relaxation], seconds: float, infidelity: float) -> list[Gate]:
    """Depolarizing noise makes up what relaxation leaves of the gate's infidelity."""
    width, size = len(qubits), 1 << len(qubits)
    losses = [qubit.losses(seconds) for qubit in qubits]
    fidelity = (size * math.prod(1 - (along + 2 * across) / 4 for along, across in losses) + 1) / (size + 1)
    gates = []
    if (rest := min(infidelity, size / (size + 1)) - (1 - fidelity)) > 0:
        each = min(size * rest / (size * fidelity - 1) / size**2, 1 / (size**2 - 1))
        paulis = tuple((x, z) for x in range(size) for z in range(size))[1:]
        gates.append(channel_gate(PauliMixture(width, paulis, (each,) * len(paulis)), tuple(range(width))))
    relaxing = (qubit.channel(seconds) for qubit in qubits)
    return gates + [channel_gate(channel, (place,)) for place, channel in enumerate(relaxing) if channel]
