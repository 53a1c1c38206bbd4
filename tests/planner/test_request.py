import numpy as np
import pytest
from sample_circuits import layered

import qlockstep as ql
from qlockstep.errors import RequestError
from qlockstep.hardware import usable_cores

CIRCUIT = layered(6, 2)
INVALID = {
    "shots": [-1, 1.0, True, "10", None, 2**64],
    "seed": [-1, 0.5, False, "7"],
    "threads": [0, -2, 1.5, True, 10**6],
    "memory_limit": [0, -1, True, "4GiB", float("nan"), float("inf")],
    "statevector": [1, "yes", None],
    "precision": ["half", None, np.complex64, ["single"]],
    "engine": ["tensor", None],
    "backend": ["gpu", None],
    "progress": [True],
}


@pytest.mark.parametrize("call", [ql.run, ql.plan])
@pytest.mark.parametrize(("name", "value"), [(name, value) for name, values in INVALID.items() for value in values])
def test_an_invalid_argument_is_named(call, name, value):
    with pytest.raises(RequestError, match=name):
        call(CIRCUIT, **{"shots": 1, name: value})


@pytest.mark.parametrize("observables", [None, []])
def test_a_run_must_ask_for_something(observables):
    with pytest.raises(RequestError, match="nothing"):
        ql.run(CIRCUIT, observables=observables)


def test_numpy_scalars_are_numbers():
    result = ql.run(CIRCUIT, shots=np.int32(50), seed=np.uint64(3), threads=np.int8(1), statevector=np.True_)
    assert result.counts == ql.run(CIRCUIT, shots=50, seed=3, memory_limit=1e9).counts
    assert (type(result.seed), type(result.plan.threads)) == (int, int)


def test_a_drawn_seed_repeats_the_run():
    first, second = (ql.run(CIRCUIT, shots=500) for _ in range(2))
    assert first.seed != second.seed
    assert ql.run(CIRCUIT, shots=500, seed=first.seed).counts == first.counts


def test_every_bit_of_a_long_seed_counts():
    seeds = [0, 1, 2**32, 2**63, 2**64 - 1, 2**64, 2**64 + 1, 2**200]
    results = [ql.run(CIRCUIT, shots=500, seed=seed) for seed in seeds]
    assert [result.seed for result in results] == seeds
    assert len({tuple(result.counts.items()) for result in results}) == len(seeds)


def test_threads_default_to_the_usable_cores():
    assert ql.plan(CIRCUIT).threads == usable_cores()
