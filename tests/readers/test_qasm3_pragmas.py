import math

import numpy as np
import pytest
from branch_oracle import assert_sampled_from
from qiskit.quantum_info import DensityMatrix, Kraus, Pauli, random_unitary
from readers.outputs import assert_close, only_key, statevector

import qlockstep as ql
from qlockstep.errors import CircuitError

START = "OPENQASM 3.0;\nqubit[3] q; ry(0.4) q; rz(0.9) q; cnot q[0], q[1]; rx(1.3) q[1]; cnot q[1], q[2]; t q[0];\n"
FIRST, SECOND = (random_unitary(4, seed=seed).data for seed in (1, 2))


def written(matrix):
    def entry(number):
        return f"{number.real} {'-' if number.imag < 0 else '+'} {abs(number.imag)}im"

    return "[" + ", ".join(f"[{', '.join(map(entry, row))}]" for row in matrix.tolist()) + "]"


def paulis(**chances):
    chances["I" * len(next(iter(chances)))] = 1 - sum(chances.values())
    return [math.sqrt(chance) * Pauli(label).to_matrix() for label, chance in chances.items()]


FALLING = np.array([[[1, 0], [0, 0.8]], [[0, 0.6], [0, 0]]])
PAIRS = [a + b for a in "IXYZ" for b in "IXYZ"][1:]


@pytest.mark.parametrize(
    ("pragma", "operators"),
    [
        ("noise bit_flip(0.1)", paulis(X=0.1)),
        ("noise bit_flip(0)", paulis(X=0)),
        ("noise phase_flip(1e-1)", paulis(Z=0.1)),
        ("noise pauli_channel(0.1, 0.2, 0.3)", paulis(X=0.1, Y=0.2, Z=0.3)),
        ("noise depolarizing(0.3)", paulis(X=0.1, Y=0.1, Z=0.1)),
        ("noise two_qubit_depolarizing(0.3)", paulis(**dict.fromkeys(PAIRS, 0.02))),
        ("noise two_qubit_dephasing(0.3)", paulis(IZ=0.1, ZI=0.1, ZZ=0.1)),
        ("noise amplitude_damping(0.36)", FALLING),
        (
            "noise generalized_amplitude_damping(0.36, 0.25)",
            [*FALLING / 2, *FALLING[:, ::-1, ::-1] * math.sqrt(0.75)],
        ),
        ("noise phase_damping(0.36)", [np.diag([1, 0.8]), np.diag([0, 0.6])]),
        ("unitary([[0, -1.0im], [1im, 0]])", paulis(Y=1)),
        ("unitary([[6e-1, 0 + -.8im], [-0 - 0.8im, 0.6]])", [np.array([[0.6, -0.8j], [-0.8j, 0.6]])]),
        pytest.param(f"unitary({written(FIRST)})", [FIRST], id="unitary"),
        pytest.param(
            f"noise kraus({written(0.6 * FIRST)}, {written(0.8 * SECOND)})", [0.6 * FIRST, 0.8 * SECOND], id="kraus"
        ),
    ],
)
def test_gates_and_noise(pragma, operators):
    qubits = [2, 0][: len(operators[0]) // 2]
    text = f"{START}#pragma braket {pragma} {', '.join(f'q[{qubit}]' for qubit in qubits)}\n"
    expected = DensityMatrix(statevector(START)).evolve(Kraus(list(operators)), qubits[::-1])
    assert_close(ql.run(text, density_matrix=True).density_matrix, expected)


def test_noise_in_a_verbatim_box_with_an_input_and_comments():
    text = (
        "\ufeffOPENQASM 3.0;\r\ninput float p;\r\n#pragma braket verbatim // as is\r\nbox{\r\nx $1;\r\n"
        "#pragma  braket noise bit_flip(p) $1 /* a flip */ \r\n}"
    )
    assert_close(ql.run(text, parameters={"p": 0.1}, observables=["ZI"]).expectations, [-0.8])


def test_noise_follows_control_flow():
    text = (
        "bit[2] b; h $0; b[0] = measure $0; if (b[0]) {\n#pragma braket noise bit_flip(0.25) $1\n} b[1] = measure $1;"
    )
    assert_sampled_from(ql.run(text, shots=20_000, seed=0).counts, {"00": 0.5, "01": 0.375, "11": 0.125})


@pytest.mark.parametrize(
    "pragma",
    [
        "braket verbatim",
        "qdk.qir.profile Adaptive_RI",
        "braket result state_vector",
        'braket result amplitude "00", "10"',
        "braket result probability",
        "braket result probability all",
        "braket result density_matrix q[0], q[1]",
        "braket result expectation z(q[0]) @ i(q[1])",
        "braket result sample z all",
    ],
)
def test_pragmas_that_change_no_physics(pragma):
    assert only_key(f"qubit[2] q;\n#pragma {pragma}\nbox {{ x q[1]; }}") == "10"


@pytest.mark.parametrize(
    ("pragma", "reason"),
    [
        ('simulator noise model "qpu1.noise"', "is unknown"),
        ("qdk.box.open f", "is unknown"),
        ("braket verbatim twice", "is unknown"),
        ("braket result entropy", "is unknown"),
        ("braket noise leakage(0.1) q[0]", "not one of Braket's channels"),
        ("braket noise bit_flip(1.5) q[0]", "from 0 to 1"),
        ("braket noise pauli_channel(0.5, 0.5, 0.5) q[0]", "more than 1"),
        ("braket noise bit_flip(0.1) q", "1 probabilities and 1 qubits"),
        ("braket noise bit_flip(0.1) q[0]; x q[0]", "list of qubits"),
        ("braket noise bit_flip(0.1)", "list of qubits"),
        ("braket noise two_qubit_dephasing(0.1) q[0], q[0]", "twice"),
        ("braket noise kraus([[1, 0], [0, 0.5]]) q[0]", "trace"),
        ("braket unitary([[1, 0], [0, 0.5]]) q[0]", "not unitary"),
        ("braket unitary([[1, 0], [0, 1]]) q", "size 4"),
        ("braket unitary([[1, 0], [1]]) q[0]", "rows of one length"),
        ("braket unitary([[1, 0], [0, 1j]]) q[0]", "'1j' is not an entry"),
        ("braket unitary(1) q[0]", "list of rows"),
        ("braket result probability q[2]", "out of range"),
        ("braket result expectation z(q[0]) @ x(q[1])", "another basis"),
        ("braket result adjoint_gradient expectation(z(q[0])) all", "gradients"),
    ],
)
def test_refused_pragmas(pragma, reason):
    with pytest.raises(CircuitError, match=reason) as caught:
        ql.plan(f"qubit[2] q;\n#pragma {pragma}\nx q;")
    assert caught.value.line == 2


def test_a_gate_cannot_hold_noise():
    with pytest.raises(CircuitError, match="a gate cannot hold"):
        ql.plan("gate g a {\n#pragma braket noise bit_flip(0.1) a\n} inv @ g $0;")
