"""The quantum side of a pattern, on the dense engine.

Measuring a cluster qubit at angle phi with outcome m moves its state one column on and applies X^m H Rz(-phi) to it.
Either outcome has probability 1/2 whatever the state, so the outcomes can be drawn, and the controller run, before any
amplitude is touched. One column of 2^N amplitudes is then enough.
"""

from __future__ import annotations

import math
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import qlockstep
from qlockstep._sizes import format_bytes
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.mbqc._checks import (
    PatternError,
    Progress,
    checked_integer,
    checked_progress,
    invalid,
    report_round,
    stage,
)
from qlockstep.mbqc._determinism import is_deterministic
from qlockstep.mbqc._pattern import MBQCPattern, checked_pattern
from qlockstep.mbqc._replay import ControllerName, Outcomes, replay
from qlockstep.mbqc._result import MBQCExecutionResult

_MAX_SHOTS = 2**53
_DRAWN_SEED_BITS = 53
_NORM_TOLERANCE = 1e-6
_SUMMED_AT_ONCE = 1 << 16
# Up to this many outcome bits, shots are shared out among all branches at once.
_ENUMERATED_BITS = 16


def simulate(
    pattern: MBQCPattern,
    seed: int | None = None,
    initial_state: ArrayLike | None = None,
    outcomes: Outcomes | None = None,
    *,
    controller: ControllerName = "model",
    backend: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> MBQCExecutionResult:
    """Measures the cluster round by round, at the angles that the controller sets, and undoes the byproducts.

    Args:
        seed: An integer from 0 up, for the outcomes. By default one is drawn and reported in the result.
        initial_state: Amplitudes, or a label of 0, 1, +, -, r and l with row 0 last. By default, all zeros.
        outcomes: Forces the branch `outcomes[r][q]`.
        controller: "model", or "rtl" for the Verilog controller under Icarus Verilog.
        backend: As for `qlockstep.run`.
        threads: As for `qlockstep.run`.
        progress: Called now and then with the estimated share that is done, and with 1.0 at the end.

    Raises:
        QlockstepError: An argument is invalid, the pattern has no angles, or its state does not fit in memory.
    """
    report = checked_progress(progress)
    _check_angles(checked_pattern(pattern))
    seed = _checked_seed(seed)
    start = _input_circuit(initial_state, pattern.num_logical_qubits)
    options: dict[str, Any] = {"statevector": True, "engine": "dense", "backend": backend, "threads": threads}
    # Refuses a state that is too large before any long work.
    with _explaining_memory():
        qlockstep.plan(_input_circuit(None, pattern.num_logical_qubits), **options)
    branch = _drawn_outcomes(pattern, _generator(seed)) if outcomes is None else outcomes
    trace = replay(pattern, branch, controller=controller, progress=stage(report, 0, 0.1))
    circuit = _branch_circuit(start, pattern, trace, stage(report, 0.1, 0.2))
    with _explaining_memory():
        state = qlockstep.run(circuit, progress=stage(report, 0.2, 1), **options).statevector
    _normalise(state)
    return replace(trace, statevector=state, seed=seed if outcomes is None else None)


def sample(
    pattern: MBQCPattern,
    shots: int,
    seed: int | None = None,
    *,
    initial_state: ArrayLike | None = None,
    controller: ControllerName = "model",
    backend: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> dict[str, int]:
    """Counts the output column's bits in the Z basis, each corrected by its row's x. Keys follow `pattern.readout`.

    A correct pattern gives the same distribution on every branch, and takes one simulation. Any other takes one for
    each branch that a shot follows. The other arguments are those of `simulate`.
    """
    report = checked_progress(progress)
    _check_angles(checked_pattern(pattern))
    shots = checked_integer("shots", shots, 1, _MAX_SHOTS)
    generator = _generator(_checked_seed(seed))
    start = _input_circuit(initial_state, pattern.num_logical_qubits)
    counts: Counter[str] = Counter()
    done = 0
    for outcomes, share in _branches(pattern, shots, generator, stage(report, 0, 0.1)):
        branch_report = stage(report, 0.1 + 0.9 * done / shots, 0.1 + 0.9 * (done + share) / shots)
        trace = replay(pattern, outcomes, controller=controller, progress=stage(branch_report, 0, 0.1))
        circuit = _branch_circuit(start, pattern, trace, stage(branch_report, 0.1, 0.2))
        with _explaining_memory():
            result = qlockstep.run(
                circuit,
                shots=share,
                seed=int(generator.bit_generator.random_raw()) >> 1,
                engine="dense",
                backend=backend,
                threads=threads,
                progress=stage(branch_report, 0.2, 0.99),
            )
        for bits, count in (result.counts or {}).items():
            counts[_key(bits, pattern)] += count
        done += share
    report(1.0)
    return dict(sorted(counts.items()))


def _branches(
    pattern: MBQCPattern, shots: int, generator: np.random.Generator, progress: Progress
) -> Iterator[tuple[NDArray[Any], int]]:
    """Outcomes, each with the number of shots that it stands for."""
    shape = len(pattern.rounds), pattern.num_logical_qubits
    num_bits = shape[0] * shape[1]
    if is_deterministic(pattern, progress):
        yield _drawn_outcomes(pattern, generator), shots
    elif num_bits <= _ENUMERATED_BITS:
        shares = generator.multinomial(shots, np.full(2**num_bits, 0.5**num_bits))
        for branch in np.flatnonzero(shares):
            yield (branch >> np.arange(num_bits) & 1).reshape(shape), int(shares[branch])
    else:
        for _ in range(shots):
            yield _drawn_outcomes(pattern, generator), 1


@contextmanager
def _explaining_memory() -> Iterator[None]:
    """The engine's own message advises options that a pattern does not have."""
    try:
        yield
    except NotEnoughMemoryError as error:
        free = "the system refused it" if error.available is None else f"{format_bytes(error.available)} is free"
        message = (
            f"Simulating this pattern needs {format_bytes(error.needed)}, but {free}. Each row doubles the state, so "
            "use fewer rows. Compiling, replaying and verifying need no state."
        )
        raise NotEnoughMemoryError(message, error.needed, error.available) from None


def _normalise(state: Any) -> None:
    """In place. Every cluster qubit is an H, whose rounded 1/sqrt(2) would let the norm drift by 1e-16 each."""
    parts = state.view(np.float64)
    pieces = (parts[start : start + _SUMMED_AT_ONCE] for start in range(0, len(parts), _SUMMED_AT_ONCE))
    parts /= math.sqrt(math.fsum(np.square(piece).sum() for piece in pieces))


def _key(bits: str, pattern: MBQCPattern) -> str:
    return " ".join("".join(["0" if row is None else bits[-1 - row] for row in group]) for group in pattern.readout)


def _checked_seed(seed: object) -> int:
    return secrets.randbits(_DRAWN_SEED_BITS) if seed is None else checked_integer("seed", seed, 0)


def _generator(seed: int) -> np.random.Generator:
    return np.random.Generator(np.random.Philox(seed))


def _drawn_outcomes(pattern: MBQCPattern, generator: np.random.Generator) -> NDArray[np.uint64]:
    # NumPy promises the same raw stream in every release, but not the same `integers`.
    return generator.bit_generator.random_raw((len(pattern.rounds), pattern.num_logical_qubits)) & np.uint64(1)


def _check_angles(pattern: MBQCPattern) -> None:
    for index, cells in enumerate(pattern.rounds):
        for row, cell in enumerate(cells):
            if cell.theta is None:
                raise PatternError(
                    f"Round {index}, row {row} has no angle. A COE file holds only words, which are enough to replay "
                    "or verify a trace. To simulate, use the circuit or the pattern's JSON form."
                )


def _input_circuit(state: Any, num_rows: int) -> Any:
    from qiskit import QuantumCircuit

    circuit = QuantumCircuit(num_rows)
    if isinstance(state, str):
        if len(state) != num_rows or set(state) - set("01+-rl"):
            raise invalid("initial_state", f"a label of length {num_rows} in 0, 1, +, -, r and l", state)
        circuit.initialize(state)
    elif state is not None:
        circuit.initialize(_checked_amplitudes(state, num_rows))
    return circuit


def _checked_amplitudes(state: Any, num_rows: int) -> NDArray[np.complex128]:
    try:
        amplitudes = np.asarray(state, dtype=np.complex128)
    except (TypeError, ValueError, OverflowError):
        raise invalid("initial_state", "a label or an array of amplitudes", state) from None
    if amplitudes.shape != (2**num_rows,):
        raise PatternError(f"initial_state has the shape {amplitudes.shape}. Give 2**{num_rows} amplitudes in a list.")
    with np.errstate(all="ignore"):
        norm = float(np.sqrt(np.sum(amplitudes.real**2 + amplitudes.imag**2)))
    if not abs(norm - 1) <= _NORM_TOLERANCE:
        raise PatternError(f"initial_state has the norm {norm:.9g}. Normalise it.")
    return amplitudes / norm


def _branch_circuit(start: Any, pattern: MBQCPattern, trace: MBQCExecutionResult, progress: Progress) -> Any:
    """The gates that the measurements of one branch amount to, and then the corrections."""
    circuit = start.copy()
    qubits, edges = circuit.qubits, set(pattern.edges)
    settings = (0,) * len(qubits)
    for column, cells in enumerate(pattern.rounds):
        report_round(progress, column, len(pattern.rounds))
        for row in range(len(qubits) - 1):
            if (column, row) in edges:
                circuit.cz(qubits[row], qubits[row + 1])
        for qubit, cell, setting, outcome in zip(qubits, cells, settings, trace.outcomes[column], strict=True):
            if cell.theta:
                circuit.p(cell.theta if setting else -cell.theta, qubit)
            circuit.h(qubit)
            if outcome:
                circuit.x(qubit)
        settings = trace.s[column]
    for qubit, byproduct in zip(qubits, trace.final_ops or (), strict=True):
        if byproduct & 1:
            circuit.z(qubit)
        if byproduct & 2:
            circuit.x(qubit)
    return circuit
