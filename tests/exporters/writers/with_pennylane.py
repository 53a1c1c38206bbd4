import numpy as np
import pennylane as qml
from cases import WIDTH, amplitudes, angles, batches, distribution_case, pick, qubits, state_case, unitary, write
from pennylane.io.to_openqasm import OPENQASM_GATES

WIRES = qml.wires.Wires(range(WIDTH))
DEVICE = qml.device("default.qubit", wires=WIRES)
KINDS = [
    kind for kind in vars(qml.ops).values() if isinstance(kind, type) and issubclass(kind, qml.operation.Operation)
]
# The exporter has no decomposition for the last two.
LEFT_OUT = (qml.operation.Channel, qml.operation.CV, qml.DoubleExcitationPlus, qml.DoubleExcitationMinus)
OF_FIXED_WIDTH = [
    kind
    for kind in sorted(set(KINDS), key=lambda kind: kind.__name__)
    if isinstance(kind.num_wires, int) and not issubclass(kind, LEFT_OUT) and ".qutrit." not in kind.__module__
]


def of_fixed_width(rng, kind):
    return kind(*angles(rng, kind.num_params), wires=qubits(rng, kind.num_wires))


def gates(rng):
    (turn,) = angles(rng, 1)
    control, *targets = qubits(rng, 3)
    every = [
        *(of_fixed_width(rng, kind) for kind in OF_FIXED_WIDTH),
        *(qml.adjoint(of_fixed_width(rng, kind)) for kind in (qml.S, qml.T, qml.SX, qml.ISWAP)),
        *(qml.GlobalPhase(turn, wires=qubits(rng, width)) for width in (0, 1, 2)),
        *(qml.Identity(qubits(rng, width)) for width in (0, 1, 2)),
        *(qml.QubitUnitary(unitary(rng, width), qubits(rng, width)) for width in (1, 2, 3)),
        qml.ControlledQubitUnitary(unitary(rng, 1), qubits(rng, 2)),
        qml.DiagonalQubitUnitary(np.exp(1j * np.array(angles(rng, 8))), qubits(rng, 3)),
        qml.SpecialUnitary(np.array(angles(rng, 3)), qubits(rng, 1)),
        qml.MultiControlledX(qubits(rng, 4), control_values=[1, 0, 1]),
        qml.MultiRZ(turn, qubits(rng, 3)),
        qml.PauliRot(turn, "XYZ", qubits(rng, 3)),
        qml.PCPhase(turn, 3, qubits(rng, 3)),
        qml.IntegerComparator(2, wires=qubits(rng, 3)),
        qml.QFT(qubits(rng, 3)),
        qml.ctrl(qml.IsingXY(turn, targets), control),
        qml.Barrier(qubits(rng, 2)),
    ]
    assert OPENQASM_GATES.keys() <= {gate.name for gate in every}
    return every


def lopsided(rng):
    return [qml.U3(*angles(rng, 3), wire) for wire in WIRES]


def states(rng):
    for batch in batches(rng, gates(rng)):
        start = pick(rng, [qml.StatePrep(amplitudes(rng, 2), qubits(rng, 2)), qml.BasisState([1, 0], qubits(rng, 2))])
        tape = qml.tape.QuantumScript([start, *lopsided(rng), *batch], [qml.state()])
        yield state_case(qml.to_openqasm(tape, WIRES, measure_all=False), qml.execute([tape], DEVICE)[0])


def distributions(rng):
    # The exporter decomposes nothing under a condition.
    conditionable = [kind for kind in OF_FIXED_WIDTH if kind.__name__ in OPENQASM_GATES]
    for batch in batches(rng, conditionable):
        with qml.queuing.AnnotatedQueue() as queue:
            lopsided(rng)
            qml.CNOT(qubits(rng, 2))
            measured = [qml.measure(wire) for wire in qubits(rng, 3)]
            for kind in batch:
                qml.cond(pick(rng, measured), kind)(*angles(rng, kind.num_params), wires=qubits(rng, kind.num_wires))
            qml.cond(measured[0], qml.GlobalPhase)(1.0)
        steps = qml.tape.QuantumScript.from_queue(queue).operations
        # Each outcome is copied to a wire of its own, where one measurement sees it with the others.
        copies = [qml.ops.Conditional(outcome, qml.X(WIDTH + place)) for place, outcome in enumerate(measured)]
        tape = qml.tape.QuantumScript([*steps, *copies], [qml.probs(range(WIDTH + len(copies)))])
        chances = qml.execute([tape], qml.device("default.qubit"))[0].reshape([2] * (WIDTH + len(copies)))
        text = qml.to_openqasm(qml.tape.QuantumScript(steps), WIRES)
        yield distribution_case(text, ((it, [bits[:WIDTH], bits[WIDTH:]]) for bits, it in np.ndenumerate(chances)))


write(states_2=states, distributions_2=distributions)
