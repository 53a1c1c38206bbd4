import json

import numpy as np
import pytest
from noisy_circuits import chain, damping_model, random_job

import qlockstep as ql

FLIP = {"type": "qerror", "operations": ["ry"], "instructions": [[{"name": "x", "qubits": [0]}]], "probabilities": [1]}


def saved(folder, content, encoding="utf-8"):
    (file := folder / "noise.json").write_bytes(
        (content if isinstance(content, str) else json.dumps(content)).encode(encoding)
    )
    return file


def outputs(circuit, noise):
    result = ql.run(circuit, noise=noise, shots=1000, density_matrix=True, seed=1)
    return result.counts, result.density_matrix


@pytest.mark.parametrize("seed", range(6))
def test_a_saved_model_acts_as_the_model(seed, tmp_path):
    circuit, model = random_job(seed)
    model.add_readout_error([[0.9, 0.1], [0.3, 0.7]], [1])
    counts, matrix = outputs(circuit, saved(tmp_path, model.to_dict(serializable=True)))
    assert counts == outputs(circuit, model)[0]
    np.testing.assert_allclose(matrix, outputs(circuit, model)[1], rtol=0, atol=1e-14)


def test_a_file_from_windows_is_read_and_an_edit_is_noticed(tmp_path):
    text = json.dumps(damping_model().to_dict(serializable=True), indent=1).replace("\n", "\r\n")
    compiled, file = ql.compile(chain(2, 2)), saved(tmp_path, text, "utf-8-sig")
    expected = ql.run(chain(2, 2), noise=damping_model(), shots=1000, seed=1).counts
    assert compiled.run(noise=str(file), shots=1000, seed=1).counts == expected
    saved(tmp_path, {"errors": []})
    assert compiled.run(noise=file, observables="ZZ").expectations == ql.run(chain(2, 2), observables="ZZ").expectations


def test_errors_for_one_place_follow_each_other(tmp_path):
    twice = outputs(chain(2, 2), saved(tmp_path, {"errors": [FLIP, FLIP]}))[1]
    np.testing.assert_allclose(twice, outputs(chain(2, 2), None)[1], atol=1e-14)


def with_step(**step):
    return {"errors": [FLIP, FLIP | {"instructions": [[{"qubits": [0]} | step]]}]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no noise model.*json.dump"),
        ('{"errors": [\n}', "line 2"),
        ("[" * 100_000, "no noise model"),
        ({"backend_name": "fake"}, "no noise model"),
        ({"errors": [FLIP | {"noise_qubits": [[1]]}]}, r"errors\[0\].noise_qubits"),
        ({"errors": [FLIP | {"type": "other"}]}, "other"),
        ({"errors": [FLIP | {"operations": []}]}, "operations"),
        ({"errors": [FLIP | {"probabilities": [0.5]}]}, "add up to 0.5"),
        ({"errors": [FLIP | {"probabilities": [0.5, 0.5]}]}, "2 weights"),
        ({"errors": [FLIP | {"probabilities": [float("nan")]}]}, "finite"),
        ({"errors": [FLIP | {"gate_qubits": [[-1]]}]}, "gate_qubits"),
        ({"errors": [{"type": "roerror", "probabilities": [[1, 0], [1]]}]}, "rows of one length"),
        ({"errors": [{"type": "roerror", "probabilities": [[1, 0], [0.1, 1]]}]}, "add up to 1"),
        (with_step(name="measure"), r"errors\[1\]: an error cannot hold 'measure'"),
        (with_step(name="cx"), "2 qubits"),
        (with_step(name="cx", qubits=[0, 0]), "distinct"),
        (with_step(name="rx", params=["pi"]), "angle"),
        (with_step(name="pauli", params=["XX"]), "letters"),
        (with_step(name="kraus", params=[[[1, 0], [0, 0.5]]]), "does not preserve the trace"),
        (with_step(name="kraus", params=[[[1, 0], ["a", {}]]]), "numbers"),
        (with_step(name="unitary"), "a matrix of size 2"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_file_is_named(content, words, tmp_path):
    with pytest.raises(ql.QlockstepError, match=f"noise.json: .*{words}"):
        ql.run(chain(2, 1), noise=saved(tmp_path, content), shots=1)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ql.QlockstepError, match=r"thermal: cannot read the file"):
        ql.run(chain(2, 1), noise=tmp_path / "thermal", shots=1)
