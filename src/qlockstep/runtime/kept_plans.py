"""Keeps an outline for each kind of request on one circuit, and redoes only what depends on the parameters' values."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.observables import Observable
from qlockstep.circuit.open_angles import NO_ANGLES, Angles, ValueNeededError
from qlockstep.engines.crew import Crew
from qlockstep.engines.registry import ENGINES
from qlockstep.errors import RefusedError, RequestError
from qlockstep.hardware import simd_level
from qlockstep.planner.outline import Outline, outline
from qlockstep.planner.placing import Placed, place
from qlockstep.planner.request import Request
from qlockstep.readers.noise.model import Noise
from qlockstep.readers.observables import read_observables
from qlockstep.readers.readable import Kept, Readable
from qlockstep.runtime.cluster import require_same
from qlockstep.runtime.machine import this_machine

MAX_KINDS = 16
MAX_NOISE_MODELS = 8


class KeptPlans:
    def __init__(self, circuit: Readable) -> None:
        self.circuit = circuit
        # Oldest first. None where the outline needs the values. Threads that race for an entry only plan twice.
        self.by_kind: dict[Hashable, Outline | None] = {}


class KeptCircuit:
    """Keeps plans for no noise, and for the last few noise models."""

    def __init__(self, source: Kept) -> None:
        self._source = source
        self._ideal = KeptPlans(source(None))
        self._noisy: dict[Hashable, KeptPlans] = {}

    def under(self, noise: Noise | None) -> KeptPlans:
        if noise is None:
            return self._ideal
        identity = noise.identity()
        if (kept := self._noisy.get(identity)) is None:
            kept = self._noisy[identity] = KeptPlans(self._source(noise))
            for oldest in list(self._noisy)[:-MAX_NOISE_MODELS]:
                self._noisy.pop(oldest, None)
        return kept

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptCircuit, (self._source,)


class Planned(NamedTuple):
    """With `is_open`, the jobs can also run any other angles that `Planning.open_angles` gives."""

    placed: Placed
    angles: Angles
    is_open: bool


class Planning:
    """Plans the sets of one call, which all have the same observables."""

    def __init__(self, kept: KeptPlans, observables: Any, crew: Crew | None, needs_output: bool) -> None:
        self._read, template = kept.circuit
        # A crew serves one call, and planning costs nothing beside a state that is worth splitting.
        self._template = None if crew else template
        self._by_kind, self._observables, self._crew = kept.by_kind, observables, crew
        self._needs_output, self._ranks, self._simd = needs_output, crew.ranks if crew else None, simd_level()
        self._sums_by_width: dict[tuple[int, bool], tuple[Observable, ...] | None] = {}
        self.machine = this_machine(self._simd, self._ranks)

    def planned(self, parameters: Any, request: Request) -> Planned:
        angles = self.open_angles(parameters, request)
        if angles is not None and (kept := self._kept_outline(request)):
            return Planned(place(kept, angles, self.machine), angles, is_open=True)
        circuit = self._read(parameters)
        sums = self._sums(circuit, request)
        require_same(self._ranks, circuits=circuit, observables=sums)
        own = outline(circuit, sums, request, self._simd, self._crew)
        return Planned(place(own, NO_ANGLES, self.machine), NO_ANGLES, is_open=False)

    def open_angles(self, parameters: Any, request: Request) -> Angles | None:
        """The values of the open angles, unless they could change the gates or the engine."""
        angles = self._template.angles(parameters) if self._template else None
        if angles is not None and angles.size:
            for engine in ENGINES:
                if request.engine in ("auto", engine.name) and engine.needs_values(angles, request.shots):
                    return None
        return angles

    def _kept_outline(self, request: Request) -> Outline | None:
        assert self._template is not None
        circuit = self._template.circuit
        sums = self._sums(circuit, request)
        kind = request, self._simd, sums
        try:
            return self._by_kind[kind]
        except KeyError:
            pass
        try:
            kept = outline(circuit, sums, request, self._simd, None)
        except (ValueNeededError, RefusedError):
            kept = None
        self._by_kind[kind] = kept
        for oldest in list(self._by_kind)[:-MAX_KINDS]:
            self._by_kind.pop(oldest, None)
        return kept

    def _sums(self, circuit: Circuit, request: Request) -> tuple[Observable, ...] | None:
        width = circuit.num_qubits, circuit.has_physical_qubits
        if width not in self._sums_by_width:
            sums = None if self._observables is None else tuple(read_observables(self._observables, *width))
            if self._needs_output and not (request.shots or sums or request.statevector or request.density_matrix):
                raise RequestError("The request asks for nothing. Ask for shots, observables, or a state.")
            self._sums_by_width[width] = sums
        return self._sums_by_width[width]
