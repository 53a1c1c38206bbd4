"""Brings a tape into the form that a `Program` reads, and refuses what cannot run."""

from collections.abc import Hashable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import Any
from uuid import uuid4

import pennylane as qml
from pennylane import measurements as kinds
from pennylane.allocation import Allocate
from pennylane.devices import preprocess
from pennylane.ops import Adjoint, Controlled, MidMeasure
from pennylane.ops.qubit.observables import BasisStateProjector
from pennylane.wires import Wires

from qlockstep.interop.pennylane._errors import UnsupportedError
from qlockstep.interop.pennylane._gates import RECIPES
from qlockstep.interop.pennylane._steps import has_angles, is_step

NAME = "qlockstep.qubit"
SHADOWS = (kinds.ClassicalShadowMP, kinds.ShadowExpvalMP)


def is_trained(operator: Any) -> bool:
    return any(map(qml.math.requires_grad, operator.data))


def labels_of(tape: Any) -> Iterator[Hashable]:
    """With repeats. `tape.wires` takes as long as a small circuit's gradient."""
    return chain.from_iterable([it.wires.labels for it in tape.circuit])


def prepared(tape: Any, wires: Any, differentiates: bool, expands_batches: bool) -> tuple[Any, Any]:
    """A transform. If the device `differentiates`, this runs on traced values, and the chain rule goes through it."""
    original = tape
    if not all(type(operation) in RECIPES for operation in tape.operations):
        tape = _decomposed(tape, wires, differentiates)
    if not wires and any(not (it.wires or it.obs) for it in tape.measurements):
        wires = Wires.all_wires([_default_order(original), tape.wires]) if original.wires else tape.wires
        wires = Wires([wire for wire in wires if not isinstance(wire, qml.allocation.DynamicWire)])
    if not (wires and all(it.obs for it in tape.measurements) and wires.toset().issuperset(labels_of(tape))):
        (tape,), _ = preprocess.validate_device_wires.tape_transform(tape, wires, NAME)
    for measurement in tape.measurements:
        allowed = (kinds.SampleMeasurement, *SHADOWS) if tape.shots else kinds.StateMeasurement
        if not isinstance(measurement, allowed):
            how, way_out = ("with finite shots", "without") if tape.shots else ("for analytic simulation", "with")
            raise UnsupportedError(f"Measurement {measurement} not accepted {how} on {NAME}. Try it {way_out} shots.")
    if differentiates and any(_is_broadcast(it) and (expands_batches or is_trained(it)) for it in tape.operations):
        # PennyLane has no Jacobian for a parameter that is both broadcast and trained.
        return qml.transforms.broadcast_expand(tape)  # type: ignore[no-any-return]
    return (tape,), preprocess.null_postprocessing


def _is_broadcast(operation: Any) -> bool:
    """`batch_size` takes as long as the rest of a gate's way."""
    if type(operation) in RECIPES and not any(getattr(it, "shape", type(it) in (list, tuple)) for it in operation.data):
        return False
    return operation.batch_size is not None


def has_broadcast_matrix(tape: Any) -> bool:
    return any(type(it) not in RECIPES and not has_angles(it) and it.batch_size is not None for it in tape.operations)


def _default_order(tape: Any) -> Any:
    """As on PennyLane's own devices: wires that are numbered from 0 go by number, and others as they appear."""
    is_numbered = all(set(own) == set(range(len(own))) for own in (tape.op_wires, tape.wires))
    return Wires(range(len(tape.wires))) if is_numbered else tape.wires


def _decomposed(tape: Any, wires: Any, differentiates: bool) -> Any:
    first = tape.operations[0]
    is_start = isinstance(first, qml.StatePrep) and not (differentiates and is_trained(first))
    count = int(is_start or isinstance(first, qml.QubitDensityMatrix))
    operations = tape.operations[:count] + as_steps(tape.operations[count:])
    if len(operations) != len(tape.operations) or any(
        a is not b for a, b in zip(operations, tape.operations, strict=True)
    ):
        tape = tape.copy(operations=operations)
    if any(type(operation) is Allocate for operation in operations):
        (tape,), _ = preprocess.device_resolve_dynamic_wires(tape, wires)
    return tape


def as_steps(operations: list[Any]) -> list[Any]:
    (tape,), _ = preprocess.decompose.tape_transform(
        qml.tape.QuantumScript(operations),
        is_step,
        skip_initial_state_prep=False,
        decomposer=parts_of,
        name=NAME,
        error=UnsupportedError,
    )
    return list(tape.operations)


def parts_of(operation: Any) -> list[Any]:
    """Controls stay controls, which PennyLane would synthesise from small gates."""
    if isinstance(operation, Controlled):
        controls = operation.control_wires, operation.control_values
        return [Controlled(part, *controls) for part in parts_of(operation.base)]
    if isinstance(operation, Adjoint):
        return [Adjoint(part) for part in reversed(parts_of(operation.base))]
    if isinstance(operation, BasisStateProjector):
        values = zip(operation.wires, operation.data[0], strict=True)
        return [MidMeasure(Wires([wire]), postselect=int(bit), meas_uid=str(uuid4())) for wire, bit in values]
    if type(operation) is qml.StronglyEntanglingLayers:
        options = operation.hyperparameters | {"imprimitive": partial(_kept, operation.hyperparameters["imprimitive"])}
        return list(operation.compute_decomposition(*operation.data, wires=operation.wires, **options))
    return list(operation.decomposition())


@lru_cache(maxsize=4096)
def _kept(kind: Any, wires: Any) -> Any:
    """PennyLane is slow to make a CNOT, and a training loop needs the same ones at each step."""
    return kind(wires=wires)


def rotations_of(measurement: Any) -> list[Any]:
    """The gates after which its observable is diagonal."""
    if (observable := measurement.obs) is not None and not observable.has_diagonalizing_gates:
        raise UnsupportedError(
            f"The observable {observable.name} is not supported with shots, channels or mid-circuit measurements on "
            f"{NAME}, since its eigenvectors are not known. Write it as a sum of Pauli strings."
        )
    return as_steps(measurement.diagonalizing_gates())
