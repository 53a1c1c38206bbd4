"""Turns a circuit and a request into the task that the engines are offered."""

from collections import Counter
from dataclasses import replace
from typing import Literal

from qlockstep._warnings import warn
from qlockstep.circuit.footprint import Footprint, footprint
from qlockstep.circuit.model import Circuit, Measure, Restart
from qlockstep.circuit.noise import drop_idle_noise, drop_unseen_noise
from qlockstep.circuit.record import MeasurePaulis, on_one_qubit
from qlockstep.circuit.restarts import as_resets, drop_overwritten
from qlockstep.circuit.rewrites import drop_fresh_resets, replaced, without_final_measurements
from qlockstep.circuit.saves import OF_ALL_QUBITS, Quantity, Save
from qlockstep.circuit.unitaries import doubled
from qlockstep.engines.interface import Task
from qlockstep.errors import RequestError
from qlockstep.planner.request import Request

# The results have entries of their own under these.
_TAKEN_LABELS = ("counts", "memory")


def whole_task(circuit: Circuit, request: Request) -> Task:
    used = footprint(circuit.body)
    if used.saves or Restart in used.kinds or request.is_unitary:
        circuit = _with_states_settled(circuit, used, request)
        used = footprint(circuit.body)
    if request.shots and (used.measurements or circuit.counts_clbits):
        if not any(circuit.key_groups):
            raise RequestError("The circuit keeps no outcome to count. Assign a measurement to a global bit variable.")
    elif request.shots and not used.results:
        circuit = _with_every_qubit_measured(circuit)
        used = footprint(circuit.body)
    if used.is_noisy:
        body = drop_idle_noise(circuit.body)
        circuit = replace(circuit, body=body if request.shots else drop_unseen_noise(body))
        used = footprint(circuit.body)
        if request.statevector and used.is_noisy:
            raise RequestError("A noisy circuit has no statevector. Ask for density_matrix=True, or --density-matrix.")
        if request.amplitudes and used.is_noisy:
            raise RequestError("A noisy circuit has no amplitudes. Ask for probabilities=True, or --probabilities.")
    elif used.resets:
        circuit = replace(circuit, body=drop_fresh_resets(circuit.body))
        used = footprint(circuit.body)
    task = Task(circuit, used, request.shots, statevector=request.statevector, trajectories=request.trajectories)
    task.cuts = request.cuts
    if request.density_matrix is not False:
        task.density_qubits = _qubits("density_matrix", request.density_matrix, circuit.num_qubits)
    if request.probabilities is not False:
        task.probability_qubits = _qubits("probabilities", request.probabilities, circuit.num_qubits)
    if request.amplitudes:
        task.amplitude_indices = tuple(_index(asked, circuit.num_qubits) for asked in request.amplitudes)
    return task


def _with_states_settled(circuit: Circuit, used: Footprint, request: Request) -> Circuit:
    """Keeps the saves only if they are asked for, and restarts only for those."""
    if used.saves and not request.saves:
        if request.saves is None:
            warn(
                "The circuit's save instructions are passed over. Pass saved=True for their values in result.saved, "
                "or saved=False to silence this."
            )
        circuit = replace(circuit, body=replaced(circuit.body, lambda it: () if isinstance(it, Save) else (it,)))
        used = footprint(circuit.body)
    circuit = replace(circuit, body=drop_overwritten(circuit.body, used.driven))
    if request.is_unitary:
        if circuit.counts_record:
            raise RequestError("A Stim circuit gives no unitary. Use its to_tableau() in Stim.")
        return doubled(replace(circuit, body=without_final_measurements(circuit.body)), range(circuit.num_qubits))
    if not used.saves:
        if (request.statevector or request.amplitudes) and Restart in footprint(circuit.body).kinds:
            raise RequestError(
                "The circuit sets its state after a measurement, under a condition or on some qubits only, so the "
                "state's phase is not defined. Ask for density_matrix=True, or use initialize."
            )
        return replace(circuit, body=as_resets(circuit.body))
    _check_saves(used)
    if any(save.quantity is Quantity.UNITARY for save in used.saves):
        if request.shots and not used.measurements:
            raise RequestError("A circuit that saves its unitary has no counts. Leave the shots out.")
        return doubled(circuit, sorted(used.driven))
    return replace(circuit, body=as_resets(circuit.body, unless_on=used.driven))


def _check_saves(used: Footprint) -> None:
    for label, uses in Counter(save.label for save in used.saves).items():
        if uses > 1 or label in _TAKEN_LABELS:
            cause = "is used twice, or in a for loop" if uses > 1 else "is taken by the results"
            raise RequestError(f"The label {label!r} {cause}. Give each save instruction a label of its own.")
    for save in used.saves:
        if save.quantity in OF_ALL_QUBITS and (others := used.driven.difference(save.qubits)):
            raise RequestError(
                f"The {save.quantity.value} {save.label!r} is saved without qubit {min(others)}, which is in use. "
                "Add the instruction to the whole circuit, or use save_density_matrix."
            )


def _qubits(name: str, asked: Literal[True] | tuple[int, ...], num_qubits: int) -> tuple[int, ...]:
    if asked is True:
        return tuple(range(num_qubits))
    if max(asked) >= num_qubits:
        raise RequestError(f"{name} names qubit {max(asked):,}, but the circuit has {num_qubits:,}, numbered from 0.")
    return asked


def _index(asked: int | str, num_qubits: int) -> int:
    if isinstance(asked, str) and len(asked) != num_qubits:
        raise RequestError(
            f"amplitudes names {asked!r:.80}, but the circuit has {num_qubits:,} qubits. Give one bit for each, with "
            "qubit 0 on the right."
        )
    index = int(asked, 2) if isinstance(asked, str) else asked
    if index >> num_qubits:
        raise RequestError(
            f"amplitudes names an index of {index.bit_length():,} bits, but the circuit has {num_qubits:,} qubits."
        )
    return index


def _with_every_qubit_measured(circuit: Circuit) -> Circuit:
    qubits = range(circuit.num_qubits)
    if circuit.counts_record:
        return replace(circuit, body=(*circuit.body, MeasurePaulis([on_one_qubit(qubit, "Z") for qubit in qubits])))
    sampling = circuit.sampling or tuple(map(Measure, qubits, qubits))
    return Circuit(circuit.num_qubits, (tuple(reversed(qubits)),), circuit.body + sampling)
