"""Shots in lanes are shared among ranks, with the counts of one process."""

from functools import partial

from paths import flat_jobs, lanes_for_all_shots
from rank_launch import on_ranks
from sample_circuits import many_outcomes, qasm3

import qlockstep as ql

# One shot in a hundred takes a loop that is too long for a lane, so some ranks meet none.
RARE_LOOP = "uint[11] n = 0; ry(0.2) q[0]; h q[1]; c = measure q; while (c[0] && n < 1001) { n += 1; }"
CASES = {
    "many shots": (many_outcomes(3, 12), 1001),
    "fewer shots than ranks": (many_outcomes(3, 12), 3),
    "a rare long loop": (qasm3(RARE_LOOP), 200),
}


def _run(name, comm):
    circuit, shots = CASES[name]
    with lanes_for_all_shots(), flat_jobs() as made:
        result = ql.run(circuit, shots=shots, seed=5, engine="dense", comm=comm)
    return list(result.counts.items()), made, result.plan.regions[0].ranks


JOBS = {name: partial(_run, name) for name in CASES}


def test_ranks_give_the_counts_of_one_process(tmp_path):
    for name, outcomes in on_ranks(4, __file__, list(JOBS), tmp_path).items():
        assert outcomes == [(_run(name, None)[0], {"shots"}, 4)] * 4, name
    assert 0 < sum(shots for key, shots in _run("a rare long loop", None)[0] if key.endswith("1")) < 4
