"""`max_bond`, `cutoff` and the discarded weight, in `run` and in the Qiskit classes."""

import numpy as np
import pytest
import qiskit_aer  # noqa: F401
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import Statevector
from wide_circuits import brickwork, kicked, line, on, quantum_volume

import qlockstep as ql
from qlockstep.interop.qiskit import Backend, Estimator, Sampler

CIRCUITS = {
    "chain": kicked(16, line(16), 8),
    "ring": kicked(16, [*line(16), (0, 15)], 4),
    "brickwork": brickwork(16, 6),
    "volume": quantum_volume(16, 2),
}


@pytest.mark.parametrize("name", CIRCUITS)
def test_the_infidelity_is_within_a_factor_of_the_discarded_weight(name):
    exact = Statevector(CIRCUITS[name]).data
    for cuts in ({"max_bond": 3}, {"max_bond": 6}, {"cutoff": 1e-2}):
        result = ql.run(CIRCUITS[name], engine="mps", statevector=True, **cuts)
        assert np.linalg.norm(result.statevector) == pytest.approx(1)
        assert 0.5 < (1 - abs(np.vdot(exact, result.statevector)) ** 2) / result.discarded_weight < 2


@pytest.mark.parametrize(
    ("steps", "cuts", "factor"), [(50, {"max_bond": 4}, 10), (200, {"max_bond": 4}, 40), (500, {"cutoff": 1e-5}, 32)]
)
def test_small_rotations_lose_what_the_manual_warns_of(steps, cuts, factor):
    circuit = QuantumCircuit(16)
    circuit.h(range(16))
    for _ in range(steps):
        circuit.rx(2 / steps, range(16))
        circuit.rzz(2 / steps, *zip(*line(16), strict=True))
    exact, cut = ql.run(circuit, statevector=True), ql.run(circuit, engine="mps", statevector=True, **cuts)
    infidelity = 1 - abs(np.vdot(exact.statevector, cut.statevector)) ** 2
    assert infidelity / cut.discarded_weight == pytest.approx(factor, rel=0.1)


def test_one_cut_drops_the_smallest_schmidt_values():
    circuit = brickwork(8, 6)
    exact = Statevector(circuit)
    weights = np.linalg.svd(exact.data.reshape(16, 16), compute_uv=False) ** 2

    def discarded(**cuts):
        return ql.run(QuantumCircuit(8), initial_state=exact, engine="mps", amplitudes=[0], **cuts).discarded_weight

    assert discarded(max_bond=11) == pytest.approx(weights[11:].sum(), rel=1e-9)
    assert discarded(cutoff=1.01 * weights[-2:].sum()) == pytest.approx(weights[-2:].sum(), rel=1e-6)
    assert discarded(max_bond=16) == discarded(cutoff=0) == 0


def test_a_tie_is_cut_to_the_bond():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    result = ql.run(circuit, engine="mps", max_bond=1, probabilities=True)
    assert result.discarded_weight == pytest.approx(0.5)
    assert result.probabilities.sum() == pytest.approx(1)


def test_the_weights_of_regions_are_joined():
    half = kicked(30, line(30), 3)
    both = QuantumCircuit(60).compose(half, range(30)).compose(half, range(30, 60))
    alone, joined = (ql.run(own, shots=5, max_bond=2).discarded_weight for own in (half, both))
    assert 1 - joined == pytest.approx((1 - alone) ** 2, rel=1e-3)
    assert alone > 1e-3


def test_other_engines_and_gradients_stay_exact():
    circuit = kicked(20, line(20), 3, Parameter("kick"))
    request = {"parameters": [0.7], "observables": on(20, "Z" * 20, *range(20)), "gradients": True}
    cut, exact = ql.run(circuit, max_bond=1, **request), ql.run(circuit, **request)
    assert (cut.gradients.tolist(), cut.expectations.tolist()) == (
        exact.gradients.tolist(),
        exact.expectations.tolist(),
    )
    assert cut.discarded_weight == exact.discarded_weight == 0
    with pytest.raises(ql.QlockstepError, match="mps engine cannot run this job: it gives no gradients"):
        ql.run(circuit, engine="mps", max_bond=1, **request)
    # With shots, a further run is cut.
    assert ql.run(circuit, max_bond=1, shots=5, **request).discarded_weight > 0
    swept = ql.compile(kicked(3, line(3), 1, Parameter("kick"))).sweep([[0.1], [0.2]], observables="ZZZ", max_bond=1)
    assert [result.discarded_weight for result in swept] == [0, 0]


@pytest.mark.parametrize("cuts", [{"max_bond": 0}, {"max_bond": 2.5}, {"cutoff": 1}, {"cutoff": float("nan")}])
def test_bad_cuts_are_refused(cuts):
    with pytest.raises(ql.QlockstepError, match=f"{next(iter(cuts))} must be"):
        ql.run(QuantumCircuit(1), shots=1, **cuts)


@pytest.mark.parametrize(
    ("options", "cuts"),
    [
        ({"matrix_product_state_max_bond_dimension": 2}, {"max_bond": 2}),
        ({"matrix_product_state_truncation_threshold": 1e-2}, {"cutoff": 1e-2}),
        ({"max_bond": 3}, {"max_bond": 3}),
    ],
)
def test_the_qiskit_classes_take_aers_names_and_report_the_weight(options, cuts):
    circuit, options = kicked(8, line(8), 4), options | {"method": "matrix_product_state"}
    measured = circuit.measure_all(inplace=False)
    expected = ql.run(circuit, engine="mps", observables="Z" * 8, **cuts)
    estimated = Estimator(options={"backend_options": options}).run([(circuit, "Z" * 8)]).result()[0]
    assert estimated.data.evs == expected.expectations[0]
    sampled = Sampler(**options).run([measured]).result()[0]
    experiment = Backend(**options).run(measured).result().results[0]
    for own in (estimated, sampled, experiment):
        assert own.metadata["discarded_weight"] == pytest.approx(expected.discarded_weight)
    assert expected.discarded_weight > 0


def test_a_save_under_aers_method_is_exact():
    circuit = kicked(6, line(6), 3)
    exact = Statevector(circuit)
    circuit.save_statevector()
    result = Backend(method="matrix_product_state", matrix_product_state_max_bond_dimension=1).run(circuit).result()
    assert result.get_statevector() == exact
    assert result.results[0].metadata["discarded_weight"] == 0
