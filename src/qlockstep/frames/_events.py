"""What the samplers of detection events share: counting, and shots with a fixed number of faults."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep._options import checked
from qlockstep.engines.frames.runner import row_bytes
from qlockstep.engines.frames.sharing import SharedRunner
from qlockstep.errors import RequestError
from qlockstep.frames._runners import Runners
from qlockstep.frames._sampler import AnyRunners, Sampler, refused_allocations, require_memory
from qlockstep.kernels import _frames

# Beside a sum for each fault: the site's place in the order, its odds, and its effects.
_BYTES_PER_FIXED_SITE = 128


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """What `count` returns.

    Attributes:
        shots: How many were taken.
        kept: Those in which no postselected detector fired.
        flips: For each observable, the kept shots in which it flipped.
        errors: The kept shots in which any observable flipped.
    """

    shots: int
    kept: int
    flips: NDArray[np.int64]
    errors: int

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tally):
            return NotImplemented
        totals_agree = (self.shots, self.kept, self.errors) == (other.shots, other.kept, other.errors)
        return totals_agree and np.array_equal(self.flips, other.flips)


class EventSampler(Sampler):
    _detectors: int
    _observables: int
    # One program is kept, as each holds a number for every site and fault.
    _fixed: tuple[int, AnyRunners] | None = None

    def count(
        self,
        shots: int,
        *,
        postselect: bool | NDArray[Any] = False,
        faults: int | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Tally:
        """Tallies the very shots that `sample` would give, without storing them.

        The next call goes on after them, unless Ctrl-C stopped this one. It runs on all threads, GPUs and ranks, and
        only tallies travel between those.

        Args:
            shots: How many.
            postselect: Which detectors drop a shot if they fire: False for none, True for all, or a mask with a
                boolean for each. The mask may be packed into uint8, as sinter's is.
            faults: If given, every shot has exactly this many: up to 1,000, and a number that some shot can have. In a
                Clifford circuit, every detector and observable must then be certain without noise. Loops are unrolled,
                at about 130 bytes for each operation and 128 + 8 * faults for each site, and the last tables are kept.
            progress: Called now and then with the share that is done, and with 1.0 at the end.
        """
        with self._taking_shots():
            shots, mask = checked("shots", shots), self._postselected(postselect)
            checked("progress", progress)
            self._require_same(masks=mask)
            shot_bytes = row_bytes(self._observables) + (mask is not None) * row_bytes(self._detectors)
            runner = self._runners_for(faults).choose(self._own_shots(shots), shot_bytes, stored=False)
            tally = self._shots.count(
                SharedRunner(runner, self._ranks) if self._ranks else runner, shots, mask, progress
            )
            if progress is not None:
                progress(1.0)
        return Tally(shots, int(tally[0]), tally[2:].astype(np.int64), int(tally[1]))

    def fault_probabilities(self) -> NDArray[np.float64]:
        """Entry k is the probability that a shot has exactly k faults. The last is for a fault at every site.

        Entries below 1e-300 are 0. The others keep their relative precision, so the sum of a tail does too.

        A site is a place where at most one fault occurs, and a fault counts even if it flips nothing. Channels keep
        their exact law, and need not convert to independent errors. These are the sites, each with its fault:

        - a Pauli channel on one qubit or pair: any Pauli but the identity;
        - a measurement with a probability: the wrong result;
        - a heralded channel on one qubit: the herald, with any Pauli;
        - `E`, with the `ELSE_CORRELATED_ERROR`s after it: any one of them;
        - an `error` of a model: that error.
        """
        with refused_allocations():
            return (self._active.program if self._active else self._fault_sites()).count_probabilities()

    def _fault_sites(self) -> _frames.Sites:
        raise NotImplementedError

    def _runners_for(self, faults: object) -> AnyRunners:
        is_number = isinstance(faults, int | np.integer) and not isinstance(faults, bool)
        if faults is not None and not (is_number and 0 <= faults <= _frames.MAX_FIXED_FAULTS):  # type: ignore[operator]
            raise RequestError(
                f"faults must be None or an integer from 0 to {_frames.MAX_FIXED_FAULTS:,}, not {reprlib.repr(faults)}."
            )
        number = int(faults) if isinstance(faults, int | np.integer) else None
        self._require_same(faults=number)
        if number is None:
            return self._runners
        fixed = self._fixed
        if fixed is None or fixed[0] != number:
            fixed = self._fixed = None
            if (runners := self._fixed_runners(number)) is None:
                raise RequestError(
                    f"No shot has exactly {number} faults. Choose a number whose entry in fault_probabilities() is "
                    "above 0."
                )
            fixed = self._fixed = number, runners
        return fixed[1]

    def _fixed_runners(self, faults: int) -> AnyRunners | None:
        if self._active:
            _require_room_for_faults(faults, self._active.program.sites)
            return self._active.with_faults(faults)
        sites = self._fault_sites()
        if (output := sites.random_output) is not None:
            name = f"Detector {output}" if output < self._detectors else f"Observable {output - self._detectors}"
            raise RequestError(
                f"{name} is random even without noise, so faults do not decide it. Remove it, or leave out faults=."
            )
        _require_room_for_faults(faults, len(sites))
        program = sites.fixed_faults(faults)
        return None if program is None else Runners(program, self._backend, self._threads)

    def _postselected(self, postselect: object) -> NDArray[np.uint64] | None:
        """A bit for each detector and observable."""
        size, spare_bits = row_bytes(self._detectors), -self._detectors % 8
        if isinstance(postselect, bool | np.bool_):
            if not postselect:
                return None
            require_memory(2 * size, "The mask of these detectors", "Use fewer repetitions.")
            packed = np.full(size, 255, np.uint8)
            packed[-1:] >>= spare_bits
        else:
            is_booleans = isinstance(postselect, list | tuple) and all(
                type(it) in (bool, np.bool_) for it in postselect
            )
            mask = np.array(postselect, np.bool_) if is_booleans else postselect
            kind = (mask.shape, mask.dtype) if isinstance(mask, np.ndarray) else None
            if kind == ((self._detectors,), np.bool_):
                packed = np.packbits(np.asarray(mask), bitorder="little")
            elif kind == ((size,), np.uint8) and not (np.asarray(mask)[-1:] >> 8 - spare_bits).any():
                packed = np.asarray(mask)
            else:
                raise RequestError(
                    f"postselect must be False, True, or a mask of the {self._detectors:,} detectors: that many "
                    f"booleans, or {size:,} packed uint8 with no bit past the last. Not {reprlib.repr(postselect)}."
                )
        words = np.zeros(-(-(self._detectors + self._observables) // 64), np.uint64)
        words.view(np.uint8)[:size] = packed
        return words if words.any() else None


def _require_room_for_faults(faults: int, sites: int) -> None:
    needed = sites * (_BYTES_PER_FIXED_SITE + 8 * faults)
    require_memory(needed, f"Drawing {faults} faults among {sites:,} sites", "Use fewer faults or rounds.")
