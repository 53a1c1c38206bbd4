"""The campaign's decoding against plain PyMatching, shot for shot."""

import numpy as np
import pymatching
import pytest
import sinter
import stim
from stim_circuits import memory

from qlockstep.interop.sinter import Sampler


def side_by_side(*circuits):
    """One after another, each with an observable of its own."""
    return stim.Circuit(
        "\n".join(str(it).replace("INCLUDE(0)", f"INCLUDE({3 * index})") for index, it in enumerate(circuits))
    )


def ring(size, p):
    """A repetition code with no boundary, beside one that no observable touches."""
    qubits = " ".join(map(str, range(2 * size)))
    pairs = [(first + i + 1, first + (i + 1) % size + 1) for first in (0, size) for i in range(size)]
    detectors = "".join(f"DETECTOR rec[-{a}] rec[-{b}]\n" for a, b in pairs)
    return stim.Circuit(f"X_ERROR({p}) {qubits}\nM {qubits}\n{detectors}OBSERVABLE_INCLUDE(0) rec[-1]")


REPETITION = "repetition_code:memory"
# Even distances and equal rates make many ties.
CODES = {
    "rotated": (memory(distance=5, rounds=5, p=0.003), 200_000),
    "rotated, even": (memory("surface_code:rotated_memory_x", distance=4, rounds=4, p=0.006), 150_000),
    "rotated, large": (memory(distance=9, rounds=5, p=0.002), 50_000),
    "unrotated": (memory("surface_code:unrotated_memory_z", distance=4, rounds=3, p=0.004), 100_000),
    "repetition": (
        stim.Circuit.generated(
            REPETITION,
            distance=6,
            rounds=6,
            before_round_data_depolarization=0.12,
            before_measure_flip_probability=0.08,
        ),
        150_000,
    ),
    "colour": (memory("color_code:memory_xyz", distance=3, rounds=3, p=0.01), 100_000),
    "five observables": (side_by_side(*[memory(REPETITION, d, 3, 0.02) for d in (2, 3, 4, 5)], memory()), 100_000),
    "no boundary": (ring(8, 0.1), 100_000),
    "rare": (memory(distance=5, rounds=5, p=2e-4), 200_000),
}


def model_of(circuit):
    return circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)


def plain_predictions(model, events):
    matching = pymatching.Matching.from_detector_error_model(model)
    return matching.decode_batch(events, bit_packed_shots=True, bit_packed_predictions=True)


def assert_the_mistakes_of_plain_pymatching(task, shots, monkeypatch):
    """Every shot is recorded on its way from the sampler, and every mistake on its way to the statistics."""
    compiled, mask = Sampler().compiled_sampler_for_task(task), task.postselection_mask
    taken, mistakes = [], []

    def recorded(call, results, copy):
        return lambda *args, **options: results.append(copy(result := call(*args, **options))) or result

    sampler = compiled._sampler
    monkeypatch.setattr(sampler, "sample", recorded(sampler.sample, taken, lambda it: (it[0].copy(), it[1].copy())))
    monkeypatch.setattr(compiled, "_mistakes", recorded(compiled._mistakes, mistakes, np.copy))
    stats = sum((compiled.sample(shots // 10) for _ in range(10)), sinter.AnonTaskStats())

    events, flips = map(np.vstack, zip(*taken, strict=True))
    kept = ~(events & mask).any(axis=1) if mask is not None else np.ones(shots, bool)
    expected = plain_predictions(task.detector_error_model, events[kept]) ^ flips[kept]
    assert np.array_equal(np.vstack(mistakes), expected)
    assert (stats.shots, stats.discards, stats.errors) == (shots, shots - kept.sum(), expected.any(axis=1).sum())


@pytest.mark.parametrize("name", CODES)
def test_a_campaign_makes_the_mistakes_of_plain_pymatching(name, monkeypatch):
    circuit, shots = CODES[name]
    mask = np.packbits(np.arange(circuit.num_detectors) % 23 == 5, bitorder="little")
    masks = {"postselection_mask": mask} if name in ("rotated, even", "five observables", "rare") else {}
    task = sinter.Task(circuit=circuit, detector_error_model=model_of(circuit), **masks)
    assert_the_mistakes_of_plain_pymatching(task, shots, monkeypatch)


def random_task(rng):
    """Graphs with ties and near ties, whose detectors are mixed. The decoder's model misstates the noise."""
    sizes = rng.integers(2, 40, rng.integers(1, 7))
    detectors, edges = sizes.sum(), []
    for nodes in np.split(rng.permutation(detectors), sizes.cumsum()[:-1]):
        # Mostly no loop flips an observable, and the boundary has two sides. Only then do faults prove anything.
        scale, potentials = rng.integers(4), rng.integers(2, size=len(nodes))
        pairs = [(i, rng.integers(max(0, i - 3), i)) for i in [*range(1, len(nodes))] * 3]
        edges += [([nodes[a], nodes[b]], scale * (potentials[a] ^ potentials[b])) for a, b in pairs]
        edges += [([nodes[0]], scale * potentials[0]), ([nodes[-1]], scale * (1 - potentials[-1]))]
        for _ in range(rng.choice([0, 0, 1, 3])):
            edges.append((list(rng.choice(nodes, rng.integers(1, 3), replace=False)), rng.choice([0, scale, 2])))
    rates = [[0.01], [0.1, 1 / 82], [0.01, 0.01 + 1e-9, 0.01 + 1e-7], [0.5, 0.02, 1e-30], rng.random(99) / 9]
    rates, noise, model = rates[rng.integers(len(rates))], [], ["logical_observable L1"]
    for nodes, flips in edges:
        observables = [index for index in range(2) if flips >> index & 1]
        model.append(
            f"error({rng.choice(rates)}) " + " ".join([*map("D{}".format, nodes), *map("L{}".format, observables)])
        )
        noise.append([*nodes, *(detectors + index for index in observables)])
    noise += [rng.choice(detectors + 2, 4, replace=False) for _ in range(3)]
    p = min(0.2, rng.uniform(1, 12) / len(noise))
    lines = [f"E({p}) " + " ".join(map("X{}".format, qubits)) for qubits in noise]
    lines += [f"M {qubit}\nDETECTOR rec[-1]" for qubit in range(detectors)]
    lines += [f"M {detectors + index}\nOBSERVABLE_INCLUDE({index}) rec[-1]" for index in range(2)]
    return sinter.Task(
        circuit=stim.Circuit("\n".join(lines)), detector_error_model=stim.DetectorErrorModel("\n".join(model))
    )


@pytest.mark.parametrize("seed", range(24))
def test_random_graphs(seed, monkeypatch):
    assert_the_mistakes_of_plain_pymatching(random_task(np.random.default_rng(seed)), 4000, monkeypatch)


@pytest.mark.parametrize("name", CODES)
def test_predictions_equal_plain_pymatchings_on_stims_shots(name):
    circuit, model = CODES[name][0], model_of(CODES[name][0])
    events = circuit.compile_detector_sampler(seed=1).sample(10_000, bit_packed=True)
    decoder, expected = Sampler().compile_decoder_for_dem(dem=model), plain_predictions(model, events)
    for _ in range(2):
        assert np.array_equal(decoder.decode_shots_bit_packed(bit_packed_detection_event_data=events), expected)


@pytest.mark.parametrize(
    "text",
    [
        "error(0.9) D0 L0\nerror(0.2) D0 D1\nerror(0.3) D1",
        "error(0.1) D0 L70\nerror(0.2) D0 D1\nerror(0.3) D1",
        "error(0.1) D0\nerror(0.2) D1\nerror(0.1) L0",
        "error(0.5) D0 L0\nerror(0.5) D0 D1\nerror(0.5) D1",
        # The two weights differ by less than the rounding that the unobserved edge brings.
        "error(0.1000001) D0 L0\nerror(0.1) D1\nerror(0.5) D0 D1\nerror(1e-300) D2",
        "error(0.1) D0 L0\nerror(0.1000001) D1\nerror(0.5) D0 D1\nerror(1e-300) D2",
    ],
)
def test_unusual_models(text):
    model, events = stim.DetectorErrorModel(text), np.arange(4, dtype=np.uint8)[:, None]
    predictions = (
        Sampler().compile_decoder_for_dem(dem=model).decode_shots_bit_packed(bit_packed_detection_event_data=events)
    )
    assert np.array_equal(predictions, plain_predictions(model, events))


def test_a_syndrome_that_cannot_be_matched_is_still_an_error():
    decoder = Sampler().compile_decoder_for_dem(dem=stim.DetectorErrorModel("error(0.1) D0 L0\nerror(0.1) D1 D2"))
    with pytest.raises(ValueError, match="No perfect matching"):
        decoder.decode_shots_bit_packed(bit_packed_detection_event_data=np.array([[1], [2]], np.uint8))


@pytest.mark.parametrize(("name", "share"), [("pymatching", 0.05), ("pymatching-correlated", 1)])
def test_how_many_shots_reach_pymatching(name, share, monkeypatch):
    shots, decode = [], pymatching.Matching.decode_batch

    def counted(self, *args, **options):
        shots.append(len(predictions := decode(self, *args, **options)))
        return predictions

    monkeypatch.setattr(pymatching.Matching, "decode_batch", counted)
    compiled = Sampler(name).compiled_sampler_for_task(sinter.Task(circuit=memory(distance=7, rounds=7, p=0.001)))
    compiled.sample(20_000)
    compiled.sample(5000)
    assert shots[-1] == 5000 if share == 1 else sum(shots) < share * 25_000
