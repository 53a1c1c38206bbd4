"""When the engine is chosen, how it orders the qubits, and where it stops."""

import os
import signal

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import CouplingMap
from sample_circuits import many_outcomes
from wide_circuits import brickwork, kicked, line, on, quantum_volume, w_state

import qlockstep as ql


def engines(circuit, **request):
    return {region.engine for region in ql.plan(circuit, **{"shots": 10, "memory_limit": 2**60} | request).regions}


def work(circuit):
    return ql.plan(circuit, shots=10, engine="mps").regions[0].work


def test_it_is_chosen_for_what_no_other_engine_does_well():
    assert engines(w_state(32)) == {"dense"}
    assert engines(w_state(33)) == engines(w_state(33), memory_limit=2**25, threads=1) == {"mps"}
    assert engines(kicked(48, line(48), 14)) == {"dense"}
    assert engines(kicked(50, line(50), 14)) == {"mps"}
    assert engines(w_state(26), max_bond=8) == {"mps"}
    assert engines(w_state(4), max_bond=8) == engines(w_state(26), max_bond=8, statevector=True) == {"dense"}
    assert engines(kicked(100, line(100), 3), shots=0, observables=on(100, "Z", 50)) == {"dense"}
    assert engines(w_state(20).tensor(w_state(20))) == {"dense"}
    assert engines(kicked(50, line(50), 14).tensor(quantum_volume(24, 8))) == {"dense", "mps"}


@pytest.mark.parametrize("circuit", [w_state(30), kicked(36, line(36), 16, kick=0.01)], ids=["narrow", "deep"])
def test_the_advice_of_a_refusal_for_memory_works(circuit):
    with pytest.raises(ql.QlockstepError, match="choose the engine 'mps'"):
        ql.run(circuit, shots=10, memory_limit=2**30)
    assert sum(ql.run(circuit, shots=10, memory_limit=2**30, engine="mps").counts.values()) == 10


def test_a_wide_marginal_that_is_refused_for_its_density_matrix_gets_the_advice():
    request = {"probabilities": list(range(16)), "memory_limit": 2**30}
    with pytest.raises(ql.QlockstepError, match=r"density matrix .* choose the engine 'mps'"):
        ql.run(w_state(60), **request)
    assert ql.run(w_state(60), engine="mps", **request).probabilities[0] == pytest.approx(44 / 60)


def test_a_job_that_a_cluster_could_hold_is_sent_back_to_the_statevector():
    circuit = brickwork(50, 12)
    with pytest.raises(ql.QlockstepError, match=r"too entangled .* choose the engine 'dense'"):
        ql.run(circuit, shots=10)
    assert engines(circuit, engine="dense", ranks=4096) == {"dense"}


def test_two_chains_cost_what_a_ladder_costs():
    ladder = [(2 * first + leg, 2 * second + leg) for first, second in line(25) for leg in (0, 1)]
    ladder += [(2 * rung, 2 * rung + 1) for rung in range(25)]
    chains = [tuple(qubit // 2 + 25 * (qubit % 2) for qubit in edge) for edge in ladder]
    assert work(kicked(50, chains, 2)) == pytest.approx(work(kicked(50, ladder, 2)), rel=0.01)
    one = ql.run(kicked(50, ladder, 2), engine="mps", observables=on(50, "ZY", 20, 23))
    other = ql.run(kicked(50, chains, 2), engine="mps", observables=on(50, "ZY", 10, 36))
    assert other.expectations == pytest.approx(one.expectations, abs=1e-11)


def test_a_path_through_a_heavy_hex_device_costs_what_a_line_costs():
    device, path = CouplingMap.from_heavy_hex(7), [0]
    while ahead := [qubit for qubit in sorted(device.neighbors(path[-1])) if qubit not in path]:
        path.append(max(ahead, key=lambda qubit: len(device.neighbors(qubit))))
    edges = [(path[first], path[second]) for first, second in line(len(path))]
    assert len(path) > 10
    assert work(kicked(device.size(), edges, 6)) < 1.1 * work(kicked(device.size(), line(len(path)), 6))


def test_a_shuffled_lattice_gets_small_bonds():
    device = CouplingMap.from_heavy_hex(5)
    edges, names = {tuple(sorted(edge)) for edge in device}, np.random.default_rng(0).permutation(device.size())
    circuit = kicked(device.size(), [names[list(edge)].tolist() for edge in sorted(edges)], 1)
    assert ql.run(circuit, shots=10, max_bond=32).discarded_weight == 0


def test_distant_swaps_cost_nothing():
    plain, mirrored = brickwork(40, 4), brickwork(40, 4)
    mirrored.swap(range(20), range(39, 19, -1))
    assert work(mirrored) < 1.1 * work(plain)
    one, other = (ql.run(own, engine="mps", amplitudes=[index]) for own, index in ((plain, 1), (mirrored, 1 << 39)))
    assert other.amplitudes == pytest.approx(one.amplitudes, rel=1e-9, abs=0)


def test_quantum_volume_is_refused_at_a_gate_and_the_advice_works():
    with pytest.raises(ql.QlockstepError, match=r"at gate \d+ \(matrix on qubits \d+, \d+\), the bond .* max_bond="):
        ql.run(quantum_volume(70, 10), shots=10)
    assert ql.run(quantum_volume(70, 3), shots=10, max_bond=2).discarded_weight > 0.9


def test_a_state_is_stopped_before_it_passes_its_memory():
    circuit = QuantumCircuit(400).compose(brickwork(20, 10))
    circuit.compose(brickwork(400, 9), inplace=True)
    least = ql.plan(circuit, shots=1, max_bond=512).memory_bytes
    with pytest.raises(ql.QlockstepError, match=r"at gate .* with a bond of .* smaller max_bond=") as caught:
        ql.run(circuit, shots=1, max_bond=512, memory_limit=least)
    assert caught.value.needed > least


def test_a_branch_that_is_replayed_has_the_bits_of_one_that_is_copied():
    request = {"engine": "mps", "shots": 30, "seed": 1, "observables": "ZXIIZY", "max_bond": 2, "threads": 1}
    least = ql.plan(circuit := many_outcomes(6, 4), **request).memory_bytes
    copied, replayed = ql.run(circuit, **request), ql.run(circuit, memory_limit=least, **request)
    assert (copied.counts, copied.expectations.tobytes()) == (replayed.counts, replayed.expectations.tobytes())


def test_a_wide_exact_evolution_is_refused_with_its_way_out():
    terms = [(letters, [q, q + 1], 0.3) for letters in ("XX", "ZY") for q in range(11)]
    circuit = QuantumCircuit(12)
    circuit.append(PauliEvolutionGate(SparsePauliOp.from_sparse_list(terms, 12), 0.2), range(12))
    with pytest.raises(ql.QlockstepError, match="evolution='formula'"):
        ql.run(circuit, shots=1, engine="mps")
    assert ql.run(circuit, shots=1, engine="mps", evolution="formula").counts


def test_progress_moves_within_the_gates_and_ctrl_c_stops_them():
    shares = []

    def interrupt(share):
        shares.append(share)
        if share > 0:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        ql.run(brickwork(100, 30), shots=1, max_bond=128, progress=interrupt)
    assert 0 < shares[-1] < 0.9
