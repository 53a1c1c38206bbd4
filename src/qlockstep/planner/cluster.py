"""The site of a job on several ranks. Its strategy and regions are those of one process, and so are its bits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from qlockstep.circuit.digest import digest
from qlockstep.dense.split import can_split
from qlockstep.dense.state import Amplitudes
from qlockstep.errors import RequestError
from qlockstep.hardware import free_memory
from qlockstep.hardware.ranks import Ranks, together
from qlockstep.planner.backends import Placement, Placements, place
from qlockstep.planner.calibration import Calibration
from qlockstep.planner.plan import Plan
from qlockstep.planner.rank_regions import Crew, FirstRankRegion, SplitRegion
from qlockstep.planner.regions import RegionRun, region_run
from qlockstep.planner.request import MAX_THREADS, Request, checked_ranks
from qlockstep.planner.site import ONE_PROCESS, Site
from qlockstep.planner.state_file import PIECE_QUBITS, Factor
from qlockstep.planner.strategies import Part

if TYPE_CHECKING:
    from qlockstep.planner.frames_region import FramesRegion

# A state that rank 0 hands to all is held as itself, as a message and as a copy of that.
_COPIES_WHILE_SHARED = 3


@contextmanager
def site_of(comm: object, size: object = None) -> Iterator[Site]:
    """A communicator's ranks, or else `size` ranks to predict for."""
    if comm is None:
        count = 1 if size is None else checked_ranks(size)
        yield Cluster(count, None) if count > 1 else ONE_PROCESS
        return
    with together(comm) as ranks:
        if size is not None:
            raise RequestError("Give comm or ranks, not both.")
        yield Cluster(checked_ranks(ranks.size), ranks) if ranks.size > 1 else ONE_PROCESS


class Cluster(Site):
    def __init__(self, size: int, ranks: Ranks | None) -> None:
        self.ranks = ranks
        self._crew = Crew(size, ranks)
        self._regions: Sequence[RegionRun] = ()

    def settled(self, request: Request, save_state: object, has_seed: bool, has_threads: bool) -> Request:
        self._crew.gathers = request.statevector
        request = super().settled(request, save_state, has_seed, has_threads)
        if self.ranks is None:
            return request
        self.require_same(
            seeds=request.seed if has_seed else None,
            shots=request.shots,
            outputs=(self._crew.gathers, save_state is None),
            precisions=request.precision,
            engines=request.engine,
        )
        threads = request.threads if has_threads else min(self.ranks.cores, MAX_THREADS)
        return replace(request, seed=self.ranks.from_rank(0, request.seed), threads=threads)

    def require_same(self, **inputs: object) -> None:
        if self.ranks is not None:
            self.ranks.require_same({name: digest(value) for name, value in inputs.items()})

    def regions(self, parts: Sequence[Part], request: Request, simd: str) -> list[RegionRun]:
        crew, regions = self._crew, []
        # Of the states that wait to be saved, and of one piece of the file.
        kept_bytes = 16 << PIECE_QUBITS if request.statevector and not crew.gathers else 0
        for index, part in enumerate(parts):
            task, qubits = part.task, len(part.task.used.driven)
            if task.state_width is not None and not (crew.gathers and crew.is_first):
                part = part._replace(task=replace(task, state_width=qubits), held_amplitudes=0)
            region: RegionRun
            if part.translation is not None:
                region = region_run(part, request, simd)
            # The later factors of a statevector have at most half of its qubits, and whoever joins them needs all.
            elif can_split(qubits, crew.rank_bits) and not (index and request.statevector):
                region = SplitRegion(part._replace(held_bytes=part.held_bytes + kept_bytes), request, simd, crew)
                kept_bytes += region.slice_bytes if kept_bytes else 0
            else:
                kept_bytes += _COPIES_WHILE_SHARED * 16 << qubits if kept_bytes else 0
                region = FirstRankRegion(part._replace(held_bytes=part.held_bytes + kept_bytes), request, simd, crew)
            regions.append(region)
        return regions

    def place(self, regions: Sequence[RegionRun], request: Request, calibration: Calibration) -> Placements:
        self._regions = regions
        for region in regions:
            if region.engine == "frames":
                cast("FramesRegion", region).share_shots(self._crew.size, self.ranks)
        if self.ranks is None:
            return _predicted(regions, request, calibration)
        share = self._share_of_memory(self.ranks, regions)
        return place(regions, replace(request, memory_limit=request.memory_limit or share), calibration)

    def described(self, plan: Plan, has_run: bool) -> Plan:
        """After a run, the traffic is what was counted. All ranks report rank 0's plan."""
        split = [region for region in self._regions if isinstance(region, SplitRegion)]
        traffic = [self._crew.traffic] if has_run else [region.forecast() for region in split]
        reasons = ["time: it leaves out the exchanges"] if split else []
        if not has_run and any(region.may_branch for region in split):
            reasons.append("exchanges: those of one branch; each further branch repeats some")
        plan = replace(
            plan,
            regions=tuple(
                replace(region, ranks=1 if isinstance(run, FirstRankRegion) else self._crew.size)
                for region, run in zip(plan.regions, self._regions, strict=True)
            ),
            ranks=self._crew.size,
            exchanges=sum(own.exchanges for own in traffic),
            sent_bytes=sum(own.amplitudes for own in traffic) * (8 if plan.precision == "single" else 16),
            reasons=(*plan.reasons, *reasons),
        )
        if self.ranks is None:
            return plan
        return replace(self.ranks.from_rank(0, plan), sent_bytes=max(self.ranks.share(plan.sent_bytes)))

    def factors(self, statevector: Amplitudes | None) -> list[Factor]:
        return super().factors(statevector) if self._crew.gathers else self._crew.factors

    def _share_of_memory(self, ranks: Ranks, regions: Sequence[RegionRun]) -> int:
        """A host's free memory goes to its ranks in proportion to what they need."""
        needs = ranks.share(max((region.host_bytes("cpu") for region in regions), default=0) + 1)
        return max(free_memory() * needs[ranks.rank] // sum(needs[rank] for rank in ranks.on_host), 1)


def _predicted(regions: Sequence[RegionRun], request: Request, calibration: Calibration) -> Placements:
    """The ranks' hosts are not this one, so only a memory_limit can refuse the job, and no GPU is looked for."""
    backend, other = ("cuda", "cpu") if request.backend == "cuda" else ("cpu", "cuda")
    for region in regions:
        if request.memory_limit is not None and region.host_bytes(backend) > request.memory_limit:
            raise region.refusal(backend, request.memory_limit)
    reason = f"{other}: this is a prediction for the {backend} backend"
    placements = [Placement(backend, region.seconds(backend, calibration), reason) for region in regions]
    is_measured = calibration.is_measured and (backend == "cpu" or calibration.gpu.is_measured)
    return Placements(placements, 0.0, is_measured)
