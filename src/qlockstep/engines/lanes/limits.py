"""Which tasks run as flat programs. That decides their bits, so it follows from the task alone.

Qubits that no gate touches do not count, and each region counts alone. These keep a small circuit on the usual path:

- a save instruction, or an evolution that takes the series;
- a matrix on more than 3 qubits, or such a channel that is no mixture of Paulis;
- a classical expression that reads more than 8 clbits, and either passes 62 bits or has an operator other than
  comparisons, logic, `&`, `|`, `^`, `+`, `-` and `*`.

If any shot takes more than 1,000 turns of `while` loops, or meets an error such as a division by zero, all shots start
again on the usual path, which reports the error.
"""

from collections.abc import Iterable

from qlockstep.circuit import model
from qlockstep.circuit.channels import Transfer
from qlockstep.circuit.gates import Gate, GateKind, channel_in
from qlockstep.circuit.rewrites import final_measurements
from qlockstep.engines.interface import Task
from qlockstep.kernels import _native

# From the next size on, the tile compiler saves more than it costs. Shots that part ways share no compiled gates.
MAX_QUBITS = 12
MAX_SHOT_QUBITS = 14
_WITHOUT_OUTCOMES = frozenset({model.Gates, model.Measure, model.Prepare})


def is_one_small_state(task: Task) -> bool:
    """For a task without noise. Nothing collapses in such a one before its end."""
    used, body = task.used, task.circuit.body
    if len(used.driven) > MAX_QUBITS or used.widest_evolution or not used.kinds <= _WITHOUT_OUTCOMES:
        return False
    if used.measurements and not (task.has_final_measurements and _are_all_final(task)):
        return False
    return all(are_narrow(run.gates) for run in body if isinstance(run, model.Gates) and GateKind.MATRIX in run.kinds)


def are_narrow(gates: Iterable[Gate]) -> bool:
    """A table of phases or a mixture of Paulis may have any width."""
    wide = (gate for gate in gates if len(gate.targets) > _native.LANE_MATRIX_QUBITS)
    return not any(
        gate.kind == GateKind.MATRIX or (gate.kind == GateKind.CHANNEL and isinstance(channel_in(gate), Transfer))
        for gate in wide
    )


def _are_all_final(task: Task) -> bool:
    return len(final_measurements(task.circuit.body)) == len(task.used.measurements)
