"""Qiskit and OpenQASM circuits for the dense engine. Modifiers are annotations, so Qiskit synthesises nothing."""

from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import AnnotatedOperation, ControlModifier, InverseModifier, ParameterVector, PowerModifier, library
from qiskit.circuit.classical import expr, types
from qiskit.quantum_info import SparsePauliOp

# Written out, so that a gate that Qiskit adds changes no case.
STANDARD_GATES = """
    c3sx ccx ccz ch cp crx cry crz cs csdg cswap csx cu cu1 cu3 cx cy cz dcx ecr global_phase h id iswap p r rcccx rccx
    rx rxx ry ryy rz rzx rzz s sdg swap sx sxdg t tdg u u1 u2 u3 x xx_minus_yy xx_plus_yy y z
""".split()  # noqa: SIM905
_EXAMPLES = library.get_standard_gate_name_mapping()


def standard_gate(name, draws):
    example = _EXAMPLES[name]
    return example.base_class(*draws.angles(len(example.params)))


def controlled(gate, controls, state):
    return AnnotatedOperation(gate, ControlModifier(controls, state))


def layered(draws, qubits, layers):
    circuit = QuantumCircuit(qubits, global_phase=0.25)
    for layer in range(layers):
        for qubit in range(qubits):
            circuit.u(*draws.angles(3), qubit)
        for qubit in range(layer % 2, qubits - 1, 2):
            circuit.cx(qubit, qubit + 1)
    return circuit


def scattered(draws, gates, qubits=7):
    """The gates on random qubits of a state with no two amplitudes alike."""
    circuit = layered(draws, qubits, 2)
    for gate in gates:
        circuit.append(gate, draws.some(range(qubits), gate.num_qubits))
    return circuit


def observables(draws, qubits):
    labels = [draws.label(qubits, 1 + draws.below(min(qubits, 4))) for _ in range(8)]
    return [*labels[:4], SparsePauliOp(labels[4:], draws.angles(4))]


def controls(draws):
    bases = [standard_gate(name, draws) for name in ("x", "y", "z", "h", "t", "sx", "p", "rz", "ry", "u", "swap")]
    bases += [standard_gate(name, draws) for name in ("rzz", "ryy", "ecr", "global_phase")]
    return [controlled(base, count, (1 << count) - 1) for base in bases for count in (1, 3)] + [library.MCXGate(5)]


def open_controls(draws):
    gates = [library.CXGate(ctrl_state=0), library.CCZGate(ctrl_state=1), library.CRYGate(draws.angle(), ctrl_state=0)]
    gates += [library.MCXGate(4, ctrl_state=5), library.MCPhaseGate(draws.angle(), 3, ctrl_state=2)]
    return gates + [controlled(standard_gate(name, draws), 2, draws.below(3)) for name in STANDARD_GATES]


def matrices(draws, qubits, error=0):
    gates = [library.UnitaryGate(draws.unitary(qubits, error)) for _ in range(4)]
    return [*gates, controlled(gates[0], 2, 1), AnnotatedOperation(gates[1], InverseModifier())]


def diagonals(draws):
    gates = [library.DiagonalGate(draws.phases(qubits)) for qubits in (1, 2, 3, 5)]
    return [*gates, library.HGate(), controlled(gates[1], 2, 2), library.PermutationGate([2, 0, 3, 1])]


def powers(draws, exponents):
    bases = [standard_gate(name, draws) for name in ("x", "z", "t", "h", "rx", "p", "u", "cx", "crz", "iswap")]
    bases += [library.UnitaryGate(draws.unitary(1)), library.DiagonalGate(draws.phases(2))]
    return [AnnotatedOperation(base, PowerModifier(exponent)) for base in bases for exponent in exponents]


def inverses(draws):
    return [AnnotatedOperation(standard_gate(name, draws), InverseModifier()) for name in STANDARD_GATES]


def evolutions(draws):
    sums = (["X"], ["XX", "YY", "ZZ", "II"], ["ZIZ", "IZZ", "XXX"], ["XYZI", "YXZZ", "IIZZ"])
    return [library.PauliEvolutionGate(SparsePauliOp(sum_, draws.angles(len(sum_))), draws.share()) for sum_ in sums]


def initialized(draws):
    circuit = QuantumCircuit(10)
    circuit.initialize(draws.state(3), [5, 0, 2])
    circuit.initialize(draws.state(1), [1])
    circuit.initialize("r-", [3, 9])
    circuit.initialize(2, [4, 6])
    circuit.prepare_state(draws.state(2), [8, 7])
    return circuit.compose(layered(draws, 10, 2))


def mixed(draws, qubits, count):
    gates = [standard_gate(draws.pick(STANDARD_GATES), draws) for _ in range(count)]
    gates += [*matrices(draws, 1), *matrices(draws, 2, 1e-9), *matrices(draws, 3)[3:], *diagonals(draws)]
    return scattered(draws, draws.some(gates, len(gates)), qubits)


def pauli_rotations(draws, qubits):
    """Blocks, interactions and strings, which a wide state takes as Pauli rotations."""
    circuit = layered(draws, qubits, 3)
    for _ in range(2):
        order = draws.some(range(qubits), qubits)
        for pair in zip(order[::2], order[1::2], strict=False):
            circuit.unitary(draws.unitary(2), pair)
    for name in ("rxx", "ryy", "xx_plus_yy", "iswap") * 3:
        circuit.append(standard_gate(name, draws), draws.some(range(qubits), 2))
    for weight in (3, 4, 8, qubits):
        support = draws.some(range(qubits), weight)
        for _ in range(3):
            change = QuantumCircuit(qubits)
            for qubit in support:
                draws.pick((change.h, change.sx, change.id))(qubit)
            change.cx(support[:-1], support[1:])
            circuit.compose(change, inplace=True)
            circuit.rz(draws.angle(), support[-1])
            circuit.compose(change.inverse(), inplace=True)
    return circuit


def in_groups(draws, sizes, layers=3):
    """The groups interleave, and the last qubit is idle."""
    circuit, order = QuantumCircuit(sum(sizes) + 1), draws.some(range(sum(sizes)), sum(sizes))
    for size in sizes:
        circuit.compose(layered(draws, size, layers), order[:size], inplace=True)
        order = order[size:]
    return circuit


def bridged(draws, half, bridge):
    """Two halves that are too deep for light cones, joined by one gate."""
    circuit = QuantumCircuit(2 * half)
    for stage in range(2):
        for first in (0, half):
            circuit.compose(layered(draws, half, half), range(first, first + half), inplace=True)
        if stage == 0:
            circuit.append(bridge, [half - 1, half])
    return circuit


def ansatz(qubits, layers):
    angles = iter(ParameterVector("angle", 2 * qubits * layers))
    circuit = QuantumCircuit(qubits)
    for _ in range(layers):
        for qubit in range(qubits):
            circuit.ry(next(angles), qubit)
            circuit.rzz(2 * next(angles), qubit, (qubit + 1) % qubits)
    return circuit


def dynamic(draws, kind, qubits=4):
    pair, flag, final = ClassicalRegister(2, "pair"), ClassicalRegister(1, "flag"), ClassicalRegister(4, "final")
    circuit = QuantumCircuit(QuantumRegister(qubits), pair, flag, final).compose(layered(draws, qubits, 2))
    circuit.measure([0, qubits - 1], pair)
    match kind:
        case "if":
            with circuit.if_test((pair, 2)) as otherwise:
                circuit.ry(draws.angle(), 1)
            with otherwise, circuit.if_test((pair[0], 1)):
                circuit.crx(draws.angle(), 1, 2)
        case "switch":
            with circuit.switch(pair) as case:
                for labels in ([0, 3], [1], [case.DEFAULT]):
                    with case(*labels):
                        circuit.u(*draws.angles(3), 2)
        case "while":
            with circuit.while_loop((flag, 0)):
                circuit.ry(2.5, 0)
                circuit.crz(draws.angle(), 0, 2)
                circuit.measure(0, flag[0])
                circuit.reset(0)
        case "for":
            with circuit.for_loop(range(3)):
                circuit.rx(draws.angle(), 1)
                circuit.measure(1, flag[0])
                with circuit.if_test((flag[0], 1)):
                    circuit.break_loop()
                circuit.ch(2, 1)
        case "reset":
            circuit.reset([0, 1])
            circuit.initialize(draws.state(2), [2, 0])
        case "store":
            total = circuit.add_var("total", expr.lift(1, types.Uint(2)))
            circuit.store(total, expr.bit_xor(total, pair))
            circuit.store(flag[0], expr.logic_and(pair[0], expr.logic_not(pair[1])))
            with circuit.if_test(expr.greater(total, 1)):
                circuit.rxx(draws.angle(), 1, 2)
    circuit.compose(layered(draws, qubits, 1), inplace=True)
    circuit.measure(range(4), final)
    return circuit


QASM2 = """
OPENQASM 2.0;
include "qelib1.inc";
gate mix(a, b) p, q { u3(a, b / 2, -a) p; cx p, q; rz(a * b) q; }
qreg q[3]; qreg r[2]; creg c[3]; creg d[2];
h q; ry(0.7) r; mix(0.3, pi / 3) q[0], r[1]; ccx q[1], r[1], q[2]; cu1(1.25) q[2], r[0];
sx q[1]; rzz(-2.5) q[0], q[1]; u2(0.1, 0.2) r[0]; swap q[0], r[0]; U(1, 2, 3) q[2]; CX q[2], q[1];
measure q -> c; measure r -> d;
"""
QASM2_DYNAMIC = QASM2 + "if (c == 5) ry(0.9) r[0]; reset q[1]; cx r[0], q[1]; measure q[1] -> c[0];"
QASM3 = """
OPENQASM 3.0;
include "stdgates.inc";
input float theta;
gate mix(a) p, r { U(a, 0.5, -a) p; gphase(a / 2); cry(a) p, r; }
qubit[5] q;
const float tilt = sin(0.3) + exp(-1.5) * arccos(0.25);
angle[8] turn = 1.0;
h q;
for int i in [0:3] { mix(theta * (i + 1)) q[i], q[i + 1]; }
ctrl @ negctrl @ mix(tilt) q[4], q[0], q[2], q[1];
inv @ mix(0.4) q[3], q[0]; pow(3) @ mix(0.2) q[1], q[4]; pow(0.5) @ mix(1.1) q[2], q[3]; pow(-0.25) @ x q[0];
let ends = q[{0, 4}];
rz(turn) ends;
"""
QASM3_DYNAMIC = """
OPENQASM 3.0;
include "stdgates.inc";
def flip(qubit coin) -> bit { ry(2.2) coin; return measure coin; }
qubit[4] q; bit[2] c; bit[3] d; uint[2] tries = 0;
ry(0.8) q; cx q[0], q[1];
while (!c[0] && tries < 3) { c[0] = flip(q[0]); tries += 1; crx(0.6) q[1], q[2]; }
switch (tries) { case 1 { h q[3]; } case 2, 0 { sx q[3]; } default { reset q[3]; } }
for int i in [1:3] { c[1] = measure q[i]; if (c[1]) { break; } else { ry(0.5 * i) q[i]; } }
d = measure q[1:3];
"""
