"""The backend."""

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import wraps
from typing import Any, Self

import numpy as np
from qiskit import circuit as qk
from qiskit.providers import BackendV2, Options
from qiskit.result import Result

import qlockstep as ql
from qlockstep.interop.qiskit._aer_options import METHODS
from qlockstep.interop.qiskit._errors import InvalidTypeError, InvalidValueError, placed
from qlockstep.interop.qiskit._experiments import experiments
from qlockstep.interop.qiskit._job import FinishedJob, new_job_id
from qlockstep.interop.qiskit._options import (
    ENGINE_DEFAULTS,
    SEED_LIMIT,
    options_of,
    refuse_unknown,
    run_keywords,
    with_changes,
)
from qlockstep.interop.qiskit._target import checked_basis, checked_edges, target_with, with_directives
from qlockstep.interop.qiskit._values import checked_integer

_DEFAULTS = {
    "shots": 1024,
    "memory": False,
    "seed_simulator": None,
    "basis_gates": None,
    "coupling_map": None,
    **ENGINE_DEFAULTS,
}


def _also_as_circuits(run: Callable[..., FinishedJob]) -> Callable[..., FinishedJob]:
    """That is Aer's name for the argument that Qiskit calls `run_input`."""

    @wraps(run)
    def renaming(*arguments: Any, **keywords: Any) -> FinishedJob:
        return run(*arguments, *[keywords.pop("circuits")] if "circuits" in keywords else (), **keywords)

    return renaming


class Backend(BackendV2):  # type: ignore[misc]
    """A device with all-to-all coupling and no fixed width, in the place of Aer's `AerSimulator`.

    `transpile` keeps the standard gates, `unitary`, `diagonal`, `permutation`, `multiplexer`, the multi-controlled
    gates, `initialize`, `state_preparation`, control flow, and Aer's save and set instructions.

    The constructor, `set_options` and `run` take these options. The primitives take those from `noise_model` on.

    Args:
        shots: 1,024 by default. A whole float such as 1e4 counts.
        memory: Whether to keep the single shots, in random order.
        seed_simulator: Each experiment gets a seed of its own from it. `result.results[i].seed_simulator` gives the
            same counts here or in `qlockstep.run`.
        basis_gates: What `transpile` aims for. With a `NoiseModel` they are the model's, so that the gates have errors.
        coupling_map: Likewise. Without one or a device, the width of `target` is None.
        noise_model: Whatever `noise` takes in `qlockstep.run`.
        float_precision: `precision` of `qlockstep.run`. Aer's name `precision` works too.
        compute_backend: Its `backend`. Or Aer's `device`, as "CPU" or "GPU". By default, the faster of the two.
        threads: As there. Or `max_parallel_threads`.
        memory_limit: As there, in bytes. Or `max_memory_mb`.
        max_bond: As there. Or `matrix_product_state_max_bond_dimension`.
        cutoff: As there. Or `matrix_product_state_truncation_threshold`.
        engine: As there.
        evolution: As there.
        method: Decides what a save holds, and does not pick the engine. Aer's names for `max_bond` and `cutoff` count
            only under "automatic" and "matrix_product_state". With a cut, the latter selects the engine "mps", unless
            the circuit has save instructions.
        zero_threshold: Saved dictionaries leave out smaller entries.
        meas_level: Only 2.

    These tune Aer's speed, its logs or its approximations. They are accepted and have no effect: `fusion_*`,
    `blocking_*`, `batched_shots_*`, `shot_branching_*`, `statevector_*`, `stabilizer_*`, `extended_stabilizer_*`,
    `mps_*`, `tensor_network_*`, `max_parallel_experiments`, `max_parallel_shots`, `max_job_size`, `max_shot_size`,
    `executor`, `enable_truncation`, `runtime_parameter_bind_enable`, `cuStateVec_enable`, `use_cuTensorNet_autotuning`,
    `num_threads_per_device`, `chunk_swap_buffer_qubits`, `accept_distributed_results`, `validation_threshold`,
    `chop_threshold` and `meas_return`. Any other is refused by name.

    An experiment's metadata holds `method` as it was asked for, `engine` as it ran, `device`, `discarded_weight`,
    `time_taken`, `num_qubits`, `num_clbits`, `required_memory_mb` and `parallel_state_update`. The result's holds
    `time_taken_execute` and `parallel_experiments`.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(name="qlockstep", description="A simulator", backend_version=ql.__version__)
        self._device: Any = None
        self._targets: dict[object, Any] = {}
        self.set_options(**options)

    @classmethod
    def from_backend(cls, backend: Any, **options: Any) -> Self:
        """Takes the device's target, and its noise unless the options have a `noise_model`.

        From a simulator, ours or Aer's, it takes the options and the seed too.
        """
        taken = options_of(backend, shots="shots", memory="memory", seed_simulator="seed_simulator")
        simulator = cls(**with_changes(taken, options))
        simulator._device = backend
        return simulator

    @classmethod
    def _default_options(cls) -> Any:
        return Options(**_DEFAULTS)

    @property
    def max_circuits(self) -> None:
        return None

    @property
    def target(self) -> Any:
        model = self._options.noise_model if self._device is None else self._device
        basis, edges = checked_basis(self._options.basis_gates), checked_edges(self._options.coupling_map)
        if isinstance(model, BackendV2) and basis is None and edges is None:
            if model not in self._targets:
                self._targets[model] = with_directives(model.target)
            return self._targets[model]
        if isinstance(model, BackendV2):
            basis, edges = basis or tuple(model.operation_names), edges or checked_edges(model.coupling_map)
        elif basis is None and hasattr(model, "basis_gates") and not model.is_ideal():
            # Under noise it has only the model's gates, since any other would run without errors.
            basis = tuple(model.basis_gates)
        if (basis, edges) not in self._targets:
            self._targets[basis, edges] = target_with(basis, edges)
        return self._targets[basis, edges]

    def available_methods(self) -> tuple[str, ...]:
        return METHODS

    def available_devices(self) -> tuple[str, ...]:
        try:
            ql.plan("OPENQASM 2.0; qreg q[1]; U(1, 0, 0) q;", backend="cuda")
        except ql.QlockstepError:
            return ("CPU",)
        return "CPU", "GPU"

    def set_options(self, **options: Any) -> None:
        self._options.update_options(**self._checked(options))
        self._coupling_map = None

    def set_option(self, key: str, value: Any) -> None:
        self.set_options(**{key: value})

    def clear_options(self) -> None:
        self._options = self._default_options()
        self.set_options()

    @_also_as_circuits
    def run(self, run_input: Any, parameter_binds: Any = None, **options: Any) -> FinishedJob:
        """Samples a circuit or a list of circuits. The options hold for this call alone.

        `parameter_binds` has a dictionary for each circuit, with a list of values for each parameter. Each set of
        values is one experiment.
        """
        start, options = time.perf_counter(), self._checked(options)
        is_one = isinstance(run_input, qk.QuantumCircuit | str) or not isinstance(run_input, Iterable)
        listed = [run_input] if is_one else list(run_input)
        all_binds = parameter_binds or [{}] * len(listed)
        if not isinstance(all_binds, list | tuple) or len(all_binds) != len(listed):
            raise InvalidValueError(
                f"parameter_binds must be a list with one dictionary for each circuit: {len(listed)}."
            )
        seed = options["seed_simulator"]
        if seed is None:
            seed = int(np.random.default_rng().integers(SEED_LIMIT))
        results, later_seeds = list[Any](), np.random.default_rng(seed).spawn(1)[0]
        for index, (circuit, binds) in enumerate(zip(listed, all_binds, strict=True)):
            with placed("Circuit", index):
                results += experiments(circuit, binds, seed, options, earlier=len(results))
            seed = int(later_seeds.integers(SEED_LIMIT))
        result = Result(
            backend_name=self.name,
            backend_version=self.backend_version,
            job_id=new_job_id(),
            success=True,
            results=results,
            date=datetime.now(UTC).isoformat(),
            status="COMPLETED",
            time_taken=time.perf_counter() - start,
            metadata={"time_taken_execute": sum(own.time_taken for own in results), "parallel_experiments": 1},
        )
        return FinishedJob(result, result.job_id, self)

    def _checked(self, changes: dict[str, Any]) -> dict[str, Any]:
        """All options with these changes. Those already set are checked too, since anyone can write to `options`."""
        options = with_changes(self._options, changes)
        refuse_unknown(options, _DEFAULTS)
        run_keywords(options)
        checked_basis(options["basis_gates"])
        checked_edges(options["coupling_map"])
        shots = self._options.shots if options["shots"] is None else options["shots"]
        options["shots"] = checked_integer("shots", shots, 1)
        if options["seed_simulator"] is not None:
            options["seed_simulator"] = checked_integer("seed_simulator", options["seed_simulator"], 0)
        if options["memory"] not in (True, False, None):
            raise InvalidTypeError(f"memory must be True or False, not {options['memory']!r}.")
        return options
