"""Reads the JSON of Aer's `NoiseModel.to_dict(serializable=True)`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.limits import MAX_DECLARED_QUBITS
from qlockstep.errors import CircuitError
from qlockstep.readers.noise.mixtures import Term, lindblad, mixture
from qlockstep.readers.noise.model import EVERYWHERE, Error, Noise
from qlockstep.readers.noise.operations import OF_MATRICES, checked_chances, operation
from qlockstep.readers.source import read_file

_WAY_OUT = "Save the model with json.dump(model.to_dict(serializable=True), file)."


def _distinct(qubits: tuple[int, ...]) -> tuple[int, ...]:
    if not qubits or len(set(qubits)) < len(qubits):
        raise ValueError("one or more distinct qubits are needed")
    return qubits


_Qubits = Annotated[tuple[Annotated[int, Field(ge=0, lt=MAX_DECLARED_QUBITS)], ...], AfterValidator(_distinct)]


class _Part(BaseModel):
    # A field that is not understood may change the physics.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Step(_Part):
    name: str
    qubits: _Qubits
    params: list[Any] = []
    label: str | None = None


class _Placed(_Part):
    id: str | None = None
    gate_qubits: list[_Qubits] = []


class _Circuits(_Placed):
    operations: list[str] = Field(min_length=1)
    instructions: list[list[_Step]]


class _Mixture(_Circuits):
    type: Literal["qerror"]
    probabilities: list[float]


class _Lindblad(_Circuits):
    type: Literal["plerror"]
    rates: list[float]


class _Readout(_Placed):
    type: Literal["roerror"]
    operations: list[Literal["measure"]] = []
    probabilities: list[list[float]]


class _Model(_Part):
    errors: list[Annotated[_Mixture | _Lindblad | _Readout, Field(discriminator="type")]]
    # Older versions of Aer write this, empty.
    x90_gates: tuple[()] = ()


def read_saved(path: str | os.PathLike[str]) -> Noise:
    source = read_file(Path(path))
    try:
        model = _Model.model_validate_json(source.text)
    except ValidationError as error:
        first = error.errors()[0]
        parts = (part for part in first["loc"] if part not in ("qerror", "plerror", "roerror"))
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)[1:]
        cause = ": ".join(filter(None, [place, first["msg"]]))
        raise CircuitError(f"this is no noise model ({cause}). {_WAY_OUT}", source.name) from None
    noise = Noise(lambda: source.text)
    for index, entry in enumerate(model.errors):
        try:
            _add_readout(noise, entry) if isinstance(entry, _Readout) else _add_error(noise, entry)
        except CircuitError as error:
            raise CircuitError(f"errors[{index}]: {error.reason}", source.name) from None
    return noise


def _add_readout(noise: Noise, entry: _Readout) -> None:
    for qubits in entry.gate_qubits or [EVERYWHERE]:
        if qubits in noise.readouts:
            raise CircuitError("an earlier readout error has the same qubits. Keep one of them.")
        noise.readouts[qubits] = checked_chances(entry.probabilities, len(qubits) or 1)


def _add_error(noise: Noise, entry: _Mixture | _Lindblad) -> None:
    """A file is checked whole, though a circuit may use little of it. Errors for the same place follow each other."""
    weights = entry.probabilities if isinstance(entry, _Mixture) else entry.rates
    if len(weights) != len(entry.instructions):
        raise CircuitError(f"{len(entry.instructions)} lists of instructions have {len(weights)} weights.")
    terms = [Term(weight, tuple(_steps(steps))) for weight, steps in zip(weights, entry.instructions, strict=True)]
    width = 1 + max((max(qubits) for term in terms for _, qubits in term.steps), default=0)
    gates = mixture(terms, width) if isinstance(entry, _Mixture) else lindblad(terms)
    for name in dict.fromkeys(entry.operations):
        for qubits in entry.gate_qubits or [EVERYWHERE]:
            if qubits and len(qubits) < width:
                raise CircuitError(f"the error has {width} qubits, but gate_qubits lists {len(qubits)}.")
            earlier = noise.errors.setdefault(name, {}).get(qubits, Error(0, list[Gate]))
            noise.errors[name][qubits] = Error(max(earlier.width, width), (earlier.read() + gates).copy)


def _steps(steps: list[_Step]) -> Iterator[Any]:
    for step in steps:
        params = list(map(_complex_matrix, step.params)) if step.name in OF_MATRICES else step.params
        yield operation(step.name, len(step.qubits), params), step.qubits


def _complex_matrix(rows: Any) -> Any:
    """An entry is a pair of its real and imaginary parts, or a real number."""
    try:
        return np.array([[complex(*it) if isinstance(it, list) else complex(it) for it in row] for row in rows])
    except (TypeError, ValueError, OverflowError):
        raise CircuitError("a matrix is not made of numbers in rows of one length.") from None
