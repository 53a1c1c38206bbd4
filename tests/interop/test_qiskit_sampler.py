import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Clbit, Parameter, ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.primitives import SamplerPub, StatevectorSampler
from qiskit.quantum_info import Statevector
from scipy.stats import chisquare

import qlockstep as ql
from qlockstep.interop.qiskit import Sampler


def coins(count):
    circuit = QuantumCircuit(count)
    circuit.h(range(count))
    circuit.measure_all()
    return circuit


def data_of(pub, **options):
    return Sampler(**options).run([pub]).result()[0].data


@pytest.mark.parametrize("shape", [(), (1,), (2, 3), (0,)])
def test_registers_of_any_layout_agree_with_qiskit(shape):
    rng = np.random.default_rng(1)
    clbits = [Clbit() for _ in range(30)]
    circuit = QuantumCircuit(QuantumRegister(6), clbits, metadata={"tag": 1})
    # Scattered, overlapping, on both sides of a byte, empty, and leaving some clbits loose.
    for size in (1, 7, 8, 9, 17, 0):
        circuit.add_register(ClassicalRegister(name=f"r{size}", bits=[clbits[i] for i in rng.permutation(30)[:size]]))
    for qubit, angle in enumerate(ParameterVector("t", 6)):
        circuit.rx(angle, qubit)
    circuit.measure(rng.integers(6, size=27).tolist(), range(27))
    pub = (circuit, np.pi * rng.integers(2, size=(*shape, 6)), 5)
    ours, theirs = Sampler().run([pub]).result(), StatevectorSampler().run([pub]).result()
    assert (ours.metadata, ours[0].metadata) == (theirs.metadata, theirs[0].metadata)
    assert (ours[0].data.shape, list(ours[0].data)) == (shape, list(theirs[0].data))
    for name, expected in theirs[0].data.items():
        assert ours[0].data[name].num_bits == expected.num_bits
        np.testing.assert_array_equal(ours[0].data[name].array, expected.array, strict=True)


def test_any_part_of_the_shots_follows_the_distribution():
    circuit = efficient_su2(3, reps=1)
    sets = np.random.default_rng(2).uniform(1, 2, (2, circuit.num_parameters))
    bits = data_of((circuit.measure_all(inplace=False), sets, 40_000), seed=3).meas
    for values, shots in zip(sets, bits.array[..., 0], strict=True):
        probabilities = Statevector(circuit.assign_parameters(values)).probabilities()
        for part in (shots, shots[:4000], shots[-4000:]):
            assert chisquare(np.bincount(part, minlength=8), probabilities * len(part)).pvalue > 1e-4


def test_registers_stay_paired_shot_by_shot_in_a_dynamic_circuit():
    first, second = ClassicalRegister(1, "first"), ClassicalRegister(1, "second")
    circuit = QuantumCircuit(QuantumRegister(1), first, second)
    circuit.ry(Parameter("t"), 0)
    circuit.measure(0, first)
    circuit.reset(0)
    with circuit.if_test((first, 0)):
        circuit.x(0)
    circuit.measure(0, second)
    data = data_of((circuit, [1.0, 2.0], 10_000), seed=4)
    assert np.all(data.first.array != data.second.array)
    np.testing.assert_allclose(data.first.array.mean(axis=(1, 2)), np.sin([0.5, 1.0]) ** 2, atol=0.02)


def test_a_wide_clifford_circuit_is_sampled():
    circuit = QuantumCircuit(200)
    circuit.h(0)
    circuit.cx(range(199), range(1, 200))
    circuit.measure_all()
    assert set(data_of(circuit, seed=1).meas.get_counts()) == {"0" * 200, "1" * 200}


def test_clbits_are_sampled_even_with_no_measurement_in_sight():
    circuit = QuantumCircuit(2, 2)
    circuit.x(1)
    assert data_of(circuit).c.get_counts() == {"00": 1024}
    circuit.store(circuit.clbits[0], True)
    assert data_of(circuit).c.get_counts() == {"01": 1024}
    with circuit.for_loop(range(1)):
        circuit.measure(1, 1)
    assert data_of(circuit).c.get_counts() == {"11": 1024}
    assert (circuit.num_qubits, circuit.num_clbits) == (2, 2)


def test_a_circuit_with_no_register_warns_and_gives_nothing():
    with pytest.warns(UserWarning, match="no classical registers"):
        assert len(data_of(QuantumCircuit(1))) == 0


def test_a_seed_repeats_a_call_but_no_pub_or_set_repeats_another():
    circuit = coins(8)
    pubs = [circuit, circuit, (circuit, np.empty((2, 0)))]

    def shots_of(sampler):
        return np.vstack([result.data.meas.array[..., 0] for result in sampler.run(pubs).result()])

    sampler = Sampler(seed=5)
    shots = shots_of(sampler)
    assert np.array_equal(shots, shots_of(sampler))
    assert np.array_equal(shots, shots_of(Sampler(seed=5, threads=3)))
    assert len(np.unique(np.sort(shots), axis=0)) == 4
    for moving in (Sampler(), Sampler(seed=np.random.default_rng(5))):
        assert not np.array_equal(shots_of(moving), shots_of(moving))


def test_the_pub_overrides_the_call_and_the_call_the_default():
    circuit, sampler = coins(1), Sampler(default_shots=3)
    pubs = [circuit, (circuit, None, 5), SamplerPub(circuit), SamplerPub(circuit, shots=7)]
    assert [result.data.meas.num_shots for result in sampler.run(pubs).result()] == [3, 5, 3, 7]
    assert [result.metadata["shots"] for result in sampler.run(pubs, shots=4).result()] == [4, 5, 4, 7]


@pytest.mark.parametrize(
    ("pubs", "words"),
    [
        (coins(1), "in a list"),
        ([(coins(1), [1.0])], "0 parameters, but 1"),
        ([(coins(1), None, 0)], "at least 1"),
        ([(coins(1), None, 10.5)], "an integer"),
        ([(coins(1), None, 1, 1)], "a PUB is a tuple"),
        ([coins(1), ("text",)], "PUB 1: a PUB starts with a QuantumCircuit"),
    ],
)
def test_a_bad_pub_raises_the_kind_of_error_that_qiskit_raises(pubs, words):
    with pytest.raises((ValueError, TypeError)) as theirs:
        StatevectorSampler().run(pubs)
    with pytest.raises(theirs.type, match=words) as ours:
        Sampler().run(pubs)
    assert isinstance(ours.value, ql.QlockstepError)
