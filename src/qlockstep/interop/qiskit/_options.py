"""The options that the backend and the primitives share."""

from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from qiskit.providers import BackendV2

from qlockstep.interop.qiskit._errors import InvalidTypeError, InvalidValueError, UnknownOptionError

ENGINE_DEFAULTS = {
    "noise_model": None,
    "float_precision": "double",
    "engine": "auto",
    "compute_backend": "auto",
    "threads": None,
    "memory_limit": None,
}
# A seed of this size survives JSON readers that keep numbers as doubles.
SEED_LIMIT = 2**53

# In Qiskit, `precision` and `backend` mean other things. `qlockstep.run` checks the options that keep their names.
_RENAMED = {
    "float_precision": ("precision", ("double", "single")),
    "compute_backend": ("backend", ("auto", "cpu", "cuda")),
}
_WAYS_OUT = {
    "noise_model": "Give noise_model as a keyword of its own.",
    "precision": "For the size of the amplitudes, use float_precision.",
    "device": "Use compute_backend.",
    "backend": "Use compute_backend.",
    "method": "Use engine, or leave the choice to the planner.",
    "default_precision": "Give default_precision as a keyword of its own.",
    "seed_simulator": "Use seed.",
    "max_parallel_threads": "Use threads.",
    "max_memory_mb": "Use memory_limit, in bytes.",
    "parameter_binds": "Assign the parameters, or pass them to the Sampler.",
}


def refuse_unknown(options: Mapping[str, Any], known: Collection[str]) -> None:
    unknown = {name: value for name, value in options.items() if name not in known}
    if unknown:
        paths = _paths(unknown)
        ways_out = [_WAYS_OUT[path[-1]] for path in paths if path[-1] in _WAYS_OUT]
        names = ", ".join(".".join(path) for path in paths)
        raise UnknownOptionError(
            " ".join([f"qlockstep has no option {names}.", *ways_out, f"Its keywords are {', '.join(known)}."])
        )


def _paths(options: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """Aer's primitives take their options in nested dictionaries."""
    paths = []
    for name, value in options.items():
        is_nested = str(name).endswith("options") and isinstance(value, Mapping) and value
        paths += [(str(name), *rest) for rest in (_paths(value) if is_nested else [()])]
    return paths


def run_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """The engine options among these, as `qlockstep.run` takes them."""
    keywords = {name: options[name] for name in ENGINE_DEFAULTS if name in options}
    if (model := keywords.pop("noise_model", None)) is not None:
        keywords["noise"] = model
    for name, (own_name, choices) in _RENAMED.items():
        if name in keywords:
            keywords[own_name] = value = keywords.pop(name)
            if value not in choices:
                raise InvalidValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return keywords


def checked_device(backend: Any) -> Any:
    if not isinstance(backend, BackendV2):
        raise InvalidTypeError(f"from_backend takes a BackendV2, not a {type(backend).__name__}.")
    return backend


def checked_integer(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise InvalidTypeError(f"{name} must be an integer, not {value!r}.")
    if int(value) < least:
        raise InvalidValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def checked_seed(seed: Any) -> int | np.random.Generator | None:
    return seed if seed is None or isinstance(seed, np.random.Generator) else checked_integer("seed", seed, 0)
