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
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCED_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NEEDS_FRONTS = re.compile(r"^(>>> )?(import|from) (cirq|pennylane)\b", re.MULTILINE)
GUIDE_WORDS = 12_000


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page, *kinds):
    return [code for kind, code in FENCED_BLOCK.findall(page.read_text(encoding="utf-8")) if kind in kinds]


def pages_with(*kinds):
    return [
        pytest.param(page, id=name_of(page), marks=[pytest.mark.fronts] * any(map(NEEDS_FRONTS.search, blocks)))
        for page in PAGES
        if (blocks := blocks_of(page, *kinds))
    ]


def prose_of(page):
    return FENCED_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_broken(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return not target.exists() or (bool(anchor) and anchor not in anchors_of(target))


@pytest.mark.parametrize("page", pages_with("python", "pycon"))
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks_of(page, "python", "pycon"):
        if code.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(code, names, name_of(page), str(page), 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session, clear_globs=False).failed == 0
            names = session.globs
        else:
            exec(compile(code, str(page), "exec"), names)


@pytest.mark.parametrize("page", pages_with("py"))
def test_the_scripts_of_a_page_run_as_files(page, tmp_path):
    for code in blocks_of(page, "py"):
        (tmp_path / "script.py").write_text(code, encoding="utf-8")
        process = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert process.returncode == 0, process.stderr
        assert process.stdout


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\(([^\s:)]+)\)", prose_of(page))
    assert [link for link in links if is_broken(page, link)] == []


@pytest.mark.parametrize("folder", ["guide", "internals"])
def test_an_index_lists_every_page_of_its_folder(folder):
    index = ROOT / "docs" / folder / "README.md"
    pages = [page.name for page in index.parent.glob("*.md") if page != index]
    assert [name for name in pages if f"]({name})" not in prose_of(index)] == []


def test_the_guide_stays_short():
    pages = ROOT.glob("docs/guide/**/*.md")
    assert 0 < sum(len(page.read_text(encoding="utf-8").split()) for page in pages) <= GUIDE_WORDS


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
