"""Noise, energies, gradients, campaigns and near-Clifford circuits: right answers pass, and likely mistakes do not."""

import re
from dataclasses import replace

import numpy as np
import pytest

from qlockstep import QlockstepError
from qlockstep.bench import BenchmarkRunner, ExecutionOptions, QuantumResult
from qlockstep.bench.adapters.qlockstep import QlockstepAdapter
from qlockstep.bench.sources import read_workload


class Spoiled:
    """qlockstep, on a job or with an answer that is changed."""

    def __init__(self, job=lambda job: job, answer=lambda answer: answer):
        self.inner, self.job, self.answer = QlockstepAdapter(), job, answer
        self.kinds = self.inner.kinds

    def convert(self, job):
        return self.inner.convert(self.job(job))

    def run(self, program):
        return program()

    def read(self, output, job):
        return self.answer(self.inner.read(output, job))


def without_noise(job):
    vars(job)["noise"] = None
    return job


def with_s_for_t(job):
    vars(job)["circuit"] = replace(job.circuit, text=job.circuit.text.replace("TPP", "SPP"))
    return job


def with_a_fifth_of_the_noise(job):
    vars(job)["circuit"] = type(job.circuit)(re.sub(r"\(0.007\)", "(0.0014)", str(job.circuit)))
    return job


def nudged(field, place):
    def nudge(answer):
        values = np.array(getattr(answer, field))
        values[place] += 1e-5
        return replace(answer, **{field: values})

    return Spoiled(answer=nudge)


@pytest.mark.parametrize(
    ("sources", "rivals", "spoiled"),
    [
        (["noisy_energy:4", "noisy_echo:6", "noisy_clifford:10"], ["aer_cpu"], Spoiled(without_noise)),
        (["energy:5", "energy_sweep:3"], ["aer_cpu"], nudged("expectations", -1)),
        (["gradient_ladder:4", "gradient_qaoa:5"], [], nudged("gradients", 3)),
        (["gradient_qaoa:4"], [], Spoiled(answer=lambda own: replace(own, expectations=[np.nan]))),
        (["campaign_threshold:3"], ["pymatching"], Spoiled(with_a_fifth_of_the_noise)),
        (["distillation:2"], [], Spoiled(with_s_for_t)),
        (["feedback:3"], ["aer_cpu"], Spoiled(answer=lambda own: QuantumResult(counts={"0" * 24: 1000}))),
    ],
    ids=lambda value: value[0] if isinstance(value, list) and value else "",
)
def test_a_workload_tells_right_from_wrong(sources, rivals, spoiled):
    runner, shots = BenchmarkRunner(), 20_000 if rivals == ["pymatching"] else 1000
    runner.register(spoiled, "spoiled")
    options = ExecutionOptions(repeats=1, seed=1, shots=shots, threads=1)
    records = runner.sweep(sources, ["qlockstep_cpu", *rivals, "spoiled"], [options])
    assert [own.status for own in records] == [*["ok"] * (1 + len(rivals)), "wrong"] * len(sources)
    assert {own.id: own for own in runner.store.query()} == {own.id: own for own in records}


@pytest.mark.parametrize("source", ["noisy_echo:5", "noisy_clifford:5", "energy_sweep:4", "coherent_code:3"])
def test_an_experiment_has_the_same_hash_each_time_and_no_other_has_it(source):
    first, again = (read_workload(source).info.sha256 for _ in range(2))
    assert first == again != read_workload("noisy_energy:5").info.sha256


def test_a_file_with_non_clifford_gates_is_the_same_job_however_it_is_saved(tmp_path):
    text = "RX 0 7\nREPEAT 2 { T[a#b] 0\n}\nR_PAULI(0.1) X0*Y7\nMX 0\nDETECTOR rec[-1]\n"
    (tmp_path / "a.stim").write_text(text)
    (tmp_path / "b.stim").write_text(f"# T gates\n\n{text}", encoding="utf-8-sig", newline="\r\n")
    first, second = (read_workload(tmp_path / name).info for name in ("a.stim", "b.stim"))
    assert (first.kind, first.width, first.sha256) == ("near_clifford", 8, second.sha256)
    assert "T[a#b] 0" in str(read_workload(tmp_path / "a.stim").circuit)
    (tmp_path / "c.stim").write_text(f"{text}TT 0")
    with pytest.raises(QlockstepError, match="TT"):
        read_workload(tmp_path / "c.stim")
