"""Which variables a count key holds."""

import pytest
from readers.outputs import assert_distribution

import qlockstep as ql
from qlockstep.errors import RequestError

START = 'OPENQASM 3.0; include "stdgates.inc"; qubit[3] q; x q[0]; h q[2]; '


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("uint[3] total = measure q;", ["001", "101"]),
        ("int[2] n = -1; const int k = 1; float t = 2; bool b = measure q[2]; n += 0;", ["0 11", "1 11"]),
        ("uint[2] n; for int i in [0:2] { bit b = measure q[i]; n += b; }", ["01", "10"]),
        ("angle[2] t; t[1] = measure q[2];", ["00", "10"]),
        ("array[uint[2], 2] a = {3, 0}; a[1] = measure q[1:2];", ["00 11", "10 11"]),
        ("array[bit, 3] a; for int i in [0:2] a[i] = measure q[i];", ["001", "101"]),
        ("uint[2] n = 1; bool b = measure q[2]; if (b) end; n = 2; bool later = true;", ["0 1 01", "1 0 10"]),
        ("output array[bit[2], 2] a; bit hidden; a[0] = measure q[1:2];", ["00 00", "00 10"]),
        # Bits, outputs and the sampling of all qubits come first.
        ("uint[3] total = measure q; bit c = measure q[2];", ["0", "1"]),
        ("uint[3] total = measure q; output bool b; b = total > 1;", ["0", "1"]),
        ("int n = 5;", ["001", "101"]),
    ],
)
def test_keys(text, keys):
    assert_distribution(START + text, dict.fromkeys(keys, 0.5))


def test_numbers_that_no_outcome_reaches_are_no_result():
    with pytest.raises(RequestError, match="keeps no outcome"):
        ql.run(START + "int n = 5; measure q;", shots=1)
