"""The `options` of Aer's primitives. They are read at every run, so they may be changed in between."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np

from qlockstep.interop.qiskit._errors import InvalidTypeError, UnknownOptionError
from qlockstep.interop.qiskit._options import ENGINE_DEFAULTS, refuse_unknown, run_keywords, with_changes
from qlockstep.interop.qiskit._values import checked_seed

# Aer's primitives take these for their simulator. They decide the shots and the memory themselves, and never transpile.
_OF_SIMULATOR = (*ENGINE_DEFAULTS, "seed_simulator", "seed", "shots", "memory", "basis_gates", "coupling_map")


@dataclass(slots=True)
class SamplerOptions:
    backend_options: dict[str, Any] = field(default_factory=dict)
    run_options: dict[str, Any] = field(default_factory=dict)

    def keywords(self, engine_options: Mapping[str, Any]) -> dict[str, Any]:
        """For `qlockstep.run`. The primitive's own keywords come first, and then Aer's in Aer's order."""
        options = dict(engine_options)
        for name, changes in (("backend_options", self.backend_options), ("run_options", self.run_options)):
            if not isinstance(changes, Mapping):
                raise InvalidTypeError(f"{name} must be a dictionary, not a {type(changes).__name__}.")
            if changes:
                refuse_unknown(changes, _OF_SIMULATOR)
                options = with_changes(options, changes)
        return run_keywords(options) | {"saved": False}

    def seed(self) -> int | np.random.Generator | None:
        given = (
            own.get(name) for own in (self.run_options, self.backend_options) for name in ("seed_simulator", "seed")
        )
        return checked_seed(next((seed for seed in given if seed is not None), None))


@dataclass(slots=True)
class EstimatorOptions(SamplerOptions):
    default_precision: float = 0.0


_Options = TypeVar("_Options", bound=SamplerOptions)


def read_options(kind: type[_Options], given: Any, **defaults: Any) -> _Options:
    if not isinstance(given, Mapping | None):
        raise InvalidTypeError(f"options must be a dictionary, not a {type(given).__name__}.")
    known = [own.name for own in fields(kind)]
    if unknown := [str(name) for name in given or () if name not in known]:
        raise UnknownOptionError(
            f"options has no entry {', '.join(unknown)}, only {', '.join(known)}. Give others as keywords of their "
            "own, or those of the simulator in backend_options."
        )
    return kind(**{**defaults, **(given or {})})
