"""The recorded cases, and their digests. This folder uses no circuit of other tests, whose edits would change them."""

import hashlib
import json
import re
from functools import partial
from math import pi
from pathlib import Path

import numpy as np
import stim
from digests import clifford_circuits as clifford
from digests import gate_circuits as gates
from digests import stim_texts
from digests.draws import Draws
from paths import lanes_off
from qiskit.circuit import library
from qiskit.quantum_info import SparsePauliOp

import qlockstep as ql

RECORD = Path(__file__).with_name("digests.json")
_DIGITS = 16


def digests():
    """For each case, how it ran in words, and then a digest of its outputs and of the qubits of its regions.

    Most cases are small, so that they are quick. They run once as large ones do, and then as a user's would. The second
    line is kept under "lanes/" where it differs.
    """
    with lanes_off():
        lines = _lines(_gates, _dynamic, _strategies, _compiled, _gradients, _clifford, _stim, _faults, _noise, _mbqc)
        lines |= _lines(_mps)
    lines |= _lines(_rotations)
    again = _lines(_gates, _dynamic, _strategies, _compiled, _gradients, _clifford, _noise, _mbqc)
    return lines | {f"lanes/{name}": line for name, line in again.items() if line != lines[name]}


def _lines(*families):
    lines = {}
    for family in families:
        for name, output in family():
            assert name not in lines
            lines[name] = " ".join([*_words(output), _digest(output)])
    return lines


def _words(output):
    result = output[-1] if isinstance(output, list) else output
    if not isinstance(result, ql.Result):
        return []
    return [result.plan.strategy, *sorted({region.engine for region in result.plan.regions})]


def _digest(output):
    return hashlib.sha256(json.dumps(_plain(output)).encode()).hexdigest()[:_DIGITS]


def _plain(output):
    match output:
        case ql.Result(plan=plan):
            regions = [(region.engine, region.qubits) for region in plan.regions]
            outputs = [output.counts, output.expectations, output.statevector]
            outputs += (
                own for own in (output.standard_errors, output.density_matrix, output.gradients) if own is not None
            )
            return _plain([plan.strategy, regions, output.seed, *outputs])
        case np.ndarray():
            little = output.astype(output.dtype.newbyteorder("<"))
            return [output.dtype.name, output.shape, hashlib.sha256(little.tobytes()).hexdigest()]
        case dict():
            return list(output.items())
        case list() | tuple():
            return list(map(_plain, output))
    return output


def _draws(name):
    """Each case has a stream of its own, so adding one changes no other."""
    return Draws(int(_digest(name), 16))


def _in_both_precisions(name, run, **request):
    for precision in ("double", "single"):
        yield f"{name}/{precision}", run(precision=precision, **{"seed": 7} | request)


def _all_outputs(name, circuit, qubits=None, **request):
    observables = gates.observables(_draws(name), qubits or circuit.num_qubits)
    request = {"shots": 200, "observables": observables, "statevector": True} | request
    return _in_both_precisions(name, partial(ql.run, circuit), **request)


def _gates():
    for name in gates.STANDARD_GATES:
        draws = _draws(name)
        circuit = gates.scattered(draws, [gates.standard_gate(name, draws) for _ in range(4)])
        yield from _all_outputs(f"gate/{name}", circuit)
    lists = {
        "controls": gates.controls,
        "open_controls": gates.open_controls,
        "diagonals": gates.diagonals,
        "inverses": gates.inverses,
        "evolutions": gates.evolutions,
        "integer_powers": partial(gates.powers, exponents=(0, 3, -2, 11)),
        "fractional_powers": partial(gates.powers, exponents=(0.5, -1.3)),
        "huge_power": lambda draws: gates.powers(draws, (100_001,))[:7],
    }
    for qubits in (1, 2, 3):
        lists[f"matrices_{qubits}"] = partial(gates.matrices, qubits=qubits)
        lists[f"inexact_matrices_{qubits}"] = partial(gates.matrices, qubits=qubits, error=1e-9)
    for name, make in lists.items():
        draws = _draws(name)
        yield from _all_outputs(name, gates.scattered(draws, make(draws)))
    yield from _all_outputs("initialize", gates.initialized(_draws("initialize")))
    yield from _all_outputs("qasm2", gates.QASM2, 5)
    yield from _all_outputs("qasm3", gates.QASM3, 5, parameters={"theta": 0.37})
    for qubits in (1, 2, 3):
        yield from _all_outputs(f"narrow/{qubits}", gates.layered(_draws(qubits), qubits, 4))
    for qubits in (15, 16, 17):
        yield from _all_outputs(f"wide/{qubits}", gates.mixed(_draws(qubits), qubits, 250), shots=3000)
    for qubits in (13, 19):
        yield from _all_outputs(f"wide/rotations/{qubits}", gates.pauli_rotations(_draws(qubits), qubits))
    circuit = gates.layered(_draws("requests"), 9, 4)
    complex_sum = SparsePauliOp(["XIIZIIIIY", "IIZZIIIII"], [0.5 + 2j, -1j])
    yield from _all_outputs("complex_coefficients", circuit, observables=[complex_sum])
    yield from _all_outputs("long_seed", circuit, seed=2**80 + 1)
    yield from _all_outputs("many_shots", circuit, shots=100_000)


def _dynamic():
    on_dense = {"statevector": False, "engine": "dense"}
    for kind in ("if", "switch", "while", "for", "reset", "store"):
        circuit = gates.dynamic(_draws(kind), kind)
        yield from _all_outputs(f"dynamic/{kind}", circuit, **on_dense)
        yield from _all_outputs(f"dynamic/{kind}/counts", circuit, observables=None, **on_dense)
    yield from _all_outputs("dynamic/wide", gates.dynamic(_draws("wide"), "for", 15), statevector=False)
    yield from _all_outputs("dynamic/qasm2", gates.QASM2_DYNAMIC, 5, **on_dense)
    yield from _all_outputs("dynamic/qasm3", gates.QASM3_DYNAMIC, 4, statevector=False)


def _strategies():
    alone = {"shots": 0, "statevector": False}
    groups = gates.in_groups(_draws("groups"), (9, 1, 12, 7, 2))
    yield from _all_outputs("groups/counts", groups, observables=None, statevector=False)
    yield from _all_outputs("groups/expectations", groups, **alone)
    yield from _all_outputs("groups/counts_and_expectations", groups, statevector=False)
    yield from _all_outputs("groups/statevector", gates.in_groups(_draws("tensor"), (9, 8), 16))
    branching = gates.dynamic(_draws("branching"), "switch").tensor(gates.in_groups(_draws("beside"), (10, 10)))
    yield from _all_outputs("groups/dynamic", branching, statevector=False)
    yield from _all_outputs("cones/chain", gates.layered(_draws("chain"), 40, 4), **alone)
    measured = gates.layered(_draws("measured"), 24, 3)
    measured.reset([5, 17])
    measured.compose(gates.layered(_draws("after"), 24, 2), inplace=True)
    yield from _all_outputs("cones/resets", measured, **alone)
    ring = gates.ansatz(36, 2)
    yield from _all_outputs("cut/ring", ring, parameters=_draws("ring").angles(ring.num_parameters), **alone)
    bridges = {name: gates.standard_gate(name, _draws(name)) for name in ("cz", "cry", "rxx", "swap")}
    for name, bridge in (bridges | {"unitary": library.UnitaryGate(_draws("bridge").unitary(2))}).items():
        yield from _all_outputs(f"cut/{name}", gates.bridged(_draws(name), 12, bridge), **alone)


def _compiled():
    for qubits, layers in ((6, 2), (14, 2), (30, 1)):
        draws, circuit = _draws(f"ansatz {qubits}"), gates.ansatz(qubits, layers)
        compiled, sets = ql.compile(circuit), [draws.angles(circuit.num_parameters) for _ in range(4)]
        sweep = partial(compiled.sweep, sets)
        request = {"observables": gates.observables(draws, qubits)}
        yield from _in_both_precisions(f"sweep/{qubits}/expectations", sweep, **request)
        if qubits < 30:
            request |= {"shots": 100, "statevector": True}
            yield from _in_both_precisions(f"sweep/{qubits}/all", sweep, **request)
        yield from _in_both_precisions(f"compiled/{qubits}", compiled.run, parameters=sets[2], **request)
    yield from _in_both_precisions("sweep/qasm3", partial(ql.compile(gates.QASM3).sweep, [[0.1], [2.0]]), shots=100)
    draws, circuit = _draws("quarter turns"), gates.ansatz(30, 1)
    sets = [[draws.below(4) * pi / 2 for _ in circuit.parameters] for _ in range(2)]
    yield "sweep/clifford_angles", ql.compile(circuit).sweep(sets, shots=100, seed=7)
    yield "compiled/stim", ql.compile(stim.Circuit(stim_texts.CORNERS)).run(shots=100, seed=7)


def _gradients():
    sizes = {"lanes": (5, 2), "tiles": (15, 4), "cones": (30, 1), "density": (4, 2)}
    for name, (qubits, layers) in sizes.items():
        draws, circuit = _draws(f"gradients {name}"), gates.ansatz(qubits, layers)
        run = partial(ql.run, circuit, gradients=True, engine="density" if name == "density" else "auto")
        terms = [("ZX", [1, 9], 0.5), ("YY", [1, 2], -1), ("X", [12], 2)]
        observables = (
            [SparsePauliOp.from_sparse_list(terms, qubits)] if qubits > 15 else gates.observables(draws, qubits)
        )
        request = {"parameters": draws.angles(circuit.num_parameters), "observables": observables}
        yield from _in_both_precisions(f"gradients/{name}", run, **request)


def _clifford():
    makers = {
        "gates": lambda draws, qubits: clifford.scrambled(draws, clifford.named_gates(draws) * 3, qubits),
        "angles": lambda draws, qubits: clifford.scrambled(draws, clifford.rotations(draws), qubits),
        "matrices": lambda draws, qubits: clifford.scrambled(draws, clifford.matrices() * 3, qubits),
        "prepared": clifford.prepared,
        "feedback": clifford.with_feedback,
    }
    for name, make in makers.items():
        yield f"clifford/{name}/auto", ql.run(make(_draws(name), 40), shots=1100, seed=7)
        yield f"clifford/{name}/frames", ql.run(make(_draws(name), 12), shots=1100, seed=7, engine="frames")
    circuits = {"qasm2": clifford.QASM2, "qasm3": clifford.QASM3, "remeasured": clifford.one_qubit_measured_often()}
    between = {"nothing": None, "h": library.HGate(), "id": library.IGate()}
    between |= {"rz_0": library.RZGate(0), "rx_2pi": library.RXGate(2 * pi), "u_0": library.UGate(0, 0, 0)}
    circuits |= {f"measurements/{name}": clifford.many_measurements(gate) for name, gate in between.items()}
    for name, circuit in circuits.items():
        for engine in ("auto", "frames"):
            yield f"clifford/{name}/{engine}", ql.run(circuit, shots=100, seed=7, engine=engine)
    beside = clifford.beside_a_dense_group(_draws("beside"))
    yield from _in_both_precisions("clifford/beside_dense", partial(ql.run, beside), shots=300)


def _stim():
    texts = stim_texts.CODES | {"corners": stim_texts.CORNERS, "no_measurement": stim_texts.NO_MEASUREMENT}
    texts |= {f"random_{index}": stim_texts.random_text(Draws(index)) for index in range(8)}
    for name, text in texts.items():
        circuit, draws = stim.Circuit(text), _draws(name)
        yield f"stim/{name}/run", ql.run(circuit, shots=1100, seed=7)
        sampler = ql.frames.compile_sampler(circuit, seed=7)
        flips = ql.frames.compile_sampler(text, seed=2**70, skip_reference_sample=True).sample(100)
        yield f"stim/{name}/measurements", [sampler.sample(700), sampler.sample(1500, bit_packed=True), flips]
        sampler = ql.frames.compile_detector_sampler(circuit, seed=7)
        first = sampler.sample(700, append_observables=True)
        yield f"stim/{name}/detectors", [first, sampler.sample(1500, separate_observables=True, bit_packed=True)]
        start = [[[draws.below(2) for _ in range(circuit.num_qubits)] for _ in range(20)] for _ in "xz"]
        ends = [ql.frames.trajectories(circuit, 1100, seed=7)]
        ends.append(ql.frames.trajectories(circuit, 20, initial_frames=tuple(start), seed=8))
        yield f"stim/{name}/trajectories", [(end.x, end.z, end.flips) for end in ends]


def _faults():
    for name, text in stim_texts.CODES.items():
        rare = re.sub(r"((?:ERROR|DEPOLARIZE.)\()[^)]*", r"\g<1>0.0002", text)
        sampler = ql.frames.compile_detector_sampler(rare, seed=7)
        tables = [sampler.sample(1500, append_observables=True, faults=faults) for faults in (None, 3)]
        yield f"faults/{name}", [*tables, sampler.count(9000).flips, sampler.fault_probabilities()]
    model = "error(0.4) D0 L0 \n repeat 40 { \n error(0.01) D0 D1 \n error(0.002) D1 L1 \n shift_detectors 1 \n }"
    sampler = ql.frames.compile_dem_sampler(model, seed=7)
    yield "faults/model", [sampler.sample(1500, return_errors=True, faults=faults) for faults in (None, 3)]


def _rotations():
    for name, text in stim_texts.CODES.items():
        tilted = re.sub(r"(?m)^ *CX( [0-9 ]+)$", r"\g<0>\nR_Z(0.03)\1", text)
        tilted = "R_Y(0.1) 1 \n T 1 \n" + tilted.replace("TICK", "U3(0.1, 0.2, 0.3) 1", 2)
        sampler = ql.frames.compile_detector_sampler(tilted, seed=7)
        tables = [sampler.sample(1100, append_observables=True, faults=faults) for faults in (None, 2)]
        yield f"rotations/{name}", [*tables, ql.frames.compile_sampler(tilted, seed=7).sample(100)]
    draws = _draws("rotations")
    circuit = gates.layered(draws, 3, 1)
    request = {"shots": 1100, "observables": gates.observables(draws, 3), "engine": "near_clifford"}
    yield "rotations/run", ql.run(circuit, seed=7, **request)


def _noise():
    model = Path(__file__).with_name("noise.json")
    circuits = {kind: gates.dynamic(_draws(kind), kind) for kind in ("if", "switch", "while", "for", "reset", "store")}
    for name, circuit in (circuits | {"layered": gates.layered(_draws("noisy"), 7, 4)}).items():
        request = {"noise": model, "statevector": False}
        yield from _all_outputs(f"density/{name}", circuit, engine="density", density_matrix=[2, 0], **request)
        yield from _all_outputs(f"trajectories/{name}", circuit, engine="trajectories", trajectories=50, **request)
        counts_alone = request | {"observables": None, "engine": "trajectories"}
        yield from _all_outputs(f"trajectories/{name}/counts", circuit, **counts_alone)
    yield from _all_outputs("trajectories/wide", gates.layered(_draws("wide"), 15, 3), trajectories=20, **request)


def _mps():
    circuit = gates.mixed(_draws("mps"), 10, 80)
    for name, cuts in {"exact": {}, "max_bond": {"max_bond": 5}, "cutoff": {"cutoff": 1e-3}}.items():
        yield from _all_outputs(f"mps/{name}", circuit, engine="mps", density_matrix=[7, 2], **cuts)
    for kind in ("if", "while"):
        circuit, request = gates.dynamic(_draws(kind), kind), {"engine": "mps", "statevector": False}
        yield from _all_outputs(f"mps/{kind}", circuit, **request)
        request |= {"noise": Path(__file__).with_name("noise.json"), "shots": 50, "trajectories": 20}
        yield from _all_outputs(f"mps/noisy_{kind}", circuit, **request)
    yield "mps/auto", ql.run(gates.layered(_draws("chain"), 70, 2), shots=300, seed=7)


def _mbqc():
    # The pattern's angles pass through libm, but a last digit is most unlikely to move a shot.
    pattern = ql.mbqc.compile_circuit(gates.layered(_draws("mbqc"), 3, 2))
    yield "mbqc/sample", ql.mbqc.sample(pattern, 500, seed=7)
