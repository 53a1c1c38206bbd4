"""One suite for all engines. The checks and the cases are in `conformance.py`."""

from dataclasses import replace

import pytest
from conformance import CASES, answer, check_answer, check_conformance, engine_names, takes
from paths import flat_jobs, lanes_for_all_shots, lanes_off

every_engine = pytest.mark.parametrize("engine", engine_names())


@every_engine
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_an_engine_refuses_a_case_or_gets_it_right_on_each_path(engine, case):
    with flat_jobs() as made:
        check_conformance(engine, case)
    if made:
        with lanes_off():
            check_conformance(engine, case)
    if "shots" not in made and (case.is_dynamic or case.is_noisy):
        with lanes_for_all_shots(), flat_jobs() as made:
            takes(engine, case)
            if "shots" in made:
                check_conformance(engine, case)


@every_engine
def test_an_engine_takes_some_cases(engine):
    assert any(takes(engine, case) for case in CASES)


def test_every_case_is_taken_by_some_engine():
    assert [case.name for case in CASES if not any(takes(engine, case) for engine in engine_names())] == []


def with_last_bit_flipped(counts):
    return {key[:-1] + "10"[int(key[-1])]: count for key, count in counts.items()}


@pytest.mark.parametrize(
    ("name", "output", "spoil"),
    [
        ("unitary-statevector-double", "statevector", lambda state: -state),
        ("unitary-expectations-double", "expectations", lambda values: values + 1e-9),
        ("feedback-expectations-double", "expectations", lambda values: values[::-1]),
        ("parameters-counts-double", "counts", with_last_bit_flipped),
        ("stim_code-counts-double", "counts", with_last_bit_flipped),
        ("clifford-counts-double", "counts", lambda counts: None),
    ],
)
def test_the_oracles_catch_a_wrong_answer(name, output, spoil):
    (case,) = (case for case in CASES if case.name == name)
    result = answer(next(engine for engine in engine_names() if takes(engine, case)), case)
    with pytest.raises(AssertionError):
        check_answer(case, replace(result, **{output: spoil(getattr(result, output))}))
