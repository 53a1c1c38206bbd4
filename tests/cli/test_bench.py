from pathlib import Path

import pytest
from bench_samples import record

from qlockstep.bench import BenchmarkRunner


def test_a_run_is_listed_exported_merged_and_reported(command):
    code, out, _ = command("bench run circuit.qasm fourier --sizes 6-8:2 -b qlockstep_cpu,stub_gate --tag mine")
    assert (code, out.count("| qlockstep_cpu (double)"), out.count("synthetic")) == (0, 3, 3)
    assert command("bench list --tag mine --backend qlockstep_cpu")[1].count("| ok ") == 3
    assert command("bench merge results.db --store all.db")[1] == "Added 6 of 6 records to all.db\n"
    assert command("bench export all.jsonl --store all.db")[0] == command("bench report")[0] == 0
    assert len(Path("all.jsonl").read_text().splitlines()) == 6
    assert Path("report.html").read_text().count("<img") == 2


def test_a_run_that_times_nothing_fails_and_says_why(command):
    code, out, _ = command("bench run rabi -b qlockstep_cpu")
    assert (code, "does not run neutral-atom workloads" in out) == (1, True)


def test_text_from_a_store_sends_nothing_to_the_terminal(command):
    BenchmarkRunner(store="results.db").store.add([record("a\x1b[2Jb", tags=["x|y\nz"])])
    out = command("bench list")[1]
    assert ("\x1b" in out, len(out.splitlines())) == (False, 3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run fourier --sizes 9-3", "'9-3' is not like"),
        ("run circuit.qasm --sizes 8", "Only families have sizes"),
        ("run all --sizes 8", "No sizes suit all"),
        ("run color_code --sizes 4", "in steps of 2"),
        ("run fourrier", "fourier"),
        ("run circuit.qasm -b nothing", "no backend 'nothing'"),
        ("run --resume", "--run-id"),
        ("run --repeats 0", "repeats must be"),
        ("list --store missing.db", "no store"),
        ("list --store circuit.qasm", "not a database"),
        ("export all.xlsx", ".csv or .jsonl"),
        ("export results.db", "the store itself"),
        ("report --tag none", "No record"),
        ("report missing/report.html", "cannot be written"),
        ("install nothing", "no SDK 'nothing'"),
    ],
)
def test_a_mistake_gets_a_message(command, line, message):
    BenchmarkRunner(store="results.db").store.add([record()])
    code, _, error = command(f"bench {line}")
    assert code in (1, 2)
    assert message in error
