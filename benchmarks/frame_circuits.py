"""Error-correction circuits for the scripts that check and time Pauli frames."""

import random

import stim

_SURFACE = "surface_code:rotated_memory_z"


def memory(task, distance, p, rounds=None):
    """With noise p on every operation, and by default as many rounds as the distance."""
    return stim.Circuit.generated(
        task,
        distance=distance,
        rounds=rounds or distance,
        after_clifford_depolarization=p,
        before_round_data_depolarization=p,
        before_measure_flip_probability=p,
        after_reset_flip_probability=p,
    )


def toric_products(size, p):
    """A toric code whose stabilizers are measured directly, with MPP."""

    def edge(row, column, is_vertical):
        return 2 * (row % size * size + column % size) + is_vertical

    products = []
    for row in range(size):
        for column in range(size):
            star = (edge(row, column, 0), edge(row, column, 1), edge(row, column - 1, 0), edge(row - 1, column, 1))
            face = (edge(row, column, 0), edge(row, column, 1), edge(row + 1, column, 0), edge(row, column + 1, 1))
            products += [
                "*".join(f"{pauli}{qubit}" for qubit in qubits) for pauli, qubits in (("X", star), ("Z", face))
            ]
    count, measure = len(products), " ".join(products)
    detectors = "\n".join(f"DETECTOR rec[-{back}] rec[-{back + count}]" for back in range(1, count + 1))
    noise = f"DEPOLARIZE1({p}) {' '.join(map(str, range(count)))}"
    return stim.Circuit(f"MPP {measure}\nREPEAT {size} {{\n{noise}\nMPP({p}) {measure}\n{detectors}\n}}")


def with_heralds(distance, p, channel):
    """A surface code whose data qubits pass a heralded channel in each round. Every herald is a detector."""
    circuit, places, measured = stim.Circuit(), [], 0
    for instruction in memory(_SURFACE, distance, p).flattened():
        targets = instruction.targets_copy()
        if instruction.name == "DEPOLARIZE1" and len(targets) == distance**2:
            circuit += stim.Circuit(f"{channel} {' '.join(str(target.value) for target in targets)}")
            circuit += stim.Circuit("\n".join(f"DETECTOR rec[-{back + 1}]" for back in range(len(targets))))
            measured += len(targets)
            continue
        targets = [stim.target_rec(places[it.value] - measured) if it.value < 0 else it for it in targets]
        circuit.append(stim.CircuitInstruction(instruction.name, targets, instruction.gate_args_copy()))
        places += range(measured, measured + instruction.num_measurements)
        measured += instruction.num_measurements
    return circuit


def biased(distance, p):
    """A surface code with uneven Pauli channels in place of the depolarizing ones."""
    one = f"PAULI_CHANNEL_1({p / 10}, {p / 10}, {0.8 * p})"
    two = f"PAULI_CHANNEL_2({', '.join(str(p * (0.3 if i in (2, 11, 14) else 0.1 / 12)) for i in range(15))})"
    text = str(memory(_SURFACE, distance, p))
    return stim.Circuit(text.replace(f"DEPOLARIZE1({p})", one).replace(f"DEPOLARIZE2({p})", two))


def calibrated(distance, p):
    """A surface code in which each qubit and pair has a rate of its own, as on a real device."""
    lines = []
    for line in str(memory(_SURFACE, distance, p)).split("\n"):
        name, is_noise, targets = line.strip().partition(f"({p}) ")
        qubits, width = targets.split(), 1 + (name == "DEPOLARIZE2")
        sites = [" ".join(qubits[first : first + width]) for first in range(0, len(qubits), width)]
        noise = [f"{name}({p * random.Random(name + site).uniform(0.5, 1.5)}) {site}" for site in sites]
        lines += noise if is_noise else [line]
    return stim.Circuit("\n".join(lines))
