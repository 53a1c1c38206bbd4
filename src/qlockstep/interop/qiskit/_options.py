"""The options that the backend and the primitives share."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

from qiskit.providers import BackendV2

from qlockstep.interop.qiskit._aer_options import AER_DEFAULTS, ALIASES, CUTS, WITHOUT_EFFECT, check_physics, cuts_of
from qlockstep.interop.qiskit._errors import InvalidTypeError, InvalidValueError, UnknownOptionError
from qlockstep.interop.qiskit._values import checked_choice

_OWN_DEFAULTS = {
    "noise_model": None,
    "float_precision": "double",
    "engine": "auto",
    "compute_backend": "auto",
    "threads": None,
    "memory_limit": None,
    "evolution": None,
    "max_bond": None,
    "cutoff": None,
}
ENGINE_DEFAULTS = _OWN_DEFAULTS | AER_DEFAULTS
# A seed of this size survives JSON readers that keep numbers as doubles.
SEED_LIMIT = 2**53

# In Qiskit, `precision` and `backend` mean other things. `qlockstep.run` checks the options that keep their names.
_RENAMED = {
    "float_precision": ("precision", ("double", "single")),
    "compute_backend": ("backend", ("auto", "cpu", "cuda")),
}
_OWN_NAMES = {name: own for name, (own, _) in ALIASES.items()} | CUTS
_TWINS = _OWN_NAMES | {own: name for name, own in _OWN_NAMES.items()}
_WAYS_OUT = {
    "backend": "For backend, use compute_backend.",
    "noise": "For noise, use noise_model.",
    "seed": "For seed, use seed_simulator.",
    "seed_simulator": "For seed_simulator, use seed.",
    "shots": "Give shots to run.",
    "parameter_binds": "Give parameter_binds to the run of a Backend.",
    "target": "For target, pass its device to from_backend, or give basis_gates and coupling_map.",
    "trajectories": "Only the Estimator takes trajectories.",
    **{name: f"Give {name} to transpile." for name in ("optimization_level", "seed_transpiler", "initial_layout")},
    **{name: f'Pass options={{"{name}": ...}} to a primitive.' for name in ("backend_options", "run_options")},
}


def refuse_unknown(options: Mapping[str, Any], known: Collection[str]) -> None:
    """Beside the `known` ones, all of Aer's that have no effect are taken."""
    unknown = [str(name) for name in options if name not in known and name not in WITHOUT_EFFECT]
    if unknown:
        ways_out = [_WAYS_OUT.get(name) or _likely_meant(name, known) for name in unknown]
        shown = ", ".join(name for name in known if name not in AER_DEFAULTS)
        raise UnknownOptionError(
            f"qlockstep has no option {', '.join(unknown)}. {' '.join(ways_out)} Its keywords are {shown}, and Aer's."
        )


def _likely_meant(name: str, known: Collection[str]) -> str:
    near = get_close_matches(name, [*known, *WITHOUT_EFFECT], n=1, cutoff=0.8)
    return f"For {name}, did you mean {near[0]}?" if near else f"Leave {name} out."


def with_changes(options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change under one name of an option undoes what was set under its other."""
    return {**options, **{_TWINS[name]: ENGINE_DEFAULTS[_TWINS[name]] for name in changes if name in _TWINS}, **changes}


def run_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """The engine options among these, as `qlockstep.run` takes them."""
    check_physics(options)
    keywords = {name: options[name] for name in _OWN_DEFAULTS if options.get(name) is not None}
    aliased = {own: convert(options[name]) for name, (own, convert) in ALIASES.items() if options.get(name) is not None}
    for own_name, value in (aliased | cuts_of(options)).items():
        if keywords.get(own_name, value) not in (value, _OWN_DEFAULTS[own_name]):
            raise InvalidValueError(
                f"{_TWINS[own_name]} and {own_name} are one option, but they differ. Give one of them."
            )
        keywords[own_name] = value
    asks_for_cuts = options.get("method") == "matrix_product_state" and not keywords.keys().isdisjoint(CUTS.values())
    if asks_for_cuts and keywords.get("engine", "auto") == "auto":
        keywords["engine"] = "mps"
    if "noise_model" in keywords:
        keywords["noise"] = keywords.pop("noise_model")
    for name, (own_name, choices) in _RENAMED.items():
        if name in keywords:
            keywords[own_name] = checked_choice(name, keywords.pop(name), choices)
    return keywords


def options_of(backend: Any, **own_names: str) -> dict[str, Any]:
    """Its noise, and the other options of a simulator, ours or Aer's. `own_names` lists and renames further ones."""
    if not isinstance(backend, BackendV2):
        raise InvalidTypeError(f"from_backend takes a BackendV2, not a {type(backend).__name__}.")
    if not type(backend).__module__.startswith(("qiskit_aer.", "qlockstep.")):
        return {"noise_model": backend}
    options = {name: backend.options.get(name, default) for name, default in ENGINE_DEFAULTS.items()}
    options |= {own: value for name, own in own_names.items() if (value := backend.options.get(name)) is not None}
    options["noise_model"] = backend
    # That is only Aer's default, and ours is to choose.
    return options | {"device": None} if options["device"] == "CPU" and "engine" not in backend.options else options
