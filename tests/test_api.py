import inspect
import math
import pickle
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from sample_circuits import qasm3, with_feedback

import qlockstep as ql


def test_the_public_names():
    names = "CompiledCircuit Plan QlockstepError Result calibrate compile doctor frames mbqc plan run"
    assert " ".join(ql.__all__) == names
    *of_both, last = inspect.signature(ql.plan).parameters.values()
    assert (of_both, last.name) == (list(inspect.signature(ql.run).parameters.values()), "ranks")
    assert not hasattr(ql, "Request")


def test_the_version_is_the_package_s():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert ql.__version__ == project["version"]


@pytest.mark.parametrize(
    ("statement", "unloaded"), [("import qlockstep.cli.app", {"numpy", "qiskit"}), ("qlockstep.run", {"qiskit"})]
)
def test_heavy_libraries_load_only_when_needed(statement, unloaded):
    script = f"import sys, qlockstep; {statement}; print(*sys.modules)"
    assert unloaded.isdisjoint(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_outputs_that_are_not_asked_for_are_none():
    assert ql.run(qasm3("x q;"), statevector=True).counts is None
    result = ql.run(qasm3("x q;"), shots=1)
    assert (result.expectations, result.statevector) == (None, None)
    assert ql.run(qasm3("x q;"), shots=1, observables=[]).expectations.shape == (0,)


def test_parameters_are_bound():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("theta"), 0)
    assert ql.run(circuit, observables=["Z"], parameters={"theta": 1}).expectations == pytest.approx([math.cos(1)])


def test_a_result_can_go_to_another_process():
    result = ql.run(qasm3("x q[0];"), shots=2, statevector=True)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.counts, copy.plan, copy.statevector.tolist()) == ({"01": 2}, result.plan, [0, 1, 0, 0])


def test_calls_from_several_threads_do_not_disturb_each_other():
    circuit = with_feedback(15, 1)

    def outputs(seed):
        result = ql.run(circuit, shots=300, observables=["XZY" * 5], seed=seed, threads=2)
        return result.counts, result.expectations.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outputs, range(8))) == list(map(outputs, range(8)))
