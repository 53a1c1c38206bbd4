"""The backend."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
from qiskit import circuit as qk
from qiskit.providers import BackendV2, Options
from qiskit.result import Result
from qiskit.result.models import ExperimentResult, ExperimentResultData

import qlockstep as ql
from qlockstep.interop.qiskit._errors import InvalidTypeError, InvalidValueError, placed
from qlockstep.interop.qiskit._job import FinishedJob, new_job_id
from qlockstep.interop.qiskit._options import (
    ENGINE_DEFAULTS,
    SEED_LIMIT,
    checked_device,
    checked_integer,
    refuse_unknown,
    run_keywords,
)
from qlockstep.interop.qiskit._shots import check_room, clbit_counts, shuffled_shots
from qlockstep.interop.qiskit._target import target_with

_DEFAULTS = {"shots": 1024, "memory": False, "seed_simulator": None, **ENGINE_DEFAULTS}
_BYTES_PER_KEPT_SHOT = 16  # A reference in an array, and one in the list that is made from it.


class Backend(BackendV2):  # type: ignore[misc]
    """A device with all-to-all coupling and no fixed width, in the place of Aer's `AerSimulator`.

    The constructor, `set_options` and `run` take `shots`, `memory`, `seed_simulator`, `noise_model`,
    `float_precision`, `engine`, `compute_backend`, `threads` and `memory_limit`.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(name="qlockstep", description="A simulator", backend_version=ql.__version__)
        self._device: Any = None
        self._targets: dict[object, Any] = {}
        self.set_options(**options)

    @classmethod
    def from_backend(cls, backend: Any, **options: Any) -> Self:
        """Takes the device's target, and its noise unless the options have a `noise_model`."""
        simulator = cls(**{"noise_model": checked_device(backend)} | options)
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
        if isinstance(model, BackendV2):
            return model.target
        # Under noise it has only the model's gates, since any other would run without errors.
        basis = tuple(model.basis_gates) if hasattr(model, "basis_gates") and not model.is_ideal() else None
        if basis not in self._targets:
            self._targets[basis] = target_with(basis)
        return self._targets[basis]

    def set_options(self, **options: Any) -> None:
        self._options.update_options(**self._checked(options))

    def run(self, run_input: Any, **options: Any) -> FinishedJob:
        """Samples a circuit or a list of circuits. The options hold for this call alone."""
        start, options = time.perf_counter(), self._checked(options)
        is_one = isinstance(run_input, qk.QuantumCircuit | str) or not isinstance(run_input, Iterable)
        seed = options["seed_simulator"]
        if seed is None:
            seed = int(np.random.default_rng().integers(SEED_LIMIT))
        experiments, later_seeds = [], np.random.default_rng(seed).spawn(1)[0]
        for index, circuit in enumerate([run_input] if is_one else run_input):
            with placed("Circuit", index):
                experiments.append(_experiment(circuit, seed, options))
            seed = int(later_seeds.integers(SEED_LIMIT))
        result = Result(
            backend_name=self.name,
            backend_version=self.backend_version,
            job_id=new_job_id(),
            success=True,
            results=experiments,
            date=datetime.now(UTC).isoformat(),
            status="COMPLETED",
            time_taken=time.perf_counter() - start,
        )
        return FinishedJob(result, result.job_id, self)

    def _checked(self, changes: dict[str, Any]) -> dict[str, Any]:
        """All options with these changes. Those already set are checked too, since anyone can write to `options`."""
        options = {**self._options, **changes}
        refuse_unknown(options, _DEFAULTS)
        run_keywords(options)
        shots = self._options.shots if options["shots"] is None else options["shots"]
        options["shots"] = checked_integer("shots", shots, 1)
        if options["seed_simulator"] is not None:
            options["seed_simulator"] = checked_integer("seed_simulator", options["seed_simulator"], 0)
        if options["memory"] not in (True, False):
            raise InvalidTypeError(f"memory must be True or False, not {options['memory']!r}.")
        return options


def _experiment(circuit: Any, seed: int, options: dict[str, Any]) -> Any:
    if not isinstance(circuit, qk.QuantumCircuit):
        raise InvalidTypeError(f"expected a QuantumCircuit, not a {type(circuit).__name__}.")
    if circuit.num_parameters:
        name = circuit.parameters[0].name
        raise InvalidValueError(f"no value is given for the parameter {name}. Assign it first, or use the Sampler.")
    start, counts, memory = time.perf_counter(), None, None
    if options["memory"]:
        check_room(options["shots"], _BYTES_PER_KEPT_SHOT, options)
    # A circuit with no clbits has no counts, but it runs too, so that what cannot run is not passed over.
    [by_bits] = clbit_counts(circuit, np.empty((1, 0)), options["shots"], seed, run_keywords(options))
    if circuit.num_clbits:
        counts = {hex(int(key.replace(" ", ""), 2)): tally for key, tally in by_bits.items()}
        if options["memory"]:
            memory = np.array(list(counts), object)[shuffled_shots(counts, np.random.default_rng(seed))].tolist()
    return ExperimentResult(
        shots=options["shots"],
        success=True,
        data=ExperimentResultData(counts=counts, memory=memory),
        status="DONE",
        seed=seed,
        header=_header(circuit),
        seed_simulator=seed,
        time_taken=time.perf_counter() - start,
    )


def _header(circuit: Any) -> dict[str, Any]:
    creg_sizes = [[register.name, register.size] for register in circuit.cregs]
    if (loose := circuit.num_clbits - sum(size for _, size in creg_sizes)) > 0:
        # `get_counts` would cut these bits off the keys, and lose the counts of the keys that then coincide.
        creg_sizes.insert(0, ["", loose])
    return {
        "name": circuit.name,
        "n_qubits": circuit.num_qubits,
        "qreg_sizes": [[register.name, register.size] for register in circuit.qregs],
        "creg_sizes": creg_sizes,
        "memory_slots": circuit.num_clbits,
        "metadata": circuit.metadata,
    }
