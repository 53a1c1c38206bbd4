import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from mbqc_samples import TABLE_4_CSV, TABLE_4_OUTCOMES, brickwork, distance, ghz, pattern_of, require, table_4

from qlockstep import mbqc


@pytest.fixture
def published(command):
    Path("table.json").write_text(table_4().to_json())
    Path("table.coe").write_text(table_4().to_multi_qubit_coe())
    Path("table.csv").write_text(TABLE_4_CSV)
    return command


def test_compile_run_and_verify(command):
    assert command("mbqc compile circuit.qasm -o bell.json --coe bell.coe")[0] == 0
    assert command("mbqc compile circuit.qasm")[1] == Path("bell.json").read_text()
    report = json.loads(command("mbqc run bell.json --shots 50 --seed 4 --trace t.csv --save-state s.npy --json")[1])
    assert (set(report["counts"]), report["rounds"]) == ({"00", "11"}, 10)
    assert distance(np.load("s.npy"), np.array([1, 0, 0, 1]) / 2**0.5) < 1e-12
    assert Path("t.csv").read_text() == mbqc.simulate(mbqc.compile_circuit("circuit.qasm"), 4).to_multi_qubit_csv()
    for program in "bell.coe", "bell.json", "circuit.qasm":
        assert command(f"mbqc verify {program} t.csv") == (0, "The trace equals the model: rows=2 rounds=10\n", "")


def test_a_hardware_pattern_runs_from_plus_states(command):
    command("mbqc compile circuit.qasm --for-hardware -o bell.json")
    assert set(json.loads(command("mbqc run bell.json --plus --seed 1 --json")[1])["counts"]) == {"00", "11"}


def test_a_wide_pattern_is_sampled_traced_and_verified(command):
    Path("ghz.json").write_text(mbqc.compile_circuit(ghz(60)).to_json())
    assert set(json.loads(command("mbqc run ghz.json --shots 99 --trace t.csv --json")[1])["counts"]) == {
        "0" * 60,
        "1" * 60,
    }
    assert command("mbqc verify ghz.json t.csv")[0] == 0
    code, _, err = command("mbqc run ghz.json --save-state s.npy")
    assert (code, "--shots" in err, Path("s.npy").exists()) == (1, True, False)


def test_an_engine_can_be_named(command):
    Path("wide.json").write_text(mbqc.compile_circuit(brickwork(60, 2)).to_json())
    assert command("mbqc run wide.json --engine mps")[0] == 0
    code, _, err = command("mbqc run wide.json --engine dense")
    assert (code, "--engine" in err) == (1, True)


def test_a_leading_reset_fixes_the_input(command):
    Path("reset.qasm").write_text("OPENQASM 2.0; qreg q[2]; reset q; U(pi, 0, pi) q[0];")
    command("mbqc compile reset.qasm -o reset.json")
    assert json.loads(command("mbqc run reset.json --shots 9 --json")[1])["counts"] == {"01": 9}
    assert "row 0 must start in |0>" in command("mbqc run reset.json --plus")[2]


def test_the_exported_design_runs_by_itself(published):
    require("iverilog")
    assert published("mbqc compile table.json --verilog rtl")[0] == 0
    Path("rtl/outcomes.txt").write_text("".join(f"{upper}{lower}\n" for lower, upper in TABLE_4_OUTCOMES))
    subprocess.run("iverilog -o sim *.v && vvp sim", shell=True, cwd="rtl", check=True)
    assert Path("rtl/trace.csv").read_text() == TABLE_4_CSV


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        ("5,01,1000,00\n6,00,1000", "5,01,1100,00\n6,00,1001", 3, "round 5, row 1, field ops"),
        ("1110,10", "1110,11", 3, "round 2, row 0, field s. The trace has 1 and the model 0"),
        ("9,10,1110,00\n", "", 1, "has 9 rounds"),
        ("1100", "11z0", 1, "table.csv: Line 5"),
    ],
)
def test_verify_names_the_first_difference(published, old, new, code, message):
    Path("table.csv").write_text(TABLE_4_CSV.replace(old, new))
    found, out, err = published("mbqc verify table.coe table.csv")
    assert found == code
    assert message in out + err


def test_draw_puts_the_edge_in_its_column(published, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    header, upper, _, edge, lower, *_ = published("mbqc draw table.json --rounds 1-7")[1].splitlines()
    assert edge.index("|") == header.index("7")
    assert upper.startswith("row 1")
    assert "(-0.100*)" in upper
    assert "(pi/2)" in upper
    assert lower.count("(0)") == 7
    published("mbqc draw table.json -o table.svg")
    shapes = list(ElementTree.parse("table.svg").getroot())
    assert sum(shape.get("r") == "29" for shape in shapes) == 22
    assert sum("V" in shape.get("d", "") for shape in shapes) == 1


def test_draw_wraps_to_the_terminal(published, monkeypatch):
    monkeypatch.setenv("COLUMNS", "64")
    bands = [band.splitlines() for band in published("mbqc draw table.json")[1].split("\nround")]
    assert [band[0].removeprefix("round").split() for band in bands] == [list("01234"), list("56789"), ["end"]]
    assert max(len(line) for band in bands for line in band if not line.startswith("Angles")) <= 64


def test_draw_keeps_the_digits_of_a_large_angle(command):
    Path("wide.json").write_text(pattern_of([[2], [2], [2]], [[-12.34], [2e-5], [0.25]]).to_json())
    assert re.findall(r"\((.*?)\)", command("mbqc draw wide.json")[1]) == ["-12.3", "2e-05", "0.250", "out"]


def test_a_late_store_is_a_warning(command):
    Path("late.coe").write_text("memory_initialization_radix=16;\nmemory_initialization_vector=0b02,0510;")
    code, _, err = command("mbqc run late.coe --trace t.csv")
    assert code == 0
    assert err.startswith("Warning: late.coe: Round 0, row 0")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run missing.json", "Cannot read missing.json"),
        ("run table.coe", "no angle"),
        ("run table.json --shots -1", "shots"),
        ("run table.json --seed -1", "--seed"),
        ("run table.json --trace table.json", "overwrite"),
        ("compile table.json --for-hardware", "compiled already"),
        ("compile circuit.qasm -o nowhere/a.json", "folder that exists"),
        ("compile circuit.qasm -o a.coe", "--coe"),
        ("compile circuit.qasm --coe a.coe --row 2", "from 0 to 1"),
        ("compile circuit.qasm --verilog table.csv", "Cannot make the folder"),
        ("verify table.csv table.coe", "is a trace"),
        ("verify table.coe wide.csv", "UTF-8"),
        ("draw table.json --rounds 3-10", "within 0-9"),
        ("draw table.json -o a.png", "SVG"),
    ],
)
def test_a_mistake_gets_its_cause(published, line, cause):
    Path("wide.csv").write_text(TABLE_4_CSV, encoding="utf-16")
    code, out, err = published(f"mbqc {line}")
    assert (code in (1, 2), out) == (True, "")
    assert cause in err
