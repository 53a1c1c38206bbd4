"""The frames themselves."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qlockstep._options import checked
from qlockstep.errors import RequestError
from qlockstep.frames._sampler import Sampler, StimSource, new_table, refused_allocations
from qlockstep.kernels._frames import BLOCK_SHOTS


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Trajectories:
    """How each shot differs from a noiseless run. The arrays are boolean, with a row for each shot.

    Attributes:
        x: For each qubit, whether its final frame has an X part.
        z: The same for Z.
        flips: For each measurement, whether its result is flipped.
        seed: The seed that was given or drawn.
    """

    x: NDArray[np.bool_]
    z: NDArray[np.bool_]
    flips: NDArray[np.bool_]
    seed: int


Frames: TypeAlias = Trajectories | tuple[ArrayLike, ArrayLike]


def trajectories(
    circuit: StimSource,
    shots: int,
    *,
    seed: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    initial_frames: Frames | None = None,
) -> Trajectories:
    """Propagates Pauli frames through a circuit.

    A measurement or a reset multiplies the frame by the measured Pauli with probability 1/2, which is how random
    results arise. Without `initial_frames`, the start counts as a reset of each qubit that the circuit uses.

    Args:
        circuit: A `stim.Circuit`, or Stim's language as a path, as text or in a binary stream.
        shots: How many frames.
        seed: An integer from 0 up. By default one is drawn. Give each of several chained calls its own.
        backend: "auto", "cpu" or "cuda". The result does not depend on it.
        threads: By default, as many as this process has cores. The result does not depend on it.
        initial_frames: A pair `(x, z)` of arrays with a row for each shot and a column for each qubit, or an earlier
            result. They are taken exactly as given. Qubits past those of the circuit keep their frames.

    Raises:
        QlockstepError: The circuit or an argument is invalid, or the result does not fit in memory.

    >>> trajectories("CX 0 1", 1, initial_frames=([[1, 0]], [[0, 0]])).x
    array([[ True,  True]])
    """
    return _Propagator(circuit, seed, backend, threads).run(checked("shots", shots), initial_frames)


class _Propagator(Sampler):
    def __init__(self, circuit: StimSource, seed: object, backend: object, threads: object) -> None:
        super().__init__(comm=None)
        self._compile(circuit, seed, backend, threads, detectors=False, rotations=False)

    def run(self, shots: int, initial_frames: Frames | None) -> Trajectories:
        used, measurements = self._circuit.qubits, self._circuit.num_measurements
        width = self._num_qubits
        shot_bytes = measurements + 2 * len(used)
        self._require_room(shots, shot_bytes + 2 * width)
        with refused_allocations():
            if initial_frames is None:
                x, z, start = np.zeros((shots, width), np.bool_), np.zeros((shots, width), np.bool_), None
            else:
                x, z = _checked_frames(initial_frames, shots, width)
                start = _frame_rows(x, z, used)
            flips, finals = new_table(shots, measurements, False), new_table(shots, 2 * len(used), False)
            runner = self._runner(shots, shot_bytes)
            self._shots.fill(
                runner, flips.view(np.uint8), measurements, finals=finals.view(np.uint8), packed=False, start=start
            )
        columns = slice(len(used)) if len(used) == width else used
        x[:, columns], z[:, columns] = finals[:, 0::2], finals[:, 1::2]
        return Trajectories(x=x, z=z, flips=flips, seed=self.seed)


def _checked_frames(frames: Any, shots: int, width: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Copies, which become the result."""
    expected = f"initial_frames must be a pair (x, z) of boolean arrays of shape ({shots}, {width})"
    try:
        x, z = map(np.asarray, (frames.x, frames.z) if isinstance(frames, Trajectories) else frames)
    except (TypeError, ValueError):
        raise RequestError(f"{expected}.") from None
    if x.shape != z.shape or x.ndim != 2 or len(x) != shots or x.shape[1] < width:
        raise RequestError(f"{expected}, not {x.shape} and {z.shape}.")
    if any(part.dtype != np.bool_ and not np.isin(part, (0, 1)).all() for part in (x, z)):
        raise RequestError(f"{expected}, but they hold values other than 0 and 1.")
    return x.astype(np.bool_), z.astype(np.bool_)


def _frame_rows(x: NDArray[np.bool_], z: NDArray[np.bool_], used: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """As `ShotRange.start` has them."""
    rows = np.zeros((-(-len(x) // BLOCK_SHOTS), 2 * len(used), BLOCK_SHOTS // 8), np.uint8)
    for block, first in zip(rows, range(0, len(x), BLOCK_SHOTS), strict=True):
        for part, frames in enumerate((x, z)):
            bits = np.packbits(frames[first : first + BLOCK_SHOTS, used].T, axis=1, bitorder="little")
            block[part::2, : bits.shape[1]] = bits
    return rows.view(np.uint32)
