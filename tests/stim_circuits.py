"""Random circuits over all of Stim's language, and statistical comparisons."""

import numpy as np
import stim

GATES = {name: gate for name, gate in stim.gate_data().items() if name != "REPEAT"}
_FEEDBACK = ("CX {bit} {q}", "CY {bit} {q}", "CZ {bit} {q}", "CZ {q} {bit}", "XCZ {q} {bit}", "YCZ {q} {bit}")
# With thousands of comparisons in a test, chance stays below this and a wrong weight goes far above.
SIGMAS = 5.5


def memory(task="surface_code:rotated_memory_z", distance=3, rounds=3, p=0.01):
    noise = ("after_clifford_depolarization", "before_measure_flip_probability", "after_reset_flip_probability")
    return stim.Circuit.generated(task, distance=distance, rounds=rounds, **dict.fromkeys(noise, p))


def random_instruction(name, rng, qubits, lookback, noise):
    """Text for one instruction. `lookback` is how many results it may read; `noise` scales its probabilities."""
    gate = GATES[name]

    def some(count):
        return rng.choice(qubits, count, replace=False).tolist()

    def invert(text):
        return f"!{text}" if gate.produces_measurements and rng.random() < 0.3 else str(text)

    def paulis():
        return [f"{rng.choice(list('XYZ'))}{qubit}" for qubit in some(rng.integers(1, 4))]

    records = [f"rec[-{rng.integers(1, lookback + 1)}]" for _ in range(rng.integers(4) if lookback else 0)]
    if name == "TICK":
        return name
    if name in ("SHIFT_COORDS", "DETECTOR"):
        return f"{name}(1, 2) {' '.join(records * (name == 'DETECTOR'))}"
    if name == "OBSERVABLE_INCLUDE":
        return f"{name}({rng.integers(3)}) {' '.join(records + paulis() * rng.integers(2))}"
    if gate.is_two_qubit_gate and gate.takes_measurement_record_targets and rng.random() < 0.5:
        forms = [form for form in _FEEDBACK if form.startswith(name + " ")]
        bit = records[0] if records and rng.random() < 0.8 else "sweep[3]"
        return rng.choice(forms).format(bit=bit, q=some(1)[0])

    repeats = range(rng.integers(1, 4))
    if name == "MPAD":
        targets = [str(rng.integers(2)) for _ in repeats]
    elif name in ("E", "ELSE_CORRELATED_ERROR"):
        targets = paulis()
    elif gate.takes_pauli_targets:
        targets = [invert("*".join(paulis())) for _ in repeats]
    else:
        targets = [invert(qubit) for _ in repeats for qubit in some(2 if gate.is_two_qubit_gate else 1)]
    count = max(gate.num_parens_arguments_range.start, int(gate.is_noisy_gate or gate.produces_measurements))
    weights = rng.dirichlet(np.full(count, 0.5)) * noise * rng.uniform(0.3, 1) if count else []
    arguments = f"({', '.join(map(str, weights))})" if count else ""
    return f"{name}{'[tag]' * rng.integers(2)}{arguments} {' '.join(targets)}"


def random_circuit(rng, qubits=(0, 1, 2, 5, 9, 70), length=30, noise=0.05, names=tuple(GATES)):
    """With nested loops."""
    measured = 0

    def block(length, depth):
        nonlocal measured
        lines = []
        for _ in range(length):
            if depth < 2 and rng.random() < 0.06:
                lines.append(f"REPEAT {rng.integers(1, 5)} {{\n{block(length // 4 + 1, depth + 1)}\n}}")
            else:
                lines.append(random_instruction(rng.choice(names), rng, qubits, measured, noise))
                measured += stim.Circuit(lines[-1]).num_measurements
        return "\n".join(lines)

    return stim.Circuit(block(length, 0))


def with_certain_parities(circuit):
    """Entangles each qubit with a partner, ends by measuring what is then certain, and makes a detector of each
    certain parity. Noise in a random circuit would otherwise hide behind random results."""
    qubits = sorted({target.qubit_value for step in circuit.flattened() for target in step.targets_copy()} - {None})
    partners = [circuit.num_qubits + index for index in range(len(qubits))]
    whole = stim.Circuit()
    whole.append("H", partners)
    whole.append("CX", [qubit for pair in zip(partners, qubits, strict=True) for qubit in pair])
    whole += circuit
    simulator = stim.TableauSimulator(seed=0)
    simulator.do(whole.without_noise())
    for stabilizer in simulator.canonical_stabilizers():
        if set(stabilizer.pauli_indices()) & {*qubits, *partners}:
            whole.append("MPP", stim.target_combined_paulis(stabilizer))
    for parity in certain_parities(whole.without_noise().compile_sampler(seed=0).sample(whole.num_measurements + 64)):
        whole.append("DETECTOR", [stim.target_rec(index - len(parity)) for index in np.flatnonzero(parity).tolist()])
    return whole


def certain_parities(samples):
    """The reduced basis of the sets of columns whose XOR is the same in all rows."""
    columns = samples.shape[1]
    table = np.hstack([(samples ^ samples[0]).T, np.eye(columns, dtype=bool)])
    for row in range(columns):
        if (ones := np.flatnonzero(table[row, : len(samples)])).size:
            table[row + 1 + np.flatnonzero(table[row + 1 :, ones[0]])] ^= table[row]
    return table[~table[:, : len(samples)].any(axis=1), len(samples) :]


def sigmas_from(observed, expected, shots):
    """The largest distance of rates from exact ones, in standard errors. Certain outcomes must be met exactly."""
    observed, expected = np.asarray(observed, float), np.asarray(expected, float)
    error = np.sqrt(np.maximum(expected * (1 - expected), 0) / shots)
    return float(np.max(abs(observed - expected) / np.where(error > 1e-9, error + 0.2 / shots, 1e-9), initial=0))


def sigmas_between(ours, theirs):
    """The same for two samples, over the rate of each column and of each pair of columns."""
    first, second = (table.T @ table / len(table) for table in (ours.astype(np.float32), theirs.astype(np.float32)))
    pooled = (first + second) / 2
    error = np.sqrt(2 * pooled * (1 - pooled) / len(ours)) + 1 / len(ours)
    return float(np.max(abs(first - second) / error, initial=0))
