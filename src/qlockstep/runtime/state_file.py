"""Saves a statevector as one .npy file, whole or not at all, from one process or from the slices of many."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from qlockstep._sizes import format_bytes
from qlockstep._whole_file import partial_file
from qlockstep.engines.crew import PIECE_QUBITS, Crew, Factor
from qlockstep.engines.interface import Amplitudes
from qlockstep.errors import RequestError
from qlockstep.kernels import _native
from qlockstep.planner.outline import Outline
from qlockstep.runtime.tensor import join_state, spread_state


def state_factors(statevector: Amplitudes | None, crew: Crew | None) -> list[Factor]:
    """This process's part of the state after a run."""
    if crew and not crew.gathers:
        return crew.factors
    return [] if statevector is None else [Factor(range(statevector.size.bit_length() - 1), statevector)]


class StateFile:
    """On ranks, every call is made by all of them."""

    def __init__(self, file: os.PathLike[str] | str, outline: Outline) -> None:
        if (qubits := outline.task.circuit.num_qubits) > _native.MAX_QUBITS:
            raise RequestError(f"A state holds at most {_native.MAX_QUBITS} qubits, not {qubits:,}.")
        self._file, self._qubits, self._ranks = file, qubits, outline.crew.ranks if outline.crew else None
        self._dtype = np.dtype(f"c{outline.request.amplitude_bytes}")

    def check(self) -> None:
        """Fails now if saving would fail after the run."""
        with self._partial(keep=False) as partial:
            needed, free = self._dtype.itemsize << self._qubits, shutil.disk_usage(partial).free
            if needed > free:
                raise OSError(f"It takes {format_bytes(needed)}, but the disk has {format_bytes(free)} free")

    def save(self, factors: Sequence[Factor], threads: int) -> None:
        """The state is their product, in this order. Only the first may be split. A rank with none writes nothing."""
        header = BytesIO()
        layout = {"descr": npy.dtype_to_descr(self._dtype), "fortran_order": False, "shape": (1 << self._qubits,)}
        npy.write_array_header_1_0(header, layout)
        start, size = header.tell(), self._dtype.itemsize
        with self._partial(keep=True) as partial:
            if factors:
                pieces = _pieces(factors, self._qubits, threads)
                self._write(partial, ((start + first * size, piece.data) for first, piece in pieces))
            self._meet()
            # Until this, not even the hidden file loads.
            if self._is_first:
                os.truncate(partial, start + (size << self._qubits))
                self._write(partial, [(0, header.getbuffer())])

    @property
    def _is_first(self) -> bool:
        return self._ranks is None or self._ranks.rank == 0

    @contextmanager
    def _partial(self, keep: bool) -> Iterator[Path]:
        try:
            with ExitStack() as stack:
                partial = stack.enter_context(partial_file(self._file, keep=keep)) if self._is_first else Path()
                if self._ranks:
                    partial = self._ranks.from_rank(0, partial)
                    if not partial.exists():
                        raise OSError("This rank does not see the folder that rank 0 sees. Use a shared file system")
                yield partial
                self._meet()
        except OSError as error:
            cause = error.strerror or error
            raise RequestError(f"Cannot save the state as {os.fspath(self._file)}: {cause}.") from None

    def _write(self, partial: Path, runs: Iterable[tuple[int, memoryview]]) -> None:
        with partial.open("r+b") as stream:
            for offset, data in runs:
                stream.seek(offset)
                stream.write(data)
            if self._ranks:
                # Another host gives the file its name, and must not do so while these bytes wait in a cache here.
                stream.flush()
                os.fsync(stream.fileno())

    def _meet(self) -> None:
        if self._ranks:
            self._ranks.checkpoint("state file")


def _pieces(factors: Sequence[Factor], width: int, threads: int) -> Iterator[tuple[int, Amplitudes]]:
    """Runs of the product, each after its first index. They leave out those in which an idle qubit is 1."""
    first = factors[0]
    rank_qubits = first.qubits[first.amplitudes.size.bit_length() - 1 :]
    low = min(PIECE_QUBITS, width, *rank_qubits)
    high = [qubit for factor in factors for qubit in factor.qubits if qubit >= low and qubit not in rank_qubits]
    for number in range(1 << len(high)):
        index = _deposit(number, high) | _deposit(first.number, rank_qubits)
        (held, piece), *others = (_restricted(factor, low, index) for factor in factors)
        if others or len(held) < low:
            piece = np.pad(piece, (0, (1 << low) - piece.size))
            for qubits, amplitudes in others:
                held = join_state(piece, held, amplitudes, qubits, threads)
            spread_state(piece, held, threads)
        yield index, piece


def _restricted(factor: Factor, low: int, index: int) -> tuple[list[int], Amplitudes]:
    """The factor's qubits under `low`, and their amplitudes where its other qubits are as in the index."""
    qubits = [qubit for qubit in factor.qubits if qubit < low]
    start = sum((index >> qubit & 1) << place for place, qubit in enumerate(factor.qubits)) % factor.amplitudes.size
    return qubits, factor.amplitudes[start : start + (1 << len(qubits))]


def _deposit(number: int, qubits: Sequence[int]) -> int:
    return sum((number >> place & 1) << qubit for place, qubit in enumerate(qubits))
