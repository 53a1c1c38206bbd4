"""A circuit and the outputs wanted of it: what they need, and running them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import Observable
from qlockstep.circuit.model import Circuit, Measure
from qlockstep.dense.branch import Branch
from qlockstep.dense.counts import Counter, counts_bytes
from qlockstep.dense.expectations import Averager
from qlockstep.dense.footprint import footprint
from qlockstep.dense.program import Program
from qlockstep.dense.progress import ProgressMeter
from qlockstep.dense.state import Amplitudes, CpuState, State
from qlockstep.dense.walk import Load, Walk


@dataclass(slots=True)
class Answers:
    counts: dict[str, int] | None = None
    expectations: NDArray[np.inexact[Any]] | None = None
    statevector: Amplitudes | None = None


class Job:
    """Making one is cheap for a circuit of any width, so that its size can be checked before it is compiled."""

    def __init__(
        self, circuit: Circuit, shots: int, observables: Sequence[Observable] | None, statevector: bool, single: bool
    ) -> None:
        self.shots = shots
        self.statevector = statevector
        self.single = single
        self._observables = observables
        self._body = circuit.body
        self._key_groups = circuit.key_groups

        used = footprint(circuit.body)
        self.active = tuple(sorted(used.driven))
        self.allocated_qubits = circuit.num_qubits if statevector else len(self.active)
        self.state_bytes = (8 if single else 16) << self.allocated_qubits

        varying = used.stored | {measure.clbit for measure in used.measurements if measure.qubit in used.driven}
        if shots and not used.measurements:
            qubits = range(circuit.num_qubits)
            self._body += tuple(map(Measure, qubits, qubits))
            self._key_groups = (tuple(reversed(qubits)),)
            varying = used.driven
        self.counts_bytes = counts_bytes(self._key_groups, len(varying), shots)

    def compile(self) -> Program:
        counts_only = self.shots > 0 and not self._observables and not self.statevector
        return Program(self._body, self.active, self.single, counts_only)

    def run(
        self,
        program: Program,
        *,
        seed: int,
        simd: str,
        threads: int,
        spare_states: int,
        progress: Callable[[float], None] | None,
    ) -> Answers:
        """`seed` has 64 bits. Up to `spare_states` copies of the state are kept for branches that wait."""
        answers = Answers()
        counter = Counter(self._key_groups, seed) if self.shots else None
        averager = None if self._observables is None else Averager(self._observables, self.active)

        def finish(branch: Branch, state: State, load: Load) -> None:
            if counter and load.shots:
                counter.add(branch, state, load.shots)
            if averager and load.probability:
                averager.add(branch, state, load.probability)
            if self.statevector:
                answers.statevector = state.into_statevector(sum(1 << qubit for qubit in self.active))

        Walk(
            program,
            total=Load(1.0 if self._observables or self.statevector else 0.0, self.shots),
            seed=seed,
            threads=threads,
            single_state=self.statevector,
            spare_states=spare_states,
            new_state=partial(CpuState.zero, len(self.active), self.allocated_qubits, self.single, simd, threads),
            finish=finish,
            meter=ProgressMeter(program.steps, progress) if progress is not None else None,
        ).run()
        answers.counts = counter.counts if counter else None
        answers.expectations = averager.expectations() if averager else None
        return answers
