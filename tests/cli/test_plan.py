import json
from types import SimpleNamespace

import psutil
from sample_circuits import qasm3

import qlockstep as ql

WIDE = qasm3("h q; for int i in [0:19] { cx q[i], q[i + 20]; } c = measure q;", 40, 40)


def test_plan_prints_the_plan_of_the_same_run(command):
    assert command("plan circuit.qasm", WIDE) == (0, f"{ql.plan(WIDE, shots=1024)}\n", "")


def test_plan_as_json(command):
    options = f"--observable {'Z' * 40} --precision single --threads 1 --engine dense"
    code, output, _ = command(f"plan circuit.qasm --json {options}", WIDE)
    report = json.loads(output)
    assert (code, report["strategy"], len(report["regions"])) == (0, "factorized", 20)
    assert report == ql.plan(WIDE, observables=["Z" * 40], precision="single", threads=1, engine="dense").to_dict()


def test_plan_refuses_what_run_would(command):
    code, output, errors = command("plan circuit.qasm --statevector --memory-limit 1GiB", WIDE)
    assert (code, output) == (1, "")
    assert "16 TiB" in errors


def test_doctor_shows_the_calibration_that_calibrate_saves(command, monkeypatch):
    # With little memory free, only small states are timed.
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1 << 19))
    code, output, _ = command("doctor")
    assert code == 0
    assert [line.partition(":")[0] for line in output.splitlines()] == ["SIMD", "Cores", "Memory", "GPU", "Calibration"]
    code, saved, _ = command("calibrate")
    file = saved.partition("saved as ")[2].strip()
    assert (code, file in output, file in command("doctor")[1]) == (0, False, True)
