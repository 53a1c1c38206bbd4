"""Keeps an outline for each kind of request on one circuit, and redoes only what depends on the parameters' values."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

from qlockstep._sizes import SMALL_BYTES
from qlockstep._warnings import warn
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
from qlockstep.readers.observables import read_observables
from qlockstep.readers.readable import Kept, Readable
from qlockstep.readers.reading import PLAIN, Reading
from qlockstep.runtime.cluster import require_same
from qlockstep.runtime.machine import this_machine

MAX_KINDS = 16
MAX_NOISE_MODELS = 8

# By whether it holds for any values, or only for those that no engine favours. None where it needs the values.
_Outlines = dict[bool, Outline | None]


class KeptPlans:
    def __init__(self, circuit: Readable) -> None:
        self.circuit = circuit
        # Oldest first. Threads that race for an entry only plan twice.
        self.by_kind: dict[Hashable, _Outlines] = {}
        self._has_warned = False

    def warn_once(self, circuit: Circuit) -> None:
        if circuit.ignores_synthesis and not self._has_warned:
            self._has_warned = True
            warn(
                "A PauliEvolutionGate has a synthesis of its own, but runs as the exact evolution, whose answer "
                'differs. Pass evolution="formula" to run its formula, or evolution="exact" to silence this.'
            )


class KeptCircuit:
    """Keeps plans for the plain circuit, and for the last few other readings, such as those under noise models."""

    def __init__(self, source: Kept) -> None:
        self._source = source
        self._plain = KeptPlans(source(PLAIN))
        self._others: dict[Hashable, KeptPlans] = {}

    def under(self, reading: Reading) -> KeptPlans:
        if reading == PLAIN:
            return self._plain
        identity = reading.noise and reading.noise.identity(), *reading[1:]
        if (kept := self._others.get(identity)) is None:
            kept = self._others[identity] = KeptPlans(self._source(reading))
            for oldest in list(self._others)[:-MAX_NOISE_MODELS]:
                self._others.pop(oldest, None)
        return kept

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptCircuit, (self._source,)


class Planned(NamedTuple):
    """With `is_open`, the jobs can also run any other angles that `Planning.open_angles` gives."""

    placed: Placed
    angles: Angles
    is_open: bool


class Ready(NamedTuple):
    """Serves a later call with the same keywords, if `angles` gives values for its parameters."""

    angles: Callable[[Any], Angles | None]
    placed: Placed


class Planning:
    """Plans the sets of one call, which all have the same observables. `notice` gets each circuit that is planned."""

    def __init__(
        self,
        kept: KeptPlans,
        observables: Any,
        crew: Crew | None,
        needs_output: bool,
        notice: Callable[[Circuit], None] | None,
    ) -> None:
        self._notice = notice
        self._read, template, self._traced = kept.circuit
        # A crew serves one call, and planning costs nothing beside a state that is worth splitting.
        self._template = None if crew else template
        self._by_kind, self._observables, self._crew = kept.by_kind, observables, crew
        self._needs_output, self._ranks, self._simd = needs_output, crew.ranks if crew else None, simd_level()
        self._sums_by_width: dict[tuple[int, bool], tuple[Observable, ...] | None] = {}
        self._by_request: dict[Request, _Outlines] = {}
        self.machine = this_machine(self._simd, self._ranks)

    def planned(self, parameters: Any, request: Request) -> Planned:
        angles = self.open_angles(parameters, request)
        kept = None if angles is None else self._kept_outline(request)
        # The walk through saves takes no open angles.
        if angles is not None and kept and not (angles.size and kept.task.used.saves):
            if self._notice and self._template:
                self._notice(self._template.circuit)
            return Planned(place(kept, angles, self.machine), angles, is_open=True)
        circuit, angles = self._traced(parameters) if self._traced else (self._read(parameters), NO_ANGLES)
        if self._notice:
            self._notice(circuit)
        sums = self._sums(circuit, request)
        require_same(self._ranks, circuits=(circuit, angles.tolist()), observables=sums)
        own = outline(circuit, sums, request, self._simd, self._crew)
        return Planned(place(own, angles, self.machine), angles, is_open=False)

    def open_angles(self, parameters: Any, request: Request) -> Angles | None:
        """The values of the open angles, unless they could change the gates or the engine."""
        return self._if_open(self._template.angles(parameters), request) if self._template else None

    def open_angles_of_all(self, parameter_sets: Sequence[Any], request: Request) -> Angles | None:
        """A row for each set, or None unless a quick look shows that all stay open."""
        read = self._template.angles_of_all if self._template else None
        return self._if_open(read(parameter_sets), request) if read else None

    def ready(self, planned: Planned) -> Ready | None:
        """For a job whose place holds for all open angles, and for any load on the machine."""
        placed, request = planned.placed, planned.placed.outline.request
        own_jobs = all(job is region.job for job, region in zip(placed.jobs, placed.outline.regions, strict=True))
        if not (planned.is_open and own_jobs and self._template):
            return None
        is_on_cpu = request.backend != "cuda" and all(region.backend == "cpu" for region in placed.plan.regions)
        if not is_on_cpu or any(job.data_bytes() > SMALL_BYTES for job in placed.jobs):
            return None
        if planned.angles.size and not self._kept_outline(request, for_any_values=True):
            return Ready(partial(self.open_angles, request=request), placed)
        return Ready(self._template.angles, placed)

    def _if_open(self, angles: Angles | None, request: Request) -> Angles | None:
        if angles is not None and angles.size and not request.gradients:
            if any(request.engine in ("auto", engine.name) and engine.needs_values for engine in ENGINES):
                return None
            if not self._kept_outline(request, for_any_values=True) and any(it.favours(angles) for it in ENGINES):
                return None
        return angles

    def _kept_outline(self, request: Request, for_any_values: bool = False) -> Outline | None:
        assert self._template is not None
        circuit = self._template.circuit
        if (kept := self._by_request.get(request)) is None:
            kind = request, self._simd, self._sums(circuit, request)
            kept = self._by_request[request] = self._by_kind.setdefault(kind, {})
            for oldest in list(self._by_kind)[:-MAX_KINDS]:
                self._by_kind.pop(oldest, None)
        if for_any_values not in kept and not kept.get(True):
            try:
                sums = self._sums(circuit, request)
                kept[for_any_values] = outline(circuit, sums, request, self._simd, None, for_any_values)
            except (ValueNeededError, RefusedError):
                kept[for_any_values] = None
        return kept.get(True) or kept[for_any_values]

    def _sums(self, circuit: Circuit, request: Request) -> tuple[Observable, ...] | None:
        width = circuit.num_qubits, circuit.has_physical_qubits
        if width not in self._sums_by_width:
            sums = None if self._observables is None else tuple(read_observables(self._observables, *width))
            if self._needs_output and not (request.shots or sums or request.reads_state or request.saves):
                raise RequestError("The request asks for nothing. Ask for shots, observables, or a state.")
            self._sums_by_width[width] = sums
        return self._sums_by_width[width]
