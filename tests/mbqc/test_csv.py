import re

import numpy as np
import pytest
from mbqc_samples import TABLE_4_CSV, TABLE_4_OUTCOMES, random_outcomes, random_pattern, table_4

from qlockstep import QlockstepError
from qlockstep.mbqc import MBQCExecutionResult, replay

read = MBQCExecutionResult.from_multi_qubit_csv


def as_numbers(text):
    """What a spreadsheet saves: no leading zeros, and 15 significant digits."""
    return re.sub(r"\d+", lambda match: (digits := str(int(match[0])))[:15].ljust(len(digits), "0"), text)


def random_trace(num_rows):
    rng = np.random.default_rng(num_rows)
    pattern = random_pattern(num_rows, 20, rng)
    return replay(pattern, random_outcomes(pattern, rng))


@pytest.mark.parametrize("num_rows", [1, 7, 8, 65])
def test_a_trace_round_trips(num_rows):
    trace = random_trace(num_rows)
    assert read(trace.to_multi_qubit_csv()) == read(trace.to_multi_qubit_csv(), num_logical_qubits=num_rows) == trace


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE_4_CSV.replace("\n", "\r\n").rstrip(),
        TABLE_4_CSV.replace(",", "\t").upper(),
        TABLE_4_CSV.replace(",", " , ").replace("\n", ",\n,,,\n"),
        "sep=;\n" + as_numbers(TABLE_4_CSV).replace(",", ";"),
        re.sub(r"\w+", r'"\g<0>"', TABLE_4_CSV),
        re.sub(r"(\w+),(\w+),(\w+),(\w+)", r"\4,\3,\2,\1", TABLE_4_CSV),
    ],
)
def test_saved_forms_give_the_same_trace(text):
    assert read(text, num_logical_qubits=2) == replay(table_4(), TABLE_4_OUTCOMES)


def test_wide_fields_may_lack_their_zeros_if_they_keep_their_digits():
    trace = random_trace(20)
    assert read(re.sub(r"\b0+(?=\d)", "", trace.to_multi_qubit_csv()), num_logical_qubits=20) == trace


def test_only_some_columns_may_have_been_imported_as_text():
    pattern = random_pattern(9, 20, np.random.default_rng(1))
    trace = replay(pattern, [[0] * 9] + [[1] * 9] * 18 + [[0] * 9])
    assert read(re.sub(r"(?m)^(\d+),0+(?=\d)", r"\1,", trace.to_multi_qubit_csv()), num_logical_qubits=9) == trace


@pytest.mark.parametrize(
    ("text", "rows", "cause"),
    [
        ("", 2, "is empty"),
        (TABLE_4_CSV.replace("\n0,", "\n0.00,"), 2, "Line 2: the field line.*spreadsheet"),
        (TABLE_4_CSV.replace("1100", "110"), 2, "Line 5: the field ops has fewer than 4 digits"),
        ("line,meas,ops,s\n", 2, "no rounds"),
        ("My trace\n" + TABLE_4_CSV, 2, "Line 1.*'My trace'"),
        (TABLE_4_CSV.replace("3,01,1100,00\n", ""), 2, "Line 5.*'4', not 3"),
        (TABLE_4_CSV.replace("1100,00", "1100"), 2, "Line 5: expected 4 fields"),
        (TABLE_4_CSV.replace("1100", "1.10E+03"), 2, "Line 5: the field ops.*spreadsheet"),
        (TABLE_4_CSV.replace("1100", "xxxx"), 2, "Line 5.*undefined"),
        (TABLE_4_CSV.replace("1100", "1200"), 2, "Line 5.*0 and 1"),
        (TABLE_4_CSV[:-2], 2, "Line 11.*cut short"),
        (TABLE_4_CSV, 1, "Line 2.*2 digits, not 1"),
        (TABLE_4_CSV, 3, "Line 2.*2 digits, not 3"),
        (as_numbers(TABLE_4_CSV), None, "leading zeros"),
        (as_numbers(random_trace(9).to_multi_qubit_csv()), 9, "15 digits"),
    ],
    ids=range(15),
)
def test_a_damaged_trace_is_refused(text, rows, cause):
    with pytest.raises(QlockstepError, match=cause):
        read(text, num_logical_qubits=rows)
