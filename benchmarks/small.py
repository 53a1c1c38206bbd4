"""Times circuits of 3 to 16 qubits beside other simulators, in one process, and checks that the answers agree.

Needs qulacs and qiskit-aer, and qsimcirq for `families`. A ratio is the rival's least time over qlockstep's.
"""

import argparse
import os
import pickle
import time
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np
import qulacs
from qiskit import QuantumCircuit
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator

import qlockstep as ql
from qlockstep.bench.adapters.aer import AerAdapter
from qlockstep.bench.adapters.qsim import QsimAdapter
from qlockstep.bench.adapters.qulacs import QulacsAdapter
from qlockstep.bench.circuits import lowered
from qlockstep.bench.families.gates import OTHERS, STANDARD
from qlockstep.bench.job import Job

THREADS = len(os.sched_getaffinity(0))
LAYERS = 6
ROUNDS, SHOTS = 24, 1000
BATCHES = (10, 100, 4096)
# Qulacs runs one set at a time, so this many tell its speed.
LOOP = 20
TURNS, TURN_SECONDS = 3, 0.01


def least(*calls):
    """The least seconds of each call, and their answers. They take turns, since a shared machine's speed drifts."""
    seconds, answers = [inf] * len(calls), [None] * len(calls)
    for _ in range(TURNS):
        for index, call in enumerate(calls):
            end = time.perf_counter() + TURN_SECONDS
            while (start := time.perf_counter()) < end:
                answers[index] = call()
                seconds[index] = min(seconds[index], time.perf_counter() - start)
    return seconds, answers


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def beside(ours, theirs):
    return f"{ours * 1e6:,.1f} µs, {theirs / ours:.2f}x"


def on_qulacs(steps, qubits, values):
    """Its rotations turn the other way."""
    circuit, angles = qulacs.ParametricQuantumCircuit(qubits), iter(values)
    rotations = {"ry": circuit.add_parametric_RY_gate, "rz": circuit.add_parametric_RZ_gate}
    for name, wires in steps:
        circuit.add_CNOT_gate(*wires) if name == "cx" else rotations[name](*wires, -next(angles))
    return circuit


def time_energies(qubits):
    ansatz = efficient_su2(qubits, reps=LAYERS, entanglement="linear", skip_final_rotation_layer=True)
    steps = [(item.name, [ansatz.find_bit(bit).index for bit in item.qubits]) for item in ansatz.data]
    terms = [(2 * letter, [low, low + 1], 1.0) for low in range(qubits - 1) for letter in "XZ"]
    energy, compiled = SparsePauliOp.from_sparse_list(terms, qubits), ql.compile(ansatz)
    sets = np.random.default_rng(qubits).uniform(-3, 3, (max(BATCHES), ansatz.num_parameters))
    rows = sets[:LOOP].tolist()

    prepared, state, observable = (
        on_qulacs(steps, qubits, rows[0]),
        qulacs.QuantumState(qubits),
        qulacs.Observable(qubits),
    )
    for (letter, _), (low, high), weight in terms:
        observable.add_operator(weight, f"{letter} {low} {letter} {high}")

    def their_energy(negated):
        for place, angle in enumerate(negated):
            prepared.set_parameter(place, angle)
        state.set_zero_state()
        prepared.update_quantum_state(state)
        return observable.get_expectation_value(state)

    def their_state(values):
        own = qulacs.QuantumState(qubits)
        on_qulacs(steps, qubits, values).update_quantum_state(own)
        return own.get_vector()

    negated, bound = (-sets[:LOOP]).tolist(), [ansatz.assign_parameters(values) for values in rows]
    (theirs, one_by_one, *batches), (wanted, *answers) = least(
        lambda: list(map(their_energy, negated)),
        lambda: [compiled.run(parameters=values, observables=energy) for values in sets[:LOOP]],
        *(partial(compiled.sweep, sets[:size], observables=energy) for size in BATCHES),
    )
    for results in answers:
        np.testing.assert_allclose([result.expectations[0] for result in results[:10]], wanted[:10], atol=1e-10)
    each = [one_by_one / LOOP, *(seconds / size for seconds, size in zip(batches, BATCHES, strict=True))]
    cells = [beside(ours, theirs / LOOP) for ours in each]

    (ours, theirs), states = least(
        lambda: [ql.run(circuit, statevector=True).statevector for circuit in bound],
        lambda: list(map(their_state, rows)),
    )
    np.testing.assert_allclose(*states, atol=1e-10)
    row(qubits, *cells, beside(ours / LOOP, theirs / LOOP))


def time_shots(qubits):
    rng, circuit = np.random.default_rng(qubits), QuantumCircuit(qubits, ROUNDS)
    for turn in range(ROUNDS):
        for qubit, angle in enumerate(rng.uniform(0.3, 2.8, qubits)):
            circuit.ry(angle, qubit)
        circuit.cx(range(qubits - 1), range(1, qubits))
        circuit.measure(turn % qubits, turn)
        with circuit.if_test((turn, 1)):
            circuit.rx(0.7, (turn + 1) % qubits)
        circuit.reset(turn % qubits)
    shots = SHOTS if qubits <= 10 else SHOTS // 10
    aer = AerSimulator(method="statevector")
    (ours, theirs), counts = least(
        lambda: ql.run(circuit, shots=shots).counts, lambda: aer.run(circuit, shots=shots).result().get_counts()
    )
    ones = [sum(count * np.array(list(key), int) for key, count in own.items()) for own in counts]
    np.testing.assert_allclose(*ones, atol=5 * (shots / 2) ** 0.5)
    row(qubits, shots, f"{ours * 1e3:.1f} ms", f"{theirs / ours:.1f}x")


def programs_of(adapter, circuit):
    """A job and a call for each of its settings. As in the bench, making the rival's own circuit is not timed."""
    width = circuit.num_qubits
    gates = tuple(lowered(circuit, adapter.basis, range(width))) if adapter.basis else ()
    request = {"shots": 0, "seed": 1, "precision": adapter.precisions[0], "threads": THREADS}
    job = Job(kind="gates", width=width, pickled_circuit=pickle.dumps(circuit), gates=gates, **request)
    return [(adapter, job, adapter.convert(replace(job, settings=settings))) for settings in adapter.settings(job)]


def time_family(name, sizes):
    cells, rivals = [], (QulacsAdapter(), QsimAdapter(), AerAdapter())
    for qubits in sizes:
        circuit = (STANDARD | OTHERS)[name](qubits, np.random.default_rng(qubits))
        programs = [program for adapter in rivals for program in programs_of(adapter, circuit)]
        calls = partial(ql.run, circuit, statevector=True), *(call for _, _, call in programs)
        (ours, *theirs), (result, *outputs) = least(*calls)
        best = dict.fromkeys(rivals, inf)
        for (adapter, job, _), seconds, output in zip(programs, theirs, outputs, strict=True):
            assert abs(np.vdot(adapter.read(output, job).statevector, result.statevector)) > 1 - 1e-3
            best[adapter] = min(best[adapter], seconds)
        cells.append(f"{ours * 1e6:,.0f} µs: " + ", ".join(f"{seconds / ours:.2f}x" for seconds in best.values()))
    row(name, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("energies", "shots", "families"))
    parser.add_argument("--qubits", type=int, nargs="+", default=[4, 6, 8, 10, 12, 14])
    parser.add_argument("--families", nargs="+", choices=list(STANDARD | OTHERS), default=list(STANDARD))
    options = parser.parse_args()
    if options.part == "energies":
        row("Qubits, beside Qulacs", "One call", *(f"A set of {size:,}" for size in BATCHES), "A new circuit's state")
        for qubits in options.qubits:
            time_energies(qubits)
    elif options.part == "shots":
        row("Qubits", "Shots", "Time", "Beside Aer")
        for qubits in options.qubits:
            time_shots(qubits)
    else:
        row("Beside Qulacs, qsim and Aer", *options.qubits)
        for name in options.families:
            time_family(name, options.qubits)


if __name__ == "__main__":
    main()
