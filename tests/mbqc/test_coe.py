import numpy as np
import pytest
from mbqc_samples import pattern_of, random_pattern, words_of

from qlockstep import QlockstepError
from qlockstep.mbqc import MBQCPattern, simulate

WORDS = [[0x0302, 0x0002], [0x0510, 0xA013]]


def coe(vector, radix=16):
    return f"memory_initialization_radix={radix};\nmemory_initialization_vector=\n{vector}"


def test_the_written_forms():
    pattern = pattern_of(WORDS)
    assert pattern.to_multi_qubit_coe().split("\n", 1)[1] == coe("00020302,\na0130510;\n")
    assert pattern.to_single_qubit_coe(0).split("\n", 1)[1] == coe("0000001100000010,\n0000010100010000;\n", 2)


@pytest.mark.filterwarnings("ignore:Round")
def test_both_forms_round_trip():
    pattern = random_pattern(70, 9, np.random.default_rng(2))
    assert words_of(MBQCPattern.from_multi_qubit_coe(pattern.to_multi_qubit_coe())) == words_of(pattern)
    row = MBQCPattern.from_single_qubit_coe(pattern.to_single_qubit_coe(69))
    assert words_of(row) == [words[69:] for words in words_of(pattern)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + coe("00020302,\nA0130510;").replace("\n", "\r\n"),
        coe("00020302 a0130510 ; both on a line").upper().replace("=", " = "),
        coe("00020302, ; round=0\na0130510; ; round=1\n"),
        coe("20302,a0130510;"),
        coe(f"{0x00020302},\n{0xA0130510};", 10),
        coe(f"{0x00020302:032b}\n{0xA0130510:032b}\n;", 2),
    ],
)
def test_other_writers_forms(text):
    assert words_of(MBQCPattern.from_multi_qubit_coe(text, num_logical_qubits=2)) == WORDS


@pytest.mark.parametrize(
    ("text", "rows", "cause"),
    [
        ("\ufeff\n", None, "is empty"),
        ("; a comment", None, "no value for memory_initialization_radix"),
        (coe(";"), None, "no value for memory_initialization_vector"),
        (coe("0002;").replace("\n", " "), None, "line of its own"),
        (coe("0002;", 8), None, "Line 1: the radix"),
        (coe("0002,\n0x10;"), None, "Line 4: '0x10'"),
        (coe("0002,\n10;"), None, "Line 4.*leading zeros"),
        (coe("2;", 10), None, "Decimal"),
        (coe("00020002,\n90000002;"), None, "Line 4, round 1, row 1.*bit 15"),
        (coe("2,\n10002;"), 1, "Line 4, round 1.*16 bits"),
        (coe("0002,\n0010;"), 2, "16 bits wide, not 32"),
        (coe("0002;\n") * 2, None, "Line 4.*second time"),
        ("0002,0010", None, "Line 1: expected a statement"),
        (coe("0002;").encode("utf-16-le").decode(), None, "UTF-16"),
    ],
)
def test_a_malformed_file_is_refused(text, rows, cause):
    with pytest.raises(QlockstepError, match=cause):
        MBQCPattern.from_multi_qubit_coe(text, rows)


def test_a_vector_with_no_end_is_warned_of():
    with pytest.warns(UserWarning, match="Line 4.*cut short"):
        MBQCPattern.from_single_qubit_coe(coe("0002,\n0010,\n"))


def test_words_alone_cannot_be_simulated():
    with pytest.raises(QlockstepError, match="no angle"):
        simulate(MBQCPattern.from_single_qubit_coe(coe("0002,0010;")))
