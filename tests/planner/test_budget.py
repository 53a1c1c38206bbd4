import pickle
import tracemalloc
from types import SimpleNamespace

import psutil
import pytest
from qiskit import QuantumCircuit
from sample_circuits import layered

import qlockstep as ql
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.kernels import _native

GIB = 2**30
# Little enough that a container's own limit does not undercut it.
FREE = 768 << 20


def joined(qubits, idle=0):
    circuit = QuantumCircuit(qubits + idle)
    circuit.h(range(qubits))
    circuit.cz(range(qubits - 1), range(1, qubits))
    return circuit


@pytest.fixture
def refusal(monkeypatch):
    """Runs with 768 MiB free, and fails the test if a state is allocated."""
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=FREE))
    monkeypatch.setattr(_native, "zero_state", lambda *_: pytest.fail("allocated a state"))

    def refused(circuit, **request):
        with pytest.raises(NotEnoughMemoryError) as caught:
            ql.run(circuit, threads=1, engine="dense", backend="cpu", **request)
        return caught.value

    return refused


def test_a_refusal_gives_the_need_what_is_free_and_the_ways_out(refusal):
    large = refusal(joined(30), shots=1)
    assert 16 * GIB < large.needed < 16.1 * GIB
    assert "16 GiB" in str(large)
    error = refusal(joined(26), shots=1)
    assert error.available == FREE
    for part in ("1 GiB", "768 MiB is free", "use single precision", "at most 25 qubits", "memory_limit"):
        assert part in str(error)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_thousands_of_qubits_get_a_short_message(refusal):
    message = str(refusal(joined(20_000), shots=1))
    assert "2^20004 bytes" in message
    assert "single" not in message
    assert len(message) < 300


def test_idle_qubits_count_only_for_the_statevector(refusal):
    assert "no statevector" in str(refusal(joined(3, idle=40), statevector=True))
    assert ql.plan(joined(3, idle=40), shots=1, threads=1).memory_bytes < GIB


def test_counts_are_budgeted_by_their_possible_keys(refusal):
    assert "fewer shots" in str(refusal(joined(24), shots=10**9))
    assert ql.plan(joined(5, idle=40), shots=10**9, threads=1).memory_bytes < GIB


def test_the_planned_memory_is_the_least_limit():
    least = ql.plan(joined(10), shots=5).memory_bytes
    assert sum(ql.run(joined(10), shots=5, memory_limit=least).counts.values()) == 5
    with pytest.raises(NotEnoughMemoryError):
        ql.run(joined(10), shots=5, memory_limit=least - 1)


def test_the_budget_for_counts_covers_the_dictionary():
    circuit = layered(16, 1)
    allowed = ql.plan(circuit, shots=20_000).memory_bytes - ql.plan(circuit).memory_bytes
    tracemalloc.start()
    ql.run(circuit, shots=20_000, seed=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < allowed


def test_no_limit_buys_more_qubits_than_an_index_holds():
    with pytest.raises(RequestError, match="at most"):
        ql.plan(joined(70), engine="dense", memory_limit=2**100)


@pytest.mark.parametrize("driven", [3, 13])
def test_an_allocation_that_the_system_refuses_is_an_error_of_ours(monkeypatch, driven):
    def refuse(*_):
        raise MemoryError

    monkeypatch.setattr(_native, "zero_state", refuse)
    with pytest.raises(NotEnoughMemoryError, match="refused"):
        ql.run(QuantumCircuit(14).compose(joined(driven)), statevector=True)
