"""The Sampler primitive."""

import math
import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from qiskit.primitives import BaseSamplerV2, BitArray, DataBin, PrimitiveResult, SamplerPubResult

from qlockstep.interop.qiskit._errors import placed
from qlockstep.interop.qiskit._job import FinishedJob, new_job_id
from qlockstep.interop.qiskit._options import (
    ENGINE_DEFAULTS,
    SEED_LIMIT,
    checked_device,
    checked_integer,
    checked_seed,
    refuse_unknown,
    run_keywords,
)
from qlockstep.interop.qiskit._pubs import sampler_pub
from qlockstep.interop.qiskit._shots import check_room, clbit_counts, shuffled_shots


class Sampler(BaseSamplerV2):  # type: ignore[misc]
    """Shots of each classical register, in the place of Qiskit's `StatevectorSampler` or Aer's `SamplerV2`.

    Args:
        default_shots: For PUBs and calls that give no number.
        seed: An integer makes every call repeatable, and a NumPy `Generator` moves on from call to call.
        engine_options: `noise_model`, `float_precision`, `engine`, `compute_backend`, `threads` and `memory_limit`.
    """

    def __init__(
        self, *, default_shots: int = 1024, seed: int | np.random.Generator | None = None, **engine_options: Any
    ) -> None:
        refuse_unknown(engine_options, ("default_shots", "seed", *ENGINE_DEFAULTS))
        self._default_shots = checked_integer("default_shots", default_shots, 1)
        self._seed = checked_seed(seed)
        self._keywords = run_keywords(engine_options)

    @classmethod
    def from_backend(cls, backend: Any, **options: Any) -> Self:
        """Takes the device's noise, unless the options have a `noise_model`."""
        return cls(**{"noise_model": checked_device(backend)} | options)

    @property
    def default_shots(self) -> int:
        return self._default_shots

    @property
    def seed(self) -> int | np.random.Generator | None:
        return self._seed

    def run(self, pubs: Iterable[Any], *, shots: int | None = None) -> FinishedJob:
        """Takes circuits, or tuples of a circuit, and optionally parameter values and a number of shots."""
        default = self._default_shots if shots is None else checked_integer("shots", shots, 1)
        read = []
        for index, pub in enumerate(pubs):
            with placed("PUB", index):
                read.append(sampler_pub(pub, default))
        results, generator = [], np.random.default_rng(self._seed)
        for index, (circuit, values, own_shots) in enumerate(read):
            if not circuit.cregs:
                message = f"PUB {index} has no classical registers, so its result is empty. Add measurements."
                warnings.warn(message, stacklevel=2)
            with placed("PUB", index):
                data = self._sample(circuit, values, own_shots, generator)
            results.append(SamplerPubResult(data, {"shots": own_shots, "circuit_metadata": circuit.metadata}))
        return FinishedJob(PrimitiveResult(results, {"version": 2}), new_job_id())

    def _sample(self, circuit: Any, values: NDArray[np.float64], shots: int, generator: np.random.Generator) -> Any:
        shape = values.shape[:-1]
        sets = values.reshape(math.prod(shape), values.shape[-1])
        registers = circuit.cregs
        columns = [[-1 - circuit.find_bit(clbit).index for clbit in register] for register in registers]
        widths = [(register.size + 7) // 8 for register in registers]
        check_room(shots, (len(sets) + 1) * sum(widths), self._keywords)
        arrays = [np.empty((len(sets), shots, width), np.uint8) for width in widths]
        if registers and len(sets):
            seed = int(generator.integers(SEED_LIMIT))
            for row, counts in enumerate(clbit_counts(circuit, sets, shots, seed, self._keywords)):
                digits = np.frombuffer("".join(counts).replace(" ", "").encode(), np.uint8).reshape(len(counts), -1)
                positions = shuffled_shots(counts, generator)
                for array, own_columns in zip(arrays, columns, strict=True):
                    # A BitArray has its last byte lowest.
                    packed = np.packbits(digits[:, own_columns] == ord("1"), axis=1, bitorder="little")[:, ::-1]
                    array[row] = packed.take(positions, axis=0)
        bit_arrays = {
            register.name: BitArray(array.reshape(shape + array.shape[1:]), register.size)
            for register, array in zip(registers, arrays, strict=True)
        }
        return DataBin(**bit_arrays, shape=shape)
