"""A slow, obvious simulator of dynamic Qiskit circuits: it collapses at once and keeps every branch."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from qiskit.circuit import CASE_DEFAULT, Clbit, ControlFlowOp, Gate
from qiskit.circuit.classical import expr
from qiskit.quantum_info import SparsePauliOp, Statevector

NEGLIGIBLE = 1e-17
_CHANGING_NO_QUBIT = ("measure", "barrier", "break_loop", "continue_loop", "store")


class Path(NamedTuple):
    """The squared norm of `state` is the path's probability. `jump` names a break or continue that is under way."""

    state: np.ndarray
    ones: frozenset
    jump: str | None = None


def distribution(circuit):
    probabilities = defaultdict(float)
    for path in _paths(circuit, circuit.data):
        groups = ("".join(str(int(bit in path.ones)) for bit in register[::-1]) for register in circuit.cregs[::-1])
        probabilities[" ".join(groups)] += np.vdot(path.state, path.state).real
    return dict(probabilities)


def expectations(circuit, observables):
    states = [path.state for path in _paths(circuit, before_final_measurements(circuit))]
    matrices = [SparsePauliOp(observable).to_matrix() for observable in observables]
    return np.array([sum(np.vdot(state, matrix @ state) for state in states) for matrix in matrices])


def before_final_measurements(circuit):
    items = [inner for item in circuit.data for inner in _unrolled(item)]
    return [item for index, item in enumerate(items) if not _is_final(item, items[index + 1 :])]


def assert_sampled_from(counts, probabilities):
    shots = sum(counts.values())
    assert set(counts) <= set(probabilities)
    for key, probability in probabilities.items():
        deviation = math.sqrt(shots * probability * abs(1 - probability))
        assert abs(counts.get(key, 0) - shots * probability) <= 5 * deviation + 3, key


def _paths(circuit, instructions):
    return _run(circuit, instructions, [Path(Statevector.from_int(0, 2**circuit.num_qubits).data, frozenset())])


def _run(circuit, instructions, paths):
    """Blocks must use the outer circuit's own bits, as those of Qiskit's `with` builders do."""
    for item in instructions:
        paths = [after for path in paths for after in ([path] if path.jump else _apply(circuit, item, path))]
    return paths


def _apply(circuit, item, path):
    operation = item.operation
    qubits = [circuit.find_bit(qubit).index for qubit in item.qubits]
    if isinstance(operation, Gate):
        return [path._replace(state=Statevector(path.state).evolve(operation, qubits).data)]
    match item.name:
        case "measure":
            return [Path(state, written(path.ones, item.clbits[0], bit)) for bit, state in _halves(path, qubits[0])]
        case "reset":
            return [Path(np.roll(state, -bit << qubits[0]), path.ones) for bit, state in _halves(path, qubits[0])]
        case "store":
            return [path._replace(ones=written(path.ones, operation.lvalue.var, value_of(operation.rvalue, path.ones)))]
        case "break_loop" | "continue_loop":
            return [path._replace(jump=item.name)]
        case "if_else":
            block = operation.params[0 if value_of(operation.condition, path.ones) else 1]
            return _run(circuit, block or [], [path])
        case "switch_case":
            cases = operation.cases()
            return _run(circuit, cases.get(value_of(operation.target, path.ones), cases.get(CASE_DEFAULT, [])), [path])
        case "for_loop":
            return _loop(circuit, operation.blocks[0], path, lambda turn, _: turn < len(operation.params[0]))
        case "while_loop":
            return _loop(circuit, operation.blocks[0], path, lambda _, ones: value_of(operation.condition, ones))
    raise NotImplementedError(item.name)


def _loop(circuit, body, path, goes_on):
    running, done, turn = [path], [], 0
    while running:
        done += [path for path in running if not goes_on(turn, path.ones)]
        turned = _run(circuit, body, [path for path in running if goes_on(turn, path.ones)])
        done += [path._replace(jump=None) for path in turned if path.jump == "break_loop"]
        running = [path._replace(jump=None) for path in turned if path.jump != "break_loop"]
        turn += 1
    return done


def _halves(path, qubit):
    bits = np.arange(path.state.size) >> qubit & 1
    halves = [(bit, path.state * (bits == bit)) for bit in (0, 1)]
    return [(bit, half) for bit, half in halves if np.vdot(half, half).real > NEGLIGIBLE]


def written(ones, clbit, value):
    return ones | {clbit} if value else ones - {clbit}


def value_of(node, ones):
    match node:
        case (target, wanted):
            return value_of(target, ones) == wanted
        case expr.Unary(op=expr.Unary.Op.LOGIC_NOT):
            return not value_of(node.operand, ones)
    return sum((bit in ones) << place for place, bit in enumerate(_clbits(node)))


def _clbits(node):
    match node:
        case (target, _):
            return _clbits(target)
        case expr.Unary():
            return _clbits(node.operand)
        case expr.Var():
            return _clbits(node.var)
    return [node] if isinstance(node, Clbit) else list(node)


def _nested(item):
    yield item
    if isinstance(item.operation, ControlFlowOp):
        for block in item.operation.blocks:
            for inner in block.data:
                yield from _nested(inner)


def _unrolled(item):
    if item.name != "for_loop" or any(inner.name in ("break_loop", "continue_loop") for inner in _nested(item)):
        return [item]
    return list(item.operation.blocks[0].data) * len(item.operation.params[0])


def _is_final(item, later):
    if item.name != "measure":
        return False
    outcome = set(item.clbits)
    for outer in later:
        for inner in _nested(outer):
            changes = not isinstance(inner.operation, ControlFlowOp) and inner.name not in _CHANGING_NO_QUBIT
            sources = [getattr(inner.operation, name, None) for name in ("condition", "target", "rvalue")]
            reads = {bit for source in sources if source is not None for bit in _clbits(source)}
            if (changes and item.qubits[0] in inner.qubits) or reads & outcome:
                return False
        if outer.name == "measure":
            outcome -= set(outer.clbits)
        elif outer.name == "store":
            outcome -= {outer.operation.lvalue.var}
    return True
