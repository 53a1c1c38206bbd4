"""The endless sequence of shots that a circuit and a key define."""

from threading import RLock

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.frames.cpu import CpuRunner
from qlockstep.engines.frames.encoding import Encoded
from qlockstep.engines.frames.runner import AnyProgram, CountedRange, Runner, ShotRange, row_bytes
from qlockstep.engines.interface import Progress
from qlockstep.kernels import _frames

# Without noise, a parity that is not certain is a fair coin. It passes this many trials with probability 2**-256.
_TRIAL_SHOTS = 256
# The trial costs a block, so it waits until this many shots have been asked for.
_SHOTS_BEFORE_TRIAL = 4 * _frames.BLOCK_SHOTS
# Counting stores no shots, so its memory must not follow their length.
_MOST_TRIAL_BYTES = 32 << 20


def reference_sample(circuit: Encoded, progress: Progress) -> NDArray[np.uint8]:
    """The packed record of the one run without noise that all sampled flips are relative to."""
    if not circuit.num_measurements:
        return np.zeros(0, np.uint8)
    return _frames.reference_sample(circuit.arrays, None if progress is None else lambda: progress(0.0))


class Shots:
    """Hands out shots in order, so the way they are split among calls changes none of them."""

    def __init__(self, program: AnyProgram | None, key: int, *, may_be_certain: bool) -> None:
        """If the results may all be certain without noise, as detectors usually are, a trial finds out.

        Only that trial needs the program.
        """
        self._program = program
        self.taken = 0
        self._key = key
        self._is_random = None if may_be_certain else True
        if isinstance(program, _frames.FaultProgram):
            self._is_random = False
        self.lock = RLock()

    def fill(
        self,
        runner: Runner,
        outputs: NDArray[np.uint8],
        columns: int,
        *,
        finals: NDArray[np.uint8] | None = None,
        errors: NDArray[np.uint8] | None = None,
        packed: bool = True,
        reference: NDArray[np.uint8] | None = None,
        start: NDArray[np.uint32] | None = None,
        progress: Progress = None,
    ) -> None:
        """The arguments are those of a `ShotRange`. A call that fails takes no shots."""
        shots = len(outputs)
        with self.lock:
            wanted = ShotRange(
                key=self._key,
                first_shot=self.taken,
                outputs=outputs,
                columns=columns,
                finals=finals,
                errors=errors,
                packed=packed,
                reference=reference,
                start=start,
                randomized=self._needs_randomizing(shots, progress),
            )
            if any(table.size for table in wanted.tables):
                runner.run(wanted, progress)
            self.taken += shots

    def count(
        self, runner: Runner, shots: int, postselected: NDArray[np.uint64] | None, progress: Progress
    ) -> NDArray[np.uint64]:
        """The tally of a `CountedRange`."""
        with self.lock:
            randomized = self._needs_randomizing(shots, progress)
            wanted = CountedRange(
                key=self._key, first_shot=self.taken, shots=shots, postselected=postselected, randomized=randomized
            )
            tally = runner.count(wanted, progress)
            self.taken += shots
        return tally

    def _needs_randomizing(self, shots: int, progress: Progress) -> bool:
        """If no output varies without noise, randomizing the frames changes no bit of any, and can be left out."""
        is_due = shots >= _TRIAL_SHOTS and self.taken + shots >= _SHOTS_BEFORE_TRIAL
        if self._is_random is None and self._program is not None and is_due:
            columns = int(self._program.work.outputs)
            if _TRIAL_SHOTS * row_bytes(columns) > _MOST_TRIAL_BYTES:
                return True
            outputs = np.empty((_TRIAL_SHOTS, row_bytes(columns)), np.uint8)
            trial = ShotRange(key=0, first_shot=0, outputs=outputs, columns=columns, noisy=False)
            CpuRunner(self._program, 1).run(trial, None if progress is None else lambda _: progress(0.0))
            self._is_random = bool(outputs.any())
        return self._is_random is not False
