"""The model and the Verilog controller, through one interface."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from mbqc_samples import TABLE_4_CSV, TABLE_4_OUTCOMES, pattern_of, random_outcomes, random_pattern, require, table_4

from qlockstep import QlockstepError
from qlockstep.mbqc import replay


@pytest.fixture(params=["model", "rtl"])
def controller(request):
    if request.param == "rtl":
        require("iverilog")
    return request.param


def test_the_published_table(controller):
    trace = replay(table_4(), TABLE_4_OUTCOMES, controller=controller)
    assert trace.to_multi_qubit_csv() == TABLE_4_CSV
    assert (trace.final_ops, trace.clock_cycles) == ((2, 3), 20)


def test_the_boundary_phase_reads_what_the_sample_phase_left(controller):
    # Row 0 gets x and row 1 z. Both store, while row 0 takes z from above and row 1 takes x from below.
    trace = replay(pattern_of([[0x7810, 0x1802]]), [[1, 1]], controller=controller)
    assert (trace.ops, trace.stored, trace.final_ops) == (((2, 1),), ((2, 1),), (3, 3))


def test_nothing_lies_beyond_the_rows(controller):
    trace = replay(pattern_of([[0x302D], [0x502D], [0x6000]]), [[1]] * 3, controller=controller)
    assert (trace.ops, trace.final_ops) == (((0,),) * 3, (0,))


def test_the_model_agrees_with_the_words_own_methods():
    rng = np.random.default_rng(3)
    pattern = pattern_of(rng.integers(1 << 12, size=(200, 3)))
    outcomes = random_outcomes(pattern, rng)
    trace = replay(pattern, outcomes)
    ops = stored = shift_register = 0
    for column, (cells, near) in enumerate(zip(pattern.rounds, outcomes, strict=True)):
        word = cells[1].program_word
        dz, dx = word.byproduct_update.update(*near)
        ops ^= 2 * dx + dz
        shift_register = shift_register >> 1 | near[1] << 2
        setting = word.adaptive.compute_s(shift_register, stored & 1, stored >> 1)
        assert (trace.ops[column][1], trace.s[column][1]) == (ops, setting)
        stored = ops if word.commutation.store_ops else stored


@pytest.mark.parametrize(("num_rows", "num_rounds"), [(1, 500), (2, 500), (3, 3000), (33, 100), (130, 20)])
def test_the_rtl_equals_the_model_on_any_words(num_rows, num_rounds):
    require("iverilog")
    rng = np.random.default_rng(num_rows)
    pattern = random_pattern(num_rows, num_rounds, rng)
    outcomes = random_outcomes(pattern, rng)
    model, rtl = replay(pattern, outcomes), replay(pattern, outcomes, controller="rtl")
    assert rtl == model
    assert (rtl.stored, rtl.final_ops, rtl.clock_cycles) == (model.stored, model.final_ops, model.clock_cycles)


def test_an_interrupt_ends_the_run(controller):
    def interrupt(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        replay(pattern_of([[2]] * 20_000), [[1]] * 20_000, controller=controller, progress=interrupt)


def test_a_missing_simulator_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(QlockstepError, match="apt install iverilog"):
        replay(table_4(), TABLE_4_OUTCOMES, controller="rtl")


@pytest.mark.parametrize(
    ("outcomes", "place"),
    [([[0, 0]], "length 1.*10 rounds"), ([[0]] * 10, r"outcomes\[0\]"), ([[0, 2]] * 10, r"outcomes\[0\]\[1\]")],
)
def test_outcomes_must_fit(outcomes, place):
    with pytest.raises(QlockstepError, match=place):
        replay(table_4(), outcomes)


def test_the_controller_synthesises_to_little_shallow_logic():
    require("yosys")
    estimate = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "mbqc_synthesis.py"))["estimate"]
    luts, flip_flops, depth = estimate(4)
    assert flip_flops == 4 * 7
    assert 0 < luts <= 4 * 25
    assert 0 < depth <= 4
