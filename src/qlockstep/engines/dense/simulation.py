"""The outputs that a task wants of one state: what they need, and taking them at the end of each branch."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.branching.branch import Branch
from qlockstep.engines.branching.counts import Counter
from qlockstep.engines.branching.expectations import Averager, on_state
from qlockstep.engines.branching.progress import ProgressMeter
from qlockstep.engines.branching.schedule import schedule
from qlockstep.engines.branching.walk import MAX_BRANCHES, Load, Walk
from qlockstep.engines.dense.program import Program, Schedule, Survey
from qlockstep.engines.dense.readings import Readings
from qlockstep.engines.interface import IDENTITY, Answers, Progress, Site, Task
from qlockstep.engines.keys import keys_bytes, most_keys
from qlockstep.engines.tiles.state import NewState, State
from qlockstep.errors import RequestError
from qlockstep.kernels import _native

# The sampler draws about a million shots at a time, or half as many as there are keys.
_BYTES_PER_DRAWN_SHOT = 48
_SHOTS_PER_ROUND = 1 << 20


class Simulation:
    """Making one is cheap for a circuit of any width, so that its size can be checked before it is compiled."""

    def __init__(self, task: Task, active: Sequence[int], site: Site) -> None:
        self.task, self.active, self.site = task, active, site
        self.allocated_qubits = max(site.state_qubits, len(active))
        self.state_bytes = (8 if site.single else 16) << self.allocated_qubits
        self._keys = most_keys(task.used, task.shots)
        drawn_bytes = min(task.shots, _SHOTS_PER_ROUND) * _BYTES_PER_DRAWN_SHOT
        self.counts_bytes = keys_bytes(task.circuit.key_groups, self._keys) + drawn_bytes
        # Whether the host needs the state, wherever it was computed.
        self.reads_amplitudes = task.statevector or task.wants_marginals
        self._reads_state = task.wants_one_state or task.wants_marginals
        self._program: Program | None = None

    def checked_qubits(self) -> int:
        if self.allocated_qubits > _native.MAX_QUBITS:
            raise RequestError(f"A state holds at most {_native.MAX_QUBITS} qubits, not {self.allocated_qubits:,}.")
        return self.allocated_qubits

    @property
    def program(self) -> Program:
        if self._program is None:
            self.checked_qubits()
            task = self.task
            counts_only = task.shots > 0 and not task.products and not self._reads_state
            steps = schedule(task.circuit.body, self.active, counts_only, task.has_final_measurements)
            self._program = Program(Schedule(steps, self.active, self.site.single))
        return self._program

    @property
    def is_gates_and_means(self) -> bool:
        """Whether the task is expectations of a state that nothing collapses."""
        is_means = bool(self.task.products) and not self.task.shots and not self._reads_state
        return is_means and self.program.schedule.only_gates() is not None

    def means_of_each(self, angle_sets: Angles, threads: int) -> NDArray[np.float64]:
        """For each row of angles, the means that `run` gives. Only on the CPU, and only if `is_gates_and_means`."""
        step, site = self.program.schedule.only_gates(), self.site
        assert step is not None
        gates, products = self.program.schedule.gate_list(step), on_state(self.task.products, self.active)
        computed = [index for index, product in enumerate(products) if product != IDENTITY]
        x_masks, z_masks = [products[index][0] for index in computed], [products[index][1] for index in computed]
        values = _native.expectations_of_each(gates, angle_sets, x_masks, z_masks, site.single, site.simd, threads)
        means = np.ones((len(angle_sets), len(products)))
        means[:, computed] = values.reshape(len(angle_sets), len(computed))
        return means

    def survey(self, program: Program) -> Survey:
        task, size = self.task, 1 << len(self.active)
        averages = task.products or task.wants_marginals
        survey = program.survey(MAX_BRANCHES if averages else 1 if task.wants_one_state else max(task.shots, 1))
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
        if task.wants_marginals:
            effort.swept += branches * (size << len(task.density_qubits or ()))
        if self.reads_amplitudes:
            effort.downloaded = (branches if task.wants_marginals else 1) * size
        return survey

    def run(
        self,
        program: Program,
        *,
        new_state: NewState,
        seed: int,
        threads: int,
        spare_states: int,
        progress: Progress,
    ) -> Answers:
        """`seed` has 64 bits. Up to `spare_states` copies of the state are kept for branches that wait."""
        task, answers = self.task, Answers()
        wants_state = task.statevector
        counter = Counter(task.circuit.key_groups, seed) if task.shots else None
        averager = Averager(task.products, self.active) if task.products else None
        readings = Readings(task, self.active, answers) if self._reads_state else None

        def finish(branch: Branch, state: State, load: Load) -> None:
            if counter and load.shots:
                counter.add(branch, state, load.shots)
            if averager and load.probability:
                averager.add(branch, state, load.probability)
            if readings and load.probability:
                readings.add(state, load.probability)
            if wants_state:
                answers.statevector = state.into_statevector((1 << len(self.active)) - 1)

        Walk(
            program,
            total=Load(1.0 if averager or readings else 0.0, task.shots),
            seed=seed,
            threads=threads,
            single_state=task.wants_one_state,
            settles=self._reads_state,
            spare_states=spare_states,
            new_state=partial(
                new_state, len(self.active), self.allocated_qubits, self.site.single, self.site.simd, threads
            ),
            finish=finish,
            meter=ProgressMeter(program.steps, progress) if progress is not None else None,
        ).run()
        answers.counts = counter.counts if counter else None
        answers.means = averager.means if averager else ()
        return answers
