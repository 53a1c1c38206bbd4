"""The errors for a state that passes the limit on its bonds, or its memory."""

from qlockstep._sizes import format_bytes
from qlockstep.engines.mps.program import Program
from qlockstep.errors import NotEnoughMemoryError, RequestError, TooEntangledError
from qlockstep.kernels import _mps

_SHOWN_QUBITS = 6
# The largest clusters hold a statevector of about this many qubits.
_MOST_DENSE_QUBITS = 50
_ON_A_STATEVECTOR = " Or choose the engine 'dense', with the memory or the ranks for a statevector."


def outgrown(error: _mps.OutgrownError, program: Program, room_bytes: float, other_bytes: int) -> RequestError:
    number, first, second, bond, state_bytes = error.args
    between = f"between qubits {program.active[first]} and {program.active[second]}"
    if not state_bytes:
        other_way = _ON_A_STATEVECTOR if len(program.active) <= _MOST_DENSE_QUBITS else ""
        return TooEntangledError(
            f"The circuit is too entangled for a matrix product state: {_place(program, number)}, the bond {between} "
            f"passes {bond:,}, the limit. Pass max_bond=, or --max-bond: a small one cuts the state and reports the "
            f"discarded weight, and a large one lifts the limit.{other_way}"
        )
    needed, available = int(state_bytes) + other_bytes, int(room_bytes) + other_bytes
    message = (
        f"The matrix product state needs {format_bytes(needed)} {_place(program, number)}, with a bond of {bond:,} "
        f"{between}, but may use {format_bytes(available)}. To run it, pass a smaller max_bond=, or use more memory."
    )
    return NotEnoughMemoryError(message, needed, available)


def _place(program: Program, number: int) -> str:
    if number < 0:
        return "while it is prepared or read"
    kind, targets, _, controls, open_controls = program.gate(number)
    qubits = controls + open_controls + targets
    name = "controlled " * (qubits != targets) + kind.name.lower()
    shown = ", ".join(map(str, qubits[:_SHOWN_QUBITS])) + ", ..." * (len(qubits) > _SHOWN_QUBITS)
    return f"at gate {number + 1:,} ({name} on qubits {shown})"
