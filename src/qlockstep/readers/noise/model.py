"""A noise model from any source, and the errors that it gives the instructions of one circuit."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep._warnings import warn
from qlockstep.circuit.gate_table import NAMED, Primitive
from qlockstep.circuit.gates import Gate, GateKind, channel_gate
from qlockstep.circuit.model import Block, Circuit, Measure, Misread, NoisyMeasure
from qlockstep.circuit.modifiers import moved
from qlockstep.circuit.noise import drop_after_final_measurements
from qlockstep.errors import CircuitError
from qlockstep.readers.noise.mixtures import as_one_channel
from qlockstep.readers.noise.relaxation import Relaxation

Qubits: TypeAlias = tuple[int, ...]
EVERYWHERE: Qubits = ()

_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ps": 1e-12}
_OPEN_CONTROLS = re.compile(r"(c\w+)_o([0-9]{1,2})")
_NO_GATES = ("measure", "reset", "delay")
_SHOWN_NAMES = 6


class Error(NamedTuple):
    """`read` gives gates and channels on the qubits below `width`."""

    width: int
    read: Callable[[], list[Gate]]


@dataclass(eq=False)
class Noise:
    """An error on given qubits takes the place of the one that is `EVERYWHERE`.

    Attributes:
        identity: Gives equal values for two models just if they have the same errors.
        errors: By the name or the label of an instruction.
        relaxation: Of each qubit during a delay.
        dt: The seconds in the device's own unit of time.
    """

    identity: Callable[[], Hashable]
    errors: dict[str, dict[Qubits, Error]] = field(default_factory=dict)
    readouts: dict[Qubits, NDArray[np.float64]] = field(default_factory=dict)
    relaxation: Sequence[Relaxation] = ()
    dt: float | None = None
    _read: dict[Error, list[Gate]] = field(default_factory=dict)

    def gates(self, name: str, qubits: Qubits) -> list[Gate]:
        """An error that is narrower than its instruction acts on the first qubits."""
        by_qubits = self.errors.get(name, {})
        error = by_qubits.get(qubits) or by_qubits.get(EVERYWHERE)
        if error is None:
            return []
        if error.width > len(qubits):
            raise CircuitError(f"the noise model's error for {name!r} has {error.width} qubits, not {len(qubits)}.")
        if error not in self._read:
            try:
                self._read[error] = error.read()
            except CircuitError as fault:
                raise CircuitError(f"in the noise model's error for {name!r}, {fault.reason}") from None
        return moved(self._read[error], qubits)


class Attacher:
    """Serves one reading of one circuit."""

    def __init__(self, noise: Noise) -> None:
        self.noise = noise
        self._placed: dict[tuple[str, Qubits], list[Gate]] = {}
        self._idle: dict[tuple[float, int], list[Gate]] = {}
        # The ids of the errors of qubits that only wait.
        self._of_waiting: set[int] = set()
        self._has_measured = False

    def before(self, name: str, qubits: Qubits) -> list[Gate]:
        """Aer runs a gate with open controls as the closed one between X gates, all with their errors."""
        _, flips, errors = self._opened(name, qubits)
        return [*flips, *errors, *flips] if errors else []

    def after(self, name: str, qubits: Qubits, is_idle: bool = False) -> list[Gate]:
        if (gates := self._placed.get((name, qubits))) is None:
            closed, flips, of_flips = self._opened(name, qubits)
            gates = self.after(closed, qubits) if flips else self.noise.gates(name, qubits)
            gates = self._placed[name, qubits] = [*flips, *gates, *flips, *of_flips] if gates else of_flips
        if is_idle:
            self._of_waiting.update(map(id, gates))
        return gates

    def _opened(self, name: str, qubits: Qubits) -> tuple[str, list[Gate], list[Gate]]:
        """For a name such as cx_o0: the closed gate's, the X gates around it, and their errors."""
        parts = _OPEN_CONTROLS.fullmatch(name)
        if not parts or name in self.noise.errors or (entry := NAMED.get(parts[1])) is None:
            return name, [], []
        controls = qubits[: entry.names[parts[1]] if isinstance(entry, Primitive) else 1]
        flipped = [(qubit,) for place, qubit in enumerate(controls) if not int(parts[2]) >> place & 1]
        return (
            parts[1],
            [Gate(GateKind.X, it) for it in flipped],
            [gate for it in flipped for gate in self.after("x", it)],
        )

    def during_delay(self, duration: object, unit: str, qubit: int) -> list[Gate]:
        noise = self.noise
        if not noise.relaxation:
            return []
        if qubit >= len(noise.relaxation):
            raise CircuitError(f"the noise model's device has no qubit {qubit}. Transpile the circuit for it.")
        factor = noise.dt if unit == "dt" else _SECONDS.get(unit)
        if factor is None or not isinstance(duration, int | float | np.number) or not 0 <= duration < np.inf:
            raise CircuitError(
                "the qubit relaxes during this delay, but its length is not known. Give it as a number of seconds, "
                "or of dt for a device that states its dt."
            )
        key = float(duration) * factor, qubit
        if key not in self._idle:
            channel = noise.relaxation[qubit].channel(key[0])
            self._idle[key] = [channel_gate(channel, (qubit,))] if channel else []
            self._of_waiting.update(map(id, self._idle[key]))
        return self._idle[key]

    def measurement(self, qubit: int, clbit: int) -> Block:
        self._has_measured = True
        channel = as_one_channel(self.after("measure", (qubit,)))
        measure = NoisyMeasure(qubit, clbit, channel) if channel else Measure(qubit, clbit)
        readouts = self.noise.readouts
        chances = readouts.get((qubit,), readouts.get(EVERYWHERE))
        return (measure,) if chances is None else (measure, *misreading((clbit,), chances))

    def finish(self, circuit: Circuit) -> Circuit:
        """Warns of errors that are lost, and adds the circuit's `sampling`."""
        _warn_of_joint_readouts(self.noise)
        self._warn_if_unmatched()
        if self._has_measured:
            return replace(circuit, body=drop_after_final_measurements(circuit.body, self._of_waiting))
        sampling = (step for qubit in range(circuit.num_qubits) for step in self.measurement(qubit, qubit))
        return replace(circuit, sampling=tuple(sampling))

    def _warn_if_unmatched(self) -> None:
        errors = {name: own for name, own in self.noise.errors.items() if name not in _NO_GATES}
        seen = [(name, qubits) for name, qubits in self._placed if name not in _NO_GATES]
        if not errors or not seen or any(_has_error(errors.get(name, {}), qubits) for name, qubits in seen):
            return
        names = {name for name, _ in seen}
        place = " on other qubits" if names & errors.keys() else ""
        warn(
            f"No gate error of the noise model matches an instruction, so the gates run without noise. The model has "
            f"errors for {_listed(errors.keys())}{place}, and the circuit has {_listed(names)}. Transpile the circuit "
            "for the model's gates and qubits first."
        )


def misreading(clbits: Qubits, chances: NDArray[np.float64]) -> Block:
    return () if (chances.diagonal() == 1).all() else (Misread(clbits, chances),)


def _has_error(errors: Mapping[Qubits, Error], qubits: Qubits) -> bool:
    return qubits in errors or EVERYWHERE in errors


def _warn_of_joint_readouts(noise: Noise) -> None:
    joint = [qubits for qubits in (*noise.readouts, *noise.errors.get("measure", ())) if len(qubits) > 1]
    if joint:
        warn(
            f"The noise model's joint error for measuring qubits {list(joint[0])} never acts, here or in Aer, since "
            "each measurement has one qubit. Append the error to the circuit instead."
        )


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:_SHOWN_NAMES] + ["..."] * (len(ordered) > _SHOWN_NAMES))
