import itertools

import numpy as np
import pytest
import stim
from stim_circuits import SIGMAS, memory, random_circuit, sigmas_between, with_certain_parities

import qlockstep as ql
from qlockstep.errors import CircuitError


def batches_of(text, word_bits=1):
    return [list(map(str, batch)) for batch in ql.frames.partition_circuit(text, word_bits)]


def columns(operation, word_bits):
    targets = [] if operation.name == "MPAD" else operation.targets_copy()
    return {target.qubit_value // word_bits for target in targets if target.qubit_value is not None}


def test_qubits_of_one_word_wait_for_each_other():
    assert batches_of("H 0 7 8\nCX 0 16", 8) == [["H 0", "H 8"], ["H 7"], ["CX 0 16"]]
    assert batches_of("H 0 7 8\nCX 0 16") == [["H 0", "H 7", "H 8"], ["CX 0 16"]]


def test_results_keep_their_order_and_readers_wait():
    assert batches_of("H 0\nM 0 1\nCX rec[-1] 2\nH 2\nM 3\nDETECTOR rec[-3]\nMPAD 1") == [
        ["H 0"],
        ["M 0", "M 1", "M 3", "MPAD 1"],
        ["CX rec[-3] 2", "DETECTOR rec[-4]"],
        ["H 2"],
    ]


def test_a_chain_of_errors_keeps_its_order():
    text = "H 0\nE(0.5) X0\nELSE_CORRELATED_ERROR(0.25) X1\nE(0.5) X2"
    assert batches_of(text) == [[line] for line in text.split("\n")]


def test_products_stay_whole_and_keep_their_tags_and_signs():
    assert batches_of("MPP[a](0.25) !X0*Z1 Y2 X1*X3\nTICK") == [
        ["MPP[a](0.25) !X0*Z1", "MPP[a](0.25) Y2"],
        ["MPP[a](0.25) X1*X3"],
    ]


@pytest.mark.parametrize("word_bits", [1, 8, 16, 32, 64])
def test_gates_take_as_many_batches_as_their_longest_chain(word_bits):
    pairs = [np.random.default_rng(seed).choice(300, 2, replace=False).tolist() for seed in range(400)]
    chains = []
    for index, pair in enumerate(pairs):
        own = {qubit // word_bits for qubit in pair}
        earlier = (chains[i] for i in range(index) if own & {qubit // word_bits for qubit in pairs[i]})
        chains.append(1 + max(earlier, default=0))
    assert len(batches_of("\n".join(f"CX {a} {b}" for a, b in pairs), word_bits)) == max(chains)


@pytest.mark.parametrize(("seed", "word_bits"), list(itertools.product(range(6), [1, 8])))
def test_the_batches_share_no_column_and_equal_the_circuit(seed, word_bits):
    circuit = with_certain_parities(random_circuit(np.random.default_rng(seed), length=50)) if seed else memory()
    joined = stim.Circuit()
    for batch in ql.frames.partition_circuit(circuit, word_bits):
        used = [column for operation in batch for column in columns(operation, word_bits)]
        assert len(used) == len(set(used))
        for operation in batch:
            joined.append(operation)
    assert sigmas_between(*(it.compile_sampler(seed=1).sample(10_000) for it in (joined, circuit))) < SIGMAS
    events = (it.compile_detector_sampler(seed=1).sample(10_000, append_observables=True) for it in (joined, circuit))
    assert sigmas_between(*events) < SIGMAS


def test_too_many_operations_are_refused_at_once():
    with pytest.raises(CircuitError, match="limit"):
        ql.frames.partition_circuit("REPEAT 1000000000 {\nH 0\n}")
