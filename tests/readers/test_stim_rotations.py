"""How the gates that clifft and tsim add to Stim's language are written."""

import warnings

import numpy as np
import pytest
import stim

import qlockstep as ql
from qlockstep.errors import CircuitError


def shots(gates, source=str, **keywords):
    text = f"H 0 1 \n CX 0 2 \n C_XYZ 1 \n{gates}\n H 0 \n SQRT_X 2 \n M 0 1 2"
    return ql.frames.compile_sampler(source(text), seed=1, **keywords).sample(2000)


@pytest.mark.parametrize(
    ("tagged", "plain"),
    [
        ("S[T] 0 1", "T 0 1"),
        ("S_DAG[T:a note] 0", "T_DAG 0"),
        ("SPP[T] X0*Y1 !Z2", "TPP X0*Y1 !Z2"),
        ("SPP_DAG[T] X0*Y1", "TPP_DAG X0*Y1"),
        ("I[R_X(theta=0.3*pi)] 1", "R_X(0.3) 1"),
        ("I[R_Y(theta=-3e-1*pi)] 1", "R_Y(-0.3) 1"),
        ("REPEAT[(a)] 2 {\n I[R_Z(theta=0.3*pi)] 0 \n X_ERROR[(b)](0.1) 0 \n}", "R_Z(0.3) 0 \n X_ERROR(0.1) 0 \n" * 2),
        ("I[U3(theta=0.3*pi, phi=0.24*pi, lambda=0.49*pi)] 1", "U3(0.3, 0.24, 0.49) 1"),
        ("SPP[R_PAULI(theta=0.3*pi)] Y0*Y1", "R_YY(0.3) 0 1"),
        ("SPP_DAG[R_PAULI(theta=0.3*pi)] X0*Z1", "R_PAULI(-0.3) X0*Z1"),
    ],
)
def test_tsims_tags_are_gates_only_when_asked(tagged, plain):
    assert np.array_equal(shots(tagged, stim.Circuit, tags="tsim"), shots(plain))
    as_stim = shots(stim.Circuit(tagged).without_tags())
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(shots(tagged, tags="stim"), as_stim)
    with pytest.warns(UserWarning, match='tags="tsim".*tags="stim"') as caught:
        assert np.array_equal(shots(tagged), as_stim)
    assert [warning.filename for warning in caught] == [__file__]


def test_other_tags_give_no_warning_and_mean_nothing_beside_added_gates():
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(shots("S[Tag] 0 \n H[T] 1 \n T[a note] 1"), shots("S 0 \n H 1 \n T 1"))
    assert np.array_equal(shots("S[T] 0 \n T 1", tags="stim"), shots("S 0 \n T 1"))


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("t_dag 0 # T 1", "T_DAG 0"),
        ("REPEAT 1 { T 0 \n } R_x( +.25 ) 1", "T 0 \n R_X(0.25) 1"),
        ("TPP x0 * Y1", "TPP X0*Y1"),
        ("TPP !Y1", "TPP_DAG Y1"),
        ("R_Z(1e15) 0 \n R_Z(4096.25) 0", "T 0"),
        ("U(0.1, 0.2, 0.3) 1", "R_Z(0.3) 1 \n R_Y(0.1) 1 \n R_Z(0.2) 1"),
        ("T", ""),
    ],
)
def test_spellings_of_one_gate_give_the_same_shots(written, plain):
    assert np.array_equal(shots(written), shots(plain))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("R_X 0", "takes 1 finite angles"),
        ("T(0.1) 0", "takes 0 finite angles"),
        ("R_Z(1e999) 0", "finite"),
        ("R_Z(pi/4) 0", "must be numbers"),
        ("T rec[-1]", "numbers of qubits"),
        ("T X0", "numbers of qubits"),
        ("TPP 0", "Pauli products"),
        ("TPP X0*Z0", "not Hermitian"),
        ("R_XX(0.1) 3 3", "2 different qubits"),
        ("CCZ 0 1", "3 different qubits"),
        ("T 99999999999", "too large"),
        ("TT 0", "Gate not found"),
    ],
)
def test_a_mistake_is_named_with_its_line(line, complaint):
    with pytest.raises(CircuitError, match=complaint) as caught:
        ql.frames.compile_sampler(f"T 0 \n\n{line}\n M 0")
    assert caught.value.line == 3


@pytest.mark.parametrize("tag", ["R_Z(0.3)", "R_Z(theta=0.3)", "U3(theta=1*pi)", "R_X(theta=1*pi, theta=2*pi)"])
def test_a_malformed_tag_of_tsim_is_refused(tag):
    with pytest.raises(CircuitError, match="tsim writes this tag as"):
        shots(f"I[{tag}] 0", tags="tsim")


def test_tags_has_three_values():
    with pytest.raises(ValueError, match="'stim', 'tsim' or None"):
        shots("", tags="clifft")
