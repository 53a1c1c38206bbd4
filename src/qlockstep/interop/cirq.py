"""A simulator with the methods, the results and the qubit order of Cirq's own."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from qiskit.quantum_info import SparsePauliOp

import qlockstep as ql
from qlockstep.interop._single_shots import lack_of_room, shuffled_shots

try:
    import cirq
except ModuleNotFoundError as error:
    message = f'{error}. Install it with: pip install ".[cirq]" (in a clone of qlockstep)'
    raise ModuleNotFoundError(message, name=error.name) from None

__all__ = ["Simulator"]

_PRECISIONS = {"complex64": "single", "complex128": "double"}
_OPTIONS = ("engine", "backend", "threads", "memory_limit")
_SEED_LIMIT = 1 << 53


class _InvalidValueError(ql.QlockstepError, ValueError):
    """Also of the kind that Cirq's simulators raise."""


class Simulator(cirq.SimulatesSamples, cirq.SimulatesFinalState, cirq.SimulatesExpectationValues):  # type: ignore[misc]
    """In the place of `cirq.Simulator`.

    Args:
        dtype: `np.complex64`, as in Cirq, or `np.complex128`.
        noise: One of Cirq's noise models, or a channel that follows every moment.
        seed: An integer or a NumPy generator. Each call moves it on.
        options: `engine`, `backend`, `threads` and `memory_limit`, as in `qlockstep.run`.

    It has `run`, `sample`, `simulate`, `simulate_expectation_values` and their sweeps. `run_sweep` and a sweep of
    expectations read their circuit once. It differs from Cirq's in these ways:

    - A seed gives other samples.
    - Expectations after channels or measurements are the exact mean over all runs, and not those of one.
    - In `simulate`, Cirq itself applies channels and measurements, between our runs of gates. So each costs copies of
      the state, and the result is outside the promise of the same bits.
    - A final measurement with `invert_mask` and `confusion_map` confuses first, as Cirq does in mid-circuit.
    - `repeat_until`, and channels with a key, run in `simulate` alone.
    - `simulate_moment_steps` and `compute_amplitudes` are absent, and qudits are refused.
    """

    def __init__(self, *, dtype: DTypeLike = np.complex64, noise: Any = None, seed: Any = None, **options: Any) -> None:
        if unknown := options.keys() - _OPTIONS:
            known = ", ".join(("dtype", "noise", "seed", *_OPTIONS))
            raise _InvalidValueError(f"The simulator has no option {min(unknown)}. Its keywords are {known}.")
        self._dtype = np.dtype(dtype)
        if self._dtype.name not in _PRECISIONS:
            raise _InvalidValueError(f"dtype must be complex64 or complex128, not {self._dtype}.")
        self._options: dict[str, Any] = options | {"precision": _PRECISIONS[self._dtype.name]}
        self._noise = cirq.NoiseModel.from_noise_model_like(noise)
        self._generator = np.random.default_rng(seed)

    @property
    def noise(self) -> Any:
        return self._noise

    def run_sweep_iter(self, program: Any, params: Any, repetitions: int = 1) -> Iterator[Any]:
        if not program.has_measurements():
            raise _InvalidValueError("Circuit has no measurements to sample. Add cirq.measure, or use simulate.")
        moments = list(self._noisy(program))
        # Noise after the last measurement cannot be seen, and would make each outcome a branch to follow.
        while not cirq.is_measurement(moments[-1]):
            moments.pop()
        circuit = cirq.FrozenCircuit.from_moments(*moments)
        compiled, names = ql.compile(circuit), sorted(cirq.parameter_names(circuit))
        held_bytes = 0
        for resolver in cirq.to_resolvers(params):
            parameters, counts = _values(resolver, names), None
            measurements = _measurements(circuit, resolver)
            if repetitions:
                # The bits are held as rows and as records.
                bits = sum(gate.num_qubits() for gate in measurements)
                if lack := lack_of_room(repetitions, 2 * bits + 8, self._options, held_bytes):
                    raise _InvalidValueError(f"{lack} Take fewer repetitions, or counts from qlockstep.run.")
                held_bytes += repetitions * bits
                counts = compiled.run(
                    parameters=parameters, shots=repetitions, seed=self._seed(), **self._options
                ).counts
            yield cirq.ResultDict(params=resolver, records=self._records(measurements, counts or {}))

    def _run(self, circuit: Any, param_resolver: Any, repetitions: int) -> Any:
        return self.run(circuit, param_resolver, repetitions).records

    def _records(self, measurements: list[Any], counts: dict[str, int]) -> dict[str, NDArray[np.int8]]:
        width = sum(gate.num_qubits() for gate in measurements)
        digits = np.frombuffer("".join(counts).replace(" ", "").encode(), np.int8).reshape(len(counts), width)
        order = shuffled_shots(counts.values(), self._generator)
        bits = (digits[:, ::-1] - ord("0"))[order]
        columns: dict[str, list[range]] = {}
        start = 0
        for gate in measurements:
            columns.setdefault(gate.key, []).append(range(start, start := start + gate.num_qubits()))
        return {key: bits[:, np.array(own)] for key, own in columns.items()}

    def simulate_sweep_iter(
        self, program: Any, params: Any, qubit_order: Any = cirq.QubitOrder.DEFAULT, initial_state: Any = None
    ) -> Iterator[Any]:
        """Follows one run. Cirq draws the outcome of each measurement and channel, between the runs of gates."""
        qubits, circuit = _ordered(program, qubit_order), self._noisy(program)
        names = sorted(cirq.parameter_names(circuit))
        for resolver in cirq.to_resolvers(params):
            values = dict(zip(names, _values(resolver, names), strict=True))
            pending, vector = self._start(initial_state, qubits)
            data, prng = cirq.ClassicalDataDictionaryStore(), np.random.RandomState(self._seed() >> 21)
            for operation in _unrolled(cirq.resolve_parameters(circuit, values).all_operations(), data):
                if cirq.has_unitary(operation):
                    pending.append(operation)
                    continue
                state = self._state(self._after(pending, vector, qubits), qubits, data, prng)
                cirq.act_on(operation, state)
                pending, vector = [], state.target_tensor.reshape(-1)
            measurements = {str(key): np.array(data.get_digits(key), np.uint8) for key in data.keys()}  # noqa: SIM118
            state = self._state(self._after(pending, vector, qubits), qubits, data, prng)
            yield cirq.StateVectorTrialResult(resolver, measurements, state)

    def _state(self, vector: Any, qubits: Sequence[Any], data: Any, prng: np.random.RandomState) -> Any:
        return cirq.StateVectorSimulationState(
            qubits=qubits, initial_state=vector, dtype=self._dtype, classical_data=data, prng=prng
        )

    def _after(self, operations: list[Any], vector: Any, qubits: Sequence[Any]) -> Any:
        if vector is not None and not operations:
            return vector
        circuit = _in_order(cirq.Circuit(operations), qubits)
        return ql.run(circuit, statevector=True, initial_state=vector, **self._options).statevector

    def simulate_expectation_values_sweep_iter(
        self,
        program: Any,
        observables: Any,
        params: Any,
        qubit_order: Any = cirq.QubitOrder.DEFAULT,
        initial_state: Any = None,
        permit_terminal_measurements: bool = False,
    ) -> Iterator[list[complex]]:
        """Exact means over the outcomes of all measurements and channels."""
        qubits, circuit = _ordered(program, qubit_order), self._noisy(program)
        if program.are_any_measurements_terminal():
            if not permit_terminal_measurements:
                raise _InvalidValueError(
                    "Provided circuit has terminal measurements, which collapse the state. Remove them, or set "
                    "permit_terminal_measurements=True."
                )
            # Without a gate after them, expectations would be taken before them.
            circuit += cirq.Circuit(cirq.Z.on_each(qubits), cirq.Z.on_each(qubits))
        flips, vector = self._start(initial_state, qubits)
        sums = [_pauli_sum(it, qubits) for it in (observables if isinstance(observables, list) else [observables])]
        compiled, names = ql.compile(_in_order(cirq.Circuit(flips) + circuit, qubits)), cirq.parameter_names(circuit)
        sets = [_values(resolver, sorted(names)) for resolver in cirq.to_resolvers(params)]
        for result in compiled.sweep(sets, observables=sums, initial_state=vector, **self._options):
            yield np.asarray(result.expectations, np.complex128).tolist()

    def _noisy(self, program: Any) -> Any:
        return program.unfreeze() if self._noise is cirq.NO_NOISE else program.unfreeze().with_noise(self._noise)

    def _start(self, state: Any, qubits: Sequence[Any]) -> tuple[list[Any], Any]:
        """Gates that prepare it, or else a vector. A basis state of many qubits has no room as a vector."""
        if state is None or isinstance(state, int | np.integer):
            if not 0 <= (index := int(state or 0)) < 1 << len(qubits):
                raise _InvalidValueError(f"initial_state must be from 0 to 2^{len(qubits)} - 1, not {state}.")
            return [cirq.X(qubit) for place, qubit in enumerate(reversed(qubits)) if index >> place & 1], None
        try:
            return [], cirq.to_valid_state_vector(state, len(qubits), dtype=self._dtype, atol=1e-5)
        except (TypeError, ValueError) as error:
            raise _InvalidValueError(f"initial_state: {error}") from None

    def _seed(self) -> int:
        return int(self._generator.integers(_SEED_LIMIT))


def _values(resolver: Any, names: Sequence[str]) -> list[Any]:
    values = list(map(resolver.value_of, names))
    if missing := [name for name, value in zip(names, values, strict=True) if cirq.is_parameterized(value)]:
        raise _InvalidValueError(f"The symbols {', '.join(missing)} were not specified. Give them values.")
    return values


def _measurements(circuit: Any, resolver: Any) -> list[Any]:
    """Their gates, in the order in which they act."""
    gates = []
    for operation in filter(cirq.is_measurement, circuit.all_operations()):
        if type(operation.gate) is cirq.MeasurementGate:
            gates.append(operation.gate)
        else:
            parts = cirq.decompose_once(cirq.resolve_parameters(operation.untagged, resolver))
            gates += _measurements(cirq.Circuit.from_moments(*parts), resolver)
    return gates


def _unrolled(operations: Any, data: Any) -> Iterator[Any]:
    """Opens subcircuits and decides conditions. It is lazy, so `data` has the outcomes of all that it has yielded."""
    for operation in operations:
        if all(condition.resolve(data) for condition in operation.classical_controls):
            inner = operation.without_classical_controls().untagged
            is_subcircuit = isinstance(inner, cirq.CircuitOperation) and inner.repeat_until is None
            yield from _unrolled(cirq.decompose_once(inner), data) if is_subcircuit else [inner]


def _ordered(program: Any, qubit_order: Any) -> tuple[Any, ...]:
    qubits = tuple(cirq.QubitOrder.as_qubit_order(qubit_order).order_for(program.all_qubits()))
    if qudits := [qubit for qubit in qubits if qubit.dimension != 2]:
        raise _InvalidValueError(
            f"{qudits[0]} has {qudits[0].dimension} levels, and only qubits can be simulated. Encode each qudit in "
            "qubits, or use cirq.Simulator."
        )
    return qubits


def _in_order(circuit: Any, qubits: Sequence[Any]) -> Any:
    """On all these qubits, renamed so that the last is the lowest bit of an index, as it is in Cirq."""
    lines = dict(zip(reversed(qubits), cirq.LineQubit.range(len(qubits)), strict=True))
    return cirq.Circuit(cirq.I.on_each(lines.values())) + circuit.transform_qubits(lines)


def _pauli_sum(observable: Any, qubits: Sequence[Any]) -> Any:
    places = {qubit: place for place, qubit in enumerate(reversed(qubits))}
    total = cirq.PauliSum.wrap(observable)
    if unknown := [qubit for qubit in total.qubits if qubit not in places]:
        raise _InvalidValueError(f"An observable acts on {unknown[0]}, which is not in the circuit or in qubit_order.")
    terms = [("".join(map(str, it.values())), [places[qubit] for qubit in it], it.coefficient) for it in total]
    return SparsePauliOp.from_sparse_list(terms, len(qubits))
