import inspect

import numpy as np
from braket.circuits import Circuit, Gate, Instruction
from braket.circuits.serialization import IRType
from cases import WIDTH, angles, batches, distribution_case, pick, qubits, state_case, unitary, write

KINDS = [kind for kind in vars(Gate).values() if inspect.isclass(kind) and kind not in (Gate.Unitary, Gate.PulseGate)]


def gate_of(rng, kind):
    return kind(*angles(rng, len(inspect.signature(kind).parameters)))


def instructions(rng):
    for kind in KINDS:
        gate = gate_of(rng, kind)
        yield Instruction(gate, qubits(rng, gate.qubit_count))
        yield Instruction(gate, qubits(rng, gate.qubit_count), power=pick(rng, [-1, 2, -3]))
        # Braket's matrix and its export disagree on mixed controls, such as "01".
        state = pick(rng, ["0", "1", "00", "11"])
        chosen = qubits(rng, len(state) + gate.qubit_count)
        controls = {"control": chosen[: len(state)], "control_state": state}
        if kind is Gate.GPhase:
            yield from Circuit().gphase(gate.angle, **controls).instructions
        else:
            yield Instruction(gate, chosen[len(state) :], **controls)
    for width in (1, 2, 3):
        yield Instruction(Gate.Unitary(unitary(rng, width)), qubits(rng, width))


def lopsided(rng):
    return [Instruction(gate_of(rng, Gate.U), qubit) for qubit in range(WIDTH)]


def exported(circuit):
    return circuit.to_ir(IRType.OPENQASM).source


def state_of(circuit):
    """Not from its simulator, which departs from these matrices under two controls in some orders."""
    return circuit.to_unitary()[:, 0]


def states(rng):
    for batch in batches(rng, list(instructions(rng))):
        circuit = Circuit([*lopsided(rng), *batch])
        # Without a result type, the exporter measures every qubit.
        yield state_case(exported(circuit.copy().state_vector()), state_of(circuit))


def distributions(rng):
    for batch in list(batches(rng, KINDS))[:6]:
        gates = [gate_of(rng, kind) for kind in batch]
        circuit = Circuit([*lopsided(rng), *(Instruction(gate, qubits(rng, gate.qubit_count)) for gate in gates)])
        chances = abs(state_of(circuit).reshape([2] * WIDTH)) ** 2
        for measured in (None, qubits(rng, 3)):
            text = exported(circuit.copy().measure(measured) if measured else circuit)
            read = measured or range(WIDTH)
            yield distribution_case(text, ((it, [[bits[i] for i in read]]) for bits, it in np.ndenumerate(chances)))


write(states_3=states, distributions_3=distributions)
