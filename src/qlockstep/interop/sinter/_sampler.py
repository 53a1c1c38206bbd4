"""The sampler, and its statistics for one task."""

import time
from collections import Counter
from typing import Any

import numpy as np
import sinter
from numpy.typing import NDArray

from qlockstep import QlockstepError
from qlockstep.frames import CompiledDetectorSampler, compile_detector_sampler
from qlockstep.frames._listing import ListingSampler, listing_sampler
from qlockstep.interop.sinter._matching import Shortcuts, with_shortcuts
from qlockstep.interop.sinter._pacing import Pace

# It is a sampler in sinter: it drops every shot with an event, and predicts no flips for the rest.
_PERFECTIONIST = "perfectionist"


class DecoderError(QlockstepError, ValueError):
    """The decoder is unknown, or does not keep to sinter's interface."""


class Sampler(sinter.Sampler):  # type: ignore[misc]
    """Give it a name in `custom_decoders`, and list that name in `decoders`.

    It takes no seed: every worker of a campaign, and every resumed campaign, must take shots of its own.

    The first batch is one shot. Batches then grow to half a second or 4 MiB, so a slow decoder keeps reporting. A batch
    is at most 1,024 shots, as sinter's is, or 1/32 of the worker's shots so far. That bounds how far a campaign passes
    `max_errors`.

    Args:
        decoder: A name that is built into sinter, or a `sinter.Decoder` with `compile_decoder_for_dem`. Only
            "pymatching" gets shortcuts, and "perfectionist" only counts. All others get every shot whole.
        backend: "auto", "cpu" or "cuda".
        threads: For each of sinter's worker processes.
        count_detection_events: Stands in for that argument of `sinter.collect`, which custom samplers cannot get.
        count_observable_error_combos: Likewise.
        max_batch_size: Likewise. By default a batch takes up to half a second.
        tags: "tsim" if tags such as that of `S[T]` stand for tsim's non-Clifford gates, "stim" if they mean nothing.
    """

    # Samplers that an earlier release pickled lack these.
    _is_perfectionist = False
    _max_batch_size: int | None = None
    _tags: str | None = None

    def __init__(
        self,
        decoder: Any = "pymatching",
        *,
        backend: str = "auto",
        threads: int = 1,
        count_detection_events: bool = False,
        count_observable_error_combos: bool = False,
        max_batch_size: int | None = None,
        tags: str | None = None,
    ) -> None:
        self._is_perfectionist = isinstance(decoder, str) and decoder == _PERFECTIONIST
        name = "vacuous" if self._is_perfectionist else decoder
        self._decoder = sinter.BUILT_IN_DECODERS.get(name) if isinstance(name, str) else decoder
        if not hasattr(self._decoder, "compile_decoder_for_dem"):
            names = ", ".join([*sinter.BUILT_IN_DECODERS, _PERFECTIONIST])
            raise DecoderError(f"decoder must be a sinter.Decoder or one of {names}, not {decoder!r}.")
        if max_batch_size is not None and not (isinstance(max_batch_size, int | np.integer) and max_batch_size > 0):
            raise DecoderError(f"max_batch_size must be None or an integer from 1 up, not {max_batch_size!r}.")
        if tags not in (None, "stim", "tsim"):
            raise DecoderError(f"tags must be 'stim', 'tsim' or None, not {tags!r}.")
        self._backend, self._threads, self._max_batch_size, self._tags = backend, threads, max_batch_size, tags
        self._counts_events, self._counts_combos = count_detection_events, count_observable_error_combos

    def compile_decoder_for_dem(self, *, dem: Any) -> Any:
        """The `sinter.CompiledDecoder` that a campaign on this model uses, for shots that the caller takes."""
        if self._is_perfectionist:
            return _Perfectionist(dem.num_observables)
        try:
            compiled = self._decoder.compile_decoder_for_dem(dem=dem)
        except NotImplementedError:
            name = type(self._decoder).__name__
            raise DecoderError(f"{name} decodes only files. It needs a compile_decoder_for_dem method.") from None
        return with_shortcuts(self._decoder, compiled, dem)

    def compiled_sampler_for_task(self, task: Any) -> Any:
        circuit, listing, tags = task.circuit, None, self._tags
        if self._is_perfectionist:
            # Like sinter's own, it needs no error model and reads no masks.
            task, decoder = sinter.Task(circuit=task.circuit, collection_options=task.collection_options), None
            if self._counts_events or self._counts_combos:
                decoder = _Perfectionist(task.circuit.num_observables)
        else:
            model = task.detector_error_model
            if model is None:
                model = circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
            decoder = self.compile_decoder_for_dem(dem=model)
            sizes = {(it.num_detectors, it.num_observables) for it in (circuit, model)}
            if isinstance(decoder, Shortcuts) and len(sizes) == 1 and self._backend in ("auto", "cpu"):
                # That reading gives the one warning about tags.
                listing, tags = listing_sampler(circuit, self._threads, tags), tags or "stim"
        sampler = listing or compile_detector_sampler(circuit, backend=self._backend, threads=self._threads, tags=tags)
        options = task.collection_options.combine(sinter.CollectionOptions(max_batch_size=self._max_batch_size))
        shot_bytes = (circuit.num_detectors + circuit.num_observables) // 8 + 4 * (listing.list_room if listing else 0)
        pace = Pace(shot_bytes + 1, options.max_batch_size, options.max_batch_seconds)
        return _CompiledSampler(task, sampler, decoder, pace, self._counts_events, self._counts_combos)


class _Perfectionist(sinter.CompiledDecoder):  # type: ignore[misc]
    def __init__(self, observables: int) -> None:
        self._width = (observables + 7) // 8

    def decode_shots_bit_packed(self, *, bit_packed_detection_event_data: NDArray[np.uint8]) -> NDArray[np.uint8]:
        predictions = np.zeros((len(bit_packed_detection_event_data), self._width + 1), np.uint8)
        predictions[:, -1] = bit_packed_detection_event_data.any(axis=1)
        return predictions


class _CompiledSampler(sinter.CompiledSampler):  # type: ignore[misc]
    """With no decoder, it only counts the shots that have no event."""

    def __init__(
        self,
        task: Any,
        sampler: CompiledDetectorSampler | ListingSampler,
        decoder: Any,
        pace: Pace,
        counts_events: bool,
        counts_combos: bool,
    ) -> None:
        self._task, self._sampler, self._decoder, self._pace = task, sampler, decoder, pace
        self._counts_events, self._counts_combos = counts_events, counts_combos
        self._detectors, self._observables = task.circuit.num_detectors, task.circuit.num_observables
        self._proofs = decoder.proofs(sampler.sites) if isinstance(sampler, ListingSampler) else []
        self._is_paced = False

    def handles_throttling(self) -> bool:
        """sinter asks before it suggests all the shots that are left. Other callers get as many as they suggest."""
        self._is_paced = True
        return True

    def sample(self, suggested_shots: int) -> Any:
        start = time.monotonic()
        shots = self._pace.shots(suggested_shots) if self._is_paced else max(suggested_shots, 1)
        counts: Counter[str] = Counter()
        if self._decoder is None and isinstance(self._sampler, CompiledDetectorSampler):
            tally = self._sampler.count(shots, postselect=True)
            kept, errors = tally.kept, tally.errors
        else:
            kept, errors = self._decoded(shots, counts)
        seconds = time.monotonic() - start
        self._pace.record(shots, seconds)
        return sinter.AnonTaskStats(
            shots=shots, errors=errors, discards=shots - kept, seconds=seconds, custom_counts=counts
        )

    def _decoded(self, shots: int, counts: Counter[str]) -> tuple[int, int]:
        """The shots that are kept, and the errors among them."""
        if isinstance(self._sampler, ListingSampler):
            events, flips, lists = self._sampler.sample(shots)
        else:
            events, flips = self._sampler.sample(shots, separate_observables=True, bit_packed=True)
            lists = np.empty((shots, 0), np.uint32)
        if self._counts_events:
            counts.update(
                detection_events=int(np.bitwise_count(events).sum()), detectors_checked=shots * self._detectors
            )
        if self._task.postselection_mask is not None:
            kept = ~_any_in_rows(events & self._task.postselection_mask)
            events, flips, lists = (table.compress(kept, axis=0) for table in (events, flips, lists))
        for proofs in self._proofs:
            # What is left of the flips is then for the decoder to predict from what is left of the events.
            proofs.settle(lists, events, flips)
        mistakes = self._mistakes(events, flips)
        has_failed = _any_in_rows(mistakes)
        if self._counts_combos:
            masks, repeats = np.unique(mistakes[has_failed], axis=0, return_counts=True)
            rows = np.unpackbits(masks, axis=1, count=self._observables, bitorder="little")
            for bits, count in zip(rows, repeats.tolist(), strict=True):
                counts["obs_mistake_mask=" + "".join("_E"[bit] for bit in bits)] = count
        return len(mistakes), int(np.count_nonzero(has_failed))

    def _mistakes(self, events: NDArray[np.uint8], flips: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The observables that the decoder gets wrong, in each shot that is not discarded."""
        shots, width = flips.shape
        if not shots:
            return flips
        predictions = self._decoder.decode_shots_bit_packed(bit_packed_detection_event_data=events)
        shapes = ((shots, width), (shots, width + 1))
        if not isinstance(predictions, np.ndarray) or predictions.dtype != np.uint8 or predictions.shape not in shapes:
            raise DecoderError(f"The decoder must return a uint8 array of shape {shapes[0]}.")
        mistakes: NDArray[np.uint8] = predictions[:, :width] ^ flips
        # A decoder discards a shot through one more byte.
        discarded = _any_in_rows(predictions[:, width:])
        if self._task.postselected_observables_mask is not None:
            discarded |= _any_in_rows(mistakes & self._task.postselected_observables_mask)
        return mistakes.compress(~discarded, axis=0) if discarded.any() else mistakes


def _any_in_rows(rows: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """NumPy's `any` along short rows takes longer than a shot does to sample and decode."""
    found = np.zeros(len(rows), np.bool_)
    if rows.size:
        found[np.flatnonzero(rows != 0) // rows.shape[1]] = True
    return found
