"""The samplers on ranks against one process."""

from functools import partial
from io import BytesIO
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import stim
from rank_launch import on_ranks

import qlockstep as ql
from qlockstep.engines.frames.cpu import CpuRunner
from qlockstep.frames import _writing
from qlockstep.hardware import ranks

CIRCUIT = stim.Circuit.generated(
    "surface_code:rotated_memory_x", distance=3, rounds=3, after_clifford_depolarization=0.02
)
FORMATS = ("01", "b8", "r8", "ptb64", "hits", "dets")


def _tables(comm):
    """Later calls start in the middle of a block, and small ones leave some ranks with nothing."""
    measurements = ql.frames.compile_sampler(CIRCUIT, seed=3, comm=comm)
    detectors = ql.frames.compile_detector_sampler(CIRCUIT, seed=3, comm=comm)
    tables = []
    for shots in (0, 1, 9001, 100, 20_000):
        tables += measurements.sample(shots), measurements.sample(shots, bit_packed=True)
        tables += detectors.sample(shots, separate_observables=True)
        tables.append(detectors.sample(shots, prepend_observables=True, bit_packed=True))
    return [table.tobytes() for table in tables]


def _files(format, comm):
    """Small batches make several rounds, of which the last is short."""
    measurements = ql.frames.compile_sampler(CIRCUIT, seed=4, threads=1, comm=comm)
    detectors = ql.frames.compile_detector_sampler(CIRCUIT, seed=4, threads=1, comm=comm)
    stream, files = BytesIO(), [Path("detectors"), Path("observables")]
    with patch.object(_writing, "_BATCH_BYTES", 1):
        measurements.sample_write(64 * 601, filepath=stream, format=format)
        measurements.sample_write(0, filepath=stream, format=format)
        detectors.sample_write(64 * 601, filepath=files[0], format=format, obs_out_filepath=files[1])
    written = stream.getvalue(), *map(Path.read_bytes, files)
    return written, measurements.sample(5).tobytes()


def _in_short_messages(comm):
    with patch.object(ranks, "MAX_MESSAGE_BYTES", 3000):
        return _tables(comm), _files("b8", comm)


def _own_shots(comm):
    with patch.object(CpuRunner, "run", autospec=True, side_effect=CpuRunner.run) as run:
        sampler = ql.frames.compile_sampler(CIRCUIT, comm=comm)
        table = sampler.sample(12 * 2048)
    return sum(call.args[1].shots for call in run.call_args_list), sampler.seed, table


def _counts_and_faults(comm):
    circuits = CIRCUIT, stim.Circuit(str(CIRCUIT).replace("0.02", "0.0002"))
    samplers = [ql.frames.compile_detector_sampler(circuit, seed=5, comm=comm) for circuit in circuits]
    model = ql.frames.compile_dem_sampler(CIRCUIT.detector_error_model(), seed=5, comm=comm)
    results = [
        sampler.count(shots, postselect=postselect, faults=faults)
        for sampler in (*samplers, model)
        for shots, postselect, faults in ((100, True, None), (9001, False, None), (0, False, None), (5000, True, 2))
    ]
    tables = [samplers[0].sample(3000, faults=3), *model.sample(3000, return_errors=True)]
    model.sample_write(3000, det_out_file=None, obs_out_file="flips", err_out_file="errors")
    return results, [table.tobytes() for table in tables], Path("flips").read_bytes(), Path("errors").read_bytes()


JOBS = {
    "counts": _counts_and_faults,
    "tables": _tables,
    "short messages": _in_short_messages,
    "own shots": _own_shots,
    **{format: partial(_files, format) for format in FORMATS},
}


@pytest.fixture(scope="module", params=[2, 3, 4])
def outcomes(request, tmp_path_factory):
    return on_ranks(request.param, __file__, list(JOBS), tmp_path_factory.mktemp("ranks"))


def test_every_rank_gets_the_tables_of_one_process(outcomes):
    expected = _tables(None)
    assert all(tables == expected for tables in outcomes["tables"])


@pytest.mark.parametrize("format", FORMATS)
def test_rank_0_writes_the_files_of_one_process(outcomes, format, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (first, *others), expected = outcomes[format], _files(format, None)
    assert first == expected
    assert {(written[0], later) for written, later in others} == {(b"", expected[1])}


def test_every_rank_gets_the_counts_and_faults_of_one_process(outcomes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = _counts_and_faults(None)
    assert all(outcome == expected for outcome in outcomes["counts"])


def test_the_limit_on_a_message_changes_nothing(outcomes):
    assert outcomes["short messages"] == list(zip(outcomes["tables"], outcomes["b8"], strict=True))


def test_the_ranks_take_equal_shares_from_one_drawn_seed(outcomes):
    shares, seeds, tables = zip(*outcomes["own shots"], strict=True)
    assert set(shares) == {12 * 2048 // len(shares)}
    assert len(set(seeds)) == 1
    assert np.array_equal(tables[-1], ql.frames.compile_sampler(CIRCUIT, seed=seeds[0]).sample(12 * 2048))
