"""Random gates, and a slow, obvious simulation of them from Qiskit's matrices."""

import numpy as np
from qiskit.circuit import library

from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.kernels import _native

# kind: (Qiskit's gate, targets, angles)
NAMED = {
    GateKind.GLOBAL_PHASE: (library.GlobalPhaseGate, 0, 1),
    GateKind.X: (library.XGate, 1, 0),
    GateKind.Y: (library.YGate, 1, 0),
    GateKind.Z: (library.ZGate, 1, 0),
    GateKind.H: (library.HGate, 1, 0),
    GateKind.S: (library.SGate, 1, 0),
    GateKind.SDG: (library.SdgGate, 1, 0),
    GateKind.T: (library.TGate, 1, 0),
    GateKind.TDG: (library.TdgGate, 1, 0),
    GateKind.SX: (library.SXGate, 1, 0),
    GateKind.SXDG: (library.SXdgGate, 1, 0),
    GateKind.PHASE: (library.PhaseGate, 1, 1),
    GateKind.RX: (library.RXGate, 1, 1),
    GateKind.RY: (library.RYGate, 1, 1),
    GateKind.RZ: (library.RZGate, 1, 1),
    GateKind.U: (library.UGate, 1, 3),
    GateKind.SWAP: (library.SwapGate, 2, 0),
    GateKind.RXX: (library.RXXGate, 2, 1),
    GateKind.RYY: (library.RYYGate, 2, 1),
    GateKind.RZZ: (library.RZZGate, 2, 1),
}


def random_unitary(rng, qubits):
    shape = (2**qubits, 2**qubits)
    return np.ascontiguousarray(np.linalg.qr(rng.normal(size=shape) + 1j * rng.normal(size=shape))[0])


def random_state(rng, qubits, dtype=np.complex128):
    state = rng.normal(size=2**qubits) + 1j * rng.normal(size=2**qubits)
    return (state / np.linalg.norm(state)).astype(dtype)


def random_angle(rng):
    """Often at or just beside a multiple of pi/2, where a factored rotation degenerates."""
    if rng.random() < 0.6:
        return float(rng.uniform(-7, 7))
    return float(rng.integers(-4, 5) * np.pi / 2 + rng.choice([0, 0, 1e-15, 1e-12, 1e-8, 1e-3]))


def random_gate(rng, num_qubits, kind, controls=0, width=None):
    """None if the gate does not fit."""
    width = NAMED[kind][1] if kind in NAMED else width or int(rng.choice([1, 2, 2, 2, 3, 4]))
    if width + controls > num_qubits:
        return None
    if kind in NAMED:
        values = tuple(random_angle(rng) for _ in range(NAMED[kind][2]))
    else:
        values = random_unitary(rng, width) if kind == GateKind.MATRIX else np.exp(7j * rng.random(2**width))
    qubits = tuple(rng.permutation(num_qubits)[: width + controls].tolist())
    closed = width + int(rng.binomial(controls, 0.7))
    return Gate(kind, qubits[:width], values, qubits[width:closed], qubits[closed:])


UNITARY_KINDS = tuple(kind for kind in GateKind if kind <= GateKind.DIAGONAL)


def random_gates(rng, num_qubits, count, kinds=UNITARY_KINDS):
    gates = []
    while len(gates) < count:
        controls = int(rng.choice([0, 1, 2, 5], p=[0.55, 0.3, 0.1, 0.05]))
        gates += filter(None, [random_gate(rng, num_qubits, kinds[rng.integers(len(kinds))], controls)])
    return gates


def expected_state(gates, num_qubits, start=None):
    state = np.eye(1, 2**num_qubits, dtype=complex)[0] if start is None else start.astype(complex)
    for gate in gates:
        axes = [num_qubits - 1 - q for q in (*gate.controls, *gate.open_controls, *reversed(gate.targets))]
        moved = np.moveaxis(state.reshape((2,) * num_qubits), axes, range(len(axes)))
        part = moved[(*[1] * len(gate.controls), *[0] * len(gate.open_controls), ...)]
        rows = part.reshape(2 ** len(gate.targets), -1)
        if gate.kind == GateKind.DIAGONAL:
            part[...] = (gate.values[:, None] * rows).reshape(part.shape)
        else:
            matrix = gate.values if gate.kind == GateKind.MATRIX else NAMED[gate.kind][0](*gate.values).to_matrix()
            part[...] = (matrix @ rows).reshape(part.shape)
    return state


def compiled(gates, num_qubits, live=0, single=False):
    return _native.compile_gates(gates, range(num_qubits), num_qubits, live, single)


def kernel_state(gates, num_qubits, start=None, single=False, simd=None, threads=1):
    state = _native.zero_state(num_qubits, single)
    if start is not None:
        state[:] = start
    program = compiled(gates, num_qubits, 0 if start is None else 2**num_qubits - 1, single)
    _native.run_program(program, state, simd or _native.simd_levels()[-1], threads, None)
    return state
