"""The device."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.devices import ExecutionConfig
from pennylane.devices.modifiers import simulator_tracking, single_tape_support
from pennylane.math import Interface
from pennylane.ops import MidMeasure

from qlockstep.interop.pennylane._derivatives import Derivatives, has_adjoint
from qlockstep.interop.pennylane._errors import UnsupportedError
from qlockstep.interop.pennylane._exact import exact_results
from qlockstep.interop.pennylane._preprocess import NAME, has_broadcast_matrix, prepared
from qlockstep.interop.pennylane._program import Program
from qlockstep.interop.pennylane._sampled import Sampler

_OPTIONS = ("precision", "engine", "backend", "threads", "memory_limit")
_ADJOINT = ("adjoint", "best", "device")
_JAX = (Interface.JAX, Interface.JAX_JIT)
_prepare = qml.transform(prepared)


@simulator_tracking
@single_tape_support
class Device(qml.devices.Device):  # type: ignore[misc]
    """What `qml.device("qlockstep.qubit")` makes.

    Args:
        wires: A number or labels. By default, whichever a circuit uses.
        shots: The default of its circuits. PennyLane now prefers `qml.set_shots`.
        seed: An integer or a NumPy generator. "global" draws one from `np.random`, as `default.qubit` does.
        options: `precision`, `engine`, `backend`, `threads` and `memory_limit`, as in `qlockstep.run`.

    What runs:

    - Any gate that decomposes, or has a matrix on up to 12 wires. Controls are never synthesised.
    - Any channel on up to 5 wires, and a `QubitDensityMatrix` that comes first.
    - All measurements, and shot vectors. `qml.state` and classical shadows need a circuit without channels or
      mid-circuit measurements.
    - Broadcast angles, as one sweep. Coefficients of observables cannot be broadcast.
    - Mid-circuit measurements with reset, conditions on up to 16 outcomes, statistics and postselection. They take none
      of the device's wires, and `mcm_method` has no effect. Shots that fail a postselection are discarded, unless
      `postselect_mode="fill-shots"`.

    A circuit is compiled once for its structure, and the last 64 are kept. Angles and a first state of all wires are
    not part of the structure. Matrices, basis states and the strengths of channels are.

    The adjoint method takes expectations without shots. It differentiates angles and the coefficients of a Hamiltonian,
    also through channels, mid-circuit measurements and postselection. For that it holds an outcome on a further wire if
    the measured one is used again. For all else PennyLane turns to parameter shifts, or refuses
    `diff_method="adjoint"`: shots, other measurements, trained matrices or channels, observables with a matrix on more
    than 6 wires, and `max_diff=2`. Parameter shifts are wrong under postselection, so without shots the default refuses
    such a gradient; use `diff_method="finite-diff"`.
    """

    def __init__(self, wires: Any = None, shots: Any = None, seed: Any = "global", **options: Any) -> None:
        if unknown := options.keys() - _OPTIONS:
            known = ", ".join(("wires", "shots", "seed", *_OPTIONS))
            raise UnsupportedError(f"{NAME} has no option {min(unknown)}. Its keywords are {known}.")
        super().__init__(wires=wires, shots=shots)
        self._options = options
        is_global = isinstance(seed, str) and seed == "global"
        self._generator = np.random.default_rng(np.random.randint(1 << 31) if is_global else seed)

    @property
    def name(self) -> str:
        return NAME

    def supports_derivatives(self, execution_config: Any = None, circuit: Any = None) -> bool:
        if execution_config is None:
            return True
        if execution_config.gradient_method not in _ADJOINT or execution_config.derivative_order > 1:
            return False
        # PennyLane would turn to parameter shifts, which are wrong under postselection. So this says no only later.
        return circuit is None or has_adjoint(circuit) or (not circuit.shots and _postselects(circuit))

    def supports_vjp(self, execution_config: Any = None, circuit: Any = None) -> bool:
        return self.supports_derivatives(execution_config, circuit)

    def supports_jvp(self, execution_config: Any = None, circuit: Any = None) -> bool:
        return self.supports_derivatives(execution_config, circuit)

    def setup_execution_config(self, config: Any = None, circuit: Any = None) -> Any:
        config = config or ExecutionConfig()
        if config.device_options:
            raise UnsupportedError(f"{NAME} takes its options in qml.device, and not as device_options.")
        if config.gradient_method not in _ADJOINT or (
            config.gradient_method == "adjoint" and config.use_device_gradient
        ):
            return config
        is_early = config.grad_on_execution
        return replace(
            config,
            gradient_method="adjoint",
            use_device_gradient=True,
            use_device_jacobian_product=config.use_device_jacobian_product is not False,
            grad_on_execution=not (circuit is not None and _postselects(circuit)) if is_early is None else is_early,
        )

    def preprocess_transforms(self, execution_config: Any = None) -> Any:
        config, pipeline = execution_config or ExecutionConfig(), qml.CompilePipeline()
        # So that a batch in `compute_vjp` can only be that of `jax.vmap`.
        expands_batches = bool(config.use_device_jacobian_product) and config.interface in _JAX
        pipeline.add_transform(_prepare, self.wires, config.gradient_method == "adjoint", expands_batches)
        return pipeline

    def execute(self, circuits: Any, execution_config: Any = None) -> Any:
        mode = execution_config.mcm_config.postselect_mode if execution_config else None
        with qml.QueuingManager.stop_recording():
            return tuple(self._result(tape, mode) for tape in circuits)

    def _result(self, tape: Any, postselect_mode: Any) -> Any:
        if has_broadcast_matrix(tape):
            tapes = qml.transforms.broadcast_expand(tape)[0]
            rows, is_broadcast = [self._rows(own, postselect_mode)[0][0] for own in tapes], True
        else:
            rows, is_broadcast = self._rows(tape, postselect_mode)
        table = rows[0]
        if is_broadcast:
            table = [[_stacked(own) for own in zip(*bins, strict=True)] for bins in zip(*rows, strict=True)]
        return _unless_one([_unless_one(results) for results in table])

    def _rows(self, tape: Any, postselect_mode: Any) -> tuple[list[Any], bool]:
        """By the row of the batch, the entry of the shot vector, and the measurement."""
        program = Program(tape, self._options)
        is_broadcast = program.angles.ndim == 2
        if not tape.shots:
            return [[row] for row in zip(*exact_results(program), strict=True)] or [[()]], is_broadcast
        sampler = Sampler(program, tape.shots, postselect_mode, self._generator)
        return list(map(sampler.results, range(len(program.angles) if is_broadcast else 1))), is_broadcast

    def execute_and_compute_derivatives(self, circuits: Any, execution_config: Any = None) -> Any:
        pairs = [self._with_jacobian(tape) for tape in circuits]
        return tuple(result for result, _ in pairs), tuple(_nested(jacobian) for _, jacobian in pairs)

    def compute_derivatives(self, circuits: Any, execution_config: Any = None) -> Any:
        return tuple(_nested(self._with_jacobian(tape)[1]) for tape in circuits)

    def execute_and_compute_jvp(self, circuits: Any, tangents: Any, execution_config: Any = None) -> Any:
        pairs = [self._with_jacobian(tape) for tape in circuits]
        products = (_along(jacobian, own) for (_, jacobian), own in zip(pairs, tangents, strict=True))
        return tuple(result for result, _ in pairs), tuple(products)

    def compute_jvp(self, circuits: Any, tangents: Any, execution_config: Any = None) -> Any:
        return tuple(_along(self._with_jacobian(tape)[1], own) for tape, own in zip(circuits, tangents, strict=True))

    def _with_jacobian(self, tape: Any) -> tuple[Any, Any]:
        """The Jacobian's axes are the observables, the parameters, and then any batch."""
        if not tape.trainable_params:
            return self._result(tape, None), np.zeros((len(tape.measurements), 0))
        means, jacobian, is_broadcast = [], [], has_broadcast_matrix(tape)
        with qml.QueuingManager.stop_recording():
            for derivatives in self._derivatives(tape):
                own = derivatives.means_and_jacobian()
                means.append(own[0])
                jacobian.append(own[1])
                is_broadcast = is_broadcast or derivatives.is_broadcast
        by_row = np.concatenate(means), np.concatenate(jacobian)
        values, slopes = (np.moveaxis(it, 0, -1) if is_broadcast else it[0] for it in by_row)
        return _unless_one(values), slopes

    def _derivatives(self, tape: Any) -> list[Derivatives]:
        tapes = qml.transforms.broadcast_expand(tape)[0] if has_broadcast_matrix(tape) else [tape]
        return [Derivatives(own, self._options) for own in tapes]

    def compute_vjp(self, circuits: Any, cotangents: Any, execution_config: Any = None) -> Any:
        is_jax = execution_config is not None and execution_config.interface in _JAX
        with qml.QueuingManager.stop_recording():
            return tuple(self._vjp(tape, own, is_jax) for tape, own in zip(circuits, cotangents, strict=True))

    def _vjp(self, tape: Any, cotangents: Any, is_jax: bool) -> Any:
        if not tape.trainable_params:
            return ()
        listed = cotangents if len(tape.measurements) > 1 or isinstance(cotangents, tuple) else [cotangents]
        weights = np.array(np.broadcast_arrays(*listed), np.float64)
        columns, parts = weights.reshape(len(weights), -1), self._derivatives(tape)
        if len(parts) > 1:
            rows = zip(parts, np.broadcast_to(columns.T, (len(parts), len(columns))), strict=True)
            products = np.concatenate([part.vector_jacobian_product(row[:, None]) for part, row in rows])
        else:
            products = parts[0].vector_jacobian_product(columns)
        # JAX sends a batch of cotangents, or of whole circuits, and wants a product for each.
        is_broadcast = parts[0].is_broadcast or has_broadcast_matrix(tape)
        is_mapped = is_jax if is_broadcast else weights.ndim > 1
        return tuple(products.T if is_mapped else products.sum(axis=0))


def _postselects(tape: Any) -> bool:
    return any(
        isinstance(it, qml.Projector) or (isinstance(it, MidMeasure) and it.postselect is not None)
        for it in tape.operations
        if not it.data or it.name == "Projector"
    )


def _unless_one(results: Any) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def _stacked(results: Sequence[Any]) -> Any:
    """Counts do not stack, and neither do samples of which postselection has kept different numbers."""
    is_ragged = isinstance(results[0], dict) or len(set(map(np.shape, results))) > 1
    return list(results) if is_ragged else np.stack(results)


def _nested(jacobian: Any) -> Any:
    return _unless_one([_unless_one(row) for row in jacobian])


def _along(jacobian: Any, tangents: Any) -> Any:
    return _unless_one(np.tensordot(np.asarray(tangents, np.float64).ravel(), jacobian, (0, 1)))
