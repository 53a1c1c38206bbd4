"""The near-Clifford engine through `run`, sinter and the command line."""

import subprocess
import sys
from math import cos, pi, sin
from unittest.mock import patch

import noise_oracle
import numpy as np
import pytest
import sinter
import stim
from planner_circuits import sparse_paulis
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, library
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector, random_clifford
from qiskit_aer import noise
from rotation_circuits import distillation
from stim_circuits import SIGMAS, memory, sigmas_from

import qlockstep as ql
from qlockstep.interop.sinter import Sampler

GATES = [it for it in library.get_standard_gate_name_mapping().values() if hasattr(it, "control") and it.num_qubits]
SHOTS = 40_000


def random_gate(gate, rng):
    return gate.base_class(*rng.uniform(-4, 4, len(gate.params)))


def random_noisy(rng, length, gates):
    circuit = QuantumCircuit(4, 5)
    for _ in range(length):
        qubits, kind = rng.permutation(4).tolist(), rng.integers(10)
        if kind < 5:
            gate = random_gate(gates[rng.integers(len(gates))], rng)
            circuit.append(gate, qubits[: gate.num_qubits])
        elif kind == 5:
            circuit.append(noise.pauli_error([("XZY", 0.1), ("IYI", 0.2), ("III", 0.7)]), qubits[:3])
        elif kind == 6:
            circuit.append(noise.depolarizing_error(0.2, 1), qubits[:1])
        elif kind == 7:
            circuit.reset(qubits[0])
        else:
            circuit.measure(qubits[0], clbit := int(rng.integers(2)))
            with circuit.if_test((circuit.clbits[clbit], int(rng.integers(2)))):
                circuit.y(qubits[1])
        circuit.h(qubits[0])
    circuit.measure(range(3), range(2, 5))
    return circuit


@pytest.mark.parametrize("seed", range(10))
def test_noisy_dynamic_circuits_match_qiskit_and_the_density_engine(seed):
    circuit = random_noisy(np.random.default_rng(seed), 14, GATES)
    distribution = noise_oracle.distribution(circuit)
    for engine in ("near_clifford", "density"):
        assert noise_oracle.p_value(ql.run(circuit, shots=SHOTS, seed=1, engine=engine).counts, distribution) > 1e-6


@pytest.mark.parametrize("seed", range(10))
def test_their_expectations_are_exact(seed):
    circuit = random_noisy(rng := np.random.default_rng(seed), 12, [it for it in GATES if it.num_qubits == 1])
    observables = sparse_paulis(4, 20, rng)
    ours = ql.run(circuit, observables=observables, engine="near_clifford").expectations
    np.testing.assert_allclose(ours, noise_oracle.expectations(circuit, observables), atol=1e-12)
    np.testing.assert_allclose(
        ours, ql.run(circuit, observables=observables, engine="density").expectations, atol=1e-12
    )


@pytest.mark.parametrize("gate", GATES, ids=lambda gate: gate.name)
def test_every_standard_gate_is_right_with_and_without_controls(gate):
    rng = np.random.default_rng(1)
    plain = random_gate(gate, rng)
    for own in (plain, plain.control(1, ctrl_state=0, annotated=True)) if plain.num_qubits < 3 else (plain,):
        circuit = random_clifford(4, seed=2).to_circuit()
        circuit.append(own, range(own.num_qubits))
        labels = ["".join(rng.choice(list("IXYZ"), 4)) for _ in range(40)]
        state = Statevector(Operator(circuit).data[:, 0].copy())
        expected = [state.expectation_value(SparsePauliOp(label)).real for label in labels]
        ours = ql.run(circuit, observables=labels, engine="near_clifford").expectations
        np.testing.assert_allclose(ours, expected, atol=1e-12)


def test_a_deep_circuit_on_many_active_qubits_has_qiskits_distribution():
    rng, circuit = np.random.default_rng(1), QuantumCircuit(9)
    for _ in range(120):
        first, second = rng.choice(9, 2, replace=False).tolist()
        circuit.cx(first, second)
        getattr(circuit, rng.choice(["rx", "ry", "rz"]))(rng.uniform(-1, 1), first)
    result = ql.run(circuit, shots=SHOTS, seed=1, engine="near_clifford")
    assert noise_oracle.p_value(result.counts, Statevector(circuit).probabilities_dict()) > 1e-6


def wide_cat(angle=pi / 4):
    """Three phases on a cat state, which is then undone."""
    circuit = QuantumCircuit(120)
    circuit.h(0)
    circuit.cx(0, range(1, 120))
    circuit.t([7, 60])
    circuit.rz(angle, 119)
    circuit.cx(0, range(1, 120))
    circuit.h(0)
    return circuit


def test_120_qubits_with_a_few_t_gates_just_run():
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.pauli_error([("Z", 0.1), ("I", 0.9)]), "t")
    for keywords, damping in (({}, 1), ({"noise": model}, 0.64)):
        result = ql.run(wide_cat(), shots=SHOTS, observables=["I" * 119 + it for it in "ZYX"], seed=1, **keywords)
        assert [region.engine for region in result.plan.regions] == ["near_clifford"]
        assert "a peak of 1 active qubit," in str(result.plan)
        mean = damping * cos(3 * pi / 4)
        np.testing.assert_allclose(result.expectations, [mean, -damping * sin(3 * pi / 4), 0], atol=1e-14)
        assert result.counts.keys() == {"0" * 120, "0" * 119 + "1"}
        assert sigmas_from(result.counts["0" * 120] / SHOTS, (1 + mean) / 2, SHOTS) < SIGMAS


def test_a_sweep_gives_the_bits_of_run():
    circuit, sets = wide_cat(Parameter("angle")), [[0.3], [pi / 2], [0.0], [-2.0]]
    request = {"shots": 500, "observables": ["I" * 119 + "Z"]}
    for values, swept in zip(sets, ql.compile(circuit).sweep(sets, seed=1, **request), strict=True):
        alone = ql.run(circuit.assign_parameters(values), seed=swept.seed, **request)
        assert (swept.counts, swept.expectations[0]) == (alone.counts, alone.expectations[0])
        assert swept.expectations[0] == pytest.approx(cos(pi / 2 + values[0]), abs=1e-14)


def test_readout_errors_that_favour_a_value_are_exact():
    circuit = QuantumCircuit(1, 1)
    circuit.rx(1.0, 0)
    circuit.measure(0, 0)
    circuit.append(noise.ReadoutError([[0.9, 0.1], [0.3, 0.7]]), [], [0])
    counts = ql.run(circuit, shots=SHOTS, seed=1, engine="near_clifford").counts
    assert noise_oracle.p_value(counts, noise_oracle.distribution(circuit)) > 1e-6


def test_a_stim_file_with_t_gates_runs_and_other_engines_say_why_not(tmp_path):
    (file := tmp_path / "magic.stim").write_text("H 0 \n T 0 \n X 1 \n MX 0 \n M 1")
    result = ql.run(file, shots=SHOTS, seed=1)
    assert noise_oracle.p_value(result.counts, {"10": cos(pi / 8) ** 2, "11": sin(pi / 8) ** 2}) > 1e-6
    assert "frames: the rotation by 0.25 pi about Z0 on line 2 is not a Clifford gate" in str(result.plan)
    with pytest.raises(ql.QlockstepError, match="no expectations of a Stim circuit that has measurements"):
        ql.run(file, observables=["ZZ"])
    file.write_text("H 0 \n T 0 \n Z_ERROR(0.25) 0")
    assert ql.run(file, observables=["X"]).expectations[0] == pytest.approx(cos(pi / 4) / 2)


def test_what_is_no_pauli_rotation_is_refused_by_name():
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.t(1)
    with pytest.raises(ql.QlockstepError, match=r"near_clifford engine cannot run this job: t on qubit 1"):
        ql.run(circuit, shots=1, engine="near_clifford")
    with pytest.raises(ql.QlockstepError, match="CPU only"):
        ql.run(wide_cat(), shots=1, backend="cuda", engine="near_clifford")
    with pytest.raises(ql.QlockstepError, match="for a peak of 1 active qubit"):
        ql.run(wide_cat(), shots=1, memory_limit=1000, engine="near_clifford")


def test_sinter_runs_tsims_tags():
    circuit = stim.Circuit(distillation(0.05).replace("TPP", "SPP[T]").replace("\nT 0", "\nS[T] 0"))
    stats = Sampler("perfectionist", tags="tsim").compiled_sampler_for_task(sinter.Task(circuit=circuit)).sample(SHOTS)
    assert sigmas_from(stats.discards / SHOTS, 15 * (1 - 0.9**8) / 16, SHOTS) < SIGMAS

    # The decoder's model has no such rotation, so it cannot see the logical flip.
    code = memory(p=0.003)
    code.insert(len(code) // 2, stim.Circuit("R 99 \n I[R_X(theta=0.7*pi)] 99"))
    code += stim.Circuit("M 99 \n OBSERVABLE_INCLUDE(0) rec[-1]")
    for tags, least, most in (("tsim", 0.75, 0.85), ("stim", 0, 0.05)):
        stats = Sampler(tags=tags).compiled_sampler_for_task(sinter.Task(circuit=code)).sample(5000)
        assert least <= stats.errors / 5000 <= most


def test_the_command_line_takes_gates_and_tags():
    def output(*arguments, text):
        command = [sys.executable, "-m", "qlockstep", *arguments, "--shots", "2"]
        return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout

    assert output("sample", text="X 0 1 \n CCX 0 1 2 \n M 2") == "1\n1\n"
    tagged = "H 0 \n S[T] 0 0 \n X_ERROR(1) 0 \n MY 0 \n DETECTOR rec[-1]"
    assert output("detect", "--tags", "tsim", text=tagged) == "1\n1\n"


def test_a_state_that_does_not_fit_names_this_engine():
    cat = QuantumCircuit(32)
    cat.h(0)
    cat.t(0)
    cat.cx(range(31), range(1, 32))
    with pytest.raises(ql.QlockstepError, match="try the engine 'near_clifford'"):
        ql.run(cat, shots=50, memory_limit=1e9)
    assert set(ql.run(cat, shots=50, seed=1, memory_limit=1e9, engine="near_clifford").counts) == {"0" * 32, "1" * 32}


def test_a_job_that_falls_into_small_groups_is_not_compiled_for_this_engine():
    pairs = QuantumCircuit(60)
    pairs.h(range(0, 60, 2))
    pairs.t(0)
    pairs.cx(range(0, 60, 2), range(1, 60, 2))
    with patch("qlockstep.engines.near_clifford.trace", side_effect=AssertionError):
        assert ql.plan(pairs, shots=10).strategy == "factorized"
