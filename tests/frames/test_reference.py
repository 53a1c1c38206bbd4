"""The noiseless reference run, which fixes the results that are random in a circuit."""

import tracemalloc

import numpy as np
import pytest
import stim
from stim_circuits import random_circuit

import qlockstep as ql


def our_reference(circuit):
    """A sampler without a reference gives the same flips, so the two differ by it."""
    with_it, without = (
        ql.frames.compile_sampler(circuit, seed=1, skip_reference_sample=skips).sample(1)[0] for skips in (False, True)
    )
    return with_it ^ without


def unsorted_layers(rng, qubits=6):
    """Results that depend on the order in which one layer collapses its targets."""
    lines = []
    for _ in range(14):
        pairs = [qubit for _ in range(rng.integers(1, 5)) for qubit in rng.choice(qubits, 2, replace=False)]
        name = rng.choice(["H", "S", "CX", "CY", "X", "MX", "MY", "M", "RX", "RY", "MRX", "MRY", "MXX", "MYY", "MZZ"])
        lines.append(f"{name} {' '.join(map(str, pairs))}")
    return stim.Circuit("\n".join([*lines, f"MX {' '.join(map(str, range(qubits)))}"]))


@pytest.mark.parametrize("make", [random_circuit, unsorted_layers])
def test_it_is_stims(make):
    rng = np.random.default_rng(0)
    for _ in range(300):
        circuit = make(rng)
        assert np.array_equal(our_reference(circuit), circuit.reference_sample()), circuit


def test_a_million_rounds_stay_a_loop():
    circuit = "X 0\nREPEAT 1000000 {\nCX 0 1\nTICK\n}\nREPEAT 1000001 {\nCX 0 2\n}\nM 0 1 2"
    ql.run(stim.Circuit("M 0"), shots=1)
    tracemalloc.start()
    counts = ql.run(stim.Circuit(circuit), shots=3).counts
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == {"101": 3}
    assert peak < 1 << 20


def test_an_endless_one_can_be_stopped_through_progress():
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ql.run(stim.Circuit("REPEAT 1000000000000 {\nH 0\nCX 0 1\n}\nM 0"), shots=1, progress=stop)
