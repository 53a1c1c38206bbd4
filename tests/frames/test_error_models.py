import io
from pathlib import Path

import numpy as np
import pytest
import stim
from stim_circuits import SIGMAS, memory, sigmas_from

import qlockstep as ql

FORMATS = ["01", "b8", "r8", "ptb64", "hits", "dets"]
MODEL = stim.DetectorErrorModel("""
    error(0.125) D0 D1 ^ D1 D2 L1
    error[tag](0) D3
    error(1) D4 L0
    error(0.5) L9
    error(0.3)
    detector(1, 2) D5
    repeat 3 {
        error(0.01) D0 D0 D1
        shift_detectors(0, 1) 2
        repeat 2 {
            error(0.25) D0 D1 D2 D3 D4 D9
            shift_detectors 1
            error(0.9) D2
        }
        repeat 0 {
            error(0.2) D99 L12
        }
    }
    error(0.001) D1
    logical_observable L10
    detector D11
""")
MODELS = {
    "mixed": MODEL,
    "surface": memory(distance=5, p=0.03).detector_error_model(decompose_errors=True),
    "crowded": stim.DetectorErrorModel("repeat 900 {\nerror(0.2) D0 D1\nshift_detectors 1\n}"),
    "no detectors": stim.DetectorErrorModel("error(0.1) L0"),
    "empty": stim.DetectorErrorModel(),
}


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(ours, theirs):
    assert [(it.shape, it.dtype, it.tobytes()) for it in ours] == [(it.shape, it.dtype, it.tobytes()) for it in theirs]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS))
def test_stims_replay_of_our_errors_gives_our_shots(model, packed):
    options = {"bit_packed": packed, "return_errors": True}
    ours = ql.frames.compile_dem_sampler(model, seed=1).sample(1500, **options)
    assert_same(ours, model.compile_sampler().sample(1500, recorded_errors_to_replay=ours[2], **options))
    *without, nothing = ql.frames.compile_dem_sampler(model, seed=1).sample(1500, bit_packed=packed)
    assert_same(without, ours[:2])
    assert nothing is None
    for given in (False, True):
        errors = model.compile_sampler(seed=1).sample(70, return_errors=True, bit_packed=given)[2]
        samplers = ql.frames.compile_dem_sampler(model), model.compile_sampler()
        assert_same(*(it.sample(70, recorded_errors_to_replay=errors, **options) for it in samplers))


@pytest.mark.parametrize(("name", "shots"), [("mixed", 400_000), ("surface", 10_000), ("crowded", 10_000)])
def test_errors_occur_independently_at_their_rates(name, shots):
    rates = np.array([it.args_copy()[0] for it in MODELS[name].flattened() if it.type == "error"])
    errors = ql.frames.compile_dem_sampler(MODELS[name], seed=2).sample(shots, return_errors=True)[2]
    assert sigmas_from(errors.mean(axis=0), rates, shots) < SIGMAS
    assert sigmas_from((errors[:, 1:] & errors[:, :-1]).mean(axis=0), rates[1:] * rates[:-1], shots) < 2 * SIGMAS
    assert sigmas_from((errors[1:] & errors[:-1]).mean(axis=0), rates**2, shots / 3) < SIGMAS
    assert errors.sum(axis=1).var() == pytest.approx(np.sum(rates * (1 - rates)), rel=SIGMAS * np.sqrt(3 / shots))


def test_a_very_rare_error_beside_a_frequent_one():
    tally = ql.frames.compile_dem_sampler("error(0.01) L0\nerror(2e-6) L1", seed=3).count(50_000_000)
    assert sigmas_from(tally.flips / tally.shots, [0.01, 2e-6], tally.shots) < SIGMAS


@pytest.mark.parametrize("name", ["mixed", "crowded"])
def test_calls_go_on_from_each_other_and_can_fix_the_errors(name):
    whole, parts = (ql.frames.compile_dem_sampler(MODELS[name], seed=4, threads=threads) for threads in (1, 3))
    events, flips, _ = whole.sample(3000)
    assert np.array_equal(np.vstack([parts.sample(shots)[0] for shots in (1, 130, 869)]), events[:1000])
    assert parts.count(2000).flips.tolist() == flips[1000:].sum(axis=0).tolist()
    assert set(parts.sample(100, faults=4, return_errors=True)[2].sum(axis=1)) == {4}


@pytest.mark.parametrize("format", FORMATS)
def test_files_equal_stims_in_a_replay_of_their_errors(format):
    def write(sampler, prefix, **replay):
        files = {f"{kind}_out_file": f"{prefix}.{kind}" for kind in ("det", "obs", "err")}
        sampler.sample_write(1280, **files, **{name.replace("file", "format"): format for name in files}, **replay)
        return [Path(path).read_bytes() for path in files.values()]

    drawn = write(ql.frames.compile_dem_sampler(MODEL, seed=5), "drawn")
    replay = {"replay_err_in_file": "drawn.err", "replay_err_in_format": format}
    assert write(ql.frames.compile_dem_sampler(MODEL), "ours", **replay) == drawn
    assert write(MODEL.compile_sampler(), "theirs", **replay) == drawn


def test_a_short_replay_is_refused_and_changes_no_file():
    Path("errors").write_text("1\n0\n")
    Path("out").write_text("earlier")
    sampler = ql.frames.compile_dem_sampler("error(0.1) D0")
    with pytest.raises(ValueError, match="errors: the file ends after 2 shots"):
        sampler.sample_write(3, det_out_file="out", obs_out_file=None, replay_err_in_file="errors")
    with pytest.raises(ValueError, match="would overwrite the recorded errors"):
        sampler.sample_write(2, det_out_file="errors", obs_out_file=None, replay_err_in_file="./errors")
    with pytest.raises(ValueError, match=r"shape \(3, 1\) and type bool"):
        sampler.sample(3, recorded_errors_to_replay=np.zeros((2, 1), bool))
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"errors": "1\n0\n", "out": "earlier"}


def test_every_source_gives_the_same_shots():
    saved = b"\xef\xbb\xbf" + str(MODEL).replace("\n", "\r\n").encode()
    Path("model.dem").write_bytes(saved)
    sources = (MODEL, str(MODEL), "model.dem", Path("model.dem"), io.BytesIO(saved))
    assert len({ql.frames.compile_dem_sampler(it, seed=6).sample(99)[0].tobytes() for it in sources}) == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("repeat 2 {\nerror(0.1) D0\n}\nerror(1.5) D0", "line 4: .*probability"),
        ("H 0\n", "line 1: .*Unrecognized"),
        ("missing.dem", "missing.dem: cannot read"),
        (stim.Circuit(), "expected a stim.DetectorErrorModel.* not Circuit"),
        ("repeat 1000000 {\n" * 4 + "error(0.1) D0\n" + "}\n" * 4, "the limit"),
        ("error(0.1) D99999999999999", "the limit"),
        ("error(0.1) L1000000", "below 1,000,000"),
        ("repeat 1 {\n" * 5000, "nested"),
    ],
)
def test_a_bad_model_is_refused(source, message):
    with pytest.raises(ValueError, match=message):
        ql.frames.compile_dem_sampler(source)
