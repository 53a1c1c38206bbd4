"""A slow and obvious evaluator of the circuit model."""

from collections import Counter

import numpy as np
from qiskit.circuit import library

from qlockstep.circuit import model, read_circuit
from qlockstep.circuit.gates import GateKind

_QISKIT_NAMES = {GateKind.PHASE: "p"}
_STANDARD = library.get_standard_gate_name_mapping()


def _target_matrix(gate):
    if isinstance(gate.values, np.ndarray):
        assert gate.values.dtype == np.complex128
        assert gate.values.flags.c_contiguous
        return gate.values if gate.kind == GateKind.MATRIX else np.diag(gate.values)
    assert all(type(angle) is float for angle in gate.values)
    return _STANDARD[_QISKIT_NAMES.get(gate.kind, gate.kind.name.lower())].base_class(*gate.values).to_matrix()


def _mask(qubits):
    return sum(1 << qubit for qubit in qubits)


def _offsets(qubits):
    return np.array([_mask(q for bit, q in enumerate(qubits) if index >> bit & 1) for index in range(1 << len(qubits))])


def _apply(gates, state):
    """The first axis of `state` is the index of the amplitudes."""
    state = state.copy()
    for gate in gates:
        qubits = gate.targets + gate.controls + gate.open_controls
        assert len(set(qubits)) == len(qubits)
        bases = np.flatnonzero(np.arange(len(state)) & _mask(qubits) == _mask(gate.controls))
        places = _offsets(gate.targets)[:, None] | bases
        state[places] = np.tensordot(_target_matrix(gate), state[places], 1)
    return state


def gates_of(source, parameters=None):
    """Also checks that the gates form one run."""
    body = read_circuit(source, parameters).body
    assert len(body) <= 1
    return body[0].gates if body else []


def unitary(source, parameters=None):
    size = 1 << read_circuit(source, parameters).num_qubits
    return _apply(gates_of(source, parameters), np.eye(size, dtype=complex))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, np.asarray(expected), rtol=0, atol=1e-12)


def _outcomes(state, qubit):
    for bit in (0, 1):
        part = np.where(np.arange(len(state)) >> qubit & 1 == bit, state, 0)
        if np.vdot(part, part).real > 1e-14:
            yield bit, part


def _run_block(block, state, memory):
    """The paths through a block, each an unnormalised state, a memory, and the jump that ended it or None."""
    paths = [(state, memory, None)]
    for instruction in block:
        paths = [after for path in paths for after in ([path] if path[2] else _run(instruction, *path[:2]))]
    return paths


def _run_loop(next_body, state, memory):
    running, count = [(state, memory)], 0
    while running:
        assert count < 5000
        paths, running = running, []
        for state, memory in paths:
            body = next_body(count, memory)
            for *path, jump in [(state, memory, model.Break())] if body is None else _run_block(body, state, memory):
                if jump == model.Break():
                    yield *path, None
                else:
                    running.append(path)
        count += 1


def _run(instruction, state, memory):
    match instruction:
        case model.Gates(gates):
            yield _apply(gates, state), memory, None
        case model.Measure(qubit, clbit):
            for bit, part in _outcomes(state, qubit):
                yield part, memory & ~(1 << clbit) | bit << clbit, None
        case model.Reset(qubit):
            for bit, part in _outcomes(state, qubit):
                yield part[np.arange(len(state)) ^ bit << qubit], memory, None
        case model.Prepare(qubits, amplitudes):
            bases = np.flatnonzero(np.arange(len(state)) & _mask(qubits) == 0)
            assert_close(np.linalg.norm(state[bases]), np.linalg.norm(state))
            prepared = np.zeros_like(state)
            prepared[_offsets(qubits)[:, None] | bases] = np.outer(amplitudes, state[bases])
            yield prepared, memory, None
        case model.Store(clbits, expression):
            value = expression.evaluate(memory)
            yield state, memory & ~_mask(clbits) | _mask(c for i, c in enumerate(clbits) if value >> i & 1), None
        case model.If(condition, then, otherwise):
            yield from _run_block(then if condition.evaluate(memory) else otherwise, state, memory)
        case model.Switch(value, cases, default):
            yield from _run_block(cases.get(value.evaluate(memory), default), state, memory)
        case model.While(condition, body):
            yield from _run_loop(lambda count, now: body if condition.evaluate(now) else None, state, memory)
        case model.For(bodies):
            yield from _run_loop(lambda count, now: bodies[count] if count < len(bodies) else None, state, memory)
        case model.Break() | model.Continue():
            yield state, memory, instruction


def _paths(circuit):
    paths = _run_block(circuit.body, np.eye(1, 1 << circuit.num_qubits, dtype=complex)[0], 0)
    assert not any(jump for _, _, jump in paths)
    return paths


def statevector(source, parameters=None):
    ((state, _, _),) = _paths(read_circuit(source, parameters))
    return state


def distribution(source, parameters=None):
    circuit = read_circuit(source, parameters)
    weights = Counter()
    for state, memory, _ in _paths(circuit):
        key = " ".join("".join(str(memory >> clbit & 1) for clbit in group) for group in circuit.key_groups)
        weights[key] += np.vdot(state, state).real
    return {key: round(float(weight), 9) for key, weight in weights.items() if weight > 1e-10}


def only_key(source, parameters=None):
    (key,) = distribution(source, parameters)
    return key
