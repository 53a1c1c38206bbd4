"""The samplers' arrays, seeds and errors."""

import doctest
import inspect
import io
import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import stim
from stim_circuits import SIGMAS, memory, random_circuit, sigmas_from

import qlockstep as ql
from qlockstep.errors import NotEnoughMemoryError, RequestError

SIMD_CAPS = ("scalar", "neon", "avx2", "avx512")


def use_simd(level, monkeypatch):
    """Whether this machine has the level. If not, the cap gives a narrower one."""
    monkeypatch.setenv("QLOCKSTEP_SIMD", level)
    return ql.plan(stim.Circuit("M 0"), shots=1).simd == level


def certain_circuit(detectors, observables):
    rng = np.random.default_rng(detectors)
    lines = ["X_ERROR(1) 1", "X 2", "M 0 1"]
    lines += (f"M {rng.integers(3)}\nDETECTOR rec[-1]" for _ in range(detectors))
    lines += (f"M {rng.integers(3)}\nOBSERVABLE_INCLUDE({index}) rec[-1]" for index in range(observables))
    return stim.Circuit("\n".join(lines))


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    for mine, other in zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]:
        assert (mine.dtype, mine.shape) == (other.dtype, other.shape)
        assert np.array_equal(mine, other)


@pytest.mark.parametrize(
    ("detectors", "observables"),
    [(0, 0), (1, 1), (0, 9), (8, 0), (13, 3), (63, 2), (120, 1), (130, 8), (511, 1), (1100, 515)],
)
def test_arrays_equal_stims(detectors, observables):
    circuit = certain_circuit(detectors, observables)
    places = [(), ("separate",), ("append",), ("prepend",), ("append", "prepend")]
    ours, theirs = ql.frames.compile_detector_sampler(circuit), circuit.compile_detector_sampler()
    for shots, packed in itertools.product((0, 1, 1030), (False, True)):
        for place in places:
            options = {f"{word}_observables": True for word in place} | {"bit_packed": packed}
            assert_same(ours.sample(shots, **options), theirs.sample(shots, **options))
        measured = (
            it.sample(shots, bit_packed=packed)
            for it in (ql.frames.compile_sampler(circuit), circuit.compile_sampler())
        )
        assert_same(*measured)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("packed", [False, True])
def test_given_arrays_are_filled_and_returned(order, packed):
    circuit = memory(rounds=5, p=0.05) + stim.Circuit("OBSERVABLE_INCLUDE(9) rec[-1]")
    options = {"separate_observables": True, "bit_packed": packed}
    expected = ql.frames.compile_detector_sampler(circuit, seed=1).sample(300, **options)
    events, flips = (np.ones_like(table, order=order) for table in expected)
    given = ql.frames.compile_detector_sampler(circuit, seed=1).sample(300, dets_out=events, obs_out=flips, **options)
    assert given[0] is events
    assert given[1] is flips
    assert_same(given, expected)


def test_the_reference_sample_can_be_skipped_or_given():
    circuit = "X 0\nM 0 1 !1"
    assert ql.frames.compile_sampler(circuit).sample(1).tolist() == [[True, False, True]]
    assert not ql.frames.compile_sampler(circuit, skip_reference_sample=True).sample(1).any()
    for given in (np.array([False, True, True]), np.array([0b11110110], np.uint8)):
        assert ql.frames.compile_sampler(circuit, reference_sample=given).sample_bit_packed(1).tolist() == [[6]]


def test_a_high_qubit_number_costs_nothing():
    circuit = "X 16777215\nMPP Z16777215*Z3\nMPAD 1 0\nHERALDED_ERASE(0) 8\nCX rec[-3] 1\nM !1"
    assert ql.frames.compile_sampler(circuit).sample(1).tolist() == [[True, True, False, False, False]]


@pytest.mark.parametrize("seed", range(24))
def test_the_default_reference_sample_is_stims(seed):
    # Few qubits make many outcomes certain, and many qubits span several words of a tableau.
    qubits = [(0, 1, 2), (0, 1, 2, 5, 9, 70), tuple(range(0, 40, 2)), tuple(range(140))][seed % 4]
    circuit = random_circuit(np.random.default_rng(seed), qubits, length=60 + len(qubits) // 2)
    given = ql.frames.compile_sampler(circuit, seed=seed, reference_sample=circuit.reference_sample())
    assert_same(ql.frames.compile_sampler(circuit, seed=seed).sample(5), given.sample(5))


@pytest.mark.parametrize("seed", range(6))
def test_the_bits_depend_on_no_simd_level_thread_count_or_split(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    circuit = random_circuit(rng, length=300, noise=(0.02, 0.6)[seed % 2]) if seed else memory(distance=7, rounds=15)

    def shots(sizes, threads):
        measured = ql.frames.compile_sampler(circuit, seed=seed, threads=threads)
        detected = ql.frames.compile_detector_sampler(circuit, seed=seed, threads=threads)
        return np.vstack([np.hstack([measured.sample(n), detected.sample(n, append_observables=True)]) for n in sizes])

    expected = shots([6000], 1)
    levels = [level for level in SIMD_CAPS if use_simd(level, monkeypatch)]
    assert "scalar" in levels
    for level, threads in zip(levels, itertools.cycle((2, 7, 3))):
        use_simd(level, monkeypatch)
        assert_same(shots([6000], threads), expected)
        assert_same(shots([300, 700, 0, 1, 23, 1025, 3951], threads), expected)


@pytest.mark.parametrize("level", SIMD_CAPS)
def test_packed_rows_of_every_length_hold_the_bits_of_unpacked_ones(level, monkeypatch):
    if not use_simd(level, monkeypatch):
        pytest.skip(f"this machine has no {level}")
    for columns in range(5, 700, 8):
        circuit = f"REPEAT {columns} {{\nH 0\nM 0\n}}"
        packed, plain = (ql.frames.compile_sampler(circuit, seed=1, skip_reference_sample=True) for _ in range(2))
        for shots in (3, 1100):
            expected = np.packbits(plain.sample(shots), axis=1, bitorder="little")
            assert_same(packed.sample(shots, bit_packed=True), expected)


def test_flips_and_the_reference_sample_make_the_measurements():
    circuit = memory()
    flips = ql.frames.trajectories(circuit, 2000, seed=5).flips
    assert_same(flips ^ circuit.reference_sample(), ql.frames.compile_sampler(circuit, seed=5).sample(2000))


def test_neighbouring_seeds_and_blocks_are_independent():
    circuit = "H 0\nX_ERROR(0.2) 1\nM 0 1"
    runs = [ql.frames.compile_sampler(circuit, seed=seed).sample(30_000) for seed in (0, 1, 2, 2**32, 2**64)]
    for (first, second), shift in itertools.product(itertools.combinations(runs, 2), (0, 1, -1, 1024, -1024)):
        assert sigmas_from((first & np.roll(second, shift, axis=0)).mean(axis=0), [0.25, 0.04], 30_000) < SIGMAS


def test_a_drawn_seed_repeats_the_shots():
    first, second = (ql.frames.compile_sampler(memory()) for _ in range(2))
    assert first.seed != second.seed
    assert_same(first.sample(100), ql.frames.compile_sampler(memory(), seed=first.seed).sample(100))


def test_threads_that_share_a_sampler_get_different_shots():
    shared, alone = (ql.frames.compile_sampler(memory(), seed=1) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        parts = [part.tobytes() for part in pool.map(shared.sample, [5000] * 8)]
    assert sorted(parts) == sorted(alone.sample(5000).tobytes() for _ in range(8))


def test_trajectories_start_from_given_frames_and_keep_idle_qubits():
    rng = np.random.default_rng(1)
    x, z = rng.random((2, 1500, 6)) < 0.5
    end = ql.frames.trajectories("H 1\nCX 1 4\nM 4", 1500, seed=1, initial_frames=(x, z))
    assert np.array_equal(end.flips[:, 0], x[:, 4] ^ z[:, 1])
    assert np.array_equal(end.z[:, 1], x[:, 1] ^ z[:, 4])
    assert np.array_equal(end.x[:, [0, 2, 3, 5]], x[:, [0, 2, 3, 5]])
    assert np.array_equal(ql.frames.trajectories("H 1", 1500, initial_frames=end).z[:, 1], end.x[:, 1])


def test_trajectories_start_from_zero_with_a_random_z():
    end = ql.frames.trajectories("I 0\nH 1", 10_000, seed=1)
    assert sigmas_from(np.hstack([end.x, end.z]).mean(axis=0), [0, 0.5, 0.5, 0], 10_000) < SIGMAS


def detect(shots=2, **options):
    return ql.frames.compile_detector_sampler(memory()).sample(shots, **options)


def write(shots=2, **options):
    return ql.frames.compile_detector_sampler(memory()).sample_write(shots, **{"filepath": io.BytesIO()} | options)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: detect(-1), "shots"),
        (lambda: detect(1.5), "shots"),
        (lambda: detect(separate_observables=True, append_observables=True), "excludes"),
        (lambda: detect(dets_out=np.zeros((2, 23), bool)), r"shape \(2, 24\)"),
        (lambda: detect(obs_out=np.zeros((2, 1), bool), bit_packed=True), "uint8"),
        (lambda: detect(dets_out=np.broadcast_to(False, (2, 24))), "read-only"),
        (lambda: write(format="b9"), "one of"),
        (lambda: write(65, format="ptb64"), "multiple of 64"),
        (lambda: write(append_observables=True, obs_out_filepath=io.BytesIO()), "one place"),
        (lambda: write(filepath="same", obs_out_filepath="./same"), "both"),
        (lambda: write(filepath="no/such/folder"), "Cannot write no/such/folder"),
        (lambda: write(filepath=io.BufferedReader(io.BytesIO())), "not open for writing"),
        (lambda: write(filepath=io.StringIO()), "binary file"),
        (lambda: ql.frames.compile_sampler("M 0", seed=-1), "seed"),
        (lambda: ql.frames.compile_sampler("M 0", backend="tpu"), "backend"),
        (lambda: ql.frames.compile_sampler("M 0", threads=0), "threads"),
        (lambda: ql.frames.compile_sampler("M 0", reference_sample=np.zeros(2, bool)), "1 booleans"),
        (lambda: ql.frames.trajectories("H 1", 1, initial_frames=([[0]], [[0]])), r"shape \(1, 2\)"),
        (lambda: ql.frames.trajectories("H 0", 1, initial_frames=([[2]], [[0]])), "other than 0 and 1"),
        (lambda: ql.frames.partition_circuit("H 0", 7), "word_bits"),
    ],
)
def test_a_bad_argument_is_named(call, cause):
    with pytest.raises(RequestError, match=cause):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: detect(10**10),
        lambda: ql.frames.trajectories("H 16777215", 1000),
        lambda: ql.frames.compile_sampler("REPEAT 1000000000000 {\nM 0\n}"),
        lambda: ql.frames.compile_sampler("H " + " ".join(map(str, range(40_000))) + "\nM 0"),
        lambda: ql.frames.compile_detector_sampler("REPEAT 16777215 {\nM 0\n}\nDETECTOR rec[-16777215]"),
        lambda: ql.frames.compile_detector_sampler("REPEAT 1000000000000 {\nDETECTOR\n}").sample_write(1, filepath=""),
    ],
)
def test_too_large_a_request_is_refused_before_it_allocates(call, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1 << 30))
    with pytest.raises(NotEnoughMemoryError, match="1 GiB is free"):
        call()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("shots", [1, 100_000])
def test_of_two_files_the_full_one_is_named(shots, tmp_path):
    for first, second in itertools.permutations(["/dev/full", tmp_path / "fine"]):
        with pytest.raises(RequestError, match="/dev/full: no space"):
            write(shots, filepath=first, obs_out_filepath=second)


def test_shots_without_columns_are_not_simulated():
    assert ql.frames.compile_detector_sampler("H 0\nM 0").sample(10**15).shape == (10**15, 0)


def test_stim_loads_only_when_it_is_needed():
    script = (
        "import sys, qlockstep as ql; ql.run; print('stim' in sys.modules); ql.frames; print('stim' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]


@pytest.mark.parametrize("name", ["partition_circuit", "compile_detector_sampler", "compile_sampler", "trajectories"])
def test_docstring_examples(name):
    failed, attempted = doctest.testmod(inspect.getmodule(getattr(ql.frames, name)))
    assert attempted > failed == 0
