"""What the backend tells the transpiler."""

from collections.abc import Sequence
from typing import Any

from qiskit import circuit as qk
from qiskit.circuit import library
from qiskit.transpiler import Target

# PauliEvolutionGate is left out, so that transpiling gives its product formula, as for every other backend.
_OF_ANY_WIDTH = {
    "unitary": library.UnitaryGate,
    "diagonal": library.DiagonalGate,
    "permutation": library.PermutationGate,
    "mcx": library.MCXGate,
    "mcphase": library.MCPhaseGate,
    "initialize": library.Initialize,
    "state_preparation": library.StatePreparation,
}
_NO_GATES = {
    **{name: library.get_standard_gate_name_mapping()[name] for name in ("measure", "reset", "delay")},
    **dict.fromkeys(("kraus", "superop", "roerror", "quantum_channel"), qk.Instruction),
    "store": qk.Store,
    "break_loop": qk.BreakLoopOp,
    "continue_loop": qk.ContinueLoopOp,
    **qk.get_control_flow_name_mapping(),
}


def target_with(basis: Sequence[str] | None) -> Any:
    gates = library.get_standard_gate_name_mapping() | _OF_ANY_WIDTH
    if basis is not None:
        gates = {name: gates[name] for name in basis if name in gates}
    target = Target(description="A simulator", num_qubits=None)
    for name, operation in (gates | _NO_GATES).items():
        target.add_instruction(operation, name=name)
    return target
