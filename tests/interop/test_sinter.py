import contextlib
import pickle
import time

import numpy as np
import pytest
import sinter
import stim
from stim_circuits import memory, sigmas_from

import qlockstep as ql
from qlockstep.interop.sinter import Sampler

# The sampler takes no seed, so the bounds here are wide enough never to fail by chance.
SIGMAS = 7


def test_a_campaign_agrees_with_sinters_own_sampler():
    shots = 20_000
    stats = sinter.collect(
        num_workers=1,
        tasks=[sinter.Task(circuit=memory(p=0.01))],
        decoders=["pymatching", "qlockstep"],
        custom_decoders={"qlockstep": Sampler()},
        max_shots=shots,
    )
    assert sorted((it.decoder, it.shots, it.discards) for it in stats) == [
        ("pymatching", shots, 0),
        ("qlockstep", shots, 0),
    ]
    assert min(it.errors for it in stats) > 300
    assert sigmas_from(stats[0].errors / shots, stats[1].errors / shots, shots / 2) < SIGMAS


def test_postselection_and_extra_counts():
    circuit = stim.Circuit(
        "M(0.25) 0\nDETECTOR rec[-1]\nM(0.2) 0\nOBSERVABLE_INCLUDE(0) rec[-1]\nM(0.1) 0\nOBSERVABLE_INCLUDE(1) rec[-1]"
    )
    masks = {"postselection_mask": np.array([1], np.uint8), "postselected_observables_mask": np.array([1], np.uint8)}
    sampler = Sampler("vacuous", count_detection_events=True, count_observable_error_combos=True)
    stats = sampler.compiled_sampler_for_task(sinter.Task(circuit=circuit, **masks)).sample(50_000)
    counts = stats.custom_counts
    rates = np.array([stats.discards, stats.errors, counts["detection_events"]]) / stats.shots
    assert sigmas_from(rates, [0.4, 0.06, 0.25], stats.shots) < SIGMAS
    assert (counts["detectors_checked"], counts["obs_mistake_mask=_E"]) == (50_000, stats.errors)


def test_an_unknown_decoder_is_refused():
    with pytest.raises(ql.QlockstepError, match="pymatching"):
        Sampler("pimatching")


def collect(circuit, samplers, **options):
    tasks = [sinter.Task(circuit=circuit)]
    stats = sinter.collect(num_workers=1, tasks=tasks, decoders=list(samplers), custom_decoders=samplers, **options)
    return {it.decoder: it for it in stats}


def test_limits_progress_and_resuming(tmp_path):
    circuit, reports = memory(p=0.002), []
    options = {"save_resume_filepath": tmp_path / "stats.csv", "progress_callback": reports.append}
    first = collect(circuit, {"ours": Sampler()}, max_shots=10**9, max_errors=1000, **options)["ours"]
    assert 1000 <= first.errors < 1200
    assert sum(stats.shots for report in reports for stats in report.new_stats) == first.shots
    assert collect(circuit, {"ours": Sampler()}, max_shots=first.shots + 12_345, **options)["ours"].shots == (
        first.shots + 12_345
    )


@pytest.mark.parametrize("counts_events", [False, True])
def test_the_perfectionist_agrees_with_sinters(counts_events):
    circuit, shots = memory(distance=2, p=0.03), 100_000
    task = sinter.Task(circuit=circuit, postselected_observables_mask=np.array([1], np.uint8))
    samplers = Sampler("perfectionist", count_detection_events=counts_events), sinter.BUILT_IN_SAMPLERS["perfectionist"]
    ours, theirs = (
        np.array([it.discards, it.errors]) / shots
        for it in (sampler.compiled_sampler_for_task(task).sample(shots) for sampler in samplers)
    )
    assert sigmas_from(ours, theirs, shots / 2) < SIGMAS


@pytest.mark.parametrize("name", sinter.BUILT_IN_SAMPLERS)
def test_every_built_in_name_works_or_asks_for_its_package(name):
    sampler = Sampler(name)
    with contextlib.suppress(ImportError):
        assert sampler.compiled_sampler_for_task(sinter.Task(circuit=memory())).sample(100).shots == 100


class SlowDecoder(sinter.Decoder, sinter.CompiledDecoder):
    """It moves a clock of its own, and keeps what it is given."""

    def __init__(self, seconds):
        self.seconds, self.now, self.batches = seconds, 0.0, []

    def compile_decoder_for_dem(self, *, dem):
        return self

    def decode_shots_bit_packed(self, *, bit_packed_detection_event_data):
        self.batches.append(bit_packed_detection_event_data.shape)
        self.now += self.seconds * len(bit_packed_detection_event_data)
        return np.zeros((len(bit_packed_detection_event_data), 1), np.uint8)


@pytest.mark.parametrize(
    ("seconds", "most", "largest"), [(5, None, 1), (2**-7, None, 64), (1e-9, 300, 300), (2**-13, None, 4096)]
)
def test_a_custom_decoder_gets_whole_shots_in_batches_that_keep_reports_coming(seconds, most, largest, monkeypatch):
    decoder = SlowDecoder(seconds)
    compiled = Sampler(decoder, max_batch_size=most).compiled_sampler_for_task(sinter.Task(circuit=memory(p=1e-5)))
    monkeypatch.setattr(time, "monotonic", lambda: decoder.now)
    assert compiled.handles_throttling()
    shots = [compiled.sample(10**9).shots for _ in range(110)]
    assert decoder.batches == [(count, 3) for count in shots]
    assert (shots[0], max(shots)) == (1, largest)
    # So `max_errors` is passed by no more than sinter's own batch, or by about 3%.
    assert np.all(shots <= np.maximum(1024, np.cumsum(shots) / 32))


def test_a_sampler_that_an_earlier_release_pickled_still_runs():
    state = {"_decoder": sinter.BUILT_IN_DECODERS["pymatching"], "_backend": "cpu", "_threads": 1}
    state |= {"_counts_events": True, "_counts_combos": False}
    sampler = pickle.loads(b"cqlockstep.interop.sinter\nSampler\n)\x81" + pickle.dumps(state, 0)[:-1] + b"b.")
    stats = sampler.compiled_sampler_for_task(sinter.Task(circuit=memory())).sample(100)
    assert (stats.shots, stats.custom_counts["detectors_checked"]) == (100, 100 * memory().num_detectors)


@pytest.mark.parametrize("rate", [1e-4, 3e-3])
def test_tsims_tags_give_one_warning_with_or_without_lists_of_faults(rate):
    code = stim.Circuit.generated(
        "surface_code:rotated_memory_z", distance=5, rounds=5, after_clifford_depolarization=rate
    )
    circuit = stim.Circuit("I[R_Z(theta=0.3*pi)] 0") + code
    task = sinter.Task(
        circuit=circuit, decoder="pymatching", detector_error_model=code.detector_error_model(decompose_errors=True)
    )
    with pytest.warns(UserWarning, match="tsim") as warnings:
        Sampler().compiled_sampler_for_task(task)
    assert len(warnings) == 1
