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
