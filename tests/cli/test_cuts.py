import json

from qiskit import qasm2
from wide_circuits import kicked, line

import qlockstep as ql

CHAIN = qasm2.dumps(kicked(50, line(50), 3))
CUTS = "circuit.qasm --max-bond 2 --cutoff 1e-6"


def test_the_discarded_weight_is_printed(command):
    expected = ql.run(CHAIN, shots=1024, max_bond=2, cutoff=1e-6).discarded_weight
    assert f"discarded_weight={expected:.3g}\n" in command(f"run {CUTS}", CHAIN)[1]
    assert json.loads(command(f"run {CUTS} --json", CHAIN)[1])["discarded_weight"] == expected > 0
    assert "engine=mps" in command(f"plan {CUTS}", CHAIN)[1]
    assert "discarded_weight" not in command(f"run {CUTS}")[1]
