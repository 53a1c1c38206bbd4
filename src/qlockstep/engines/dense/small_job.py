"""A task on one small state that nothing collapses, as a flat program."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.branching.branch import Branch
from qlockstep.engines.branching.counts import Counter
from qlockstep.engines.branching.expectations import on_state
from qlockstep.engines.dense.job import DenseJob
from qlockstep.engines.dense.readings import Readings
from qlockstep.engines.interface import Amplitudes, Answers, Cost, Memory, Placement, Progress, Site, Task
from qlockstep.engines.keys import most_keys
from qlockstep.engines.lanes import device
from qlockstep.engines.lanes.layout import state_program
from qlockstep.engines.rates import Calibration
from qlockstep.engines.tiles.state import CpuState
from qlockstep.kernels import _native

# In work units: a call, and a step beside its arithmetic.
_CALL = 2e6
_STEP = 2e3


class SmallJob(DenseJob):
    """It computes in double precision, and rounds a state in single precision on the way out."""

    def __init__(self, task: Task, site: Site) -> None:
        super().__init__(task, site)
        self._program = state_program(task.circuit.body, self.qubits)
        self._reads_state = task.wants_one_state or task.wants_marginals
        self._means = None
        if task.products:
            x_masks, z_masks = zip(*on_state(task.products, self.qubits), strict=True)
            self._means = _native.LaneMeans(x_masks, z_masks, len(self.qubits))

    def priced_for(self, angles: Angles) -> Self:
        return self

    def memory(self, backend: str) -> Memory:
        return self._on_cpu if backend == "cpu" else self._on_cpu._replace(device=device.DEVICE_BYTES)

    def cost(self) -> Cost:
        return Cost(min(self._program.steps, 1), self._program.multiply_adds)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        task, program, rates = self.task, self._program, calibration.host
        multiply_adds = program.multiply_adds + 2 * (len(task.products) << len(self.qubits))
        seconds = calibration.work_seconds(_CALL + _STEP * program.steps) + multiply_adds * rates["multiply_adds"]
        if task.shots:
            seconds += task.shots * rates["shots"] + most_keys(task.used, task.shots) * rates["keys"]
        return seconds + device.START_SECONDS * (backend == "cuda")

    @property
    def takes_batches(self) -> bool:
        return self._means is not None and not (self.task.shots or self._reads_state)

    def means_of_each(self, angle_sets: Angles, where: Placement, progress: Progress) -> NDArray[np.float64]:
        assert self._means is not None
        means = self._program.means_of_each(angle_sets, self._means, self.site.simd, where.threads, progress)
        return means.reshape(len(angle_sets), -1)

    def _run_one(self, angles: Angles, seed: int, where: Placement, progress: Progress) -> Answers:
        simd, program = self.site.simd, self._program
        array = self._new_array() if self._reads_state or self.task.shots else None
        if where.backend == "cuda":
            means = program.finish(
                angles, self._means, array, simd, device.DeviceProgram(program, angles, simd).pairs()
            )
        else:
            means = program.run(angles, self._means, array, simd, where.threads, progress)
        answers = Answers(None, means)
        if array is not None:
            self._read(array, seed, where.threads, answers)
        return answers

    def _new_array(self) -> Amplitudes:
        qubits, single = self._simulation.allocated_qubits, self.site.single
        if qubits == len(self.qubits):
            return np.empty(1 << qubits, np.complex64 if single else np.complex128)
        return _native.zero_state(self._simulation.checked_qubits(), single)

    def _read(self, array: Amplitudes, seed: int, threads: int, answers: Answers) -> None:
        task = self.task
        if task.statevector:
            answers.statevector = array
        if task.shots or task.wants_marginals or task.amplitude_indices:
            state = CpuState(array, array[: 1 << len(self.qubits)], self.site.simd, threads)
            Readings(task, self.qubits, answers).add(state, 1.0)
            if task.shots:
                counter = Counter(task.circuit.key_groups, seed)
                counter.add(self._measured, state, task.shots)
                answers.counts = counter.counts

    @cached_property
    def _measured(self) -> Branch:
        bits = {qubit: 1 << position for position, qubit in enumerate(self.qubits)}
        branch = Branch(live=sum(bits.values()))
        for measure in self.task.used.measurements:
            branch.measure(bits.get(measure.qubit, 0), measure.clbit, final=True)
        return branch
