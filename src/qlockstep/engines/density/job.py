"""A task on a density matrix, on one process or split over all ranks: its memory, its time, and its runs."""

import copy
from collections.abc import Sequence
from typing import Self

from qlockstep._sizes import allocation_failure, format_bytes
from qlockstep.circuit.model import PrepareMixed
from qlockstep.circuit.open_angles import NO_ANGLES, Angles, ValueNeededError
from qlockstep.engines.crew import Crew, Traffic
from qlockstep.engines.density.outputs import Evolution
from qlockstep.engines.density.program import KEPT_BYTES, Program
from qlockstep.engines.density.stages import Turns
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Placement, Progress, Site, Task, part_of
from qlockstep.engines.keys import most_keys
from qlockstep.engines.rates import Calibration
from qlockstep.engines.tiles.budget import scratch_bytes
from qlockstep.engines.tiles.cuda import CudaState, device_bytes
from qlockstep.engines.tiles.effort import Effort
from qlockstep.engines.tiles.split.courier import Courier
from qlockstep.engines.tiles.split.layout import Layout, Swap, can_split
from qlockstep.engines.tiles.split.slices import CpuSlice, CudaSlice
from qlockstep.engines.tiles.split.state import SplitState, buffer_bytes
from qlockstep.engines.tiles.state import CpuState, State
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.kernels import _native

# For each gate or channel: its map, and its share of a block as that is compiled.
_BYTES_PER_GATE = 4096


def program_bytes(task: Task) -> int:
    return min(_BYTES_PER_GATE * task.used.gates, 3 * KEPT_BYTES)


class DensityJob(Job):
    def __init__(self, task: Task, evolutions: Sequence[Evolution], site: Site) -> None:
        super().__init__(task, site)
        if any(own.layout.has_open_wide_gate for own in evolutions):
            raise ValueNeededError
        self._evolutions, self._angles = evolutions, NO_ANGLES
        self._programs = [Program(own.layout, site.single) for own in evolutions]
        self._effort: Effort | None = None
        widths = [program.qubits for program in self._programs]
        self._crew = site.crew if site.crew and self._can_split(max(widths), site.crew) else None
        self.ranks = self._crew.size if self._crew else 1
        self._own_qubits = max(map(self._slice_qubits, widths))

    def priced_for(self, angles: Angles) -> Self:
        job = copy.copy(self)
        job._angles, job._programs, job._effort = angles, [it.with_angles(angles) for it in self._programs], None
        return job

    def memory(self, backend: str) -> Memory:
        site, amplitude_bytes = self.site, 8 if self.site.single else 16
        state = amplitude_bytes << self._own_qubits if backend == "cpu" else 0
        if self._evolutions[-1].takes_state:
            is_whole = self._crew is None or self._crew.is_first
            state = max(state, amplitude_bytes << (self._programs[-1].qubits if is_whole else self._own_qubits))
        workspace = _native.workspace_bytes(min(self._own_qubits, _native.MAX_QUBITS), site.threads)
        workspace += program_bytes(self.task)
        workspace += buffer_bytes(self._own_qubits) if self._crew else 0
        answers = sum(own.answers_bytes(site.single) for own in self._evolutions)
        scratch = scratch_bytes(amplitude_bytes << self._own_qubits, self.task.used.widest_evolution)
        if backend == "cpu":
            return Memory(state + scratch, answers, workspace)
        return Memory(state, answers, workspace, device_bytes(self._own_qubits, site.single) + scratch)

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        task, site, needed = self.task, self.site, self.host_bytes(backend)
        ways_out = []
        qubits = (max(program.qubits for program in self._programs) + 1) // 2
        if task.density_qubits and len(task.density_qubits) >= qubits:
            ways_out.append("list fewer qubits in density_matrix=")
        elif task.density_qubits:
            instead = "observables with trajectories=" if task.used.is_noisy else "observables or the statevector"
            ways_out.append(f"ask for {instead} in place of density_matrix=")
        elif task.probability_qubits:
            ways_out.append("ask for shots in place of probabilities=")
        elif PrepareMixed in task.used.kinds:
            ways_out.append("start from a pure state")
        elif not task.used.is_noisy:
            ways_out.append("choose the engine 'dense'")
        elif task.products and not task.trajectories:
            ways_out.append("pass trajectories= to have the expectations estimated")
        else:
            ways_out.append("choose the engine 'trajectories'")
        if not site.single and needed - self.memory(backend).state // 2 <= available:
            ways_out.append("use single precision")
        ways_out.append("use more memory" if site.memory_limit is None else "raise memory_limit")
        message = (
            f"This job needs {format_bytes(needed)}{' on a rank' if self._crew else ''}, for an exact density matrix "
            f"as large as that of {qubits:,} qubits, but may use "
            f"{format_bytes(available)}. To run it, {', or '.join(ways_out)}."
        )
        return NotEnoughMemoryError(message, needed, available)

    def cost(self) -> Cost:
        effort = self._priced()
        return Cost(int(effort.passes), effort.multiply_adds)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        effort = self._priced().on_slice(self.ranks)
        return effort.seconds(calibration, backend, self.site.single, self._own_qubits, self.site.threads)

    def forecast(self) -> Traffic:
        traffic = Traffic()
        for evolution, program in zip(self._evolutions, self._programs, strict=True):
            if self._slice_qubits(program.qubits) == program.qubits:
                continue
            layout = Layout(program.qubits, self.ranks.bit_length() - 1)
            moves = [move for compiled in program.compiled() for move in layout.for_program(compiled)]
            if evolution.takes_state:
                moves += layout.restore_ranks()
                traffic.exchanges += 1
                traffic.amplitudes += 1 << layout.slice_bits
            swaps = [move for move in moves if isinstance(move, Swap)]
            traffic.exchanges += len(swaps)
            traffic.amplitudes += sum(swap.amplitudes for swap in swaps)
            traffic.is_one_branch |= any(isinstance(stage, Turns) for stage in evolution.layout.stages)
        return traffic

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        (angles,), (seed,), answers = angle_sets, seeds, Answers()
        try:
            for index, (evolution, program) in enumerate(zip(self._evolutions, self._programs, strict=True)):
                state = self._new_state(program.qubits, evolution.takes_state, where)
                report = part_of(progress, index / len(self._programs), (index + 1) / len(self._programs))
                (program if angles is self._angles else program.with_angles(angles)).run(state, report)
                evolution.read(state, answers, self.site, seed, where.threads)
                del state  # The next must not be allocated beside it.
        except MemoryError:
            if where.backend == "cuda":
                raise allocation_failure(self.device_bytes(), "GPU or the system") from None
            raise allocation_failure(self.host_bytes("cpu")) from None
        return [answers]

    def _slice_qubits(self, qubits: int) -> int:
        """Beside a state that is split, each rank runs one that is too small for that by itself."""
        return qubits - self._crew.rank_bits if self._crew and self._can_split(qubits, self._crew) else qubits

    def _can_split(self, qubits: int, crew: Crew) -> bool:
        return can_split(qubits, crew.rank_bits, self.task.used.widest_evolution)

    def _new_state(self, qubits: int, gathers: bool, where: Placement) -> State:
        site, crew, is_cuda = self.site, self._crew, where.backend == "cuda"
        arguments = qubits, qubits, site.single, site.simd, where.threads
        if crew is None or self._slice_qubits(qubits) == qubits:
            return CudaState.zero(*arguments) if is_cuda else CpuState.zero(*arguments)
        courier = Courier(crew.running, site.single, crew.traffic)
        return SplitState.zero(CudaSlice if is_cuda else CpuSlice, courier, gathers, *arguments)

    def _priced(self) -> Effort:
        if self._effort is None:
            task = self.task
            effort = Effort(gates=task.used.gates, shots=task.shots, keys=most_keys(task.used, task.shots))
            for evolution, program in zip(self._evolutions, self._programs, strict=True):
                effort.states += 1
                effort.allocated += 1 << program.qubits
                effort.downloaded += evolution.takes_state << program.qubits
                for compiled in program.compiled():
                    effort.add_program(compiled, 1)
            self._effort = effort
        return self._effort
