"""Non-Clifford gates on ranks against one process."""

from qiskit import QuantumCircuit
from rank_launch import on_ranks
from rotation_circuits import over_rotated

import qlockstep as ql


def _results(comm):
    sampler = ql.frames.compile_detector_sampler(over_rotated(3, 3), seed=3, comm=comm)
    rows = [sampler.sample(shots, append_observables=True).tobytes() for shots in (1, 5000)]
    tallies = [sampler.count(9000, postselect=True, faults=faults) for faults in (None, 1)]
    circuit = QuantumCircuit(50)
    circuit.ry(1.0, 0)
    circuit.cx(0, range(1, 50))
    request = {"observables": ["X" * 50], "engine": "near_clifford", "seed": 3, "comm": comm}
    results = [ql.run(circuit, shots=shots, **request) for shots in (0, 5000)]
    return rows, tallies, [(list((it.counts or {}).items()), it.expectations.tolist()) for it in results]


JOBS = {"results": _results}


def test_ranks_give_the_bits_of_one_process(tmp_path):
    assert on_ranks(2, __file__, list(JOBS), tmp_path)["results"] == [_results(None)] * 2
