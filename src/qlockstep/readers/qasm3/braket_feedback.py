"""Braket's two instructions of feedback, which are written as gates: `measure_ff(key)` and `cc_prx(θ, φ, key)`."""

from typing import Any

from qlockstep.circuit.classical import Bits
from qlockstep.circuit.model import If
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.expressions import evaluate, qubits_of
from qlockstep.readers.qasm3.libraries import built_in_gates
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.scope import Variable
from qlockstep.readers.qasm3.values import BIT, real, smooth

NUM_ARGUMENTS = {"measure_ff": 1, "cc_prx": 3}


def apply_feedback(machine: Machine, node: Any) -> None:
    name = node.name.name
    qubits = tuple(qubit for operand in node.qubits for qubit in qubits_of(machine, operand).indices)
    if node.modifiers or len(qubits) != 1 or len(node.arguments) != NUM_ARGUMENTS[name]:
        raise CircuitError(f"{name} takes {NUM_ARGUMENTS[name]} parameters, one qubit and no modifier.")
    machine.used_gates.add(name)
    *values, last = (evaluate(machine, argument) for argument in node.arguments)
    role = f"a parameter of {name}"
    angles, key = [smooth(value, role) for value in values], real(last, role)
    if name == "measure_ff":
        if key not in machine.feedback:
            machine.feedback[key] = machine.new_clbits(1)
        machine.measure(qubits, Variable("", BIT, clbits=machine.feedback[key]), [0])
    elif key not in machine.feedback:
        raise CircuitError(f"no measure_ff before this has the key {key:g}.")
    else:
        with machine.writing_apart() as then:
            then.gates += built_in_gates("r", tuple(map(machine.angle, angles)), qubits)
            machine.add_errors("r", qubits)
        machine.out.add(If(Bits(machine.feedback[key]), then.finish()))
