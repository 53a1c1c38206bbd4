"""Runs the examples in the README, the manual, the docstrings and examples/."""

import doctest
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import qlockstep as ql

ROOT = Path(__file__).parents[1]
PYTHON_BLOCK = re.compile(r"^```(python|pycon)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def marked(page):
    return pytest.param(page, id=page.name, marks=[pytest.mark.fronts] * (page.stem in ("cirq", "pennylane")))


def blocks_of(page):
    return PYTHON_BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if blocks_of(page)])
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for _, code in blocks_of(page):
        if code.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session, clear_globs=False).failed == 0
            names = session.globs
        else:
            exec(compile(code, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)[#)]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", ["run", "plan", "doctor", "compile"])
def test_docstring_examples(name):
    failed, attempted = doctest.testmod(inspect.getmodule(getattr(ql, name)))
    assert attempted > failed == 0


def test_the_demo_finds_the_factors(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    output = capsys.readouterr().out
    assert "247 = 19 x 13" in output
    assert "engine=dense backend=cpu" in output


def test_the_threshold_campaign_draws_its_plot(tmp_path):
    picture = tmp_path / "threshold.png"
    subprocess.run([sys.executable, ROOT / "examples" / "threshold.py", picture, "--shots", "100"], check=True)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_fixed_faults_find_a_rate_near_one_in_ten_billion(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["rare_errors.py", "--shots", "200000"])
    runpy.run_path(str(ROOT / "examples" / "rare_errors.py"), run_name="__main__")
    rate, error, left_out = map(float, re.findall(r"[0-9.]+e-[0-9]+", capsys.readouterr().out)[-3:])
    assert 1e-10 < rate < 2e-10
    assert left_out < error < rate / 10


def test_extrapolation_removes_most_of_the_noise(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["extrapolation.py", str(picture := tmp_path / "plot.png")])
    runpy.run_path(str(ROOT / "examples" / "extrapolation.py"), run_name="__main__")
    noisy, extrapolated, ideal = map(float, re.findall(r"[0-9.]{4,}", capsys.readouterr().out))
    assert abs(extrapolated - ideal) < abs(noisy - ideal) / 10
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_a_larger_bond_discards_less_of_the_kicked_chain(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["kicked_ising.py", str(picture := tmp_path / "plot.png"), "--steps", "5"])
    runpy.run_path(str(ROOT / "examples" / "kicked_ising.py"), run_name="__main__")
    weights = list(map(float, re.findall(r"discarded (.*)", capsys.readouterr().out)))
    assert weights == sorted(weights, reverse=True)
    assert weights[0] > weights[-1] == 0
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_distillation_leaves_an_error_of_35_times_the_cube(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["magic_state.py", str(picture := tmp_path / "plot.png"), "--shots", "1000000"])
    runpy.run_path(str(ROOT / "examples" / "magic_state.py"), run_name="__main__")
    assert float(re.findall(r"0.02: .* (\S+)", capsys.readouterr().out)[0]) == pytest.approx(35 * 0.02**3, rel=0.4)
    assert picture.read_bytes().startswith(b"\x89PNG")
