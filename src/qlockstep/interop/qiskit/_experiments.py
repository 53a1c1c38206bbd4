"""Runs one circuit of a backend's job, and lays its results out as Aer does."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import circuit as qk
from qiskit.result.models import ExperimentResult, ExperimentResultData

import qlockstep as ql
from qlockstep.interop._single_shots import shuffled_shots
from qlockstep.interop.qiskit._errors import InvalidTypeError, InvalidValueError
from qlockstep.interop.qiskit._methods import needs_density_matrix, with_named_states
from qlockstep.interop.qiskit._options import run_keywords
from qlockstep.interop.qiskit._saves import saves_in, typed, with_inputs_in_order
from qlockstep.interop.qiskit._shots import check_room, sampled

_BYTES_PER_KEPT_SHOT = 16  # A reference in an array, and one in the list that is made from it.
_METHOD_OF_ENGINE = {"frames": "stabilizer", "density": "density_matrix", "mps": "matrix_product_state"}


def experiments(circuit: Any, binds: Any, seed: int, options: Mapping[str, Any], earlier: int) -> list[Any]:
    """One for each set of values in `binds`, which maps each parameter to a list. The call has made `earlier` ones."""
    if not isinstance(circuit, qk.QuantumCircuit):
        raise InvalidTypeError(f"expected a QuantumCircuit, not a {type(circuit).__name__}.")
    start, sets, shots = time.perf_counter(), _parameter_sets(circuit, binds), options["shots"]
    keywords, method = run_keywords(options) | {"saved": True}, options["method"] or "automatic"
    if options["memory"]:
        check_room(shots, _BYTES_PER_KEPT_SHOT * len(sets), keywords, _BYTES_PER_KEPT_SHOT // 2 * shots * earlier)
    named = with_inputs_in_order(with_named_states(circuit, method, shots, keywords.get("noise")))
    if keywords.get("engine") == "mps" != options["engine"] and saves_in(named):
        # Only the method has chosen it, and it carries out no saves. An exact answer is within what the cuts allow.
        keywords["engine"] = "auto"
    if keywords.get("engine", "auto") == "auto" and needs_density_matrix(named, method, shots, keywords.get("noise")):
        keywords["engine"] = "density"
    # A circuit with no clbits has no counts, but it runs too, so that what cannot run is not passed over.
    results = sampled(named, sets, shots, seed, keywords)
    seconds = (time.perf_counter() - start) / len(results)
    return [
        ExperimentResult(
            shots=shots,
            success=True,
            data=_data(named, result, options),
            status="DONE",
            seed=result.seed,
            header=_header(circuit),
            seed_simulator=result.seed,
            time_taken=seconds,
            metadata=_metadata(circuit, result, method, seconds),
        )
        for result in results
    ]


def _parameter_sets(circuit: Any, binds: Any) -> NDArray[np.float64]:
    if not isinstance(binds, Mapping):
        raise InvalidTypeError(f"parameter_binds needs a dictionary for each circuit, not a {type(binds).__name__}.")
    if missing := [parameter.name for parameter in circuit.parameters if parameter not in binds]:
        raise InvalidValueError(
            f"no value is given for the parameter {missing[0]}. Assign it first, or pass "
            "parameter_binds=[{parameter: [value, ...]}], with a dictionary for each circuit."
        )
    if not circuit.num_parameters:
        return np.empty((1, 0))
    columns = [np.atleast_1d(binds[parameter]) for parameter in circuit.parameters]
    if any(it.dtype.kind not in "iuf" or not it.size or it.shape != (len(columns[0]),) for it in columns):
        raise InvalidValueError("parameter_binds needs a list of real numbers for each parameter, all of one length.")
    return np.stack(columns, axis=1, dtype=np.float64)


def _data(circuit: Any, result: ql.Result, options: Mapping[str, Any]) -> Any:
    saved, data = dict(result.saved or {}), {}
    keys = saved.pop("memory", None)
    if circuit.num_clbits and result.counts:
        in_hex = {key: hex(int(key.replace(" ", ""), 2)) for key in result.counts}
        data["counts"] = counts = dict(zip(in_hex.values(), result.counts.values(), strict=True))
        if options["memory"] and keys is not None:
            data["memory"] = list(map(in_hex.__getitem__, keys))  # type: ignore[assignment]
        elif options["memory"]:
            order = shuffled_shots(counts.values(), np.random.default_rng(result.seed))
            data["memory"] = np.array(list(counts), object)[order].tolist()
    return _Data(data | typed(saved, circuit, options["zero_threshold"] or 0) if saved else data)


class _Data(ExperimentResultData):  # type: ignore[misc]
    """A label may be any string, even the name of one of the base class's own attributes."""

    def __init__(self, entries: dict[str, Any]) -> None:
        super().__init__(
            **{name: value for name, value in entries.items() if name not in ("self", *dir(self)) and name[:1] != "_"}
        )
        self._entries = entries

    def to_dict(self) -> dict[str, Any]:
        return self._entries | dict(super().to_dict())


def _metadata(circuit: Any, result: ql.Result, method: str, seconds: float) -> dict[str, Any]:
    """A method that was asked for is repeated, since all give the same results. `engine` says what has run."""
    plan = result.plan
    engine = max(plan.regions, key=lambda region: len(region.qubits)).engine if plan.regions else "dense"
    if method == "automatic":
        is_unitary = bool(result.saved) and "save_unitary" in circuit.count_ops()
        method = "unitary" if is_unitary else _METHOD_OF_ENGINE.get(engine, "statevector")
    return {
        "method": method,
        "engine": engine,
        "discarded_weight": result.discarded_weight,
        "device": "GPU" if any(region.backend == "cuda" for region in plan.regions) else "CPU",
        "time_taken": seconds,
        "num_qubits": circuit.num_qubits,
        "num_clbits": circuit.num_clbits,
        "required_memory_mb": plan.memory_bytes >> 20,
        "parallel_state_update": plan.threads,
    }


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
        "global_phase": 0.0 if circuit.num_parameters else float(circuit.global_phase),
        "metadata": circuit.metadata,
    }
