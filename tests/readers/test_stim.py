import io

import numpy as np
import pytest
import stim

import qlockstep as ql
from qlockstep.errors import CircuitError

TEXT = "# caf\u00e9 {\nH[tag {] 0\nREPEAT 2 {\n\tM(0.25) 0 4  # note\n"
TEXT += "\tDETECTOR(1, 2) rec[-1]\n}\nOBSERVABLE_INCLUDE(2) rec[-3]\n"


def operations(source):
    return [list(map(str, batch)) for batch in ql.frames.partition_circuit(source)]


def measurements(source):
    return ql.frames.compile_sampler(source, seed=1).sample(1000)


def events(source):
    return ql.frames.compile_detector_sampler(source, seed=1).sample(1000, append_observables=True)


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.rstrip().encode(),
    ],
    ids=["clean", "byte order mark", "CRLF", "CR", "no final newline"],
)
def test_files_streams_and_text_read_alike(content, tmp_path):
    file = tmp_path / "circuit.stim"
    file.write_bytes(content)
    expected = stim.Circuit(TEXT)
    assert (measurements(expected).shape, events(expected).shape) == ((1000, 4), (1000, 2 + 3))
    for source in (lambda: file, lambda: str(file), lambda: io.BytesIO(content), content.decode):
        assert operations(source()) == operations(expected)
        assert np.array_equal(measurements(source()), measurements(expected.without_tags()))
        assert np.array_equal(events(source()), events(expected.without_tags()))
    assert ql.plan(file, shots=1).regions[0].qubits == (0, 4)


@pytest.mark.parametrize(
    ("content", "cause", "line"),
    [
        ("H 0\nREPEAT 2 {\nTT 0\n}", "Gate not found", 3),
        ("H 0\nCX 0", "even number", 2),
        ("X_ERROR(1.5) 0", "probability", 1),
        ("H 0\n}", "", 2),
        ("REPEAT 2 {\nH 0", "Unterminated", None),
        ("H 0\nH[open 0", "tag", 2),
        ("H 0\nM\u00a00", "no-break space", 2),
        ("OPENQASM 2.0;\nqreg q[1];", "OpenQASM", 1),
        ("REPEAT 2 {\n" * 100_000, "nested", 101),
        ("M 0\nDETECTOR rec[-2]", "before the first measurement", None),
        ("REPEAT 5 {\nM 0\nCX rec[-2] 1\n}", "before the first measurement", None),
        ("M 0\nOBSERVABLE_INCLUDE(0) rec[-0]", "no measurement", None),
        ("M 0\nCX 1 rec[-1]", "cannot be its target", None),
        ("XCZ sweep[0] 1", "cannot be its target", None),
        ("MPP X0*Z0", "Hermitian", None),
        ("SPP Y1*X0*Z1", "Hermitian", None),
        ("OBSERVABLE_INCLUDE(4000000000000)", "below 1,000,000", None),
        ("REPEAT 9000000000000000000 {\nM 0 1 2\n}", "limit", None),
        ("H 0\n".encode("utf-16"), "UTF-8", 1),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_its_cause(content, cause, line, tmp_path):
    file = tmp_path / "bad.stim"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(CircuitError) as caught:
        ql.frames.compile_sampler(file)
    assert cause in caught.value.reason
    assert (caught.value.source, caught.value.line) == (str(file), line)


@pytest.mark.parametrize(("source", "cause"), [("missing.stim", "no such"), ("runs/d5.txt", "no such"), (7, "not int")])
def test_what_is_no_circuit(source, cause):
    with pytest.raises(CircuitError, match=cause):
        ql.frames.compile_sampler(source)
