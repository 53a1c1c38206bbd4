"""A job that is the same for every backend, and what each backend gets of it."""

import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import stim

from qlockstep.bench import circuits, stim_text
from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.errors import RunError
from qlockstep.bench.job import KINDS, NO_ENERGY, Energy, Job
from qlockstep.bench.physics.programs import KnownAnswer
from qlockstep.bench.records import CircuitInfo, ExecutionOptions

_SHOTS_OF_A_CHAIN = 2000
_WIDEST_STATE = 48


@dataclass(frozen=True)
class Workload:
    """`circuit` is what backends run: for the kind "gates", the circuit as `given` without its final measurements.

    `twin` is another workload whose answer is by theory the same.
    """

    info: CircuitInfo
    circuit: Any
    given: Any = None
    sources: dict[int, int] = field(default_factory=dict)
    known: Callable[[], KnownAnswer] | None = None
    entangles_little: bool = False
    energy: Energy = NO_ENERGY
    noise: Any = None
    twin: "Workload | None" = None

    def shots(self, asked: int) -> int:
        default = _SHOTS_OF_A_CHAIN if self.entangles_little else KINDS[self.info.kind].shots
        return asked or default if default or self.info.kind == "gates" else 0

    def job(self, adapter: Adapter, options: ExecutionOptions) -> tuple[Job, float]:
        """The job, and the seconds that went into expanding its gates."""
        kind, width, precision = self.info.kind, self.info.width, options.precision or adapter.precisions[0]
        if kind not in adapter.kinds:
            raise RunError("unavailable", f"This backend does not run {KINDS[kind].title}.")
        if precision not in adapter.precisions and KINDS[kind].has_precision:
            raise RunError("unavailable", f"This backend has no {precision} precision.")
        if adapter.max_width is not None and width > adapter.max_width:
            raise RunError("unavailable", f"This backend holds at most {adapter.max_width} qubits.")
        if kind in ("energy", "gradient") or (kind == "gates" and (adapter.is_dense or not options.shots)):
            _check_room(width, precision, options.memory_limit if adapter.device == "CPU" else None)
        circuit, gates, start = self.circuit, None, time.perf_counter()
        if kind == "gates" and adapter.basis is not None:
            try:
                gates = tuple(circuits.lowered(circuit, adapter.basis, range(width)))
            except Exception as error:
                raise RunError("failed", f"The circuit cannot be written in this backend's gates: {error}") from None
        seconds = time.perf_counter() - start
        if kind == "gates" and options.shots:
            circuit = circuit.measure_all(inplace=False)
        job = Job(
            kind=kind,
            width=width,
            shots=options.shots,
            seed=options.seed or 0,
            precision=precision,
            threads=options.threads or 1,
            pickled_circuit=pickle.dumps(stim_text.Pickled(circuit) if isinstance(circuit, stim.Circuit) else circuit),
            gates=gates or (),
            energy=self.energy,
            pickled_noise=pickle.dumps(self.noise),
        )
        return job, seconds

    def user_counts(self, counts: dict[str, int]) -> dict[str, int]:
        return circuits.keyed_by_registers(counts, self.given, self.sources)


def _check_room(width: int, precision: str, memory_limit: int | None) -> None:
    """Several SDKs crash on a state that cannot fit, and the others first fill the machine's memory."""
    if width > _WIDEST_STATE:
        raise RunError("out_of_memory", f"No machine holds the state of {width} qubits.")
    needed = (8 if precision == "single" else 16) << width
    if memory_limit and needed > memory_limit:
        sizes = f"{needed >> 20:,} MiB, and the memory limit is {memory_limit >> 20:,} MiB"
        raise RunError("out_of_memory", f"The state of {width} qubits takes {sizes}.")
