"""Aer's options: ours under another name, those that change nothing here, and those that cannot be met."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

from qlockstep.interop.qiskit._errors import InvalidTypeError, InvalidValueError
from qlockstep.interop.qiskit._values import checked_choice, checked_integer

METHODS = (
    "automatic",
    "statevector",
    "density_matrix",
    "stabilizer",
    "matrix_product_state",
    "extended_stabilizer",
    "unitary",
    "superop",
    "tensor_network",
)
# Aer's default, which is the rounding of the norm.
_EXACT_THRESHOLD = 1e-16
CUTS = {"matrix_product_state_max_bond_dimension": "max_bond", "matrix_product_state_truncation_threshold": "cutoff"}
AER_DEFAULTS = {
    "method": "automatic",
    "device": None,
    "precision": None,
    "max_parallel_threads": None,
    "max_memory_mb": None,
    "zero_threshold": 1e-10,
    "meas_level": 2,
    "matrix_product_state_max_bond_dimension": None,
    "matrix_product_state_truncation_threshold": _EXACT_THRESHOLD,
}

# They tune Aer's speed, its logs, or an approximation that is exact here. The docstring of `Backend` lists them.
WITHOUT_EFFECT = frozenset(
    {"accept_distributed_results", "batched_shots_gpu", "batched_shots_gpu_max_qubits", "blocking_enable"}
    | {"blocking_qubits", "chop_threshold", "chunk_swap_buffer_qubits", "cuStateVec_enable", "enable_truncation"}
    | {"executor", "max_job_size", "max_parallel_experiments", "max_parallel_shots", "max_shot_size", "meas_return"}
    | {"num_threads_per_device", "runtime_parameter_bind_enable", "stabilizer_max_snapshot_probabilities"}
    | {"statevector_parallel_threshold", "statevector_sample_measure_opt", "tensor_network_num_sampling_qubits"}
    | {"use_cuTensorNet_autotuning", "validation_threshold", "shot_branching_enable", "shot_branching_sampling_enable"}
    | {f"fusion_{name}" for name in ("enable", "verbose", "max_qubit", "threshold")}
    | {f"mps_{name}" for name in ("lapack", "log_data", "omp_threads", "parallel_threshold", "swap_direction")}
    | {"mps_sample_measure_algorithm"}
    | {f"extended_stabilizer_{name}" for name in ("sampling_method", "metropolis_mixing_time", "approximation_error")}
    | {f"extended_stabilizer_norm_estimation_{name}" for name in ("samples", "repetitions")}
    | {f"extended_stabilizer_{name}" for name in ("parallel_threshold", "probabilities_snapshot_samples")}
)

_NO_LIMIT = 1 << 62


def _backend(device: Any) -> str:
    return "cuda" if checked_choice("device", device, ("CPU", "GPU", "Thrust")) == "GPU" else "cpu"


def _bytes(megabytes: Any) -> int | None:
    return _NO_LIMIT if megabytes == -1 else checked_integer("max_memory_mb", megabytes, 0) << 20 or None


# For each of Aer's names, ours and what turns the value into ours.
ALIASES: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "device": ("compute_backend", _backend),
    "precision": ("float_precision", lambda value: checked_choice("precision", value, ("double", "single"))),
    "max_parallel_threads": ("threads", lambda value: checked_integer("max_parallel_threads", value, 0) or None),
    "max_memory_mb": ("memory_limit", _bytes),
}


def check_physics(options: Mapping[str, Any]) -> None:
    checked_choice("method", options.get("method") or "automatic", METHODS)
    if options.get("meas_level") not in (2, None):
        raise InvalidValueError("There are no readout signals to return, only bits. Leave meas_level out, or pass 2.")
    for name in ("zero_threshold", "matrix_product_state_truncation_threshold"):
        if not isinstance(options.get(name) or 0, Real):
            raise InvalidTypeError(f"{name} must be a number, not {options[name]!r}.")


def cuts_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those under Aer's names, as keywords of `qlockstep.run`. Like Aer, it passes them over under another method."""
    if (options.get("method") or "automatic") not in ("automatic", "matrix_product_state"):
        return {}
    max_bond, cutoff = map(options.get, CUTS)
    cuts = {} if max_bond is None else {"max_bond": checked_integer(next(iter(CUTS)), max_bond, 1)}
    return cuts | {"cutoff": cutoff} if (cutoff or 0) > _EXACT_THRESHOLD else cuts
