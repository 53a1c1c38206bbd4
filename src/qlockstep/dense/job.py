"""A circuit and the outputs wanted of it: what they need, and running them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from qlockstep.circuit.model import Circuit
from qlockstep.dense.branch import Branch
from qlockstep.dense.counts import Counter, counts_bytes, most_keys
from qlockstep.dense.expectations import Averager, Product
from qlockstep.dense.footprint import Footprint
from qlockstep.dense.program import Program, Survey
from qlockstep.dense.progress import ProgressMeter
from qlockstep.dense.state import Amplitudes, State
from qlockstep.dense.walk import MAX_BRANCHES, Load, Walk

# Takes the arguments of `CpuState.zero`.
NewState: TypeAlias = Callable[[int, int, bool, str, int], State]


@dataclass(slots=True)
class Task:
    """A circuit, and what is wanted of it.

    `products` act on driven qubits only. With a `state_width`, the state of the driven qubits is returned at the
    start of an array that has room for that many qubits. Without `has_final_measurements`, every measurement
    collapses: the final ones were taken out, along with what followed some of the others.
    """

    circuit: Circuit
    used: Footprint
    shots: int = 0
    products: Sequence[Product] = ()
    state_width: int | None = None
    has_final_measurements: bool = True


@dataclass(slots=True)
class Answers:
    """`means` has one value for each product."""

    counts: dict[str, int] | None = None
    means: Sequence[float] = ()
    statevector: Amplitudes | None = None


class Job:
    """Making one is cheap for a circuit of any width, so that its size can be checked before it is compiled."""

    def __init__(self, task: Task, single: bool) -> None:
        self.task = task
        self.single = single
        self.active = tuple(sorted(task.used.driven))
        self.allocated_qubits = task.state_width or len(self.active)
        self.state_bytes = (8 if single else 16) << self.allocated_qubits
        self._keys = most_keys(task.used, task.shots)
        self.counts_bytes = counts_bytes(task.circuit.key_groups, self._keys, task.shots)

    @property
    def reads_amplitudes(self) -> bool:
        """Whether the host needs the state, wherever it was computed."""
        return self.task.shots > 0 or self.task.state_width is not None

    def compile(self) -> Program:
        task = self.task
        counts_only = task.shots > 0 and not task.products and task.state_width is None
        return Program(task.circuit.body, self.active, self.single, counts_only, task.has_final_measurements)

    def survey(self, program: Program) -> Survey:
        task, size = self.task, 1 << len(self.active)
        survey = program.survey(MAX_BRANCHES if task.products else 1 if task.state_width else max(task.shots, 1))
        effort, branches = survey.effort, survey.branches
        effort.states, effort.allocated = 1, size
        if task.products:
            sweeps = len({x for x, z in task.products if x or z})
            effort.calls += branches
            effort.swept += branches * size
            effort.paired = branches * sweeps * size
            effort.summed = branches * len(task.products) * size
        if task.shots:
            effort.sampled = min(branches, task.shots) * size
            effort.shots, effort.keys = task.shots, self._keys
        if self.reads_amplitudes:
            effort.downloaded = max(effort.sampled, size)
        return survey

    def run(
        self,
        program: Program,
        *,
        new_state: NewState,
        seed: int,
        simd: str,
        threads: int,
        spare_states: int,
        progress: Callable[[float], None] | None,
    ) -> Answers:
        """`seed` has 64 bits. Up to `spare_states` copies of the state are kept for branches that wait."""
        task, answers = self.task, Answers()
        wants_state = task.state_width is not None
        counter = Counter(task.circuit.key_groups, seed) if task.shots else None
        averager = Averager(task.products, self.active) if task.products else None

        def finish(branch: Branch, state: State, load: Load) -> None:
            if counter and load.shots:
                counter.add(branch, state, load.shots)
            if averager and load.probability:
                averager.add(branch, state, load.probability)
            if wants_state:
                answers.statevector = state.into_statevector((1 << len(self.active)) - 1)

        Walk(
            program,
            total=Load(1.0 if averager or wants_state else 0.0, task.shots),
            seed=seed,
            threads=threads,
            single_state=wants_state,
            spare_states=spare_states,
            new_state=partial(new_state, len(self.active), self.allocated_qubits, self.single, simd, threads),
            finish=finish,
            meter=ProgressMeter(program.steps, progress) if progress is not None else None,
        ).run()
        answers.counts = counter.counts if counter else None
        answers.means = averager.means if averager else ()
        return answers
