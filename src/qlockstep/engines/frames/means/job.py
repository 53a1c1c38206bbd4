"""A task with Pauli products: its memory, its time, and its means."""

from collections.abc import Sequence
from dataclasses import replace

from qlockstep._sizes import format_bytes
from qlockstep.circuit import record
from qlockstep.circuit.open_angles import Angles
from qlockstep.circuit.record import RecordBlock
from qlockstep.engines.frames.means.damping import MAX_COUNTED_FACTORS
from qlockstep.engines.frames.means.products import QUBITS_AT_ONCE
from qlockstep.engines.frames.means.walk import means_of
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Placement, Progress, Site, Task, part_of
from qlockstep.engines.rates import Calibration
from qlockstep.errors import NotEnoughMemoryError

# With this many products the bits of a mask take longer than Python's step, so more at once would only take memory.
_PRODUCTS_AT_ONCE = 1 << 14
# In work units, for an operation: interpreting it, and one bit of its masks.
_OPERATION = 1e5
_BIT = 15.0
# A mask's header, its key and its slots in growing tables. Python keeps 30 of its bits in four bytes.
_BYTES_PER_MASK = 200
_BITS_PER_BYTE = 7
# For each product: its mean as a Python float, and while it walks, the arrays of its damping and its masks as bytes.
_BYTES_PER_MEAN = 48
_BYTES_PER_WALKING_PRODUCT = 128
# The factors of a channel on two qubits, and the masks that a gate or a channel works with.
_FACTORS_PER_CHANNEL = 15
_WORKING_MASKS = 64


def walking_work(operations: int, products: int) -> float:
    return operations * (_OPERATION * -(-products // _PRODUCTS_AT_ONCE) + _BIT * products)


class MeansJob(Job):
    """`counting` takes the shots, if there are any. The means are the host's work on every backend and every rank."""

    def __init__(self, task: Task, body: RecordBlock, counting: Job | None, site: Site) -> None:
        super().__init__(task, site)
        self._body, self._counting = body, counting
        self._operations = record.size_of(record.Repeat(1, body))[0]
        self._walks = range(0, len(task.products), _PRODUCTS_AT_ONCE)
        self._walk_bytes = self._bytes_of_walk(min(len(task.products), _PRODUCTS_AT_ONCE))
        self._means_bytes = _BYTES_PER_MEAN * len(task.products)
        self.ranks = counting.ranks if counting else 1

    def memory(self, backend: str) -> Memory | None:
        memory = self._counting.memory(backend) if self._counting else Memory(0)
        if memory is None:
            return None
        return memory._replace(state=memory.state + self._walk_bytes, answers=memory.answers + self._means_bytes)

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        needed, for_means = self.host_bytes(backend), self._walk_bytes + self._means_bytes
        limit = "is free" if self.site.memory_limit is None else "is the memory_limit"
        message = (
            f"This job needs {format_bytes(needed)} ({format_bytes(for_means)} for {len(self.task.products):,} Pauli "
            f"terms on {len(self.qubits):,} qubits), but {format_bytes(available)} {limit}. To run it, use fewer "
            f"{'shots, ' if self._counting else ''}terms or qubits, or more memory."
        )
        return NotEnoughMemoryError(message, needed, available)

    def cost(self) -> Cost:
        passes, work = self._counting.cost() if self._counting else (0, 0.0)
        return Cost(passes + len(self._walks), work + len(self._walks) * self._operations)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        walking = calibration.work_seconds(walking_work(self._operations, len(self.task.products)))
        return walking + (self._counting.seconds(backend, calibration) if self._counting else 0.0)

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        if self._counting is None:
            return [Answers(means=self._means(progress)) for _ in seeds]
        means = self._means(part_of(progress, 0.0, 0.5))
        if where.memory_limit is not None:
            where = where._replace(memory_limit=where.memory_limit - self._means_bytes)
        counted = self._counting.run(angle_sets, seeds, where, part_of(progress, 0.5, 1.0))
        return [replace(answers, means=means) for answers in counted]

    def _means(self, progress: Progress) -> list[float]:
        products, means = self.task.products, list[float]()
        # Only those on the record are still in the body.
        has_final_measurements = self.task.has_final_measurements and self.task.circuit.counts_record
        for start in self._walks:
            end = min(start + _PRODUCTS_AT_ONCE, len(products))
            report = part_of(progress, start / len(products), end / len(products))
            means += means_of(products[start:end], self._body, has_final_measurements, report).tolist()
        return means

    def _bytes_of_walk(self, products: int) -> int:
        used, width = self.task.used, max(self.qubits, default=0) + 1
        qubits = len(used.driven | used.reset | {measure.qubit for measure in used.measurements})
        results, noise = _waiting_results_and_noise(self._body)
        factors = min(_FACTORS_PER_CHANNEL * noise, MAX_COUNTED_FACTORS + _FACTORS_PER_CHANNEL)
        masks = 2 * qubits + results + factors * self._operations.bit_length() + _WORKING_MASKS
        # The products as rows of bytes, twice while those are joined, and the flags of two sets of qubits.
        turning = width + products * (2 * -(-width // 8) + 2 * min(len(self.qubits), QUBITS_AT_ONCE))
        return masks * (_BYTES_PER_MASK + products // _BITS_PER_BYTE) + turning + _BYTES_PER_WALKING_PRODUCT * products


def _waiting_results_and_noise(body: RecordBlock) -> tuple[int, int]:
    """The longest look-back of any feedback, and the number of instructions with factors of their own."""
    longest = noise = 0
    for instruction in body:
        if isinstance(instruction, record.PauliChannel | record.HeraldedChannel):
            noise += 1
        elif isinstance(instruction, record.MeasurePaulis):
            noise += instruction.flip_probability > 0
        elif isinstance(instruction, record.Feedback) and not instruction.is_sweep_bit:
            longest = max(longest, instruction.bit)
        elif isinstance(instruction, record.Repeat):
            inner_longest, inner_noise = _waiting_results_and_noise(instruction.body)
            longest, noise = max(longest, inner_longest), noise + inner_noise
    return longest, noise
