"""Finds the reference for an answer. No simulator is ever checked against itself."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from qlockstep.bench import checks
from qlockstep.bench.adapters.aer import AerAdapter, AerMpsAdapter
from qlockstep.bench.adapters.clifft import ClifftAdapter
from qlockstep.bench.adapters.lightning import PennyLaneLightningAdapter
from qlockstep.bench.adapters.pymatching import PyMatchingAdapter
from qlockstep.bench.adapters.qiskit_statevector import StatevectorAdapter
from qlockstep.bench.adapters.qlockstep import QlockstepAdapter
from qlockstep.bench.adapters.qulacs import QulacsAdapter
from qlockstep.bench.adapters.stim import StimAdapter
from qlockstep.bench.checks import Verdict
from qlockstep.bench.errors import RunError
from qlockstep.bench.job import KINDS
from qlockstep.bench.records import LARGEST_SEED, ExecutionOptions, QuantumResult
from qlockstep.bench.registry import make_backend
from qlockstep.bench.workers import REFERENCE_MARK, Pool
from qlockstep.bench.workloads import Workload

# Both states pass through files: 8 GiB at this width.
WIDEST_CHECKED = 28
# Up to here Qiskit's plain NumPy evaluator is quick, and it is nobody's rival.
_WIDEST_PLAIN = 14
_PLAIN = "Qiskit's Statevector"
_TWIN = "its Clifford twin in Stim"
_ROUNDING = 1e-12
_MOST_SAMPLES = 16_384
# Aer takes milliseconds for each shot of a chain, or of a dynamic or noisy circuit.
_FEW_SAMPLES = 2048
# As shares of the sum of the terms' sizes.
_ENERGY_TOLERANCE = {"single": 1e-4, "double": 1e-8}
# The reference's samples must far outnumber the qubits to show every parity.
_WIDEST_CLIFFORD = 16_000


class Referee:
    """Judges the answers to one workload, and computes each reference at most once."""

    def __init__(self, workload: Workload, options: ExecutionOptions, pool: Pool, folder: Path) -> None:
        self._workload, self._options, self._pool, self._folder = workload, options, pool, folder
        self._answers: dict[str, QuantumResult | RunError] = {}

    @property
    def needs_state(self) -> bool:
        info = self._workload.info
        return self._options.check and info.kind == "gates" and info.width <= WIDEST_CHECKED

    def judge(self, answer: QuantumResult, provider: str, precision: str) -> Verdict:
        kind, known = self._workload.info.kind, self._workload.known
        if flaw := self._flaw(answer):
            return Verdict("wrong", flaw)
        if not self._options.check:
            return Verdict("unchecked", "The check was turned off.")
        if known is not None:
            try:
                verdict = checks.check_probabilities(answer.probabilities or {}, known())
            except RunError as error:
                return Verdict("unchecked", error.reason)
            if verdict.status == "wrong" and answer.figures.get("lost_to_cutoff", 0) > _ROUNDING:
                return Verdict("unchecked", "The cutoff_dim truncates the state. Raise it, or leave it out.")
            return verdict
        is_wide = kind == "gates" and not self.needs_state
        too_wide = (
            f"Above {WIDEST_CHECKED} qubits only the counts of a Clifford circuit or a wide family have a reference."
        )
        if is_wide and (not answer.counts or self._workload.info.width > _WIDEST_CLIFFORD):
            return Verdict("unchecked", too_wide)
        verdicts = []
        try:
            # A rival that serves as the reference may be the one at fault, so a second one is heard.
            for label, reference in islice(self._references(provider), 2):
                verdicts.append(self._compared(answer, reference, label, precision))
                if verdicts[-1].status == "ok" or label in (_PLAIN, _TWIN):
                    return verdicts[-1]
        except RunError as error:
            cause = too_wide if is_wide and not self._workload.entangles_little else "No simulator gave a reference."
            return Verdict("unchecked", f"{cause} {error.reason}")
        return verdicts[0]

    def _compared(self, answer: QuantumResult, reference: QuantumResult, label: str, precision: str) -> Verdict:
        if terms := self._workload.energy.terms:
            tolerance = _ENERGY_TOLERANCE[precision] * sum(abs(weight) for *_, weight in terms)
            return checks.check_energies(answer, reference, label, tolerance)
        if self._workload.info.kind == "campaign":
            return checks.check_failures(answer.logical_errors or 0, reference.logical_errors or 0, label)
        if not self.needs_state:
            verdict = checks.check_rates(_bits(answer), _bits(reference), label)
            if self._workload.info.kind == "gates" and not self._workload.entangles_little and verdict.status == "ok":
                return checks.check_parities(answer.counts or {}, reference.counts or {}, label)
            return verdict
        state = np.load(reference.statevector, mmap_mode="r")
        verdicts = [checks.check_counts(answer.counts, state, label)] if answer.counts else []
        if answer.statevector is not None:
            verdicts.insert(0, checks.check_state(np.load(answer.statevector, mmap_mode="r"), state, label, precision))
        worst = next((verdict for verdict in verdicts if verdict.status != "ok"), verdicts[0])
        return replace(worst, fidelities=[own for verdict in verdicts for own in verdict.fidelities])

    def _flaw(self, answer: QuantumResult) -> str | None:
        """What is wrong with the answer's form, which needs no reference to see."""
        kind, shots, counts = self._workload.info.kind, self._options.shots, answer.counts
        wanted = "statevector" if kind == "gates" and not shots else KINDS[kind].answer
        if getattr(answer, wanted) is None and (self._options.check or not answer.figures):
            return f"The answer has no {wanted}."
        if counts is None:
            return None
        if sum(counts.values()) != shots or min(counts.values(), default=0) < 0:
            return f"The counts add up to {sum(counts.values())}, not to {shots} shots."
        width = self._workload.info.width if kind == "gates" else len(next(iter(counts), "").replace(" ", ""))
        form = re.compile(f"[01]{{{width}}}" if kind == "gates" else f"(?: *[01]){{{width}}}")
        return next((f"The key {key!r} is not {width} bits." for key in counts if not form.fullmatch(key)), None)

    def _references(self, provider: str) -> Iterator[tuple[str, QuantumResult]]:
        """Raises the first failure if there is none at all."""
        plain, ours = {_PLAIN: StatevectorAdapter()}, {"qlockstep": QlockstepAdapter()}
        aer, qulacs = {"Qiskit Aer": AerAdapter()}, {"Qulacs": QulacsAdapter()}
        lightning = {"Lightning": PennyLaneLightningAdapter()}
        rivals: dict[str, dict[str, Any]] = {
            "gates": aer | qulacs | plain,
            **dict.fromkeys(("dynamic", "noisy", "noisy_energy"), aer),
            "energy": qulacs | lightning | aer | plain,
            "gradient": lightning | qulacs | plain,
            "stim": {"Stim": StimAdapter()},
            "near_clifford": {"clifft": ClifftAdapter()},
            "campaign": {"Stim with PyMatching": PyMatchingAdapter()},
        }
        candidates = rivals[self._workload.info.kind] | ours
        if self._workload.twin is not None:
            candidates = {_TWIN: StimAdapter()}
        elif _PLAIN in candidates and self._workload.info.width <= _WIDEST_PLAIN:
            candidates = plain | candidates
        elif self._workload.entangles_little and not self.needs_state:
            candidates = {"Qiskit Aer": AerMpsAdapter(), **ours}
        elif self._workload.info.kind == "gates" and not self.needs_state:
            # Only an answer from Stim proves that the circuit is Clifford.
            candidates = ours if provider == "stim" else {"Stim": StimAdapter()}
        others = {label: adapter for label, adapter in candidates.items() if adapter.provider != provider}
        failures = []
        for label, adapter in others.items():
            if label not in self._answers:
                self._answers[label] = self._computed(adapter)
            if isinstance(answer := self._answers[label], RunError):
                failures.append(answer)
            else:
                yield label, answer
        if len(failures) == len(others):
            raise failures[0]

    def _computed(self, adapter: Any) -> QuantumResult | RunError:
        options = replace(
            self._options,
            shots=self._reference_shots(),
            seed=((self._options.seed or 0) + LARGEST_SEED // 2) % LARGEST_SEED,
            precision="double",
            # The limits are there to test the backends, and the reference is not under test.
            timeout_s=max(self._options.timeout_s, ExecutionOptions().timeout_s),
            memory_limit=None,
        )
        try:
            job, _ = (self._workload.twin or self._workload).job(adapter, options)
            worker = self._pool.worker(make_backend(adapter, REFERENCE_MARK + type(adapter).__name__), job.threads)
            worker.call(options, "warm_up", worker.call(options, "begin", job)[0], False)
            answer: QuantumResult = worker.call(options, "repeat", str(self._folder / f"{adapter.provider}.npy")).answer
        except RunError as error:
            return error
        return answer

    def _reference_shots(self) -> int:
        kind, shots = self._workload.info.kind, self._options.shots
        if self.needs_state or not shots:
            return 0
        if kind == "campaign":
            return shots
        if self._workload.entangles_little:
            return _FEW_SAMPLES
        return min(max(2 * shots, _FEW_SAMPLES), _MOST_SAMPLES) if kind in ("dynamic", "noisy") else _MOST_SAMPLES


def _bits(answer: QuantumResult) -> Any:
    if answer.samples is not None:
        return np.unpackbits(np.atleast_2d(answer.samples), axis=1, bitorder="little")
    counts = answer.counts or {}
    hits = np.array(list(counts.values()))
    if hits.sum() > 16 * _MOST_SAMPLES:
        # More rows than the reference has would cost memory and show nothing more.
        hits = np.random.default_rng(0).multinomial(_MOST_SAMPLES, hits / hits.sum())
    digits = np.frombuffer("".join(counts).replace(" ", "").encode(), np.uint8)
    return np.repeat(digits.reshape(len(counts), -1) == ord("1"), hits, axis=0)
