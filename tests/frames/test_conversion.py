import io
from pathlib import Path

import numpy as np
import pytest
import stim
from stim_circuits import GATES, memory, random_circuit

import qlockstep as ql

FORMATS = ["01", "b8", "r8", "ptb64", "hits", "dets"]
SWEPT = stim.Circuit("R 0 1 2\nCX sweep[0] 1 sweep[9] 3\nX 5") + memory(distance=5, rounds=50)[26:]
THREE = "M 0 1 2\nDETECTOR rec[-1] rec[-2]\nDETECTOR rec[-3]"


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def random_bits(rng, shots, columns, packed=False):
    bits = rng.random((shots, columns)) < 0.3
    return np.packbits(bits, axis=1, bitorder="little") if packed else bits


def described(result):
    return [(it.shape, it.dtype, it.tobytes()) for it in (result if isinstance(result, tuple) else [result])]


@pytest.mark.parametrize("seed", range(24))
def test_arrays_equal_stims_for_every_instruction(seed, monkeypatch):
    monkeypatch.setenv("QLOCKSTEP_SIMD", ("scalar", "avx2", "avx512")[seed % 3])
    rng = np.random.default_rng(seed)
    circuit = stim.Circuit()
    for bit in range(8):
        circuit += stim.Circuit(f"C{'XYZ'[bit % 3]} sweep[{bit * seed}] {bit % 3}")
        circuit += random_circuit(rng, (0, 1, 2), 2 * seed, names=[*GATES, *["DETECTOR", "OBSERVABLE_INCLUDE"] * 9])
    skip, shots = seed % 5 == 0, int(rng.choice([0, 1, 65, 600, 2100]))
    ours, theirs = (
        compile(circuit, skip_reference_sample=skip)
        for compile in (ql.frames.compile_m2d_converter, stim.Circuit.compile_m2d_converter)
    )
    for separate, append, packed, packed_in, has_sweeps in (rng.random((6, 5)) < [0.5, 0.5, 0.5, 0.5, 0.8]).tolist():
        options = {
            "separate_observables": separate,
            "append_observables": append,
        }
        options["bit_packed" if seed % 2 else "bit_pack_result"] = packed
        options["measurements"] = random_bits(rng, shots, circuit.num_measurements, packed_in)
        options["sweep_bits"] = random_bits(rng, shots, circuit.num_sweep_bits, packed) if has_sweeps else None
        assert described(ours.convert(**options)) == described(theirs.convert(**options))


def test_long_shots_in_any_memory_order():
    rng = np.random.default_rng(1)
    options = {"measurements": random_bits(rng, 3000, SWEPT.num_measurements), "sweep_bits": random_bits(rng, 3000, 10)}
    expected = SWEPT.compile_m2d_converter().convert(**options, append_observables=True)
    options = {name: np.asfortranarray(table) for name, table in options.items()}
    assert np.array_equal(ql.frames.compile_m2d_converter(SWEPT).convert(**options, append_observables=True), expected)


@pytest.mark.parametrize(
    ("given", "written"), list(zip(FORMATS, ["dets", "b8", "hits", "01", "r8", "b8"], strict=True))
)
def test_files_equal_stims(given, written):
    rng = np.random.default_rng(2)
    for path, columns in (("measured", SWEPT.num_measurements), ("swept", 10)):
        stim.write_shot_data_file(
            data=random_bits(rng, 1280, columns), path=path, format=given, num_measurements=columns
        )
    results = []
    for converter in (ql.frames.compile_m2d_converter(SWEPT), SWEPT.compile_m2d_converter()):
        converter.convert_file(
            measurements_filepath="measured",
            measurements_format=given,
            sweep_bits_filepath="swept",
            sweep_bits_format=given,
            detection_events_filepath="events",
            detection_events_format=written,
            append_observables=given != "b8",
            obs_out_filepath="flips",
            obs_out_format=written,
        )
        results.append([Path(path).read_bytes() for path in ("events", "flips")])
    assert results[0] == results[1]


def converted(data, format, circuit=THREE, **options):
    out = io.BytesIO()
    ql.frames.compile_m2d_converter(circuit, threads=1).convert_file(
        measurements_filepath=io.BytesIO(data), measurements_format=format, detection_events_filepath=out, **options
    )
    return out.getvalue()


@pytest.mark.parametrize(
    ("format", "data"),
    [
        ("01", b"\xef\xbb\xbf101\r\n000\r\n011"),
        ("01", b"101\n000\n011\n\r\n\n"),
        ("hits", b"\xef\xbb\xbf2,0\r\n\r\n1,2\r\n"),
        ("dets", b"\xef\xbb\xbfshot M0  M2 \r\n\r\n shot\r\nshot\tM1 M2\n\n"),
    ],
)
def test_text_as_people_save_it(format, data):
    assert converted(data, format) == b"11\n00\n00\n"


@pytest.mark.parametrize(("format", "line"), [("01", b"101\r\n"), ("hits", b"0,2\r\n"), ("dets", b"shot M0 M2\n")])
def test_shots_that_straddle_batches_and_reads(format, line):
    assert converted(line * 1_100_000, format) == b"11\n" * 1_100_000
    with pytest.raises(ValueError, match="shot 1,100,001 "):
        converted(line * 1_100_000 + line[:2], format)


@pytest.mark.parametrize(
    ("format", "data", "problem"),
    [
        ("01", b"101\n10", "shot 2 is cut off after 2 bits"),
        ("01", b"101\n\n101\n", "shot 2 has only 0 bits"),
        ("01", b"1010\n", "shot 1 has more than 3 bits"),
        ("01", b"101\n1,0,1\n", "shot 2 has ','"),
        ("01", b"\x05\x00", "shot 1 has the byte 5"),
        ("r8", b"\x03\x00", "shot 2 is cut off after 1 bits"),
        ("r8", b"\x04", "shot 1 has a run"),
        ("ptb64", bytes(30), "shot 65 and the 63 after it are cut off after 6 of their 24 bytes"),
        ("hits", b"1\n3\n", "shot 2 has the index 3"),
        ("hits", b"1,1\n", "shot 1 has the index 1 twice"),
        ("hits", b"1,\n", "shot 1 has the byte 10 in place of an index"),
        ("hits", b"9" * 30 + b"\n", "shot 1 has an index of too many digits"),
        ("hits", b"0\n1", "shot 2 has no line end"),
        ("dets", b"shot\nshot D0\n", "shot 2 has 'D'"),
        ("dets", b"M0\n", "shot 1 has 'M' in place of the word"),
    ],
)
def test_a_malformed_file_is_refused_with_the_shot_and_the_width(format, data, problem):
    with pytest.raises(ValueError, match=f"{problem}.* should have 3 measurements"):
        converted(data, format)


def test_a_refusal_changes_no_file():
    files = {"measured": bytes(5), "events": b"earlier"}
    for name, content in files.items():
        Path(name).write_bytes(content)
    converter = ql.frames.compile_m2d_converter("M" + " 0" * 9)
    for out, message in (("events", "measured: shot 3 is cut off after 1 of its 2 bytes"), ("measured", "overwrite")):
        with pytest.raises(ValueError, match=message):
            converter.convert_file(
                measurements_filepath="measured", measurements_format="b8", detection_events_filepath=out
            )
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == files


def test_other_mistakes_are_named():
    for sweeps in (b"1\n", b"1\n1\n1\n"):
        with pytest.raises(ValueError, match=r"ends after [12] shots"):
            converted(b"1\n0\n", "01", "CX sweep[0] 0\nM 0", sweep_bits_filepath=io.BytesIO(sweeps))
    with pytest.raises(ValueError, match="UTF-16"):
        converted("101\n".encode("utf-16"), "01")
    with pytest.raises(ValueError, match="cannot say how many shots"):
        converted(b"", "b8", "H 0")
    with pytest.raises(ValueError, match="multiple of 64 shots, not 1"):
        converted(b"101\n", "01", detection_events_format="ptb64")
    with pytest.raises(ValueError, match=r"shape \(shots, 3\) and type bool"):
        ql.frames.compile_m2d_converter(THREE).convert(measurements=np.zeros((2, 3), np.uint8))
    with pytest.warns(UserWarning, match="bits past the 3 measurements"):
        assert converted(b"\xfd", "b8") == b"11\n"
