"""Declaring a name that the reader would otherwise assume changes the meaning of no other gate."""

import random

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm2
from qiskit.quantum_info import Statevector

import qlockstep as ql

LEGACY = {gate.name: gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS}
ASSUMED = [name for name, gate in LEGACY.items() if gate.builtin or name in ("delay", "id")]
QUBITS = 5


def call(name, arguments, operands):
    return f"{name}({', '.join(map(str, arguments))}) {', '.join(operands)}"


def declaration(name, rng):
    """Opaque or with a body, and with the usual signature or another."""
    angles, qubits = rng.choice([(LEGACY[name].num_params, LEGACY[name].num_qubits), (2, 1)])
    head = call(name, [f"t{index}" for index in range(angles)], [f"a{index}" for index in range(qubits)])
    return rng.choice([f"opaque {head};", f"opaque\n{head} ;", f"gate {head} {{ U(1, 2, 3) a0; }}"])


@pytest.mark.parametrize("seed", range(60))
def test_declarations_shuffled_among_a_files_own_gates(seed):
    rng, has_library = random.Random(seed), seed % 3 > 0
    # The library declares `id` itself.
    names = [name for name in ASSUMED if name != "id" or not has_library]
    declared = {"delay", *rng.sample(names, 3)}
    bodies = [[rng.uniform(0, 3) for _ in range(3)] for _ in range(4)]
    lines = [f"gate own{index} a {{ {call('U', angles, 'a')}; }}" for index, angles in enumerate(bodies)]
    lines += [declaration(name, rng) for name in sorted(declared)] + ['include "qelib1.inc";'] * has_library
    rng.shuffle(lines)

    expected, still_assumed = QuantumCircuit(QUBITS), sorted(set(names) - declared - {"id"})
    lines.append(f"qreg q[{QUBITS}];")
    for index in 2 * list(range(len(bodies))):
        gate, qubits = LEGACY[rng.choice(still_assumed)], rng.sample(range(QUBITS), QUBITS)
        angles, operands = range(1, gate.num_params + 1), [f"q[{qubit}]" for qubit in qubits]
        lines += f"own{index} {operands[0]};", call(gate.name, angles, operands[: gate.num_qubits]) + ";"
        expected.u(*bodies[index], qubits[0])
        expected.append(gate.constructor(*angles), qubits[: gate.num_qubits])
    state = ql.run("\n".join(["OPENQASM 2.0;", *lines]), statevector=True).statevector
    np.testing.assert_allclose(state, Statevector(expected).data, rtol=0, atol=1e-12)


def test_a_gate_after_an_exported_delay_keeps_its_body():
    mix, flip, circuit = QuantumCircuit(1, name="mix"), QuantumCircuit(1, name="flip"), QuantumCircuit(2)
    mix.h(0)
    flip.x(0)
    circuit.delay(64, 1)
    for gate in (mix, mix, flip):
        circuit.append(gate.to_gate(), [0])
    circuit.cx(0, 1)
    text = qasm2.dumps(circuit)
    assert text.index("opaque delay") < text.index("gate mix")
    assert ql.run(text, shots=100).counts == {"11": 100}


def test_an_error_after_a_delay_names_its_line():
    with pytest.raises(ql.QlockstepError, match="line 5: magic"):
        ql.run("OPENQASM 2.0;\nopaque\ndelay(t) a; opaque magic a; qreg q[1];\ndelay(1) q;\nmagic q;", shots=1)
