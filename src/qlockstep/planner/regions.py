"""Turns the offer for each part of a strategy into a job, on one process or among ranks."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from qlockstep.engines.crew import PIECE_QUBITS, Crew
from qlockstep.engines.first_rank import OnFirstRank
from qlockstep.engines.interface import Job, Offer, Refusal, Site
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.planner.request import Request
from qlockstep.planner.strategies.direct import Part

# A state that rank 0 hands to all is held as itself, as a message and as a copy of that.
_COPIES_WHILE_SHARED = 3
_HOPELESS_BYTES = 1 << 54


class RegionJob(NamedTuple):
    """`reasons` say why the other engines lost."""

    job: Job
    engine: str
    links: int
    reasons: tuple[str, ...]
    answers: Mapping[str, Offer | Refusal]

    @property
    def qubits(self) -> tuple[int, ...]:
        """The ends of links are numbered after the circuit's own qubits."""
        return self.job.qubits[: -self.links or None]

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        """For a job that no machine could hold, what rules out the other engines is the likelier way out."""
        error = self.job.shortage(backend, available)
        refusals = {name: it for name, it in self.answers.items() if isinstance(it, Refusal) and it.reason}
        sentences = [refusal.way_out for refusal in refusals.values() if refusal.way_out]
        if error.needed >= _HOPELESS_BYTES and refusals:
            reasons = "; ".join(f"{name}: {refusal.reason}" for name, refusal in refusals.items())
            sentences.append(f"Other engines refuse it ({reasons}).")
        return NotEnoughMemoryError(" ".join([str(error), *sentences]), error.needed, available) if sentences else error


def region_jobs(parts: Iterable[Part], request: Request, simd: str, crew: Crew | None) -> list[RegionJob]:
    regions: list[RegionJob] = []
    # Of the states that wait for the ranks to save them, and of one piece of the file.
    kept_bytes = 16 << PIECE_QUBITS if crew and request.statevector and not crew.gathers else 0
    for part in parts:
        offer, qubits = part.region.accepted(), len(part.region.task.used.driven)
        # Of several ranks, only one that gathers the statevector holds more than the region's own state.
        holds_all = request.statevector and (crew is None or (crew.gathers and crew.is_first))
        held_bytes = request.held_bytes + part.held_bytes + kept_bytes
        site = Site(
            request.precision == "single",
            simd,
            request.threads,
            request.memory_limit,
            held_bytes=held_bytes + holds_all * part.held_amplitudes * request.amplitude_bytes,
            # The first state is computed where the statevector will be.
            state_qubits=part.region.task.circuit.num_qubits if holds_all and not regions else qubits,
            # The later factors of a statevector have at most half of its qubits, and whoever joins them needs all.
            crew=None if regions and request.statevector else crew,
        )
        job = offer.job(site)
        if crew and job.ranks == 1:
            shared_bytes = _COPIES_WHILE_SHARED * 16 << qubits if kept_bytes else 0
            job = OnFirstRank(offer.job(site._replace(held_bytes=site.held_bytes + shared_bytes)), crew)
            kept_bytes += shared_bytes
        elif kept_bytes:
            kept_bytes += (request.amplitude_bytes << qubits) // job.ranks
        regions.append(RegionJob(job, part.region.engine, part.links, _reasons(part), part.region.answers))
    return regions


def _reasons(part: Part) -> tuple[str, ...]:
    if part.links:
        return (f"a fragment: its state has {part.links} more qubits, for {4**part.links:,} cut terms",)
    return part.region.reasons()
