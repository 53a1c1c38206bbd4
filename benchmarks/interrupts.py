"""The longest that Ctrl-C would wait in each kind of job: a timer signals every 10 ms, and the gaps are measured."""

import signal
import sys
import time

import numpy as np
import stim
from qiskit import QuantumCircuit, qasm2, qasm3, transpile
from qiskit.circuit.library import PauliEvolutionGate, efficient_su2, quantum_volume
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp

import qlockstep as ql
from qlockstep.interop.qiskit import Sampler

SECONDS = 6


def ansatz(qubits, layers):
    circuit = efficient_su2(qubits, reps=layers, entanglement="linear")
    return circuit.assign_parameters(np.random.default_rng(1).uniform(0, 6, circuit.num_parameters))


def code(distance, p=0.001):
    return stim.Circuit.generated(
        "surface_code:rotated_memory_z", distance=distance, rounds=distance, after_clifford_depolarization=p
    )


def noisy(qubits, layers, **request):
    device = GenericBackendV2(qubits, seed=1)
    return ql.run, transpile(ansatz(qubits, layers), device, optimization_level=0), {"noise": device, **request}


def evolution():
    circuit = ansatz(24, 1)
    terms = [(letters, [qubit, qubit + 1], 1) for qubit in range(23) for letters in ("XX", "ZY")]
    circuit.append(PauliEvolutionGate(SparsePauliOp.from_sparse_list(terms, 24), 3), range(24))
    return circuit


def gradient(qubits):
    circuit = efficient_su2(qubits, reps=20)
    return ql.run, circuit, {"parameters": [1] * circuit.num_parameters, "observables": "Z" * qubits, "gradients": True}


def coin():
    circuit = QuantumCircuit(1)
    circuit.h(0)
    return circuit.measure_all(inplace=False)


def sampled(compile_, shots):
    return lambda circuit: compile_(circuit).sample(shots, bit_packed=True)


# Each makes a function, its circuit and its keywords.
JOBS = {
    "dense": lambda: (ql.run, quantum_volume(28, seed=1), {"shots": 1000}),
    "many keys": lambda: (ql.run, ansatz(24, 2), {"shots": 10**7, "engine": "dense"}),
    "marginals": lambda: (ql.run, ansatz(26, 1), {"probabilities": True, "density_matrix": list(range(8))}),
    "evolution": lambda: (ql.run, evolution(), {"observables": "Z" * 24}),
    "gradient": lambda: gradient(24),
    "sweep": lambda: (
        lambda it: ql.compile(it).sweep(np.ones((10**6, it.num_parameters)), observables="Z" * 8),
        efficient_su2(8),
        {},
    ),
    "density": lambda: noisy(13, 10, observables="Z" * 13, engine="density"),
    "trajectories": lambda: noisy(22, 5, shots=1000, engine="trajectories"),
    "lanes": lambda: noisy(6, 5, shots=10**8, engine="trajectories"),
    "mps, large bonds": lambda: (ql.run, ansatz(40, 30), {"shots": 10, "engine": "mps", "max_bond": 1024}),
    "mps, many qubits": lambda: (ql.run, ansatz(3000, 2), {"shots": 10**5, "engine": "mps"}),
    "near_clifford, large state": lambda: (ql.run, ansatz(25, 60), {"shots": 10, "engine": "near_clifford"}),
    "near_clifford, many qubits": lambda: (sampled(ql.frames.compile_sampler, 10**4), f"H 1\nT 1\n{code(35)}", {}),
    "reference run": lambda: (sampled(ql.frames.compile_sampler, 1), "REPEAT 100000000000 {\nH 0\nS 0\n}\nM 0", {}),
    "frames": lambda: (sampled(ql.frames.compile_detector_sampler, 10**4), code(81), {}),
    "rare faults": lambda: (lambda it: ql.frames.compile_detector_sampler(it).count(10**10), code(51, 1e-5), {}),
    "error model": lambda: (sampled(ql.frames.compile_dem_sampler, 10**5), code(35).detector_error_model(), {}),
    "single shots": lambda: (lambda it: Sampler().run([it], shots=2 * 10**8), coin(), {}),
    "Qiskit circuit": lambda: (ql.run, ansatz(16, 20_000), {"shots": 1}),
    "OpenQASM 2": lambda: (ql.run, qasm2.dumps(ansatz(16, 20_000)), {"shots": 1}),
    "OpenQASM 3": lambda: (ql.run, qasm3.dumps(ansatz(16, 2000)), {"shots": 1}),
}


def longest_gap(call, circuit, options):
    ticks = [time.monotonic()]

    def tick(*_):
        ticks.append(time.monotonic())
        if ticks[-1] > ticks[0] + SECONDS:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        call(circuit, **options)
    except KeyboardInterrupt:
        pass
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return np.diff([*ticks, time.monotonic()]).max()


if __name__ == "__main__":
    for name in sys.argv[1:] or JOBS:
        print(f"{name}: {longest_gap(*JOBS[name]()):.2f} s", flush=True)
