"""Shots that come with the list of their faults, for campaigns."""

import numpy as np
from numpy.typing import NDArray

from qlockstep._options import checked, default_threads, seed_or_drawn
from qlockstep.circuit.clifford import translate
from qlockstep.engines.frames.encoding import Encoded, encode
from qlockstep.engines.frames.faults import exact_faults
from qlockstep.frames._sampler import StimSource, new_table
from qlockstep.hardware import simd_level
from qlockstep.kernels import _frames
from qlockstep.readers import reading
from qlockstep.readers.stim.reader import read_stim

# Outside these means, a shot is decoded quickly enough without its faults, or they prove too little about it.
_LEAST_FAULTS, _MOST_FAULTS = 0.5, 64


def listing_sampler(circuit: StimSource, threads: int | None, tags: str | None) -> "ListingSampler | None":
    """There is one if the circuit's noise is exactly a set of independent faults, and a shot has a few."""
    with reading():
        code = encode(translate(read_stim(circuit, tags=tags, rotations=True), rotations=True).body)
    if code.num_rotations:
        return None
    # Frames count the hits without unrolling any loop, and count a few more.
    hits = _frames.compile(code.arrays, detectors=True).work.hits / _frames.BLOCK_SHOTS
    if not _LEAST_FAULTS <= hits <= _MOST_FAULTS or (exact := exact_faults(code)) is None:
        return None
    return ListingSampler(code, *exact, checked("threads", threads) or default_threads(None))


class ListingSampler:
    """It draws its own seed, and runs on the CPU."""

    def __init__(self, code: Encoded, sites: _frames.Sites, program: _frames.FaultProgram, threads: int) -> None:
        self.sites, self._program, self._threads = sites, program, threads
        self._widths = code.num_detectors, code.num_observables
        # A shot that has more is left to the decoder.
        self.list_room = 8 + int(2 * program.work.hits / _frames.BLOCK_SHOTS)
        self._key, self._taken = seed_or_drawn(None), 0
        self._simd = simd_level(_frames.simd_levels())

    def sample(self, shots: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.uint32]]:
        """Packed detectors and observables, and the lists that `Margins.settle` reads."""
        events, flips = (new_table(shots, width, True) for width in self._widths)
        lists = np.empty((shots, self.list_room), np.uint32)
        _frames.sample_listed(self._program, self._key, self._taken, events, flips, lists, self._simd, self._threads)
        self._taken += shots
        return events, flips, lists
