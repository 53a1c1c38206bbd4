import io
import tracemalloc

import numpy as np
import pytest
import stim
from stim_circuits import memory

import qlockstep as ql


@pytest.mark.parametrize("format", ["01", "b8", "r8", "ptb64", "hits", "dets"])
@pytest.mark.parametrize("p", [0.0003, 0.2])
def test_files_hold_the_arrays_as_stim_would_write_them(format, p, tmp_path, monkeypatch):
    # At their real sizes, a second batch would start only after 60 MB of text.
    monkeypatch.setattr("qlockstep.frames._writing._BATCH_BYTES", 0)
    monkeypatch.setattr("qlockstep.frames._formats._BITS_AT_ONCE", 100_000)
    circuit, shots = memory(distance=5, rounds=23, p=p), 64 * 41
    ql.frames.compile_detector_sampler(circuit, seed=1, threads=1).sample_write(
        shots, filepath=tmp_path / "ours", format=format, append_observables=True
    )
    table = ql.frames.compile_detector_sampler(circuit, seed=1).sample(shots, append_observables=True)
    sizes = {"num_detectors": circuit.num_detectors, "num_observables": 1}
    if format == "ptb64":
        expected = np.packbits(table.reshape(-1, 64, table.shape[1]).transpose(0, 2, 1), bitorder="little").tobytes()
    else:
        stim.write_shot_data_file(data=table, path=tmp_path / "theirs", format=format, **sizes)
        expected = (tmp_path / "theirs").read_bytes()
    assert (tmp_path / "ours").read_bytes() == expected
    assert np.array_equal(stim.read_shot_data_file(path=tmp_path / "ours", format=format, **sizes), table)


class Counting(io.RawIOBase):
    """Takes only a part of each write, as a raw file may."""

    size = 0

    def write(self, data):
        self.size += min(len(data), 100_000)
        return min(len(data), 100_000)


def test_writing_takes_bounded_memory_and_reports_progress():
    sampler, file, shares = ql.frames.compile_sampler(memory(rounds=20), threads=2), Counting(), []
    tracemalloc.start()
    sampler.sample_write(1_000_000, filepath=file, progress=shares.append)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert file.size == 170 * 1_000_000
    assert peak < 20 << 20
    assert (shares[0], shares[-1]) == (0, 1)
    assert shares == sorted(shares)
