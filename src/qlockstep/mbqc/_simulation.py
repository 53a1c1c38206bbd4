"""The corrected state of one branch of a pattern.

Either outcome of a measurement has probability 1/2 whatever the state, so the outcomes can be drawn, and the controller
run, before any amplitude is touched. One column of 2^N amplitudes is then enough.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import qlockstep
from qlockstep.mbqc._arrays import geometry_of
from qlockstep.mbqc._branch_circuit import branch_circuit
from qlockstep.mbqc._checks import Progress, checked_progress, stage
from qlockstep.mbqc._coins import Coins
from qlockstep.mbqc._inputs import checked_start
from qlockstep.mbqc._pattern import MBQCPattern, checked_pattern
from qlockstep.mbqc._refusals import explaining_state
from qlockstep.mbqc._replay import ControllerName, Outcomes, replay
from qlockstep.mbqc._result import MBQCExecutionResult

_SUMMED_AT_ONCE = 1 << 16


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

    The result holds a statevector with a qubit for each row. For a wider pattern, `sample` gives counts and `replay`
    a trace.

    Args:
        seed: An integer from 0 up, for the outcomes. By default one is drawn and reported in the result.
        initial_state: Amplitudes whose norm is within 1e-6 of 1, or a label of 0, 1, +, -, r and l with row 0 last.
            By default, all zeros. It must agree with `pattern.fixed_inputs`.
        outcomes: Forces the branch `outcomes[r][q]`.
        controller: "model", or "rtl" for the Verilog controller under Icarus Verilog.
        backend: As for `qlockstep.run`.
        threads: As for `qlockstep.run`.
        progress: Called now and then with the estimated share that is done, and with 1.0 at the end.

    Raises:
        QlockstepError: An argument is invalid, the pattern has no angles, or its state does not fit in memory.
    """
    from qiskit import QuantumCircuit

    report = checked_progress(progress)
    geometry, num_rows = geometry_of(checked_pattern(pattern)), pattern.num_logical_qubits
    coins, start = Coins(seed), checked_start(initial_state, pattern)
    options: dict[str, Any] = {"statevector": True, "backend": backend, "threads": threads}
    # Refuses a state that is too large before any long work.
    with explaining_state(num_rows):
        qlockstep.plan(QuantumCircuit(num_rows), **options)
    branch = coins.outcomes(geometry.angles.shape) if outcomes is None else outcomes
    trace = replay(pattern, branch, controller=controller, progress=stage(report, 0, 0.1))
    circuit = branch_circuit(geometry, trace, start.label, stage(report, 0.1, 0.2))
    with explaining_state(num_rows):
        result = qlockstep.run(circuit, initial_state=start.amplitudes, progress=stage(report, 0.2, 1), **options)
    _normalise(result.statevector)
    return replace(trace, statevector=result.statevector, seed=coins.seed if outcomes is None else None)


def _normalise(state: Any) -> None:
    """In place. The rounded 1/sqrt(2) of each H would let the norm drift by 1e-16."""
    parts = state.view(np.float64)
    pieces = (parts[start : start + _SUMMED_AT_ONCE] for start in range(0, len(parts), _SUMMED_AT_ONCE))
    parts /= math.sqrt(math.fsum(np.square(piece).sum() for piece in pieces))
