import json
import math

import numpy as np
import pytest
from mbqc_samples import pattern_of, random_pattern, table_4

from qlockstep import QlockstepError
from qlockstep.mbqc import MBQCPattern, MBQCProgramWord, MBQCRound

WORD = MBQCProgramWord.from_int(2)
CELL = MBQCRound(0, WORD)
# Every later release must read this.
VERSION_1 = """{
 "format": "qlockstep-mbqc-pattern",
 "version": 1,
 "num_logical_qubits": 2,
 "readout": [[0], [null, 1]],
 "edges": [[1, 0]],
 "rounds": [
  {"words": ["0302", "0002"], "theta": [0.1, 0.0]},
  {"words": ["a013", "0010"], "theta": [-1.5707963267948966, 1e-300]}
 ]
}
"""


@pytest.mark.parametrize(
    ("make", "place"),
    [
        (lambda: MBQCPattern(0, [[]]), "num_logical_qubits"),
        (lambda: MBQCPattern(1, []), "empty"),
        (lambda: MBQCPattern(2, [[CELL, CELL], [CELL]]), r"rounds\[1\] has length 1"),
        (lambda: MBQCPattern(1, [CELL]), r"rounds\[0\] must be a list"),
        (lambda: MBQCPattern(2, [[CELL, 5]]), r"rounds\[0\]\[1\]"),
        (lambda: MBQCPattern(2, [[CELL, CELL]], [(1, 0)]), r"column of edges\[0\]"),
        (lambda: MBQCPattern(2, [[CELL, CELL]], [(0, 1)]), r"row of edges\[0\]"),
        (lambda: MBQCPattern(2, [[CELL, CELL]], [(0, 0), (0, 0)]), r"edges\[1\] repeats"),
        (lambda: MBQCPattern(1, [[CELL]], [(0, 0)]), "only one"),
        (lambda: MBQCPattern(1, [[CELL]], readout=[[1]]), r"readout\[0\]\[0\]"),
        (lambda: MBQCPattern(1000, [[CELL] * 1000] * 2001), "2,000 rounds"),
        (lambda: MBQCRound(math.nan, WORD), "theta"),
        (lambda: MBQCRound(1j, WORD), "theta"),
        (lambda: MBQCRound(0, 2), "from_int"),
        (lambda: table_4().to_single_qubit_coe(-1), "qubit_idx"),
    ],
)
def test_an_error_gives_its_place(make, place):
    with pytest.raises(QlockstepError, match=place):
        make()


def test_a_late_store_is_kept_but_warned_of():
    with pytest.warns(UserWarning, match="Round 1, row 0.*0b02.*one round earlier"):
        pattern = MBQCPattern(1, [[CELL], [MBQCRound(0, MBQCProgramWord.from_int(0x0B02))]])
    assert pattern.rounds[1][0].program_word.to_int() == 0x0B02


def test_version_1_is_read_and_written():
    pattern = MBQCPattern.from_json("\ufeff" + VERSION_1.replace("\n", "\r\n"))
    assert pattern.rounds == pattern_of([[0x302, 2], [0xA013, 0x10]], [[0.1, 0], [-math.pi / 2, 1e-300]]).rounds
    assert (pattern.edges, pattern.readout) == (((1, 0),), ((0,), (None, 1)))
    assert pattern.to_json() == VERSION_1


@pytest.mark.filterwarnings("ignore:Round")
def test_json_keeps_every_bit():
    pattern = random_pattern(5, 30, np.random.default_rng(1))
    assert MBQCPattern.from_json(json.dumps(json.loads(pattern.to_json()))) == pattern


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 3', "Upgrade"),
        ('"version": 1', '"version": 1, "fixed_inputs": "00"', "unknown key"),
        ('"version": 1', '"version": 2, "fixed_inputs": "01"', "fixed_inputs must be a label of length 2"),
        ("qlockstep-mbqc-pattern", "other", "not a pattern"),
        ('"edges"', '"edge"', "lacks the key 'edges'"),
        ('"readout"', '"read_out"', "unknown key"),
        ('"readout"', '"edges"', "twice"),
        ('"a013"', '"b013"', r"rounds\[1\], row 0.*forbidden"),
        ('"0010"', "16", r"rounds\[1\], row 1.*hexadecimal"),
        ("0.1", "NaN", r"rounds\[0\], row 0: theta"),
        ("0.1, ", "", r"rounds\[0\].theta has length 1"),
        ("1e-300]}", "1e-300]},", "Line 10"),
        ("[[1, 0]]", "[" * 100_000, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json_is_refused(old, new, cause):
    with pytest.raises(QlockstepError, match=cause):
        MBQCPattern.from_json(VERSION_1.replace(old, new))
