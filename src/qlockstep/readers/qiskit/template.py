"""Reads a Qiskit circuit with its parameters left open. Filled in, it equals the circuit read after assigning them."""

from typing import Any, cast

from qiskit import circuit as qk
from qiskit.circuit import library

from qlockstep.circuit.open_angles import OpenAngle, Slots, Template, ValueNeededError
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import checked_angle
from qlockstep.readers.qiskit.filler import Filler
from qlockstep.readers.qiskit.library import is_plainly_controlled
from qlockstep.readers.qiskit.reader import read_unbound
from qlockstep.readers.reading import Reading


def read_template(circuit: Any, how: Reading) -> Template | None:
    """None if the gates themselves depend on the values, or if the circuit has a fault that reading it will report."""
    if circuit.num_input_vars or not _keeps_its_gates(circuit):
        return None
    angles = OpenAngles(circuit)
    try:
        read = read_unbound(circuit, how, angles.angle, angles.global_phase)
    except (CircuitError, ValueNeededError):
        return None
    # Reading has built the definitions that are made on demand.
    if hides_parameters(circuit):
        return None
    filler = Filler(angles.index_of, angles.compound, angles.slots, angles.phase_slots)
    return Template(read, filler.angles, filler.angles_of_all)


def _keeps_its_gates(circuit: Any) -> bool:
    """Whether assigning parameters changes nothing but angles. A class may build any definition from its numbers."""
    for instruction in circuit.data:
        if instruction.is_standard_gate():
            continue
        operation = instruction.operation
        if isinstance(operation, qk.ControlFlowOp):
            counts_in_an_angle = isinstance(operation, qk.ForLoopOp) and isinstance(operation.params[1], qk.Parameter)
            keeps = not counts_in_an_angle and all(map(_keeps_its_gates, operation.blocks))
        elif not any(isinstance(value, qk.ParameterExpression) for value in getattr(operation, "params", ())):
            keeps = True
        elif type(operation) in (qk.Gate, qk.Instruction):
            keeps = operation.definition is not None and _keeps_its_gates(operation.definition)
        elif is_plainly_controlled(operation):
            keeps = qk.CircuitInstruction(operation.base_gate).is_standard_gate()
        else:
            keeps = type(operation) is library.PauliEvolutionGate
        if not keeps:
            return False
    return True


def hides_parameters(circuit: Any) -> bool:
    """Whether a definition has a parameter that its gate does not list. Assigning leaves that one without a value."""
    for instruction in circuit.data:
        if instruction.is_standard_gate():
            continue
        operation = instruction.operation
        while isinstance(operation, qk.AnnotatedOperation):
            operation = operation.base_op
        if (definition := getattr(operation, "_definition", None)) is not None:
            listed = {parameter for value in operation.params for parameter in getattr(value, "parameters", ())}
            if not listed.issuperset(definition.parameters) or hides_parameters(definition):
                return True
        if isinstance(operation, qk.ControlFlowOp) and any(map(hides_parameters, operation.blocks)):
            return True
    return False


class OpenAngles:
    """Expressions are numbered with the bare parameters first."""

    def __init__(self, circuit: Any) -> None:
        self.index_of = {parameter: index for index, parameter in enumerate(circuit.parameters)}
        self.slots = Slots()
        self.compound: list[Any] = []
        self.phase_slots: list[int] = []

    def angle(self, value: Any) -> float:
        if isinstance(value, OpenAngle):
            return cast(float, value)
        if not getattr(value, "parameters", None):
            return checked_angle(value)
        if not all(parameter in self.index_of for parameter in value.parameters):
            raise ValueNeededError
        if isinstance(value, qk.Parameter):
            expression = self.index_of[value]
        else:
            expression = len(self.index_of) + len(self.compound)
            self.compound.append(value)
        return cast(float, OpenAngle(self.slots, expression, 1.0, value))

    def global_phase(self, value: Any) -> float:
        phase = self.angle(value)
        if isinstance(phase, OpenAngle):
            self.phase_slots.append(phase.slot)
        return phase
