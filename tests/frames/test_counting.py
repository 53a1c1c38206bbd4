"""`count`, and calls for a few shots, against the arrays of one large call."""

import _thread
import tracemalloc

import numpy as np
import pytest
import stim
from stim_circuits import memory, random_circuit

import qlockstep as ql

MORE_OBSERVABLES = stim.Circuit("OBSERVABLE_INCLUDE(2) rec[-10]\nOBSERVABLE_INCLUDE(70) rec[-11]")
CIRCUITS = {
    "frames": memory("repetition_code:memory", distance=9, rounds=70, p=0.004) + MORE_OBSERVABLES,
    "rare": memory("repetition_code:memory", distance=9, rounds=70, p=2e-4) + MORE_OBSERVABLES,
    "random": random_circuit(np.random.default_rng(3), length=200),
    "empty": stim.Circuit(),
}


@pytest.mark.parametrize(("name", "faults"), [*((name, None) for name in CIRCUITS), ("frames", 2)])
def test_count_tallies_the_shots_of_sample(name, faults):
    circuit = CIRCUITS[name]
    counter, sampler = (ql.frames.compile_detector_sampler(circuit, seed=1, threads=threads) for threads in (3, 1))
    some = np.arange(circuit.num_detectors) % 5 == 0
    masks = [(False, False), (True, True), (some, some), (some.tolist(), some)]
    for postselect, mask in [*masks, (np.packbits(some, bitorder="little"), some)]:
        for shots in (0, 3, 9001):
            events, flips = sampler.sample(shots, separate_observables=True, faults=faults)
            flips = flips[~(events & mask).any(axis=1)]
            expected = ql.frames.Tally(shots, len(flips), flips.sum(axis=0), flips.any(axis=1).sum())
            assert counter.count(shots, postselect=postselect, faults=faults) == expected
    assert np.array_equal(counter.sample(50), sampler.sample(50))


def test_count_stores_no_shots_and_reports_progress():
    sampler, shares = ql.frames.compile_detector_sampler(memory(p=1e-4), seed=2), []
    tracemalloc.start()
    tally = sampler.count(20_000_000, postselect=True, progress=shares.append)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20
    assert 0.98 < tally.kept / tally.shots < 0.995
    assert (shares, shares[-1]) == (sorted(shares), 1.0)


@pytest.mark.parametrize("p", [1e-4, 0.01])
def test_ctrl_c_stops_a_count_which_then_takes_no_shots(p):
    stopped, fresh = (ql.frames.compile_detector_sampler(memory(p=p), seed=3) for _ in range(2))
    with pytest.raises(KeyboardInterrupt):
        stopped.count(10**15, progress=lambda _: _thread.interrupt_main())
    assert stopped.count(5000) == fresh.count(5000)


@pytest.mark.parametrize("mask", [None, 1, [0, 1], np.ones(4, bool), np.array([8], np.uint8), np.ones(3), "all"])
def test_a_bad_mask_is_refused(mask):
    with pytest.raises(ValueError, match="a mask of the 3 detectors"):
        ql.frames.compile_detector_sampler("DETECTOR\nDETECTOR\nDETECTOR").count(1, postselect=mask)


@pytest.mark.parametrize("p", [1e-4, 0.05])
def test_calls_for_a_few_shots_go_on_in_the_same_sequence(p):
    circuit, rng = memory(distance=5, p=p), np.random.default_rng(4)
    detectors, measurements = ql.frames.compile_detector_sampler, ql.frames.compile_sampler
    forms = [{"separate_observables": True}, {"append_observables": True, "bit_packed": True}, {}]
    for compile, options in ((detectors, forms), (measurements, [{}, {"bit_packed": True}])):
        wholes = [compile(circuit, seed=5).sample(30_000, **form) for form in options]
        sampler, first, which = compile(circuit, seed=5), 0, 0
        for shots in rng.choice([1, 1, 2, 7, 200, 300], 250).tolist():
            which = rng.integers(len(options)) if rng.random() < 0.1 else which
            parts, whole = sampler.sample(shots, **options[which]), wholes[which]
            for part, table in zip(parts, whole, strict=True) if isinstance(whole, tuple) else [(parts, whole)]:
                assert part.dtype == table.dtype
                assert np.array_equal(part, table[first : first + shots])
                part[...] = 1
            first += shots


@pytest.mark.parametrize(
    "call",
    [
        lambda: ql.frames.compile_sampler("NO_GATE 0"),
        lambda: ql.frames.compile_detector_sampler("DETECTOR rec[-1]"),
        lambda: ql.frames.compile_sampler("M 0", seed=-1),
        lambda: ql.frames.compile_sampler("M 0").sample(-1),
        lambda: ql.frames.compile_sampler("M 0").sample_write(1, filepath="unused", format="csv"),
        lambda: ql.frames.compile_detector_sampler("M 0").count(1, progress=True),
        lambda: ql.run("OPENQASM 2.0; nonsense;", shots=1),
    ],
)
def test_a_script_for_stim_catches_our_errors(call):
    with pytest.raises(ValueError, match=r"\w") as caught:
        call()
    assert isinstance(caught.value, ql.QlockstepError)
