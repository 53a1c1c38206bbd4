import re
from pathlib import Path

import pytest
from mbqc_samples import ghz, require, table_4_circuit

from qlockstep.bench import BenchmarkRunner, ExecutionOptions, FidelityMetric


@pytest.mark.parametrize("name", ["mbqc", "mbqc_rtl"])
def test_a_record_has_the_fidelity_rounds_and_cycles(name):
    if name == "mbqc_rtl":
        require("iverilog")
    requests = [ExecutionOptions(shots=shots, seed=1, repeats=1) for shots in (0, 200)]
    for record in BenchmarkRunner().sweep([table_4_circuit()], [name], requests):
        assert (record.status, record.backend.simulation, record.ranked) == ("ok", True, False), record.reason
        assert record.result.figures == {"rounds": 10, "clock_cycles": 20}
        fidelities = {own.metric: own.fidelity for own in record.result.fidelities}
        assert fidelities[FidelityMetric.FUBINI_STUDY] == pytest.approx(1, abs=1e-12)
        assert sum((record.result.counts or {}).values()) == record.options.shots


@pytest.mark.parametrize("name", ["mbqc", "mbqc_rtl"])
def test_a_wide_circuit_gives_counts_rounds_and_cycles(name):
    if name == "mbqc_rtl":
        require("iverilog")
    record = BenchmarkRunner().run(ghz(40), name, shots=200, seed=1, repeats=1)
    assert record.result is not None, record.reason
    assert set(record.result.counts) == {"0" * 40, "1" * 40}
    assert record.result.figures == {"rounds": 238, "clock_cycles": 476}


def test_the_manual_s_board_adapter_gives_the_circuit_s_counts():
    from qlockstep import mbqc

    class Board:
        """Starts in plus states, as hardware does."""

        def load(self, coe, angles, edges):
            words = mbqc.MBQCPattern.from_multi_qubit_coe(coe).rounds
            rounds = [
                [mbqc.MBQCRound(theta, cell.program_word) for theta, cell in zip(*pair, strict=True)]
                for pair in zip(angles, words, strict=True)
            ]
            self.pattern = mbqc.MBQCPattern(2, rounds, edges)

        def shoot(self, shots):
            return [
                (int(key, 2) ^ 1, 1)
                for key, n in mbqc.sample(self.pattern, shots, 1, initial_state="++").items()
                for _ in range(n)
            ]

    page = (Path(__file__).parents[2] / "docs" / "internals" / "mbqc.md").read_text(encoding="utf-8")
    names = {"__name__": "__main__"}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    runner = BenchmarkRunner()
    runner.register(names["BoardAdapter"](Board), "board")
    record = runner.run(table_4_circuit(), "board", shots=500, seed=1, repeats=1)
    assert record.status == "ok", record.reason
