"""The Sampler primitive."""

import math
import time
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from qiskit.primitives import BaseSamplerV2, BitArray, DataBin, PrimitiveResult, SamplerPubResult

from qlockstep.interop._single_shots import SHOTS_AT_ONCE, shuffled_shots
from qlockstep.interop.qiskit._cache import discarded_weight
from qlockstep.interop.qiskit._errors import placed
from qlockstep.interop.qiskit._job import FinishedJob, new_job_id
from qlockstep.interop.qiskit._options import ENGINE_DEFAULTS, SEED_LIMIT, options_of, refuse_unknown, with_changes
from qlockstep.interop.qiskit._primitive_options import SamplerOptions, read_options
from qlockstep.interop.qiskit._pubs import sampler_pub
from qlockstep.interop.qiskit._shots import check_room, sampled
from qlockstep.interop.qiskit._values import checked_integer, checked_seed


class Sampler(BaseSamplerV2):  # type: ignore[misc]
    """Shots of each classical register, in the place of Qiskit's `StatevectorSampler` or Aer's `SamplerV2`.

    Args:
        default_shots: For PUBs and calls that give no number.
        seed: An integer makes every call repeatable, and a NumPy `Generator` moves on from call to call.
        options: As in Aer: "backend_options" and "run_options". They can be changed later through `options`, and the
            results' metadata then has `simulator_metadata`.
        engine_options: Those of the `Backend` that concern the simulation, such as `noise_model`.

    Each classical register gets a `BitArray`. The shots come in random order, which is the same for all registers, so
    any slice of them is a fair sample. A result's metadata holds `shots` and `circuit_metadata`, and if a matrix
    product state has run, the largest `discarded_weight`.
    """

    def __init__(
        self,
        *,
        default_shots: int = 1024,
        seed: int | np.random.Generator | None = None,
        options: Mapping[str, Any] | None = None,
        **engine_options: Any,
    ) -> None:
        refuse_unknown(engine_options, ("default_shots", "seed", "options", *ENGINE_DEFAULTS))
        self._default_shots = checked_integer("default_shots", default_shots, 1)
        self._seed = checked_seed(seed)
        self._options, self._engine_options = read_options(SamplerOptions, options), engine_options
        self._is_like_aer = options is not None
        self._options.keywords(engine_options)

    @classmethod
    def from_backend(cls, backend: Any, **options: Any) -> Self:
        """Takes a device's noise or a simulator's options, unless these options say otherwise."""
        taken = options_of(backend, seed_simulator="seed")
        seed = taken.pop("seed", None)
        primitive = cls(**with_changes(taken, options))
        if primitive.seed is None and seed is not None:
            primitive.options.backend_options = {**primitive.options.backend_options, "seed_simulator": seed}
        return primitive

    @property
    def default_shots(self) -> int:
        return self._default_shots

    @property
    def seed(self) -> int | np.random.Generator | None:
        return self._options.seed() if self._seed is None else self._seed

    @property
    def options(self) -> SamplerOptions:
        return self._options

    def run(self, pubs: Iterable[Any], *, shots: int | None = None) -> FinishedJob:
        """Takes circuits, or tuples of a circuit, and optionally parameter values and a number of shots."""
        default = self._default_shots if shots is None else checked_integer("shots", shots, 1)
        read = []
        for index, pub in enumerate(pubs):
            with placed("PUB", index):
                read.append(sampler_pub(pub, default))
        keywords = self._options.keywords(self._engine_options)
        results, generator, held_bytes = [], np.random.default_rng(self.seed), 0
        for index, (circuit, values, own_shots) in enumerate(read):
            if not circuit.cregs:
                message = f"PUB {index} has no classical registers, so its result is empty. Add measurements."
                warnings.warn(message, stacklevel=2)
            start = time.perf_counter()
            with placed("PUB", index):
                data, discarded = self._sample(circuit, values, own_shots, generator, keywords, held_bytes)
            held_bytes += sum(bits.array.nbytes for bits in data.values())
            metadata = {"shots": own_shots, "circuit_metadata": circuit.metadata} | discarded
            if self._is_like_aer or self._options.backend_options or self._options.run_options:
                metadata["simulator_metadata"] = {"time_taken_execute": time.perf_counter() - start}
            results.append(SamplerPubResult(data, metadata))
        return FinishedJob(PrimitiveResult(results, {"version": 2}), new_job_id())

    def _sample(
        self,
        circuit: Any,
        values: NDArray[np.float64],
        shots: int,
        generator: np.random.Generator,
        keywords: dict[str, Any],
        held_bytes: int,
    ) -> tuple[Any, dict[str, float]]:
        shape, results = values.shape[:-1], []
        sets = values.reshape(math.prod(shape), values.shape[-1])
        registers = circuit.cregs
        columns = [[-1 - circuit.find_bit(clbit).index for clbit in register] for register in registers]
        widths = [(register.size + 7) // 8 for register in registers]
        check_room(shots, (len(sets) + 1) * sum(widths), keywords, held_bytes)
        arrays = [np.empty((len(sets), shots, width), np.uint8) for width in widths]
        if registers and len(sets):
            seed = int(generator.integers(SEED_LIMIT))
            for row, result in enumerate(results := sampled(circuit, sets, shots, seed, keywords)):
                counts = result.counts or {}
                digits = np.frombuffer("".join(counts).replace(" ", "").encode(), np.uint8).reshape(len(counts), -1)
                positions = shuffled_shots(counts.values(), generator)
                for array, own_columns in zip(arrays, columns, strict=True):
                    # A BitArray has its last byte lowest.
                    packed = np.packbits(digits[:, own_columns] == ord("1"), axis=1, bitorder="little")[:, ::-1]
                    for first in range(0, shots, SHOTS_AT_ONCE):
                        piece = slice(first, first + SHOTS_AT_ONCE)
                        array[row, piece] = packed.take(positions[piece], axis=0)
        bit_arrays = {
            register.name: BitArray(array.reshape(shape + array.shape[1:]), register.size)
            for register, array in zip(registers, arrays, strict=True)
        }
        return DataBin(**bit_arrays, shape=shape), discarded_weight(results)
