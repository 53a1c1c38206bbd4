"""Measures a backend's rates, through the `State` protocol alone."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import numpy as np

from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.engines.rates import Rates
from qlockstep.engines.tiles.cuda import CudaState, device_bytes
from qlockstep.engines.tiles.effort import Effort, useful_threads
from qlockstep.engines.tiles.state import CpuState, NewState, State
from qlockstep.kernels import _native

# Everything but the fixed costs is negligible on a state of this size.
_SMALL_QUBITS = 6
# The large state grows until a layer of gates takes this long, which is well out of the caches.
_LAYER_SECONDS = 0.02
_MIN_QUBITS, _MAX_QUBITS = 12, 28
_REPEATS = 5
_PRODUCTS = 16
_SHOTS = 100_000
# A rate that is found as a difference keeps at least this share of the time, so that noise cannot make it 0.
_LEAST_SHARE = 0.05


def measured_rates(backend: str, simd: str, threads: int, free_bytes: int) -> Rates:
    def rates(single: bool) -> Effort:
        if backend == "cpu":
            return _Probe(CpuState.zero, single, simd, threads).cpu_rates(free_bytes)
        return _Probe(CudaState.zero, single, simd, threads).gpu_rates(free_bytes - device_bytes(_MIN_QUBITS, False))

    return {"single": asdict(rates(True)), "double": asdict(rates(False))}


def _seconds(call: Callable[[], object]) -> float:
    """The median, since a run is not always lucky either."""
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return sorted(times)[_REPEATS // 2]


def _beyond(seconds: float, explained: float) -> float:
    return max(seconds - explained, _LEAST_SHARE * seconds)


def _fitted(rows: list[tuple[float, float]]) -> list[float]:
    """Takes each probe's quantities per second. Gives the rates that explain the probes best, in relative terms."""
    largest = np.max(rows, axis=0)
    shares = np.linalg.lstsq(rows / largest, np.ones(len(rows)))[0]
    return list(map(float, np.maximum(shares, _LEAST_SHARE) / largest))


def _rotations(qubits: int, layer: int = 0) -> list[Gate]:
    return [Gate(GateKind.U, (qubit,), (1 + 0.01 * qubit, 0.3 + layer, 0.7)) for qubit in range(qubits)]


def _pairs(qubits: int, layer: int) -> list[tuple[int, int]]:
    order = np.random.default_rng(layer).permutation(qubits).tolist()
    return list(zip(order[::2], order[1::2], strict=False))


def _layers(qubits: int, layers: int) -> list[Gate]:
    """Rotations, and phases between near and far pairs."""
    gates = []
    for layer in range(layers):
        gates += _rotations(qubits, layer)
        gates += (Gate(GateKind.RZZ, pair, (0.4,)) for pair in _pairs(qubits, layer))
    return gates


def _dense_blocks(qubits: int, layers: int) -> list[Gate]:
    """Gates that fuse to full 4x4 matrices: many multiply-adds for each pass."""
    kinds = (GateKind.RXX, GateKind.RYY, GateKind.RZZ)
    return [Gate(kind, pair, (0.4,)) for layer in range(layers) for pair in _pairs(qubits, layer) for kind in kinds]


def _fourier(qubits: int) -> list[Gate]:
    """Phases between all pairs, which merge into large tables."""
    gates = []
    for high in reversed(range(qubits)):
        gates.append(Gate(GateKind.H, (high,)))
        gates += (Gate(GateKind.PHASE, (high,), (0.1 * (high - low),), (low,)) for low in range(high))
    return gates


def _moves(qubits: int) -> list[Gate]:
    """Toffoli gates up and down the qubits: passes with no arithmetic."""
    ladder = [Gate(GateKind.X, (qubit,), (), (qubit - 1, qubit - 2)) for qubit in range(2, qubits)]
    turned = [Gate(GateKind.X, (qubit - 2,), (), (qubit - 1, qubit)) for qubit in reversed(range(2, qubits))]
    return ladder + turned


class _Probe:
    def __init__(self, new_state: NewState, single: bool, simd: str, threads: int) -> None:
        self._new_state, self._single, self._simd, self._threads = new_state, single, simd, threads

    def cpu_rates(self, room: int) -> Effort:
        rates, qubits = self._fixed_rates(), self._large_qubits(room)
        workers = useful_threads(qubits, self._threads)
        state = self._add_amplitude_rates(rates, qubits, workers)
        size = 1 << qubits
        sweep = _seconds(partial(state.sample, size - 1, 1, 0, 0))
        rates.sampled = sweep * workers / size
        rates.shots = _beyond(_seconds(partial(state.sample, size - 1, _SHOTS, 0, 0)), sweep) / _SHOTS
        indices, tallies = state.sample(size - 1, _SHOTS, 0, 0)
        columns = list(enumerate(range(qubits)))
        rates.keys = _seconds(lambda: _native.add_counts({}, "0" * qubits, columns, indices, tallies)) / len(indices)
        # Reading a gate takes about as long as making its tuple and compiling it.
        gates = len(_layers(qubits, 30))
        rates.gates = _seconds(lambda: self._compiled(_layers(qubits, 30), qubits)) / gates
        return rates

    def gpu_rates(self, room: int) -> Effort:
        rates, qubits = self._fixed_rates(), self._large_qubits(room)
        self._add_amplitude_rates(rates, qubits, 1)
        downloaded = _seconds(lambda: self._zero(qubits).into_statevector((1 << qubits) - 1))
        rates.downloaded = _beyond(downloaded, _seconds(partial(self._zero, qubits))) / (1 << qubits)
        return rates

    def _fixed_rates(self) -> Effort:
        state = self._spread_state(_SMALL_QUBITS)
        short, long = (self._compiled(_layers(_SMALL_QUBITS, layers), _SMALL_QUBITS) for layers in (1, 40))
        rates = Effort(calls=_seconds(partial(state.outcome_weights, 0)))
        rates.passes = _beyond(_seconds(partial(state.run, short, None)), rates.calls) / short.passes
        rates.steps = _beyond(_seconds(partial(state.run, long, None)), rates.passes * long.passes) / long.steps
        rates.states = _seconds(partial(self._spread_state, _SMALL_QUBITS))
        return rates

    def _large_qubits(self, room: int) -> int:
        # Two states must fit in half of the room.
        most = min(_MAX_QUBITS, (room // (4 * (8 if self._single else 16))).bit_length() - 1)
        qubits = _MIN_QUBITS
        while qubits < most:
            layer = self._compiled(_rotations(qubits), qubits)
            seconds = _seconds(partial(self._spread_state(qubits).run, layer, None))
            if seconds >= _LAYER_SECONDS:
                break
            qubits = min(most, qubits + min(max(int(math.log2(_LAYER_SECONDS / seconds)), 1), 4))
        return qubits

    def _add_amplitude_rates(self, rates: Effort, qubits: int, workers: int) -> State:
        size, state = 1 << qubits, self._spread_state(qubits)

        def rest(call: Callable[[], object], effort: Effort) -> float:
            """The time for one thread that the rates so far do not explain."""
            return workers * _beyond(_seconds(call), effort.backend_seconds(asdict(rates), workers))

        rows = []
        for gates in (_fourier(qubits), _moves(qubits), _layers(qubits, 8), _dense_blocks(qubits, 3)):
            program, effort = self._compiled(gates, qubits), Effort()
            effort.add_program(program, 1)
            seconds = rest(partial(state.run, program, None), effort)
            rows.append((effort.moved / seconds, effort.multiply_adds / seconds))
        rates.moved, rates.multiply_adds = _fitted(rows)

        layer = self._compiled(_rotations(qubits), qubits)
        fresh, in_use = _seconds(lambda: self._zero(qubits).run(layer, None)), _seconds(partial(state.run, layer, None))
        rates.allocated = workers * _beyond(fresh, in_use) / size

        call = Effort(calls=1)
        rates.swept = (rest(partial(state.outcome_weights, 0), call) + rest(state.copy, call)) / (2 * size)
        sweep, masks = Effort(calls=1, swept=size), range(1, _PRODUCTS + 1)
        apart = rest(partial(state.pauli_expectations, masks, masks), sweep) / (_PRODUCTS * size)
        together = rest(partial(state.pauli_expectations, [1] * _PRODUCTS, masks), sweep) / size
        rates.summed = _beyond(together, apart) / _PRODUCTS
        rates.paired = _beyond(apart, rates.summed)
        return state

    def _zero(self, qubits: int) -> State:
        return self._new_state(qubits, qubits, self._single, self._simd, self._threads)

    def _spread_state(self, qubits: int) -> State:
        state = self._zero(qubits)
        state.run(self._compiled(_rotations(qubits), qubits, live=0), None)
        return state

    def _compiled(self, gates: list[Gate], qubits: int, live: int | None = None) -> _native.Program:
        live = (1 << qubits) - 1 if live is None else live
        return _native.compile_gates(gates, range(qubits), qubits, live, self._single)
