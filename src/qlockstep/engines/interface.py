"""What is asked of an engine, and what it gives back.

An engine answers a `Task` with an `Offer`, which knows nothing of the machine, or with a `Refusal`. At a `Site`, an
offer becomes a `Job`, which tells its memory and its time before it runs. A run is a sweep of one set of angles.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep._sizes import format_bytes
from qlockstep.circuit.footprint import Footprint
from qlockstep.circuit.model import Block, Circuit
from qlockstep.circuit.open_angles import Angles, has_open_angle
from qlockstep.circuit.rewrites import without_final_measurements
from qlockstep.engines.crew import Crew, Traffic
from qlockstep.engines.rates import Calibration, Rates
from qlockstep.errors import NotEnoughMemoryError

Amplitudes: TypeAlias = NDArray[np.complexfloating[Any, Any]]
# Gets the share that is done, and may raise to stop the work.
Progress: TypeAlias = Callable[[float], None] | None
# The X mask and the Z mask of a Pauli product. A qubit that is in both has Y.
Product: TypeAlias = tuple[int, int]
IDENTITY: Product = (0, 0)


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """For a part of the work that lies between these shares of it."""
    return None if progress is None else lambda done: progress(min(start + (end - start) * done, end))


class Cuts(NamedTuple):
    """What the caller allows to be cut off a matrix product state."""

    max_bond: int | None = None
    cutoff: float | None = None


NO_CUTS = Cuts()


@dataclass(slots=True, eq=False)
class Task:
    """A circuit, and what is wanted of it. `products` act on driven qubits only.

    Without `has_final_measurements`, every measurement collapses: the final ones were taken out, along with what
    followed some of the others. With `trajectories`, the means may be estimated from that many histories of noise.
    `density_qubits` are those whose density matrix is wanted, lowest bit first, and may be idle; so are the
    `probability_qubits`. A circuit with saves is only asked for those and for shots. With `gradient_rows`, only
    products are wanted, and about so many sums of their means are differentiated by the open angles.
    """

    circuit: Circuit
    used: Footprint
    shots: int = 0
    products: Sequence[Product] = ()
    statevector: bool = False
    has_final_measurements: bool = True
    trajectories: int = 0
    density_qubits: tuple[int, ...] | None = None
    probability_qubits: tuple[int, ...] | None = None
    amplitude_indices: tuple[int, ...] = ()
    gradient_rows: int = 0
    cuts: Cuts = NO_CUTS

    @property
    def wants_marginals(self) -> bool:
        return self.density_qubits is not None or self.probability_qubits is not None

    @property
    def wants_one_state(self) -> bool:
        return self.statevector or bool(self.amplitude_indices)

    def gradient_rows_of(self, part: Block, products: Sequence[Product]) -> int:
        """A part without open angles has no slope, so any engine may serve it."""
        return min(self.gradient_rows, len(products)) if self.gradient_rows and has_open_angle(part) else 0

    def before_final_measurements(self) -> Block:
        return without_final_measurements(self.circuit.body) if self.has_final_measurements else self.circuit.body


@dataclass(slots=True)
class Answers:
    """`means` has one value for each product. `statevector` starts with the state of the driven qubits, in order.

    Estimated means come with `deviations`, which have a row for each product. The standard error of a weighted sum of
    means is the length of the same sum of rows. The length of a row depends on the number of trajectories alone.
    """

    counts: dict[str, int] | None = None
    means: Sequence[float] = ()
    statevector: Amplitudes | None = None
    deviations: NDArray[np.float64] | None = None
    density_matrix: Amplitudes | None = None
    probabilities: NDArray[np.float64] | None = None
    amplitudes: Amplitudes | None = None
    saved: dict[str, Any] | None = None
    discarded_weight: float = 0.0


class Sums(NamedTuple):
    """Weighted sums of the means of a task's products. Each has the entries from its start to the next."""

    starts: NDArray[np.int64]
    products: NDArray[np.int64]
    weights: NDArray[np.float64]

    @classmethod
    def of(cls, rows: Sequence[Mapping[int, float]]) -> "Sums":
        starts = np.fromiter(accumulate(map(len, rows), initial=0), np.int64)
        weights = np.fromiter(chain.from_iterable(row.values() for row in rows), np.float64)
        return cls(starts, np.fromiter(chain.from_iterable(rows), np.int64), weights)

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def rows(self) -> Iterator[tuple[list[int], list[float]]]:
        for start, end in pairwise(self.starts.tolist()):
            yield self.products[start:end].tolist(), self.weights[start:end].tolist()


class Slopes(NamedTuple):
    """For each set of angles: the mean of each product, and for each sum its derivative by each open angle."""

    means: NDArray[np.float64]
    by_slot: NDArray[np.float64]


class Site(NamedTuple):
    """All that a job may know of the machine. None of it may change an answer, but for the precision.

    Attributes:
        held_bytes: What the runtime holds while the job runs, to join its answers with those of others.
        state_qubits: A statevector's array must have room for this many qubits, and be 0 past the state.
        crew: The ranks that may share the job. One that does not share itself runs on the first of them.
    """

    single: bool
    simd: str
    threads: int
    memory_limit: int | None
    held_bytes: int = 0
    state_qubits: int = 0
    crew: Crew | None = None


class Placement(NamedTuple):
    """Where a job runs. Sets that run side by side each get a share of the site's threads and memory."""

    backend: str
    threads: int
    memory_limit: int | None


class Memory(NamedTuple):
    """In bytes. All but `device` is on the host."""

    state: int
    answers: int = 0
    workspace: int = 0
    device: int = 0


class Cost(NamedTuple):
    """For the plan to show. `work` is in the engine's `work_unit`."""

    passes: int
    work: float


class Job(ABC):
    """Making one and asking its memory are cheap at any width. `cost` and `seconds` may compile it, once it fits.

    Several threads may run one job at once.
    """

    # How many ranks share it. Its memory and seconds are then those of one.
    ranks = 1
    # What the plan says of it, before the reasons why other engines lost.
    notes: tuple[str, ...] = ()

    def __init__(self, task: Task, site: Site) -> None:
        self.task, self.site = task, site
        self.qubits = tuple(sorted(task.used.driven))

    @abstractmethod
    def memory(self, backend: str) -> Memory | None:
        """None if it cannot run on that backend. Every job runs on "cpu"."""

    @abstractmethod
    def cost(self) -> Cost: ...

    @abstractmethod
    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        """Answers for one set of values for the open angles. Its seed has 64 bits."""

    def seconds(self, backend: str, calibration: Calibration) -> float:
        return calibration.work_seconds(self.cost().work)

    def priced_for(self, angles: Angles) -> Self:
        """The same job, with the cost and the seconds that it has for these angles."""
        return self

    @property
    def takes_batches(self) -> bool:
        """Whether its answers are means alone, which `means_of_each` gives faster than a run for each set."""
        return False

    def means_of_each(self, angle_sets: Angles, where: Placement, progress: Progress) -> NDArray[np.float64]:
        """For each row of angles, the means that `run` gives. Only on the CPU."""
        return np.array([self.run([angles], [0], where, None)[0].means for angles in angle_sets])

    def slopes(self, angle_sets: Angles, sums: Sums, where: Placement, progress: Progress) -> Slopes:
        """For a task with `gradient_rows`, and a row of angles for each set. The sizes of a sum's weights add up to 1
        at most.
        """
        raise NotImplementedError

    def forecast(self) -> Traffic:
        """What the busiest rank will send to the others."""
        return Traffic()

    def host_bytes(self, backend: str) -> int:
        memory = self._memory_on(backend)
        return memory.state + memory.answers + memory.workspace + self.site.held_bytes

    def data_bytes(self) -> int:
        """The part of the CPU's bytes that grows with the task."""
        memory = self._memory_on("cpu")
        return memory.state + memory.answers + self.site.held_bytes

    def device_bytes(self) -> int:
        return self._memory_on("cuda").device

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        """The error for a host that has too little."""
        needed = self.host_bytes(backend)
        message = (
            f"This job needs {format_bytes(needed)}, but may use {format_bytes(available)}. "
            "To run it, use fewer qubits or shots, or more memory."
        )
        return NotEnoughMemoryError(message, needed, available)

    def _memory_on(self, backend: str) -> Memory:
        memory = self.memory(backend)
        assert memory is not None
        return memory


class Offer(NamedTuple):
    """`work` is in the units of `work.py`. It decides the engine and the strategy, and so the bits of the answers."""

    work: float
    job: Callable[[Site], Job]


class Refusal(NamedTuple):
    """`reason` follows the engine's name and a colon, as in "it gives no statevector".

    An empty one is left out of the plan. `way_out` is a sentence for the error, if the engine that wins lacks memory.
    """

    reason: str
    way_out: str = ""


class Engine(ABC):
    name: str
    work_unit = "work units"
    # Whether the planner still looks for smaller regions when a request names this engine.
    gains_from_regions = True
    # Whether a circuit must be read with the values of its parameters. If no engine says so, its angles stay open.
    needs_values = True
    # Whether it is offered tasks with `gradient_rows`.
    differentiates = False
    # No offer has less work. The planner only has it look closely if the other engines' best strategy has more.
    least_work = 0.0

    @abstractmethod
    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        """An offer of `work_to_beat` or more is never taken, so it may be made without a close look at the circuit."""

    def may_win(self, task: Task, work_to_beat: float) -> bool:
        """Whether it could, with the right values for the open angles. It then gets those that it `favours`."""
        return False

    def favours(self, angles: Angles) -> bool:
        """Whether these values could make it take a task that it refuses while its angles are open."""
        return False

    def built_in_rates(self, backend: str, simd: str) -> Rates:
        """The tables that this engine's jobs look up in a calibration, for a machine that has not been measured."""
        return {}

    def measured_rates(self, backend: str, simd: str, threads: int, free_bytes: int) -> Rates:
        """The same tables, in a few seconds."""
        return {}
