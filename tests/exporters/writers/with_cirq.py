import inspect
from functools import partial

import cirq
import numpy as np
import sympy
from cases import WIDTH, angles, batches, distribution_case, pick, qubits, state_case, unitary, write

LINE = cirq.LineQubit.range(WIDTH)
POWERS = [
    kind
    for kind in vars(cirq).values()
    if inspect.isclass(kind)
    and issubclass(kind, cirq.EigenGate)
    and "global_shift" in inspect.signature(kind).parameters
    if not inspect.isabstract(kind) and kind is not cirq.PhasedISwapPowGate
]


def gates(rng):
    """UniformSuperpositionGate is left out: Cirq itself reads its export back as another gate."""

    def turn():
        return angles(rng, 1)[0]

    # The exporter has special spellings for some exponents.
    exponents = [1, -1, 0.5, -0.5, 0.25, -0.25, 0, turn()]
    return [
        *(gate for gate in vars(cirq).values() if isinstance(gate, cirq.Gate)),
        *(kind(exponent=exponent) for kind in POWERS for exponent in exponents),
        *(kind(exponent=turn(), global_shift=-0.5) for kind in POWERS),
        *(kind(turn()) for kind in (cirq.rx, cirq.ry, cirq.rz, cirq.ms, cirq.givens, cirq.riswap, cirq.cphase)),
        *(cirq.PhasedXPowGate(phase_exponent=turn(), exponent=exponent) for exponent in exponents),
        *(cirq.MatrixGate(unitary(rng, width)) for width in (1, 2, 3)),
        *(gate.controlled(1, [value]) for gate in (cirq.H, cirq.Y, cirq.rx(turn()), cirq.SWAP) for value in (0, 1)),
        cirq.ControlledGate(cirq.H),
        cirq.X.controlled(3),
        cirq.PhasedXZGate(x_exponent=turn(), z_exponent=turn(), axis_phase_exponent=turn()),
        cirq.PhasedISwapPowGate(phase_exponent=turn(), exponent=turn()),
        cirq.FSimGate(turn(), turn()),
        cirq.PhasedFSimGate(*angles(rng, 5)),
        cirq.DiagonalGate(angles(rng, 8)),
        cirq.TwoQubitDiagonalGate(angles(rng, 4)),
        cirq.ThreeQubitDiagonalGate(angles(rng, 8)),
        cirq.BooleanHamiltonianGate(["a", "b"], ["a ^ b", "a & b"], turn()),
        cirq.DensePauliString("XIYZ"),
        cirq.PauliStringPhasorGate(cirq.DensePauliString("XYZ"), exponent_neg=turn()),
        cirq.PauliInteractionGate(cirq.X, True, cirq.Y, False, exponent=turn()),
        cirq.ParallelGate(cirq.T, 2),
        cirq.PhaseGradientGate(num_qubits=3, exponent=turn()),
        cirq.QuantumFourierTransformGate(3),
        cirq.QubitPermutationGate([2, 0, 1]),
        cirq.SingleQubitCliffordGate.Y_sqrt,
        cirq.CliffordGate.CNOT,
        cirq.IdentityGate(2),
        cirq.WaitGate(cirq.Duration(nanos=5)),
        cirq.GlobalPhaseGate(1j),
    ]


def placed(rng, gate):
    # Cirq decomposes this gate wrongly unless its qubits are neighbours in order.
    chosen = range(3) if isinstance(gate, cirq.ThreeQubitDiagonalGate) else qubits(rng, cirq.num_qubits(gate))
    return gate.on(*(LINE[qubit] for qubit in chosen))


def lopsided(rng):
    return [cirq.MatrixGate(unitary(rng, 1)).on(qubit) for qubit in LINE]


def states(version, rng):
    for batch in batches(rng, gates(rng)):
        circuit = cirq.Circuit(lopsided(rng), (placed(rng, gate) for gate in batch))
        yield state_case(circuit.to_qasm(version=version), circuit.final_state_vector(dtype=np.complex128))


def distributions(version, rng):
    # Cirq puts only the first statement of a longer spelling under the condition, so these have one.
    simple = [cirq.X, cirq.H, cirq.CNOT, cirq.ry(1), cirq.SWAP]
    # It writes a wider key's value in its own order of bits, so this one reads alike in both.
    conditions = [["a"], [sympy.Eq(sympy.Symbol("b"), 3)], *[["a", "b"], ["b"]] * (version == "3.0")]
    for _ in range(6):
        steps = [
            *lopsided(rng),
            placed(rng, cirq.CNOT),
            placed(rng, cirq.MeasurementGate(1, "a")),
            placed(rng, cirq.MeasurementGate(2, "b", invert_mask=(True,))),
            *(placed(rng, pick(rng, simple)).with_classical_controls(*condition) for condition in conditions),
            placed(rng, cirq.ResetChannel()),
            placed(rng, cirq.MeasurementGate(3, "all that's left")),
        ]
        circuit = cirq.Circuit(steps, strategy=cirq.InsertStrategy.NEW)
        yield distribution_case(circuit.to_qasm(version=version), outcomes(circuit))


def outcomes(circuit):
    """With measurements deferred and each reset a swap with a new qubit, one state has them all."""
    keys = [cirq.measurement_key_name(step) for step in circuit.all_operations() if cirq.is_measurement(step)]
    swapped = circuit.map_operations(
        lambda step: cirq.SWAP(*step.qubits, cirq.LineQubit(WIDTH)) if step.gate == cirq.ResetChannel() else step
    )
    steps = list(cirq.defer_measurements(swapped).all_operations())
    measurements = {cirq.measurement_key_name(step): step for step in steps if cirq.is_measurement(step)}
    order = sorted({qubit for step in steps for qubit in step.qubits})
    unmeasured = cirq.Circuit(step for step in steps if not cirq.is_measurement(step))
    state = unmeasured.final_state_vector(qubit_order=order, dtype=np.complex128).reshape([2] * len(order))
    for bits, amplitude in np.ndenumerate(state):
        read = [zip(measurements[key].qubits, measurements[key].gate.full_invert_mask(), strict=True) for key in keys]
        yield abs(amplitude) ** 2, [[bits[order.index(qubit)] ^ flip for qubit, flip in pairs] for pairs in read]


write(
    states_2=partial(states, "2.0"),
    states_3=partial(states, "3.0"),
    distributions_2=partial(distributions, "2.0"),
    distributions_3=partial(distributions, "3.0"),
)
