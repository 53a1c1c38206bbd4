"""Times the Estimator beside Aer's and PennyLane's Lightning, in double precision, and checks that they agree.

Needs qiskit-aer and pennylane-lightning, except for `--only memory`.
"""

import argparse
import sys
from functools import partial
from typing import NamedTuple

import numpy as np
import psutil
from contest import CallAdapter, results_of
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp

from qlockstep.bench import QuantumResult
from qlockstep.interop.qiskit import Estimator

LAYERS = 8
TOLERANCE = 1e-9
MEMORY_CALLS = 100_000
FLAT_BYTES = 4 << 20


class Case(NamedTuple):
    qubits: int
    terms: int
    sets_per_call: int
    calls: int
    goal: int


CASES = {
    "batch": Case(qubits=12, terms=50, sets_per_call=1000, calls=1, goal=10),
    "loop": Case(qubits=12, terms=50, sets_per_call=1, calls=200, goal=5),
    "wide": Case(qubits=20, terms=1000, sets_per_call=1, calls=1, goal=5),
}


def problem(qubits, terms, locality, rng):
    """An ansatz, and a sum of random Pauli strings: on 2 to 4 qubits each if local, and else on all."""
    products = []
    for _ in range(terms):
        size = rng.integers(2, 5) if locality == "local" else qubits
        letters = "".join(rng.choice(list("XYZ" if locality == "local" else "IXYZ"), size))
        products.append((letters, rng.permutation(qubits)[:size].tolist(), rng.normal()))
    return efficient_su2(qubits, reps=LAYERS, entanglement="linear"), SparsePauliOp.from_sparse_list(products, qubits)


def through(estimator, ansatz, hamiltonian):
    return lambda sets: estimator.run([(ansatz, hamiltonian, sets)]).result()[0].data.evs


def through_aer(ansatz, hamiltonian, is_batch):
    from qiskit_aer.primitives import EstimatorV2

    # These are off by default, and make Aer's batches faster.
    options = {"runtime_parameter_bind_enable": True, "max_parallel_experiments": 0} if is_batch else {}
    estimator = EstimatorV2(options={"backend_options": {"method": "statevector", **options}})
    return through(estimator, ansatz, hamiltonian)


def through_lightning(ansatz, hamiltonian):
    """Binds a ready tape and hands it to the device, which spares it the cost of a QNode."""
    import pennylane as qml

    gates = {"ry": qml.RY, "rz": qml.RZ, "cx": qml.CNOT}
    steps = [
        gates[step.name](*[0.0] * len(step.params), wires=[ansatz.find_bit(qubit).index for qubit in step.qubits])
        for step in ansatz.data
    ]
    order = [parameter.index for step in ansatz.data for parameter in step.params]
    words = [
        qml.pauli.PauliWord(dict(zip(wires, letters, strict=True))).operation()
        for letters, wires, _ in hamiltonian.to_sparse_list()
    ]
    tape = qml.tape.QuantumScript(steps, [qml.expval(qml.Hamiltonian(hamiltonian.coeffs.real, words))])
    device = qml.device("lightning.qubit", wires=ansatz.num_qubits)
    return lambda sets: device.execute(
        [tape.bind_new_parameters(values, range(len(order))) for values in sets[:, order].tolist()]
    )


def energies_of(estimate, calls):
    return [estimate(sets) for sets in calls]


def as_figures(energies):
    return QuantumResult(figures={str(index): energy for index, energy in enumerate(np.ravel(energies))})


def compare(name, case, locality, rounds):
    rng = np.random.default_rng(1)
    ansatz, hamiltonian = problem(case.qubits, case.terms, locality, rng)
    calls = rng.uniform(-np.pi, np.pi, (case.calls, case.sets_per_call, ansatz.num_parameters))
    simulators = {
        "qlockstep": lambda: through(Estimator(compute_backend="cpu"), ansatz, hamiltonian),
        "Aer": partial(through_aer, ansatz, hamiltonian, case.sets_per_call > 1),
        "Lightning": partial(through_lightning, ansatz, hamiltonian),
    }
    adapters = {
        simulator: CallAdapter(simulator, lambda _, start=start: partial(energies_of, start(), calls), as_figures)
        for simulator, start in simulators.items()
    }
    # The bench has no reference for energies, so they are compared here.
    results = results_of(ansatz.assign_parameters(calls[0, 0]), adapters, repeats=rounds, check=False)
    energies = [list(result.figures.values()) for result in results]
    for simulator, own in zip(simulators, energies, strict=True):
        if not np.allclose(own, energies[0], rtol=0, atol=TOLERANCE):
            sys.exit(f"FAILED: in the case {name}, the energies differ from those of {simulator}.")
    ours, *rivals = (1000 * min(result.times_s) / (case.calls * case.sets_per_call) for result in results)
    cells = [f"{milliseconds:.4g}" for milliseconds in (ours, *rivals)]
    print(f"| {name} | {locality} | {' | '.join(cells)} | {min(rivals) / ours:.1f}x | {case.goal}x |", flush=True)


def check_memory():
    rng, process = np.random.default_rng(1), psutil.Process()
    ansatz, hamiltonian = problem(CASES["loop"].qubits, CASES["loop"].terms, "local", rng)
    estimate = through(Estimator(compute_backend="cpu"), ansatz, hamiltonian)
    resident = []
    for calls in (MEMORY_CALLS // 100, MEMORY_CALLS):
        for _ in range(calls):
            estimate(rng.uniform(-np.pi, np.pi, ansatz.num_parameters))
        resident.append(process.memory_info().rss)
    growth = resident[1] - resident[0]
    print(f"{MEMORY_CALLS:,} calls add {growth / 1024:,.0f} KiB to the {resident[0] >> 20} MiB after the warm-up.")
    if growth > FLAT_BYTES:
        sys.exit("FAILED: memory grows with the number of calls.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*CASES, "memory"], nargs="+", default=[*CASES, "memory"])
    parser.add_argument("--terms", choices=["local", "global"], nargs="+", default=["local", "global"])
    parser.add_argument("--rounds", type=int, default=3, help="the best one counts")
    options = parser.parse_args()
    if names := [name for name in CASES if name in options.only]:
        print("| Case | Terms | qlockstep, ms a set | Aer | Lightning | Beside the faster | Goal |")
        print("|---" * 7 + "|")
    for name in names:
        for locality in options.terms:
            compare(name, CASES[name], locality, options.rounds)
    if "memory" in options.only:
        check_memory()


if __name__ == "__main__":
    main()
