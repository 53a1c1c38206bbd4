"""Random circuits with each kind of Cirq's gates."""

from functools import partial

import cirq
import numpy as np

QUBITS = [cirq.GridQubit(0, 1), cirq.NamedQubit("a10"), cirq.NamedQubit("a2"), cirq.LineQubit(7)]
# With split states, it fails on a global phase.
mixed_simulator = partial(cirq.DensityMatrixSimulator, split_untangled_states=False)
POWERS = [
    cirq.XPowGate,
    cirq.YPowGate,
    cirq.ZPowGate,
    cirq.HPowGate,
    cirq.CXPowGate,
    cirq.CYPowGate,
    cirq.CZPowGate,
    cirq.CCXPowGate,
    cirq.CCYPowGate,
    cirq.CCZPowGate,
    cirq.XXPowGate,
    cirq.YYPowGate,
    cirq.ZZPowGate,
    cirq.SwapPowGate,
    cirq.ISwapPowGate,
]


def turning_gates(rng, number):
    """`number` gives each exponent or angle."""
    yield from (power(exponent=number(), global_shift=rng.choice([0, 0, -0.5, 0.3])) for power in POWERS)
    yield from (cirq.rx(number()), cirq.ry(number()), cirq.rz(number()), cirq.ms(number()))
    yield cirq.FSimGate(number(), number())
    yield cirq.PhasedFSimGate(*(number() for _ in range(5)))
    yield cirq.PhasedXPowGate(phase_exponent=number(), exponent=number())
    yield cirq.PhasedXZGate(x_exponent=number(), z_exponent=number(), axis_phase_exponent=number())
    yield cirq.PhasedISwapPowGate(phase_exponent=number(), exponent=number())
    yield cirq.PauliStringPhasorGate(cirq.DensePauliString("XYZ"), exponent_neg=number(), exponent_pos=number())
    yield cirq.ControlledGate(cirq.ry(number()), control_values=[0, (0, 1)])
    yield cirq.ControlledGate(cirq.Z ** number(), control_values=cirq.SumOfProducts([[0, 1], [1, 0]]))
    yield cirq.ControlledGate(cirq.ISWAP ** number())
    yield cirq.TwoQubitDiagonalGate([number() for _ in range(4)])
    yield cirq.ParallelGate(cirq.Y ** number(), 2)


def fixed_gates(rng):
    yield from (cirq.X, cirq.Y, cirq.Z, cirq.H, cirq.I, cirq.CSWAP, cirq.WaitGate(cirq.Duration(nanos=4)))
    yield from (cirq.MatrixGate(cirq.testing.random_unitary(8, random_state=7)), cirq.CliffordGate.CNOT)
    yield from (cirq.QuantumFourierTransformGate(3), cirq.QubitPermutationGate([2, 0, 1]), cirq.GlobalPhaseGate(1j))
    yield from (cirq.DensePauliString("XZY", coefficient=-1j), cirq.DiagonalGate(list(rng.normal(size=8))))


def channels(rng):
    yield from (cirq.depolarize(0.1), cirq.depolarize(0.2, 2), cirq.asymmetric_depolarize(0.1, 0.2, 0.05))
    yield from (cirq.amplitude_damp(0.3), cirq.generalized_amplitude_damp(0.2, 0.3), cirq.phase_damp(0.2))
    yield from (cirq.bit_flip(0.1), cirq.phase_flip(0.2), cirq.CNOT.with_probability(0.4), cirq.ResetChannel())
    yield cirq.KrausChannel(list(cirq.testing.random_unitary(8, random_state=7)[:, :4].reshape(2, 4, 4)))
    yield cirq.StatePreparationChannel(np.array([1, 2j, 0, 3]))


def scattered(rng, gates):
    gates = list(gates)
    places = ([QUBITS[q] for q in rng.permutation(4)[: cirq.num_qubits(gate)]] for gate in gates)
    operations = [gate.on(*own) for gate, own in zip(gates, places, strict=True)]
    return cirq.Circuit(cirq.H.on_each(QUBITS), [operations[index] for index in rng.permutation(len(gates))])
