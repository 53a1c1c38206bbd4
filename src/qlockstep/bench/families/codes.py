"""Error-correction circuits: their detectors, campaigns that decode them, and some with non-Clifford gates."""

import math
import re
from collections.abc import Callable

import stim
from numpy.random import Generator

from qlockstep.bench.families.experiment import Experiment
from qlockstep.bench.stim_text import read_stim

_SURFACE = "surface_code:rotated_memory_z"
_CHECKS = 4
_T_FAULT = 0.02


def _memory(task: str, distance: int, rate: float) -> stim.Circuit:
    """As many rounds as the distance, with noise on every operation."""
    return stim.Circuit.generated(
        task,
        distance=distance,
        rounds=distance,
        after_clifford_depolarization=rate,
        before_round_data_depolarization=rate,
        before_measure_flip_probability=rate,
        after_reset_flip_probability=rate,
    )


def sampled(rate: float, task: str = _SURFACE) -> Callable[[int, Generator], stim.Circuit]:
    return lambda distance, rng: _memory(task, distance, rate)


def decoded(rate: float) -> Callable[[int, Generator], Experiment]:
    return lambda distance, rng: Experiment("campaign", _memory(_SURFACE, distance, rate))


def coherent_code(distance: int, rng: Generator) -> Experiment:
    """A surface code whose data qubits turn by 0.05 half-turns about X before each round."""
    text = str(_memory(_SURFACE, distance, 1e-3))
    data_noise = rf"DEPOLARIZE1\(0.001\)(?=(?: \d+){{{distance**2}}}\n)"
    return Experiment("near_clifford", read_stim(re.sub(data_noise, "R_X(0.05)", text)))


def distillation(blocks: int, rng: Generator) -> Experiment:
    """Blocks of the 15-to-1 distillation, each with a detector on its checks and one on its magic state.

    The faults commute with the rotations, which together are a T_DAG on the output. So the twin leaves the rotations
    out, and flips the output's X as often as that gate does.
    """
    lines, twin = [], []
    for output in range(0, blocks * (_CHECKS + 1), _CHECKS + 1):
        qubits = range(output, output + _CHECKS + 1)
        start = f"RX {' '.join(map(str, qubits))}"
        lines.append(start)
        twin += [start, f"Z_ERROR({math.sin(math.pi / 8) ** 2}) {output}"]
        for chosen in range(1, 2**_CHECKS):
            product = [f"Z{qubit}" for place, qubit in enumerate(qubits) if (2 * chosen + 1) >> place & 1]
            fault = f"E({_T_FAULT}) {' '.join(product)}"
            lines += [f"TPP {'*'.join(product)}", fault]
            twin.append(fault)
        for text in (lines, twin):
            text.extend(f"MX {qubit}\nDETECTOR rec[-1]" for qubit in qubits)
    return Experiment("near_clifford", read_stim("\n".join(lines)), twin=stim.Circuit("\n".join(twin)))
