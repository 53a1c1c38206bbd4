"""The endless sequence of shots that a circuit and a key define."""

from threading import Lock

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.frames.cpu import CpuRunner
from qlockstep.engines.frames.encoding import Encoded
from qlockstep.engines.frames.runner import Runner, ShotRange, row_bytes
from qlockstep.engines.interface import Progress
from qlockstep.kernels import _frames

# Without noise, a parity that is not certain is a fair coin. It passes this many trials with probability 2**-256.
_TRIAL_SHOTS = 256
# The trial costs a block, so it waits until this many shots have been asked for.
_SHOTS_BEFORE_TRIAL = 4 * _frames.BLOCK_SHOTS


def reference_sample(circuit: Encoded, progress: Progress) -> NDArray[np.uint8]:
    """The packed record of the one run without noise that all sampled flips are relative to."""
    if not circuit.num_measurements:
        return np.zeros(0, np.uint8)
    return _frames.reference_sample(circuit.arrays, None if progress is None else lambda: progress(0.0))


class Shots:
    """Hands out shots in order, so the way they are split among calls changes none of them."""

    def __init__(self, program: _frames.Program, key: int, *, may_be_certain: bool) -> None:
        """If the results may all be certain without noise, as detectors usually are, a trial finds out."""
        self.program = program
        self.taken = 0
        self._key = key
        self._is_random = None if may_be_certain else True
        self._lock = Lock()

    def fill(
        self,
        runner: Runner,
        outputs: NDArray[np.uint8],
        columns: int,
        *,
        finals: NDArray[np.uint8] | None = None,
        packed: bool = True,
        reference: NDArray[np.uint8] | None = None,
        start: NDArray[np.uint32] | None = None,
        progress: Progress = None,
    ) -> None:
        """The arguments are those of a `ShotRange`. A call that fails takes no shots."""
        shots = len(outputs)
        with self._lock:
            if self._is_random is None and shots >= _TRIAL_SHOTS and self.taken + shots >= _SHOTS_BEFORE_TRIAL:
                self._is_random = self._varies_without_noise(progress)
            wanted = ShotRange(
                key=self._key,
                first_shot=self.taken,
                outputs=outputs,
                columns=columns,
                finals=finals,
                packed=packed,
                reference=reference,
                start=start,
                randomized=self._is_random is not False,
            )
            if outputs.size or (finals is not None and finals.size):
                runner.run(wanted, progress)
            self.taken += shots

    def _varies_without_noise(self, progress: Progress) -> bool:
        """If no output does, randomizing the frames changes no bit of any, and can be left out."""
        columns = int(self.program.work.outputs)
        outputs = np.empty((_TRIAL_SHOTS, row_bytes(columns)), np.uint8)
        trial = ShotRange(key=0, first_shot=0, outputs=outputs, columns=columns, noisy=False)
        CpuRunner(self.program, 1).run(trial, None if progress is None else lambda _: progress(0.0))
        return bool(outputs.any())
