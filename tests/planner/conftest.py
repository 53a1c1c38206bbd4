import math

import pytest

import qlockstep as ql
from qlockstep.engines import near_clifford, work
from qlockstep.engines.registry import ENGINES
from qlockstep.kernels import _native
from qlockstep.planner import outline
from qlockstep.planner.strategies.direct import Direct


@pytest.fixture
def eager(monkeypatch):
    """Makes width the only cost, so that circuits that an oracle can check are split as wide ones are."""
    monkeypatch.setattr(work, "state_work", lambda qubits, *_: 1e12 * 3.0**qubits)
    monkeypatch.setattr(work, "SEARCH_SHARE", math.inf)
    monkeypatch.setattr(near_clifford, "_REGION", math.inf)


@pytest.fixture
def run_direct(monkeypatch):
    def run(circuit, **request):
        with monkeypatch.context() as patch:
            patch.setattr(outline, "choose_strategy", lambda task, *_: (Direct.of(task, ENGINES), ()))
            return ql.run(circuit, **request)

    return run


@pytest.fixture
def assert_same_bits_everywhere(monkeypatch):
    """Varies the threads, the memory limit and the SIMD level. Gives the plan."""

    def bits_of(result):
        arrays = [None if array is None else array.tobytes() for array in (result.expectations, result.statevector)]
        return result.plan.strategy, list((result.counts or {}).items()), arrays

    def check(circuit, **request):
        request |= {"seed": 3, "backend": "cpu"}
        first = ql.run(circuit, **request, threads=1)
        assert bits_of(ql.run(circuit, **request, threads=3)) == bits_of(first)
        assert bits_of(ql.run(circuit, **request, threads=1, memory_limit=first.plan.memory_bytes)) == bits_of(first)
        for level in _native.simd_levels():
            monkeypatch.setenv("QLOCKSTEP_SIMD", level)
            assert bits_of(ql.run(circuit, **request)) == bits_of(first)
        return first.plan

    return check
