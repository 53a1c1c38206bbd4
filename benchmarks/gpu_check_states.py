"""The part of gpu_check.py that checks and times the engines that hold amplitudes."""

import hashlib
import sys
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
from clock import best_seconds
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import PauliEvolutionGate, efficient_su2, quantum_volume
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp, random_statevector, random_unitary

import qlockstep as ql
from qlockstep.bench.families.gates import OTHERS, STANDARD, random_grid
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.engines.lanes import limits
from qlockstep.engines.tiles.cuda import CudaState, device_bytes
from qlockstep.engines.tiles.split.slices import CpuSlice, CudaSlice
from qlockstep.hardware import find_gpu, free_memory
from qlockstep.kernels import _native

PRECISIONS = ("single", "double")
# Small circuits are to check the tile kernels too, and would take flat programs.
in_tiles = patch.multiple(limits, MAX_QUBITS=-1, MAX_SHOT_QUBITS=-1)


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
        sys.exit(f"nothing ran on {backend}.\n{result.plan}")
    digest = None if result.statevector is None else hashlib.sha256(result.statevector).digest()
    return digest, result.counts, result.expectations


@in_tiles
def check_same_bits(limit, precision):
    rng = np.random.default_rng(1)
    families = STANDARD | OTHERS | {"wide_gates": wide_gates, "dynamic": dynamic}
    largest = largest_state(precision, limit)
    cases = [(name, qubits) for qubits in (8, 16, 22) if qubits <= largest for name in families]
    cases += [("random_grid", qubits) for qubits in sorted({min(26, largest), largest})]
    for name, qubits in cases:
        compare(name, families[name](qubits, rng), precision, rng)
    print(f"  {len(cases)} circuits of up to {largest} qubits agree")


def compare(name, circuit, precision, rng):
    observables = ["".join(rng.choice(list("IIIXYZ"), circuit.num_qubits)) for _ in range(3)]
    cpu, cuda = (outputs(circuit, observables, precision, backend) for backend in ("cpu", "cuda"))
    if cpu[:2] != cuda[:2] or not abs(cpu[2] - cuda[2]).max() <= 1e-12:
        sys.exit(f"{name} on {circuit.num_qubits} qubits in {precision} precision differs from the CPU.")


@in_tiles
def check_small_shared_memory(limit):
    """With 64 KiB registers hold half of a tile, and with 32 KiB a pass is resumed over several launches."""
    gpu, rng, qubits = find_gpu(), np.random.default_rng(3), max(min(limit, 22), 15)
    for size in (64 << 10, 32 << 10):
        gpu.shared_bytes = min(gpu.shared_bytes, size)
        for precision in PRECISIONS:
            circuit = quantum_volume(qubits, depth=qubits - 12, seed=rng)
            compare(f"With {size >> 10} KiB, quantum volume", circuit, precision, rng)
        print(f"  {size >> 10} KiB: {qubits} qubits agree")


def check_exchanges(limit):
    """What a rank does to its slice between passes, which needs no MPI."""
    qubits, rng = min(limit, 22), np.random.default_rng(4)
    start, positions = random_statevector(2**qubits, seed=rng).data, rng.permutation(qubits).tolist()
    sent = 2**qubits - 1 - 0b10010
    for dtype in (np.complex64, np.complex128):
        ends = []
        for kind in (CpuSlice, CudaSlice):
            part = kind.zero(qubits, qubits, dtype is np.complex64, "scalar", 1)
            part.unpack(0, 2**qubits - 1, start.astype(dtype))
            message = part.packed(0b10, sent, np.empty(2 ** (qubits - 2), dtype)).copy()
            part.unpack(0b10000, sent, message)
            part.permute(positions)
            part.rescale(0.7)
            shots = (sampler := part.sampler()).draw([0.4, sampler.total], 1, 2**qubits - 1, 1000, 1, 0)
            ends.append([it.tobytes() for it in (message, part.block_weights(3), shots, part.on_host().amplitudes)])
        # Each backend has random vectors of its own for these, so they can be held only to being linear.
        overlaps = part.random_overlaps()
        part.rescale(0.5)
        if ends[0] != ends[1] or not overlaps.all() or not np.array_equal(overlaps, 2 * part.random_overlaps()):
            sys.exit(f"A slice of {qubits} qubits in {dtype.__name__} differs from the CPU's.")
    print(f"  slices of {qubits} qubits agree")


@in_tiles
def check_gradients(limit):
    """With an evolution, and with single amplitudes, which have kernels of their own."""
    for qubits in sorted({min(limit, width) for width in (6, 14, 22)}):
        circuit, rng = efficient_su2(qubits, reps=2, entanglement="linear"), np.random.default_rng(qubits)
        hamiltonian = SparsePauliOp(["X" * qubits, "Z" + "I" * (qubits - 2) + "X"], [0.3, 0.5])
        circuit.append(PauliEvolutionGate(hamiltonian, 0.4), range(qubits))
        request = {"parameters": rng.uniform(0, 6, circuit.num_parameters), "observables": hamiltonian}
        cpu, cuda = (
            ql.run(circuit, gradients=True, amplitudes=[0, 5], engine="dense", backend=backend, **request)
            for backend in ("cpu", "cuda")
        )
        if not abs(cpu.gradients - cuda.gradients).max() <= 1e-12 or any(cpu.amplitudes != cuda.amplitudes):
            sys.exit(f"The gradient or an amplitude on {qubits} qubits differs from the CPU's.")
        print(f"  {qubits} qubits agree")


def check_lanes(limit):
    rng = np.random.default_rng(2)
    for qubits in (width for width in (3, 8, 12) if width <= limit):
        for name, family in STANDARD.items():
            circuit, observables = family(qubits, rng), ["".join(rng.choice(list("IXYZ"), qubits))]
            cpu, cuda = (outputs(circuit, observables, "double", backend) for backend in ("cpu", "cuda"))
            if cpu != cuda:
                sys.exit(f"the flat program of {name} on {qubits} qubits differs from the CPU.")
        device, circuit = GenericBackendV2(qubits, seed=1), many_outcomes(qubits, rng)
        noisy = transpile(circuit, device, seed_transpiler=1)
        for own, request in ((circuit, {"engine": "dense"}), (noisy, {"engine": "trajectories", "noise": device})):
            cpu, cuda = (ql.run(own, shots=40, seed=1, backend=backend, **request) for backend in ("cpu", "cuda"))
            if cpu.counts != cuda.counts:
                sys.exit(f"the shots of {request['engine']} on {qubits} qubits differ from the CPU's.")
        print(f"  {qubits} qubits agree")


@in_tiles
def check_noise(limit):
    """With relaxation and depolarizing noise, which takes every path of both engines."""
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
                    sys.exit(f"{engine} on {qubits} qubits in {precision} precision differs from the CPU.")
            print(f"  {engine}: {qubits} qubits agree")


def report_bandwidth(limit):
    qubits = largest_state("single", min(limit, 30), states=2)
    state = CudaState.zero(qubits, qubits, True, "scalar", 1)
    gpu, other = state.device.gpu, state.copy()
    copy_seconds = best_seconds(lambda: (gpu.copy(other.device.memory, state.device.memory), gpu.synchronize()))
    print(f"  Share of copy bandwidth ({16 * 2**qubits / copy_seconds / 1e9:.0f} GB/s), {qubits} qubits, single")
    matrix = np.ascontiguousarray(random_unitary(4, seed=1).data)
    for name, gates in {
        "3 rotations, low qubits": [Gate(GateKind.RY, (qubit,), (1.0,)) for qubit in range(3)],
        "3 rotations, high qubits": [Gate(GateKind.RY, (qubits - 1 - qubit,), (1.0,)) for qubit in range(3)],
        "a two-qubit matrix": [Gate(GateKind.MATRIX, (5, qubits - 1), matrix)],
    }.items():
        program = _native.compile_gates(gates, range(qubits), qubits, 2**qubits - 1, True)
        print(f"  {name}: {copy_seconds / best_seconds(state.run, program, None):.0%}")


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
    print("  random_grid, single, one expectation on all qubits; rivals are listed if installed")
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
        print(f"  {qubits} qubits: {cuda:.4f} s, {', '.join(ratios)}")
    print(f"  Crossover: the GPU leads from {crossover} qubits" if crossover else "  Crossover: the GPU never leads")
    counting = best_seconds(ql.run, circuit, shots=100_000, precision="single", backend="cuda")
    print(f"  {largest} qubits, 100,000 shots in place of the expectation: {counting:.4f} s")
