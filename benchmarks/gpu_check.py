"""Checks the CUDA backend on a real GPU, and times it. Fails with no GPU, or if any bit differs from the CPU's."""

import argparse
import hashlib
import sys
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
from clock import best_seconds
from gpu_check_frames import check_frames
from qiskit import QuantumCircuit, transpile
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import random_unitary

import qlockstep as ql
from qlockstep.bench.families.gates import OTHERS, STANDARD, random_grid
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.engines.lanes import limits
from qlockstep.engines.tiles.cuda import CudaState, device_bytes
from qlockstep.hardware import find_gpu, free_memory
from qlockstep.kernels import _native

PRECISIONS = ("single", "double")


def largest_state(precision, limit, states=1):
    """The most qubits, up to a limit, of which the device holds some states and the host one."""
    single, qubits = precision == "single", limit
    on_device, on_host = find_gpu().free_memory(), 0.8 * free_memory()
    while states * device_bytes(qubits, single) > on_device or (8 if single else 16) << qubits > on_host:
        qubits -= 1
    return qubits


def wide_gates(qubits, rng):
    circuit = random_grid(qubits, rng)
    for width in range(1, 7):
        circuit.unitary(random_unitary(2**width, seed=rng), rng.permutation(qubits)[:width].tolist())
    circuit.mcx(list(range(1, qubits)), 0)
    return circuit


def dynamic(qubits, rng):
    circuit = QuantumCircuit(qubits, qubits).compose(random_grid(qubits, rng))
    circuit.measure(1, 0)
    with circuit.if_test((0, 1)):
        circuit.h(2)
    circuit.initialize([0.6, 0, 0, 0.8j], [qubits - 1, 3])
    circuit.cx(3, 4)
    circuit.measure(range(2, qubits), range(2, qubits))
    return circuit


def many_outcomes(qubits, rng):
    """Each shot takes a way of its own, and so a lane."""
    circuit = QuantumCircuit(qubits, 10)
    for clbit in range(10):
        circuit.ry(rng.uniform(1, 2), range(qubits))
        circuit.cx(range(qubits - 1), range(1, qubits))
        circuit.measure(clbit % qubits, clbit)
    return circuit


def outputs(circuit, observables, precision, backend):
    """A digest stands for the state, so that the host never holds two."""
    request = {"shots": 1000, "observables": observables, "statevector": not circuit.num_clbits}
    result = ql.run(circuit, seed=1, precision=precision, backend=backend, engine="dense", **request)
    if backend not in {region.backend for region in result.plan.regions}:
        sys.exit(f"FAILED: nothing ran on {backend}.\n{result.plan}")
    digest = None if result.statevector is None else hashlib.sha256(result.statevector).digest()
    return digest, result.counts, result.expectations


def check_same_bits(limit):
    print("Same bits as the CPU")
    rng = np.random.default_rng(1)
    families = STANDARD | OTHERS | {"wide_gates": wide_gates, "dynamic": dynamic}
    for precision in PRECISIONS:
        largest = largest_state(precision, limit)
        cases = [(name, qubits) for qubits in (8, 16, 22) if qubits <= largest for name in families]
        cases += [("random_grid", qubits) for qubits in sorted({min(26, largest), largest})]
        for name, qubits in cases:
            circuit = families[name](qubits, rng)
            observables = ["".join(rng.choice(list("IIIXYZ"), qubits)) for _ in range(3)]
            cpu, cuda = (outputs(circuit, observables, precision, backend) for backend in ("cpu", "cuda"))
            if cpu[:2] != cuda[:2] or not abs(cpu[2] - cuda[2]).max() <= 1e-12:
                sys.exit(f"FAILED: {name} on {qubits} qubits in {precision} precision differs from the CPU.")
        print(f"  {precision}: {len(cases)} circuits of up to {largest} qubits agree", flush=True)


def check_lanes(limit):
    print("Same bits as the CPU in flat programs")
    rng = np.random.default_rng(2)
    for qubits in (width for width in (3, 8, 12) if width <= limit):
        for name, family in STANDARD.items():
            circuit, observables = family(qubits, rng), ["".join(rng.choice(list("IXYZ"), qubits))]
            cpu, cuda = (outputs(circuit, observables, "double", backend) for backend in ("cpu", "cuda"))
            if cpu != cuda:
                sys.exit(f"FAILED: the flat program of {name} on {qubits} qubits differs from the CPU.")
        device, circuit = GenericBackendV2(qubits, seed=1), many_outcomes(qubits, rng)
        noisy = transpile(circuit, device, seed_transpiler=1)
        for own, request in ((circuit, {"engine": "dense"}), (noisy, {"engine": "trajectories", "noise": device})):
            cpu, cuda = (ql.run(own, shots=40, seed=1, backend=backend, **request) for backend in ("cpu", "cuda"))
            if cpu.counts != cuda.counts:
                sys.exit(f"FAILED: the shots of {request['engine']} on {qubits} qubits differ from the CPU's.")
        print(f"  {qubits} qubits agree", flush=True)


def check_noise(limit):
    """With relaxation and depolarizing noise, which takes every path of both engines."""
    print("Same bits as the CPU under noise")
    for engine, widths in (("density", (3, 7, 12)), ("trajectories", (3, 12, 20))):
        for qubits in (width for width in widths if width * (2 if engine == "density" else 1) <= limit):
            device = GenericBackendV2(qubits, seed=1)
            circuit = transpile(random_grid(qubits, np.random.default_rng(qubits)), device, seed_transpiler=1)
            request = {"shots": 20, "observables": "Z" * qubits, "trajectories": 5, "engine": engine, "seed": 1}
            for precision in PRECISIONS:
                cpu, cuda = (
                    ql.run(circuit, noise=device, precision=precision, backend=backend, **request)
                    for backend in ("cpu", "cuda")
                )
                if (cpu.counts, cpu.expectations) != (cuda.counts, cuda.expectations):
                    sys.exit(f"FAILED: {engine} on {qubits} qubits in {precision} precision differs from the CPU.")
            print(f"  {engine}: {qubits} qubits agree", flush=True)


def report_bandwidth(limit):
    qubits = largest_state("single", min(limit, 30), states=2)
    state = CudaState.zero(qubits, qubits, True, "scalar", 1)
    gpu, other = state.device.gpu, state.copy()
    copy_seconds = best_seconds(lambda: (gpu.copy(other.device.memory, state.device.memory), gpu.synchronize()))
    print(f"Share of copy bandwidth ({16 * 2**qubits / copy_seconds / 1e9:.0f} GB/s), {qubits} qubits, single")
    matrix = np.ascontiguousarray(random_unitary(4, seed=1).data)
    for name, gates in {
        "3 rotations, low qubits": [Gate(GateKind.RY, (qubit,), (1.0,)) for qubit in range(3)],
        "3 rotations, high qubits": [Gate(GateKind.RY, (qubits - 1 - qubit,), (1.0,)) for qubit in range(3)],
        "a two-qubit matrix": [Gate(GateKind.MATRIX, (5, qubits - 1), matrix)],
    }.items():
        program = _native.compile_gates(gates, range(qubits), qubits, 2**qubits - 1, True)
        print(f"  {name}: {copy_seconds / best_seconds(state.run, program, None):.0%}", flush=True)


def aer_gpu_seconds(circuit, observable):
    """None unless Aer is installed with its GPU support."""
    if find_spec("qiskit_aer") is None:
        return None
    from qiskit.quantum_info import Pauli
    from qiskit_aer import AerSimulator

    if "GPU" not in AerSimulator().available_devices():
        return None
    saving = circuit.copy()
    saving.save_expectation_value(Pauli(observable), saving.qubits)
    simulator = AerSimulator(method="statevector", device="GPU", precision="single")
    return best_seconds(lambda: simulator.run(saving, shots=1).result().data()["expectation_value"])


def lightning_gpu_seconds(circuit, observable):
    """None unless lightning.gpu is installed."""
    if find_spec("pennylane_lightning") is None or find_spec("pennylane_lightning.lightning_gpu_ops") is None:
        return None
    import pennylane as qml

    gates = {"u": qml.U3, "cz": qml.CZ}
    steps = [gates[step.name](*step.params, wires=[circuit.find_bit(q).index for q in step.qubits]) for step in circuit]
    tape = qml.tape.QuantumScript(steps, [qml.expval(qml.pauli.string_to_pauli_word(observable[::-1]))])
    return best_seconds(qml.device("lightning.gpu", wires=circuit.num_qubits, c_dtype=np.complex64).execute, tape)


def report_times(limit):
    print("random_grid, single, one expectation on all qubits; rivals are listed if installed")
    crossover, largest = None, largest_state("single", min(limit, 30))
    for qubits in range(10 + largest % 2, largest + 1, 2):
        circuit, observable = random_grid(qubits, np.random.default_rng(qubits)), "Z" * qubits
        cpu, cuda = (
            best_seconds(ql.run, circuit, observables=observable, precision="single", backend=backend)
            for backend in ("cpu", "cuda")
        )
        crossover = (crossover or qubits) if cuda < cpu else None
        rivals = {"Aer": aer_gpu_seconds(circuit, observable), "Lightning": lightning_gpu_seconds(circuit, observable)}
        ratios = [f"{seconds / cuda:.2f}x {name}" for name, seconds in ({"the CPU": cpu} | rivals).items() if seconds]
        print(f"  {qubits} qubits: {cuda:.4f} s, {', '.join(ratios)}", flush=True)
    print(f"Crossover: the GPU leads from {crossover} qubits" if crossover else "Crossover: the GPU never leads")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-qubits", type=int, default=40, help="default: as many as fit")
    parser.add_argument("--engine", choices=("dense", "frames"), help="default: both")
    parser.add_argument("--max-distance", type=int, default=25, help="of the codes that the frames engine samples")
    options = parser.parse_args(arguments)
    limit = options.max_qubits
    try:
        gpu = find_gpu()
        print(f"{gpu.name}, sm_{gpu.compute_capability}, {gpu.free_memory() / 2**30:.1f} GiB free")
        if options.engine != "frames":
            # Small circuits are to check the tile kernels too, and would take flat programs.
            with patch.multiple(limits, MAX_QUBITS=-1, MAX_SHOT_QUBITS=-1):
                check_same_bits(limit)
                check_noise(limit)
            check_lanes(limit)
            report_bandwidth(limit)
            report_times(limit)
        if options.engine != "dense":
            check_frames(options.max_distance)
    except ql.QlockstepError as error:
        sys.exit(f"FAILED: {error}")


if __name__ == "__main__":
    main()
