"""A slow, obvious simulator of noisy Qiskit circuits: one of Qiskit's density matrices for each value of the clbits."""

from collections import defaultdict

import numpy as np
from branch_oracle import before_final_measurements, value_of, written
from qiskit.circuit import CASE_DEFAULT
from qiskit.quantum_info import DensityMatrix, Operator, SparsePauliOp, SuperOp
from scipy import stats

_NEGLIGIBLE = 1e-17
_PROJECTORS = Operator(np.diag([1, 0])), Operator(np.diag([0, 1]))


def density_matrix(circuit):
    """Before the final measurements."""
    return sum(_parts(circuit, before_final_measurements(circuit)).values())


def expectations(circuit, observables):
    matrix = density_matrix(circuit)
    return np.array([np.trace(SparsePauliOp(observable).to_matrix() @ matrix).real for observable in observables])


def distribution(circuit):
    probabilities = defaultdict(float)
    for (ones, _), matrix in _parts(circuit, circuit.data).items():
        groups = ("".join(str(int(bit in ones)) for bit in register[::-1]) for register in circuit.cregs[::-1])
        probabilities[" ".join(groups)] += matrix.trace().real
    return dict(probabilities)


def p_value(counts, probabilities):
    """Of Pearson's test. Keys that are expected fewer than 20 times are pooled, and an impossible one gives 0."""
    shots = sum(counts.values())
    if any(probabilities.get(key, 0) < 1e-14 for key in counts):
        return 0.0
    common = [key for key, probability in probabilities.items() if shots * probability >= 20]
    seen, expected = [counts.get(key, 0) for key in common], [shots * probabilities[key] for key in common]
    rest = max(shots - sum(expected), 0)
    of_rest = stats.poisson.sf(shots - sum(seen) - 1, rest + 1e-9)
    statistic = sum((count - mean) ** 2 / mean for count, mean in zip(seen, expected, strict=True))
    return min(of_rest, stats.chi2.sf(statistic, max(len(common), 1)))


def _parts(circuit, instructions):
    """By the clbits that are 1, and by the break or continue that is under way."""
    return _run(circuit, instructions, {(frozenset(), None): DensityMatrix.from_int(0, 2**circuit.num_qubits).data})


def _run(circuit, instructions, parts):
    for item in instructions:
        parts = _summed(
            after
            for (ones, jump), matrix in parts.items()
            for after in ([((ones, jump), matrix)] if jump else _apply(circuit, item, ones, matrix))
        )
    return parts


def _summed(pairs):
    parts = {}
    for key, matrix in pairs:
        parts[key] = parts.get(key, 0) + matrix
    return {key: matrix for key, matrix in parts.items() if matrix.trace().real > _NEGLIGIBLE}


def _apply(circuit, item, ones, matrix):
    operation, state, whole = item.operation, DensityMatrix(matrix), {(ones, None): matrix}
    qubits = [circuit.find_bit(qubit).index for qubit in item.qubits]
    match item.name:
        case "measure":
            halves = (state.evolve(projector, qubits).data for projector in _PROJECTORS)
            return [((written(ones, item.clbits[0], bit), None), half) for bit, half in enumerate(halves)]
        case "roerror":
            row = operation.params[sum((bit in ones) << place for place, bit in enumerate(item.clbits))]
            return [((_spelling(ones, item.clbits, read), None), chance * matrix) for read, chance in enumerate(row)]
        case "store":
            variable = operation.lvalue.var
            clbits = list(variable) if hasattr(variable, "size") else [variable]
            return [((_spelling(ones, clbits, value_of(operation.rvalue, ones)), None), matrix)]
        case "break_loop" | "continue_loop":
            return [((ones, item.name), matrix)]
        case "if_else":
            return _run(circuit, operation.params[0 if value_of(operation.condition, ones) else 1] or [], whole).items()
        case "switch_case":
            cases = operation.cases()
            return _run(
                circuit, cases.get(value_of(operation.target, ones), cases.get(CASE_DEFAULT, [])), whole
            ).items()
        case "for_loop":
            return _loop(circuit, operation.blocks[0], whole, lambda turn, _: turn < len(operation.params[0]))
        case "while_loop":
            return _loop(circuit, operation.blocks[0], whole, lambda _, now: value_of(operation.condition, now))
        case "quantum_channel":
            operation = SuperOp(operation._quantum_error.to_quantumchannel())
        case "superop":
            operation = SuperOp(operation.params[0])
        case "barrier":
            return whole.items()
    return [((ones, None), state.evolve(operation, qubits).data)]


def _spelling(ones, clbits, value):
    for place, clbit in enumerate(clbits):
        ones = written(ones, clbit, value >> place & 1)
    return ones


def _loop(circuit, body, running, goes_on):
    done, turn = [], 0
    while running:
        done += [(key, matrix) for key, matrix in running.items() if not goes_on(turn, key[0])]
        turned = _run(circuit, body, {key: matrix for key, matrix in running.items() if goes_on(turn, key[0])}).items()
        done += [((ones, None), matrix) for (ones, jump), matrix in turned if jump == "break_loop"]
        running = _summed(((ones, None), matrix) for (ones, jump), matrix in turned if jump != "break_loop")
        turn += 1
    return done
