"""Users' photonic and neutral-atom programs: the readers, and the references against theory. No SDK is needed."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import binom, poisson, unitary_group

from qlockstep import QlockstepError
from qlockstep.bench import BenchmarkRunner, QuantumResult
from qlockstep.bench.checks import check_probabilities
from qlockstep.bench.errors import RunError
from qlockstep.bench.physics import families
from qlockstep.bench.physics.atom_reference import C6, atom_answer
from qlockstep.bench.physics.photon_reference import by_evolution, by_moments, by_permanents, photon_answer
from qlockstep.bench.physics.photons import read_listing
from qlockstep.bench.physics.programs import AtomProgram, Field, Piece, atom_program, photonic_program
from qlockstep.bench.physics.reading import read_program
from qlockstep.bench.physics.waveforms import pieces_of

CHAIN = Path(__file__).parents[2] / "examples" / "atom_chain.json"


def photonic(modes, *operations, cutoff_dim=None):
    """Each operation is a name, its modes and its parameters. A name that ends in .H is daggered."""
    listed = [
        [
            f"operation {number} ({name})",
            name.removesuffix(".H"),
            list(targets),
            [np.stack([np.real(value), np.imag(value)], -1).tolist() for value in values],
            name.endswith(".H"),
        ]
        for number, (name, targets, *values) in enumerate(operations, 1)
    ]
    return read_listing({"modes": modes, "operations": listed, "cutoff_dim": cutoff_dim})


def squeezed_chance(photons, squeezing):
    pairs = photons // 2
    return (photons % 2 == 0) * math.comb(photons, pairs) * (math.tanh(squeezing) / 2) ** photons / math.cosh(squeezing)


@pytest.mark.parametrize(
    ("program", "chance"),
    [
        (photonic(1, ("Coherent", [0], 1.3, 0.4)), lambda n: poisson.pmf(n, 1.69)),
        (photonic(1, ("Coherent", [0], 2, 0), ("LossChannel", [0], 0.3)), lambda n: poisson.pmf(n, 1.2)),
        (photonic(1, ("Squeezed", [0], 0.7, 1)), lambda n: squeezed_chance(n, 0.7)),
        # Squeezing with a phase of 0 shrinks a real displacement.
        (
            photonic(1, ("Sgate.H", [0], 0.4, 0), ("Dgate", [0], 1, 0), ("Sgate", [0], 0.4, 0)),
            lambda n: poisson.pmf(n, math.exp(-0.8)),
        ),
        (
            photonic(2, ("S2gate", [1, 0], 0.6, 2), ("MeasureFock", [1])),
            lambda n: math.tanh(0.6) ** (2 * n) / math.cosh(0.6) ** 2,
        ),
        (photonic(1, ("Fock", [0], 5), ("LossChannel", [0], 0.3)), lambda n: binom.pmf(n, 5, 0.3)),
        (
            photonic(2, ("Fock", [0], 4), ("MZgate", [0, 1], 1, 2), ("MeasureFock", [0])),
            lambda n: binom.pmf(n, 4, math.sin(0.5) ** 2),
        ),
        (
            photonic(1, ("Fock", [0], 1), ("Dgate", [0], 0.8, 1)),
            lambda n: poisson.pmf(n, 0.64) * (n - 0.64) ** 2 / 0.64,
        ),
        # This Kerr gate makes a cat of two opposite amplitudes, which differ in phase by a quarter turn.
        (
            photonic(1, ("Coherent", [0], 1, 0), ("Kgate", [0], math.pi / 2), ("Dgate", [0], 1, 0)),
            lambda n: (poisson.pmf(n, 4) + (n == 0)) / 2,
        ),
        (
            photonic(
                2,
                *(("Fock", [0], 1), ("Coherent", [1], 1, 0), ("CKgate", [1, 0], math.pi / 2), ("Dgate", [1], 1, 1.0)),
                ("MeasureFock", [1]),
            ),
            lambda n: poisson.pmf(n, abs(1j + np.exp(1j)) ** 2),
        ),
    ],
)
def test_the_photon_numbers_of_one_mode_follow_theory(program, chance):
    expected = [chance(photons) for (photons,) in program.patterns]
    assert list(photon_answer(program).probabilities.values()) == pytest.approx(expected, abs=1e-6)
    assert by_evolution(program) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("ending", [(), (("LossChannel", [2], 0.6), ("MeasureFock", [2, 0]))])
@pytest.mark.parametrize(
    ("method", "light"),
    [
        (by_permanents, (("Fock", [0], 2), ("Fock", [2], 1))),
        (by_moments, (("Squeezed", [0], 0.3, 1), ("S2gate", [2, 1], 0.2, 2), ("Dgate", [1], 0.4, 0.5))),
    ],
)
def test_the_references_agree_with_each_other(method, light, ending):
    mixing = ("Interferometer", [2, 0, 1], unitary_group.rvs(3, random_state=1))
    program = photonic(3, *light, ("BSgate", [1, 0], 0.5, 0.9), ("Rgate", [1], 2), mixing, *ending)
    assert method(program) == pytest.approx(by_evolution(program), abs=1e-6)


@pytest.mark.parametrize(
    ("make", "size"), [(families.hong_ou_mandel, 2), (families.two_mode_squeezing, 2), (families.boson_sampling, 5)]
)
def test_the_reference_gives_the_answer_of_a_photonic_family(make, size):
    optics, known = make(size, np.random.default_rng(1))
    assert photon_answer(photonic_program(optics)).probabilities == pytest.approx(known.probabilities, abs=1e-12)


def test_a_permanent_of_more_rows_than_one_block():
    program = photonic(2, ("Fock", [0], 12), ("BSgate", [0, 1], 0.7, 1))
    expected = [binom.pmf(kept, 12, math.cos(0.7) ** 2) for kept, _ in program.patterns]
    assert by_permanents(program) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("modes", [[0, 1], [1, 0]])
@pytest.mark.parametrize("gate", [("MZgate", 0.7, 1.9), ("MZgate", 0, 1.9), ("BSgate", 0.7, 1.9), ("S2gate", 0.3, 1)])
def test_a_dagger_undoes_its_gate(gate, modes):
    name, *values = gate
    before, after = (("Coherent", [0], 0.5, 1), ("Coherent", [1], 0.3, 0)), ("BSgate", [0, 1], 0.6, 0.2)
    undone = photonic(2, *before, (name, modes, *values), (f"{name}.H", modes, *values), after)
    assert by_moments(undone) == pytest.approx(by_moments(photonic(2, *before, after)), abs=1e-10)
    assert all(list(step.modes) == sorted(step.modes) for step in undone.steps)


def test_gates_on_falling_modes_keep_their_meaning():
    light, matrix = (("Coherent", [0], 0.5, 1), ("Coherent", [1], 0.3, 0)), unitary_group.rvs(2, random_state=2)
    for gate in (("BSgate", 0.7, 1.9), ("MZgate", 0.7, 1.9), ("Interferometer", matrix)):
        falling = photonic(2, *light, (gate[0], [1, 0], *gate[1:]), ("MeasureFock", [0]))
        mirrored = [(name, [1 - mode], *values) for name, (mode,), *values in light]
        rising = photonic(2, *mirrored, (gate[0], [0, 1], *gate[1:]), ("MeasureFock", [1]))
        assert by_moments(falling) == pytest.approx(by_moments(rising), abs=1e-10)


def test_patterns_and_cutoffs():
    squeezers = (("Sgate", [0], 1, 0), ("Sgate", [1], 1, 0), ("BSgate", [0, 1], 1, 1))
    assert photonic(2, *squeezers).exact_cutoff() == 9
    assert photonic(2, *squeezers, cutoff_dim=5).exact_cutoff() == 5
    assert photonic(2, *squeezers, ("Dgate", [0], 1, 0)).exact_cutoff() is None
    assert photonic(2, *squeezers, ("MeasureFock", [0])).exact_cutoff() is None
    wide = photonic(30, *(("Fock", [mode], 1) for mode in range(6)))
    assert 2000 < len(wide.patterns) <= 2048
    assert {(len(pattern), sum(pattern)) for pattern in wide.patterns} == {(30, 6)}
    assert wide == photonic(30, *(("Fock", [mode], 1) for mode in range(6)))


def test_zeros_are_wrong_even_where_every_outcome_is_rare():
    for known in (photon_answer(photonic(1, ("Coherent", [0], 5.5, 0))), families.rabi(16, None)[1]):
        assert check_probabilities(dict.fromkeys(known.probabilities, 0.0), known).status == "wrong"


@pytest.mark.parametrize(
    ("operations", "reason"),
    [
        ([("Coherent", [0], 30, 0)], "No pattern"),
        ([("Sgate", [0], 1000, 0)], "too bright"),
        ([("Kgate", [0], 1), ("Dgate", [0], 1e6, 0)], "too long"),
        ([("Fock", [mode], 1) for mode in range(20)], "too long"),
        ([*(("Fock", [mode], 1) for mode in range(10)), ("Kgate", [0], 1)], "no room"),
    ],
)
def test_a_photonic_program_past_the_reference_is_unchecked(operations, reason):
    with pytest.raises(RunError, match=reason) as caught:
        photon_answer(photonic(max(modes[0] for _, modes, *_ in operations) * 2 + 1, *operations))
    assert caught.value.status == "unchecked"


@pytest.mark.parametrize(
    ("operations", "message"),
    [
        ([("Vgate", [0], 1)], r"operation 1 \(Vgate\) is not read"),
        ([("MeasureFock", [0]), ("Rgate", [0], 1)], "operation 2 .* was measured"),
        ([("Rgate", [0], 1), ("Fock", [0], 1)], "in use"),
        ([("Fock", [0], 1.5)], "whole number"),
        ([("Fock", [0], 21)], "more than 20"),
        ([("Dgate", [0], 1j, 0)], "complex"),
        ([("Rgate", [0], [1, 2])], "batch"),
        ([("Rgate", [0], math.nan)], "finite"),
        ([("LossChannel", [0], 1.1)], "from 0 to 1"),
        ([("Interferometer", [0, 1], [[0.707, 0.707], [0.707, -0.707]])], "not unitary"),
    ],
)
def test_a_photonic_operation_that_is_not_read_is_named(operations, message):
    with pytest.raises(ValueError, match=message):
        photonic(2, *operations)


@pytest.mark.parametrize("make", [families.rabi, families.blockade])
def test_the_reference_gives_the_answer_of_an_atom_family(make):
    pulse, known = make(3, None)
    assert atom_answer(atom_program(pulse)).probabilities == pytest.approx(known.probabilities, abs=1e-4)


def test_a_sweep_follows_landau_and_zener():
    # The drive comes and goes slowly, far from the resonance.
    amplitude = (Piece(0, 2, (0, 1.5)), Piece(2, 8, (3,)), Piece(8, 10, (3, -1.5)))
    detuning = (Piece(0, 10, (-100, 20)),)
    program = AtomProgram(positions=((0, 0),), amplitude=(Field((1,), amplitude),), detuning=(Field((1,), detuning),))
    assert atom_answer(program).probabilities["0"] == pytest.approx(math.exp(-math.pi * 9 / 40), abs=1e-3)


def test_local_fields_and_a_step_of_the_phase_follow_the_hamiltonian():
    program = AtomProgram(
        positions=((0, 0), (6, 8)),
        amplitude=(Field((1, 0.5), (Piece(0, 1, (7,)),)),),
        phase=(Field((1, 2), (Piece(0, 0.4, (0,)), Piece(0.4, 1, (0.9,)))),),
        detuning=(Field((1, 1), (Piece(0, 1, (3,)),)), Field((0, 1), (Piece(0, 0.4, (2,)),))),
    )

    def hamiltonian(phase, local):
        first = np.array([[0, 3.5 * np.exp(1j * phase)], [3.5 * np.exp(-1j * phase), -3]])
        second = np.array([[0, 1.75 * np.exp(2j * phase)], [1.75 * np.exp(-2j * phase), -3 - local]])
        return np.kron(np.eye(2), first) + np.kron(second, np.eye(2)) + np.diag([0, 0, 0, C6 / 1e6])

    state = (expm(-0.6j * hamiltonian(0.9, 0)) @ expm(-0.4j * hamiltonian(0, 2)))[:, 0]
    assert list(atom_answer(program).probabilities.values()) == pytest.approx(abs(state) ** 2, abs=1e-4)


def test_atoms_too_close_for_the_reference_are_unchecked():
    program = AtomProgram(positions=((0, 0), (0.1, 0)), amplitude=(Field((1, 1), (Piece(0, 1, (7,)),)),))
    with pytest.raises(RunError, match="too close"):
        atom_answer(program)


def test_slices_sums_and_scales_of_waveforms_become_pieces():
    square = {"poly": {"coeffs": [0, 0, 1], "duration": {"literal": {"value": "3"}}}}
    part = {"slice_waveform": {"waveform": square, "interval": {"interval": {"start": 1, "stop": None}}}}
    steps = [{"constant": {"value": 5, "duration": 0}}, {"linear": {"start": 1, "stop": 2, "duration": 0.5}}]
    negated = {"negative_waveform": {"waveform": {"append_waveform": {"waveforms": steps}}}}
    total = {"add_waveform": {"left": {"scale": {"waveform": part, "scalar": 2}}, "right": negated}}
    assert pieces_of(total) == [Piece(0, 0.5, (1, 2, 2)), Piece(0.5, 2, (4.5, 6, 2))]


def ahs():
    def field(times, values, pattern="uniform"):
        return {"time_series": {"times": times, "values": values}, "pattern": pattern}

    drive = {
        "amplitude": field(["0", "1E-7", "5E-7"], ["0", "1E+7", "1E+7"]),
        "phase": field([0, 3e-7, 5e-7], [0, 1.3, 9]),
        "detuning": field([0, 5e-7], [7e6, 7e6]),
    }
    local = {"magnitude": field([0, 5e-7], [0, 1e6], ["0.5", 1, 0.2])}
    register = {"sites": [[0, 0], [6e-6, 0], [0, 7e-6]], "filling": [1, 0, 1]}
    return {"setup": {"ahs_register": register}, "hamiltonian": {"drivingFields": [drive], "localDetuning": [local]}}


def test_a_program_of_braket_is_read_in_its_units(tmp_path):
    (file := tmp_path / "ahs.JSON").write_text(json.dumps(ahs(), indent=1), encoding="utf-8-sig", newline="\r\n")
    program = read_program(file).description
    assert program.positions == ((0, 0), (0, 7))
    assert program.stops == [0.1, 0.3, 0.5]
    assert program.amplitude[0].pieces[0].coefficients == pytest.approx((0, 100))
    assert [piece.coefficients for piece in program.phase[0].pieces] == [(0,), (1.3,)]
    assert [own.weights for own in program.detuning] == [(1, 1), (0.5, 0.2)]


def test_the_saved_chain_orders_its_atoms():
    chances = read_program(CHAIN).answer().probabilities
    assert max(chances, key=chances.get) == "10101"


@pytest.mark.parametrize(
    ("is_braket", "old", "new", "message"),
    [
        (False, '"tasks": [', '"tasks": [[1, {}], ', "batch of 2"),
        (False, '"rydberg"', '"hyperfine"', "hyperfine"),
        (False, '"blockade_radius": 0.0', '"blockade_radius": 7.0', "blockade_radius"),
        (False, '"linear"', '"smooth"', "smoothed"),
        (False, '"linear"', '"null_waveform"', "Python function"),
        (False, '"literal"', '"variable"', "not read, variable"),
        (False, '"0.3"', '"-0.3"', "negative duration"),
        (False, '"0.3"', '"NaN"', "finite"),
        (False, '"sites": [', '"sites": [' + "[1, 1], " * 12, "17 atoms"),
        (False, '"sites": [', '"sites": [[0, 0], ', "same place"),
        (False, '"rabi"', '"rabbi"', "lacks 'rabi'"),
        (False, "}", "", "line 1"),
        (True, '"setup"', '"noise"', "neither"),
        (True, '"localDetuning"', '"other"', "other, which is not read"),
        (True, '["0.5", ', "[", "3 entries"),
        (True, '"5E-7"', '"6E-7"', "end at different times"),
        (True, '["0", "1E-7"', '["1E-8", "1E-7"', "start at 0"),
    ],
)
def test_an_atom_program_that_is_not_read_says_why(is_braket, old, new, message, tmp_path):
    text = json.dumps(ahs()) if is_braket else CHAIN.read_text()
    assert old in text
    (file := tmp_path / "mine.json").write_text(text.replace(old, new, 1))
    with pytest.raises(QlockstepError, match=f"{re.escape(str(file))} cannot be read: .*{message}"):
        read_program(file)


def test_a_file_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("QLOCKSTEP_BENCH_HOME", str(tmp_path))
    file = tmp_path / "mine.xbb"
    with pytest.raises(QlockstepError, match="No such file"):
        read_program(file)
    for content, message in (
        (b"name mine", "qlockstep bench install strawberry_fields"),
        (b"\xff\xfe", "not UTF-8"),
        (b" " * (2 << 20), "larger than 1 MiB"),
    ):
        file.write_bytes(content)
        with pytest.raises(QlockstepError, match=message):
            read_program(file)


class FamilyAdapter:
    kinds = ("atoms",)

    def run(self, job):
        return QuantumResult(probabilities={"0" * len(job.circuit.places): 1.0})


class IdleAdapter:
    kinds = ("atoms",)

    def run(self, job):
        return QuantumResult(probabilities={"0" * len(job.circuit.positions): 1.0})


def test_an_adapter_for_the_families_declines_a_program_and_a_wrong_answer_is_wrong():
    runner = BenchmarkRunner()
    runner.register(FamilyAdapter(), name="family")
    runner.register(IdleAdapter(), name="idle")
    declined, idle = (runner.run(CHAIN, name, repeats=1) for name in ("family", "idle"))
    assert (declined.status, declined.circuit.width, idle.status) == ("unavailable", 5, "wrong")
    assert "AtomProgram" in declined.reason
    assert "Schrödinger" in idle.reason
