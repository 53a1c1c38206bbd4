"""What the backend tells the transpiler."""

import copy
from collections.abc import Sequence
from typing import Any

from qiskit import circuit as qk
from qiskit.circuit import library
from qiskit.transpiler import CouplingMap, Target
from qiskit.transpiler.exceptions import CouplingError

from qlockstep.interop.qiskit._errors import InvalidValueError
from qlockstep.interop.qiskit._saves import SAVE_NAMES

_STANDARD = library.get_standard_gate_name_mapping()
_AER_GATES = [f"mc{name}" for name in ("y", "z", "sx", "swap", "p", "r", "rx", "ry", "rz", "u", "u1", "u2", "u3")]
# PauliEvolutionGate is left out, so that transpiling gives its product formula, as for every other backend.
_OF_ANY_WIDTH = {
    "unitary": library.UnitaryGate,
    "diagonal": library.DiagonalGate,
    "permutation": library.PermutationGate,
    "multiplexer": library.UCGate,
    "mcx": library.MCXGate,
    "mcphase": library.MCPhaseGate,
    "initialize": library.Initialize,
    "state_preparation": library.StatePreparation,
    "state_preparation_dg": library.StatePreparation,
    **dict.fromkeys(_AER_GATES, qk.Gate),
}
_DIRECTIVES = dict.fromkeys(
    (*SAVE_NAMES, "set_statevector", "set_density_matrix", "set_unitary", "set_stabilizer"), qk.Instruction
)
_NO_GATES = {
    **{name: _STANDARD[name] for name in ("measure", "reset", "delay")},
    **dict.fromkeys(("kraus", "superop", "roerror", "quantum_channel", "measure_2"), qk.Instruction),
    "store": qk.Store,
    "break_loop": qk.BreakLoopOp,
    "continue_loop": qk.ContinueLoopOp,
    **qk.get_control_flow_name_mapping(),
    **_DIRECTIVES,
}

Edges = tuple[tuple[int, int], ...]


def checked_edges(coupling_map: Any) -> Edges | None:
    if coupling_map is None:
        return None
    try:
        return tuple((coupling_map if isinstance(coupling_map, CouplingMap) else CouplingMap(coupling_map)).get_edges())
    except (CouplingError, TypeError, ValueError, OverflowError):
        raise InvalidValueError("coupling_map must be a CouplingMap, or a list of pairs of qubits.") from None


def checked_basis(basis_gates: Any) -> tuple[str, ...] | None:
    if basis_gates is None:
        return None
    if not isinstance(basis_gates, list | tuple | set) or not all(isinstance(name, str) for name in basis_gates):
        raise InvalidValueError(f"basis_gates must be a list of names, not {basis_gates!r}.")
    return tuple(sorted(basis_gates))


def target_with(basis: Sequence[str] | None, edges: Edges | None) -> Any:
    gates = _STANDARD | _OF_ANY_WIDTH
    if basis is not None:
        gates = {name: gates[name] for name in basis if name in gates}
    if edges:
        gates = {name: gate for name, gate in gates.items() if name in _STANDARD and gate.num_qubits <= 2}
    target = Target(description="A simulator", num_qubits=max(map(max, edges)) + 1 if edges else None)
    for name, operation in (gates | _NO_GATES).items():
        places = None
        if edges and name in _STANDARD and operation.num_qubits:
            places = dict.fromkeys(edges if operation.num_qubits == 2 else zip(range(target.num_qubits)))
        target.add_instruction(operation, places, name=name)
    return target


def with_directives(device_target: Any) -> Any:
    target = copy.deepcopy(device_target)
    for name, operation in _DIRECTIVES.items():
        if name not in target:
            target.add_instruction(operation, name=name)
    return target
