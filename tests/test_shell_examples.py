"""Runs the shell commands in the README and the manual, each page in a folder of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from qlockstep.bench.families import FAMILIES, GROUPS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SHELL_BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# What a command prints of the machine, such as the plan's estimates, starts with one of these.
MACHINE_REPORT = re.compile(r"^(strategy=|SIMD:).*", re.DOTALL | re.MULTILINE)


def commands_of(page):
    """Each command, and the output that the page shows for it."""
    commands = []
    for kind, text in SHELL_BLOCK.findall(page.read_text(encoding="utf-8")):
        if "#SBATCH" in text:
            continue  # A job script needs a Slurm cluster.
        if kind == "sh":
            commands += [(line, "") for line in text.replace("\\\n", "").splitlines()]
        else:
            commands += [entry.split("\n", 1) for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    return commands


def at_the_smallest_size(command):
    """At their full sizes the families take minutes. The last of a repeated option counts."""
    names = [name for word in command.split() for name in GROUPS.get(word, [word]) if name in FAMILIES]
    size = max((FAMILIES[name].sizes[0] for name in names), default=6)
    return f"{command} --repeats 1" + f" --sizes {size}" * ("examples/" not in command)


def case_of(page):
    needs_sdks = any(re.search("bench (install|run)", command) for command, _ in commands_of(page))
    marks = [pytest.mark.sdks] * needs_sdks + [pytest.mark.fronts] * ("pennylane" in page.stem)
    return pytest.param(page, id=page.relative_to(ROOT).as_posix(), marks=marks)


@pytest.mark.parametrize("page", [case_of(page) for page in PAGES if commands_of(page)])
def test_the_commands_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for command, shown in commands_of(page):
        if command.startswith("pip "):
            continue  # tests/test_package.py installs.
        if "bench install" in command:
            command = f"QLOCKSTEP_BENCH_HOME=sdks {command}"
        if "bench run" in command:
            command = at_the_smallest_size(command.partition("#")[0])
        if command.startswith("make "):
            # Most targets are checks of their own, and one of them runs this test.
            command = f"make -n -C '{ROOT}' {command.removeprefix('make ')}"
        if ("iverilog" in command or "--rtl" in command) and not shutil.which("iverilog") and "CI" not in os.environ:
            pytest.skip("needs Icarus Verilog")
        process = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert process.returncode == 0, f"{command}\n{process.stderr}"
        assert process.stdout.startswith(MACHINE_REPORT.sub("", shown)), command
