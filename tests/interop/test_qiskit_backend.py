import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Clbit, Instruction, Parameter, library
from qiskit.circuit.random import random_circuit
from qiskit.exceptions import QiskitError
from qiskit.primitives import BackendEstimatorV2, BackendSamplerV2
from qiskit.providers import BackendV2, JobStatus, JobV1
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.quantum_info import Statevector, random_statevector, random_unitary
from qiskit.result import Result

import qlockstep as ql
from qlockstep.interop.qiskit import Backend, Estimator, Sampler


def coins(count):
    circuit = QuantumCircuit(count, name="coins")
    circuit.h(range(count))
    circuit.measure_all()
    return circuit


def circuit_of_native_operations():
    rng = np.random.default_rng(1)
    circuit = QuantumCircuit(5, 1)
    circuit.append(library.StatePreparation(random_statevector(8, seed=1)), [0, 1, 2])
    circuit.initialize(random_statevector(4, seed=2), [3, 4])
    for name, gate in library.get_standard_gate_name_mapping().items():
        if name not in ("measure", "reset", "delay"):
            circuit.append(gate.base_class(*rng.normal(size=len(gate.params))), range(gate.num_qubits))
    circuit.unitary(random_unitary(8, seed=3), [4, 0, 2])
    circuit.append(library.DiagonalGate(np.exp(1j * rng.normal(size=8))), [1, 2, 3])
    circuit.append(library.PermutationGate([2, 0, 1]), [0, 3, 4])
    circuit.mcx([0, 1, 2, 3], 4)
    circuit.mcp(0.3, [4, 1, 2], 0)
    return circuit


def test_transpiling_keeps_what_runs_natively():
    circuit = circuit_of_native_operations()
    assert dict(transpile(circuit, Backend(), optimization_level=0).count_ops()) == dict(circuit.count_ops())
    kept = {"state_preparation", "initialize", "unitary", "diagonal", "mcx", "mcphase", "ccx"}
    assert kept <= transpile(circuit, Backend()).count_ops().keys()


@pytest.mark.parametrize("level", range(4))
def test_transpiled_circuits_give_the_distribution_of_the_original(level):
    backend = Backend(shots=10**6, seed_simulator=level)
    composite = random_circuit(5, 6, seed=level)
    composite.append(library.QFTGate(4), range(4))
    for circuit in (circuit_of_native_operations(), composite):
        measured = QuantumCircuit(5, 5).compose(circuit)
        measured.measure(range(5), range(5))
        counts = backend.run(transpile(measured, backend, optimization_level=level)).result().get_counts()
        frequencies = [counts.get(f"{index:05b}", 0) / 10**6 for index in range(32)]
        np.testing.assert_allclose(frequencies, Statevector(circuit).probabilities(), atol=2.5e-3)


def test_control_flow_and_width_survive_transpiling():
    circuit = QuantumCircuit(100, 2)
    with circuit.while_loop((0, 0)):
        circuit.h(99)
        circuit.measure(99, 0)
    with circuit.for_loop(range(3)):
        circuit.x(1)
        with circuit.if_test((0, 1)):
            circuit.break_loop()
    with circuit.switch(circuit.cregs[0]) as case, case(1):
        circuit.measure(1, 1)
    transpiled = transpile(circuit, backend := Backend())
    assert (transpiled.num_qubits, transpiled.count_ops()) == (100, circuit.count_ops())
    assert backend.run(transpiled, shots=50).result().get_counts() == {"11": 50}


def test_the_result_reads_like_that_of_qiskits_simulator():
    circuit = QuantumCircuit(QuantumRegister(4), ClassicalRegister(1, "a"), ClassicalRegister(4, "b"), name="named")
    circuit.metadata = {"tag": 1}
    circuit.x([0, 2])
    circuit.measure([0, 1, 2], [0, 1, 3])
    job = (backend := Backend()).run([circuit, coins(1)], shots=3, memory=True)
    assert isinstance(backend, BackendV2)
    assert isinstance(job, JobV1)
    assert (job.status(), job.backend(), job.job_id()) == (JobStatus.DONE, backend, job.result().job_id)
    job.wait_for_final_state()
    theirs = BasicSimulator().run(circuit, shots=3, memory=True).result()
    for ours in (job.result(), Result.from_dict(job.result().to_dict())):
        assert ours.success
        assert ours.data(0) == theirs.data(0)
        assert ours.get_counts(circuit) == ours.get_counts()[0] == theirs.get_counts() == {"0100 1": 3}
        assert ours.get_memory("named") == theirs.get_memory()
        assert ours.results[0].header.items() <= theirs.results[0].header.items()


def test_memory_is_the_counts_in_shuffled_order():
    result = Backend().run(coins(1), shots=4000, memory=True, seed_simulator=1).result()
    memory = np.array(result.get_memory())
    assert result.get_counts() == {key: np.sum(memory == key) for key in "01"}
    assert np.mean(memory[1:] != memory[:-1]) == pytest.approx(0.5, abs=0.04)
    assert "memory" not in Backend().run(coins(1)).result().data()


def test_each_circuit_reports_a_seed_of_its_own_that_repeats_it():
    backend, circuit = Backend(memory=True), coins(6)
    result = backend.run([circuit] * 3).result()
    assert len({experiment.seed_simulator for experiment in result.results}) == 3
    for index, experiment in enumerate(result.results):
        assert result.get_counts(index) == ql.run(circuit, shots=1024, seed=experiment.seed_simulator).counts
        assert result.data(index) == backend.run(circuit, seed_simulator=experiment.seed_simulator).result().data()
    again = backend.run([circuit] * 3, seed_simulator=result.results[0].seed_simulator).result()
    assert again.get_counts() == result.get_counts()


def test_loose_clbits_lose_no_counts():
    circuit = QuantumCircuit(QuantumRegister(2), [Clbit()], ClassicalRegister(1))
    circuit.h([0, 1])
    circuit.measure([0, 1], [0, 1])
    counts = Backend().run(circuit, seed_simulator=1).result().get_counts()
    assert (sum(counts.values()), counts) == (1024, ql.run(circuit, shots=1024, seed=1).counts)


def test_a_circuit_with_no_clbits_has_no_counts():
    with pytest.raises(QiskitError, match="No counts"):
        Backend().run(QuantumCircuit(1)).result().get_counts()


def test_an_instruction_that_cannot_run_is_refused_even_with_no_clbits():
    circuit = QuantumCircuit(1)
    circuit.append(Instruction("save_statevector", 1, 0, []), [0])
    with pytest.raises(ql.QlockstepError, match="save_statevector"):
        Backend().run(circuit)


@pytest.mark.parametrize(("shots", "limit"), [(10**15, None), (10**7, 2**25)])
def test_single_shots_that_do_not_fit_are_refused_before_they_are_drawn(shots, limit):
    for runner in (Backend(memory=True, memory_limit=limit), Sampler(memory_limit=limit)):
        with pytest.raises(ql.QlockstepError, match="Take fewer shots"):
            runner.run([coins(2)], shots=shots)


def test_qiskits_backend_primitives_run_on_it():
    bell = QuantumCircuit(2)
    bell.h(0)
    bell.cx(0, 1)
    means = BackendEstimatorV2(backend=Backend()).run([(bell, ["XX", "YY"])]).result()[0].data.evs
    assert list(means) == [1, -1]
    shots = BackendSamplerV2(backend=Backend()).run([bell.measure_all(inplace=False)]).result()[0].data.meas
    assert set(shots.get_counts()) == {"00", "11"}


def test_options_of_a_call_do_not_outlast_it():
    backend = Backend(shots=5)
    assert backend.run(coins(1), shots=7).result().results[0].shots == 7
    assert backend.run(coins(1), shots=None).result().results[0].shots == backend.options.shots == 5
    backend.set_options(shots=9)
    assert sum(backend.run(coins(1)).result().get_counts().values()) == 9


def write_option_and_run(**options):
    backend = Backend()
    backend.options.update_options(**options)
    backend.run(coins(1))


@pytest.mark.parametrize(
    "take",
    [Backend, Sampler, Estimator, Backend().set_options, lambda **o: Backend().run([], **o), write_option_and_run],
)
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"noise": 1, "colour": 2}, "no option noise, colour. For noise, use noise_model. Leave colour out."),
        ({"precision": 0.1}, "precision must be 'double' or 'single'"),
        ({"device": "cuda"}, "device must be 'CPU' or 'GPU'"),
        ({"float_precision": "half"}, "float_precision must be 'double' or 'single'"),
        ({"compute_backend": "GPU"}, "compute_backend must be"),
    ],
)
def test_an_option_that_it_lacks_is_refused_by_name(take, options, words):
    with pytest.raises(ql.QlockstepError, match=words):
        take(**options)


@pytest.mark.parametrize(
    "run",
    [
        lambda circuit, **options: Backend(**options).run(circuit),
        lambda circuit, **options: Sampler(**options).run([circuit]),
        lambda circuit, **options: Estimator(**options).run([(circuit, "XY" * 6)]),
    ],
)
@pytest.mark.parametrize(
    ("options", "words"),
    [({"memory_limit": 10}, "memory_limit is"), ({"threads": 0}, "threads must"), ({"engine": "frames"}, "frames")],
)
def test_engine_options_reach_the_engine(run, options, words):
    circuit = library.efficient_su2(12, reps=1).assign_parameters(np.arange(1, 49))
    with pytest.raises(ql.QlockstepError, match=words):
        run(circuit.measure_all(inplace=False), **options)


def test_bad_input_is_refused_with_its_place():
    unbound = QuantumCircuit(1, 1)
    unbound.rx(Parameter("theta"), 0)
    for circuits, options, words in [
        ([coins(1), unbound], {}, "Circuit 1: no value is given for the parameter theta. Assign it"),
        ("OPENQASM 2.0;", {}, "expected a QuantumCircuit, not a str"),
        (coins(1), {"shots": 0}, "shots must be at least 1"),
        (coins(1), {"seed_simulator": 1.5}, "seed_simulator must be an integer"),
        (coins(1), {"memory": "no"}, "memory must be True or False"),
    ]:
        with pytest.raises(ql.QlockstepError, match=words):
            Backend().run(circuits, **options)
