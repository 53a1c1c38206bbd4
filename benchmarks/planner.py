"""Measures the planner: its estimates, its own time, and the strategies that split a circuit.

Times cover the whole call, from the Qiskit circuit on. Run `qlockstep calibrate` first for calibrated estimates.
"""

import argparse
import statistics
import time
from functools import partial

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

import qlockstep as ql
from qlockstep.bench.families.gates import OTHERS, STANDARD, random_grid
from qlockstep.readers import read_circuit

FAMILIES = STANDARD | OTHERS


def median_seconds(call, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def estimates(options):
    """Estimated over measured seconds, for the statevector."""
    print("| Qubits | Precision | Calibrated | Least | Median | Most |\n|---|---|---|---|---|---|")
    for qubits in options.qubits:
        for precision in options.precision:
            ratios = {}
            request = {"statevector": True, "precision": precision, "backend": "cpu", "threads": options.threads}
            for name, family in FAMILIES.items():
                circuit = family(qubits, np.random.default_rng(1))
                plan = ql.plan(circuit, **request)
                repeats = 5 if plan.seconds < 0.1 else 1
                ratios[name] = plan.seconds / median_seconds(partial(ql.run, circuit, **request), repeats)
            least, most = (f"{ratios[name]:.2f} ({name})" for name in (f(ratios, key=ratios.get) for f in (min, max)))
            middle = statistics.median(ratios.values())
            print(f"| {qubits} | {precision} | {plan.calibrated} | {least} | {middle:.2f} | {most} |", flush=True)


def first_gates(family, qubits, gates):
    circuit = QuantumCircuit(qubits)
    block = family(qubits, np.random.default_rng(1)).data
    for index in range(gates):
        circuit.append(block[index % len(block)], copy=False)
    return circuit


def overhead(options):
    """Planning beside running for 1,000 gates on 20 qubits, and planning as the gates grow."""
    print("| Family | Reading, ms | Planning in a double run, ms | In a single run, ms |\n|---|---|---|---|")
    for name, family in STANDARD.items():
        circuit = first_gates(family, 20, 1000)
        cells = [name, f"{1e3 * median_seconds(partial(read_circuit, circuit), 21):.1f}"]
        for precision in ("double", "single"):
            calls = (partial(call, circuit, statevector=True, precision=precision) for call in (ql.plan, ql.run))
            planning, running = (1e3 * median_seconds(call, 21) for call in calls)
            cells.append(f"{planning:.1f} of {running:.0f} ({planning / running:.1%})")
        print(f"| {' | '.join(cells)} |", flush=True)
    print("\n| Gates | Planning for shots, ms | For an expectation, ms |\n|---|---|---|")
    for gates in (10**3, 10**4, 10**5, 10**6):
        circuit = first_gates(random_grid, 24, gates)
        requests = ({"shots": 1000}, {"observables": ["I" * 23 + "Z"]})
        times = (1e3 * median_seconds(partial(ql.plan, circuit, backend="cpu", **own), 3) for own in requests)
        print(f"| {gates:,} | {' | '.join(f'{own:,.1f}' for own in times)} |", flush=True)


def side_by_side(groups, width, rng):
    circuit = QuantumCircuit(groups * width)
    for group in range(groups):
        circuit.compose(random_grid(width, rng), range(group * width, (group + 1) * width), inplace=True)
    return circuit


def local_terms(qubits, letters):
    places = (range(start, start + len(letters)) for start in range(qubits - len(letters) + 1))
    return [SparsePauliOp.from_sparse_list([(letters, own, 1)], qubits) for own in places]


def strategies(options):
    rng = np.random.default_rng(1)
    halves = side_by_side(2, 20, rng)
    halves.cz([0, 9, 19], [20, 30, 39])
    halves.compose(side_by_side(2, 20, rng), inplace=True)
    pairs = QuantumCircuit(10_000)
    pairs.h(range(5000))
    pairs.cx(range(5000), range(5000, 10_000))
    chain = QuantumCircuit(420)
    chain.h(chain.qubits)
    for _ in range(3):
        chain.rzz(0.4, range(419), range(1, 420))
        chain.rx(0.3, chain.qubits)
    cases = {
        "100 qubits in five groups, 1,000 shots": (side_by_side(5, 20, rng), {"shots": 1000}),
        "The same, 1,000,000 shots": (side_by_side(5, 20, rng), {"shots": 10**6}),
        "24 qubits in two groups, the statevector": (side_by_side(2, 12, rng), {"statevector": True}),
        "5,000 Bell pairs, 1,000 shots": (pairs, {"shots": 1000}),
        "40 qubits in halves joined by three CZs, one term": (halves, {"observables": ["XZ" * 20]}),
        "The same, 39 terms ZZ": (halves, {"observables": local_terms(40, "ZZ")}),
        "420 qubits, three Ising steps, one term": (chain, {"observables": local_terms(420, "ZZ")[200]}),
        "The same, 839 terms X and ZZ": (chain, {"observables": local_terms(420, "X") + local_terms(420, "ZZ")}),
    }
    print("| Job | Strategy | Regions | Estimate, s | Measured, s |\n|---|---|---|---|---|")
    for name, (circuit, request) in cases.items():
        request |= {"backend": "cpu", "threads": options.threads}
        plan, seconds = ql.plan(circuit, **request), median_seconds(partial(ql.run, circuit, **request), 3)
        print(f"| {name} | {plan.strategy} | {len(plan.regions):,} | {plan.seconds:.2g} | {seconds:.2g} |", flush=True)


def main():
    parts = {part.__name__: part for part in (estimates, overhead, strategies)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--qubits", type=int, nargs="+", default=[18, 20, 22, 24, 26])
    parser.add_argument("--precision", choices=("single", "double"), nargs="+", default=["single", "double"])
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
