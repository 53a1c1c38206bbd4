"""What each of Stim's instructions is in the circuit model. Stim itself says what its gates do."""

import math
from collections.abc import Iterator
from functools import cache

import stim

from qlockstep.circuit import record
from qlockstep.circuit.clifford.gates import clifford_of
from qlockstep.circuit.limits import MAX_OBSERVABLES
from qlockstep.circuit.record import Clifford, PauliProduct, RecordInstruction, on_one_qubit
from qlockstep.errors import CircuitError
from qlockstep.readers.stim.targets import Targets, product_of

ANNOTATIONS = frozenset({"TICK", "QUBIT_COORDS", "SHIFT_COORDS"})

# The shares of its one probability that each outcome gets, unless the instruction lists them.
_PAULI_CHANNELS: dict[str, tuple[int, tuple[float, ...] | None]] = {
    "X_ERROR": (1, (1, 0, 0)),
    "Y_ERROR": (1, (0, 1, 0)),
    "Z_ERROR": (1, (0, 0, 1)),
    "I_ERROR": (1, ()),
    "II_ERROR": (2, ()),
    "DEPOLARIZE1": (1, (1 / 3,) * 3),
    "DEPOLARIZE2": (2, (1 / 15,) * 15),
    "PAULI_CHANNEL_1": (1, None),
    "PAULI_CHANNEL_2": (2, None),
}
_MEASUREMENTS = {"M": "Z", "MX": "X", "MY": "Y", "MXX": "XX", "MYY": "YY", "MZZ": "ZZ"}
_MEASUREMENTS_WITH_RESET = {"MR": "Z", "MRX": "X", "MRY": "Y"}
_RESETS = {"R": "Z", "RX": "X", "RY": "Y"}
# For each gate that a record or a sweep bit may control: its Pauli, and the places in a pair where the bit may stand.
_FEEDBACK = {"CX": ("X", (0,)), "CY": ("Y", (0,)), "CZ": ("Z", (0, 1)), "XCZ": ("X", (1,)), "YCZ": ("Y", (1,))}


def instructions_of(name: str, arguments: list[float], text: str, targets: Targets) -> list[RecordInstruction]:
    """`name` and `text`, which is the targets, are as Stim prints them."""
    words, probability = text.split(), arguments[0] if arguments else 0.0
    if name == "DETECTOR":
        return [record.Detector(targets.lookbacks(words))]
    if name in _PAULI_CHANNELS:
        width, shares = _PAULI_CHANNELS[name]
        probabilities = arguments if shares is None else [probability * share for share in shares]
        return [record.PauliChannel(targets.qubits(words), width, probabilities)]
    if letters := _MEASUREMENTS.get(name) or _MEASUREMENTS_WITH_RESET.get(name):
        resets = name in _MEASUREMENTS_WITH_RESET
        return [record.MeasurePaulis(targets.in_basis(letters, words), probability, resets, letters)]
    if name in _RESETS:
        return [record.ResetPaulis(targets.in_basis(_RESETS[name], words), _RESETS[name])]
    match name:
        case "MPP":
            return [record.MeasurePaulis(targets.products(words), probability)]
        case "MPAD":
            return [record.MeasurePaulis([PauliProduct((), word == "1") for word in words], probability)]
        case "SPP" | "SPP_DAG":
            return [record.PauliRotations(targets.products(words), math.pi / (2 if name == "SPP" else -2))]
        case "HERALDED_ERASE" | "HERALDED_PAULI_CHANNEL_1":
            probabilities = [probability / 4] * 4 if name == "HERALDED_ERASE" else arguments
            # Stim accepts an inverted herald, but does not invert it.
            return [record.HeraldedChannel(targets.qubits(text.replace("!", "").split()), probabilities)]
        case "E" | "ELSE_CORRELATED_ERROR":
            return [record.CorrelatedError(product_of(text.replace("*", " ").split()), probability, name != "E")]
        case "OBSERVABLE_INCLUDE":
            if arguments[0] >= MAX_OBSERVABLES:
                raise CircuitError(f"the index of an observable must be below {MAX_OBSERVABLES:,}.")
            lookbacks = targets.lookbacks([word for word in words if word.startswith("rec")])
            paulis = product_of([word for word in words if not word.startswith("rec")])
            return [record.ObservablePart(int(arguments[0]), lookbacks, paulis)]
        case _ if "[" in text:
            return list(_with_feedback(name, words, targets))
        case _:
            return [record.CliffordLayer(_clifford(name), targets.qubits(words))]


@cache
def _clifford(name: str) -> Clifford:
    gate = stim.gate_data(name)
    if not (gate.is_unitary and (gate.is_single_qubit_gate or gate.is_two_qubit_gate)) or gate.tableau is None:
        raise CircuitError(f"{name} is an instruction of Stim {stim.__version__} that this release cannot run.")
    return clifford_of(gate.tableau)


def _with_feedback(name: str, words: list[str], targets: Targets) -> Iterator[RecordInstruction]:
    gate, (letter, places) = _clifford(name), _FEEDBACK.get(name, ("", ()))
    if any("[" in word and place % 2 not in places for place, word in enumerate(words)):
        raise CircuitError("a record or a sweep bit can control a gate, but cannot be its target.")
    for first in range(0, len(words), 2):
        pair = words[first : first + 2]
        qubits = targets.qubits([word for word in pair if "[" not in word])
        if len(qubits) == 2:
            yield record.CliffordLayer(gate, qubits)
        product = on_one_qubit(qubits[0], letter) if qubits else PauliProduct(())
        for word in pair:
            if word.startswith("rec"):
                yield record.Feedback(targets.lookbacks([word])[0], product)
            elif word.startswith("sweep"):
                yield record.Feedback(int(word[len("sweep[") : -1]), product, is_sweep_bit=True)
