"""A sampler for `sinter.collect`: qlockstep takes the shots, and a sinter decoder decodes them."""

import time
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

import qlockstep.frames
from qlockstep import QlockstepError

try:
    import sinter
except ModuleNotFoundError as error:
    message = f'{error}. Install it with: pip install ".[sinter]" (in a clone of qlockstep)'
    raise ModuleNotFoundError(message, name=error.name) from None

__all__ = ["Sampler"]


class Sampler(sinter.Sampler):  # type: ignore[misc]
    """Give it a name in `custom_decoders`, and list that name in `decoders`.

    It takes no seed: every worker of a campaign, and every resumed campaign, must take shots of its own.

    Args:
        decoder: The name of a decoder that is built into sinter, or a `sinter.Decoder`.
        backend: "auto", "cpu" or "cuda".
        threads: For each of sinter's worker processes.
        count_detection_events: Stands in for that argument of `sinter.collect`, which custom samplers cannot get.
        count_observable_error_combos: Likewise.
    """

    def __init__(
        self,
        decoder: Any = "pymatching",
        *,
        backend: str = "auto",
        threads: int = 1,
        count_detection_events: bool = False,
        count_observable_error_combos: bool = False,
    ) -> None:
        self._decoder = sinter.BUILT_IN_DECODERS.get(decoder) if isinstance(decoder, str) else decoder
        if not hasattr(self._decoder, "compile_decoder_for_dem"):
            names = ", ".join(sinter.BUILT_IN_DECODERS)
            raise QlockstepError(f"decoder must be a sinter.Decoder or one of {names}, not {decoder!r}.")
        self._backend, self._threads = backend, threads
        self._counts_events, self._counts_combos = count_detection_events, count_observable_error_combos

    def compiled_sampler_for_task(self, task: Any) -> Any:
        model = task.detector_error_model
        if model is None:
            model = task.circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
        try:
            decoder = self._decoder.compile_decoder_for_dem(dem=model)
        except NotImplementedError:
            name = type(self._decoder).__name__
            raise QlockstepError(f"{name} decodes only files. It needs a compile_decoder_for_dem method.") from None
        sampler = qlockstep.frames.compile_detector_sampler(task.circuit, backend=self._backend, threads=self._threads)
        return _CompiledSampler(task, sampler, decoder, self._counts_events, self._counts_combos)


class _CompiledSampler(sinter.CompiledSampler):  # type: ignore[misc]
    def __init__(
        self,
        task: Any,
        sampler: qlockstep.frames.CompiledDetectorSampler,
        decoder: Any,
        counts_events: bool,
        counts_combos: bool,
    ) -> None:
        self._task, self._sampler, self._decoder = task, sampler, decoder
        self._counts_events, self._counts_combos = counts_events, counts_combos
        self._detectors, self._observables = task.circuit.num_detectors, task.circuit.num_observables

    def sample(self, suggested_shots: int) -> Any:
        start, shots = time.monotonic(), max(suggested_shots, 1)
        events, flips = self._sampler.sample(shots, separate_observables=True, bit_packed=True)
        counts: Counter[str] = Counter()
        if self._counts_events:
            counts.update(
                detection_events=int(np.bitwise_count(events).sum()), detectors_checked=shots * self._detectors
            )
        if self._task.postselection_mask is not None:
            kept = ~(events & self._task.postselection_mask).any(axis=1)
            events, flips = events[kept], flips[kept]
        mistakes = self._mistakes(events, flips)
        failed = mistakes[mistakes.any(axis=1)]
        if self._counts_combos:
            for bits in np.unpackbits(failed, axis=1, count=self._observables, bitorder="little"):
                counts["obs_mistake_mask=" + "".join("_E"[bit] for bit in bits)] += 1
        return sinter.AnonTaskStats(
            shots=shots,
            errors=len(failed),
            discards=shots - len(mistakes),
            seconds=time.monotonic() - start,
            custom_counts=counts,
        )

    def _mistakes(self, events: NDArray[np.uint8], flips: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The observables that the decoder gets wrong, in each shot that is not discarded."""
        shots, width = flips.shape
        if not shots:
            return flips
        predictions = self._decoder.decode_shots_bit_packed(bit_packed_detection_event_data=events)
        shapes = ((shots, width), (shots, width + 1))
        if not isinstance(predictions, np.ndarray) or predictions.dtype != np.uint8 or predictions.shape not in shapes:
            raise QlockstepError(f"The decoder must return a uint8 array of shape {shapes[0]}.")
        mistakes: NDArray[np.uint8] = predictions[:, :width] ^ flips
        # A decoder discards a shot through one more byte.
        discarded = predictions[:, width:].any(axis=1)
        if self._task.postselected_observables_mask is not None:
            discarded |= (mistakes & self._task.postselected_observables_mask).any(axis=1)
        return mistakes[~discarded]
