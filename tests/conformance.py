"""What every engine must do with a case: refuse it by name, or give the right answer and always the same bits.

`check_conformance(engine, case)` makes all the checks, for any case of `CASES`.
"""

import os
from dataclasses import dataclass
from functools import partial
from math import pi
from unittest.mock import patch

import branch_oracle
import noise_oracle
import numpy as np
import stim
import stim_circuits
from noisy_circuits import random_noisy
from planner_circuits import blocks, shallow, sparse_paulis
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Clifford, SparsePauliOp, Statevector
from qiskit_aer import noise
from sample_circuits import layered, random_dynamic, with_feedback

import qlockstep as ql
from qlockstep.engines.registry import ENGINES

# Several blocks of shots, so that threads have something to share.
SHOTS = 4200
_TOLERANCE = {"double": 1e-12, "single": 2e-5}
_AMPLITUDES = {"double": np.complex128, "single": np.complex64}


def engine_names():
    return [engine.name for engine in ENGINES]


@dataclass(frozen=True)
class Case:
    """`request` has keywords of `run`. A sweep takes all `parameter_sets`, and the other checks take the first."""

    name: str
    circuit: object
    request: dict
    is_dynamic: bool = False
    is_noisy: bool = False
    parameter_sets: tuple = (None, None)

    def keywords(self, engine, **changes):
        return {"engine": engine, "parameters": self.parameter_sets[0], "seed": 7} | self.request | changes


def check_conformance(engine, case):
    """Returns whether the engine takes the case."""
    result = answer(engine, case)
    check_plan(engine, case, result)
    if result is not None:
        check_answer(case, result)
        check_same_bits(engine, case, result)
    check_sweep(engine, case)
    return result is not None


def takes(engine, case):
    return _unless_refused(engine, ql.plan, case.circuit, **case.keywords(engine)) is not None


def answer(engine, case, **changes):
    """The result, or None if the engine refuses."""
    return _unless_refused(engine, ql.run, case.circuit, **case.keywords(engine, **changes))


def _unless_refused(engine, function, /, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except ql.QlockstepError as error:
        message = str(error)
    assert any(name in message for name in (engine, *engine_names())), f"The refusal names no engine: {message}"
    return None


def check_plan(engine, case, result):
    plan = _unless_refused(engine, ql.plan, case.circuit, **case.keywords(engine))
    assert (plan is None) == (result is None), "Only one of plan and run refuses."
    if plan is not None:
        assert _layout(plan) == _layout(result.plan), "The run does not follow the plan."
        assert {region.engine for region in plan.regions} == {engine}, "Another engine stands in."


def check_answer(case, result, index=0):
    """Against oracles that share no code with qlockstep. `index` is that of the set of parameters."""
    outputs = {"shots": result.counts, "observables": result.expectations, "statevector": result.statevector}
    outputs["density_matrix"] = result.density_matrix
    given = {name for name, output in outputs.items() if output is not None}
    assert given == outputs.keys() & case.request.keys(), f"The outputs are those of {given}."
    if result.counts is not None:
        assert sum(result.counts.values()) == case.request["shots"], "The counts do not add up to the shots."
    if isinstance(case.circuit, stim.Circuit):
        _check_against_stim(case.circuit, result.counts)
    else:
        values, check = case.parameter_sets[index], _check_under_noise if case.is_noisy else _check_against_qiskit
        check(case, case.circuit if values is None else case.circuit.assign_parameters(values), result)


def _check_under_noise(case, circuit, result):
    tolerance, observables = _TOLERANCE[case.request["precision"]], case.request.get("observables")
    if result.counts is not None:
        assert noise_oracle.p_value(result.counts, noise_oracle.distribution(circuit)) > 1e-6
    if result.density_matrix is not None:
        assert result.density_matrix.dtype == _AMPLITUDES[case.request["precision"]]
        np.testing.assert_allclose(result.density_matrix, noise_oracle.density_matrix(circuit), rtol=0, atol=tolerance)
    if result.standard_errors is not None:
        assert "trajectories" in case.request, "It estimates without leave."
        tolerance += 5 * result.standard_errors + 1e-11
    if observables:
        assert (abs(result.expectations - noise_oracle.expectations(circuit, observables)) <= tolerance).all()


def _check_against_qiskit(case, circuit, result):
    precision, observables = case.request["precision"], case.request.get("observables")
    assert_close = partial(np.testing.assert_allclose, rtol=0, atol=_TOLERANCE[precision])
    state = None if case.is_dynamic else Statevector(circuit.remove_final_measurements(inplace=False))
    if result.counts is not None:
        measured = circuit if circuit.clbits else circuit.measure_all(inplace=False, add_bits=True)
        branch_oracle.assert_sampled_from(result.counts, branch_oracle.distribution(_without_barriers(measured)))
    if result.statevector is not None:
        assert result.statevector.dtype == _AMPLITUDES[precision]
        assert_close(result.statevector, state.data)
    if observables and case.is_dynamic:
        assert_close(result.expectations, branch_oracle.expectations(circuit, observables))
    elif observables:
        assert_close(result.expectations, [state.expectation_value(SparsePauliOp(each)) for each in observables])


def _without_barriers(circuit):
    bare = circuit.copy()
    bare.data = [item for item in circuit.data if item.name != "barrier"]
    return bare


def _check_against_stim(circuit, counts):
    """Detectors are compared too, since noise hides behind results that are random anyway."""
    rows = np.array([[digit == "1" for digit in reversed(key)] for key in counts])
    ours = np.repeat(rows, list(counts.values()), axis=0)
    theirs = circuit.compile_sampler(seed=1).sample(len(ours))
    detectors = partial(circuit.compile_m2d_converter().convert, append_observables=False)
    ours, theirs = (np.hstack([table, detectors(measurements=table)]) for table in (ours, theirs))
    sigmas = stim_circuits.sigmas_between(ours, theirs)
    assert sigmas < stim_circuits.SIGMAS, f"A rate is {sigmas:.1f} standard errors from Stim's."


def check_same_bits(engine, case, result):
    def check(change, **changes):
        again = ql.run(case.circuit, **case.keywords(engine, **changes))
        assert _bits(again) == _bits(result), f"The bits change with {change}."

    for cap in ("scalar", "neon", "avx2", "avx512"):
        with patch.dict(os.environ, QLOCKSTEP_SIMD=cap):
            check(f"the cap {cap}")
    for threads in (1, 3):
        check(f"{threads} threads", threads=threads)
    least = ql.plan(case.circuit, **case.keywords(engine, threads=3)).memory_bytes
    check("the least memory_limit", threads=3, memory_limit=least)


def check_sweep(engine, case):
    compiled, sets = ql.compile(case.circuit), case.parameter_sets
    results = _unless_refused(engine, compiled.sweep, sets, engine=engine, seed=7, **case.request)
    if results is None:
        assert any(answer(engine, case, parameters=values) is None for values in sets), "Only the sweep refuses."
        return
    assert len({result.seed for result in results}) == len(sets), "The sets do not have a seed each."
    for index, (values, swept) in enumerate(zip(sets, results, strict=True)):
        keywords = case.keywords(engine, parameters=values, seed=swept.seed)
        assert _bits(swept) == _bits(ql.run(case.circuit, **keywords)), "sweep and run differ."
        assert _bits(swept) == _bits(compiled.run(**keywords)), "sweep and the compiled run differ."
        if index and values is not None:
            check_answer(case, swept, index)


def _layout(plan):
    return plan.strategy, [(region.engine, region.qubits) for region in plan.regions]


def _bits(result):
    outputs = result.expectations, result.standard_errors, result.statevector, result.density_matrix
    arrays = [None if array is None else array.tobytes() for array in outputs]
    return _layout(result.plan), list((result.counts or {}).items()), arrays


def _measured(circuit, qubits):
    whole = QuantumCircuit(circuit.num_qubits, len(qubits)).compose(circuit)
    whole.measure(qubits, range(len(qubits)))
    return whole


def _clifford(qubits, gates, rng):
    circuit = QuantumCircuit(qubits)
    for _ in range(gates):
        first, second = rng.choice(qubits, 2, replace=False).tolist()
        getattr(circuit, rng.choice(["h", "s", "sx", "x", "y", "sdg"]))(first)
        getattr(circuit, rng.choice(["cx", "cx", "cy", "cz", "swap", "iswap"]))(first, second)
    return circuit


def _clifford_with_feedback(rng):
    """Teleports half of an entangled pair, so that a wrong correction shows as an impossible key."""
    circuit = QuantumCircuit(5, 6)
    circuit.compose(scrambling := _clifford(3, 8, rng), [0, 3, 4], inplace=True)
    circuit.h(1)
    circuit.cx([1, 0], [2, 1])
    circuit.h(0)
    circuit.measure([0, 1], [0, 1])
    for clbit, pauli in ((1, circuit.x), (0, circuit.z)):
        with circuit.if_test((circuit.clbits[clbit], 1)):
            pauli(2)
    circuit.reset(0)
    circuit.compose(scrambling.inverse(), [2, 3, 4], inplace=True)
    circuit.x(3)
    circuit.measure([0, 2, 3, 4], [2, 3, 4, 5])
    return circuit


def _ansatz():
    angles, circuit = ParameterVector("angle", 8), QuantumCircuit(4)
    for qubit in range(4):
        circuit.ry(angles[qubit], qubit)
        circuit.cx(qubit, (qubit + 1) % 4)
        circuit.rx(angles[4 + qubit], qubit)
    return _measured(circuit, [2, 0, 3, 1])


def _with_errors(circuit, error):
    noisy = circuit.copy_empty_like()
    for item in circuit.data:
        noisy.append(item)
        if len(item.qubits) == 2:
            noisy.append(error, item.qubits[1:])
    return noisy


def _stabilizers(circuit):
    """Of the state that its gates alone make."""
    gates = QuantumCircuit(circuit.qubits)
    gates.data = [item for item in circuit.data if item.is_standard_gate()]
    return Clifford(gates).to_labels(mode="S")


def _cases():
    rng = np.random.default_rng(5)
    everything = "counts+expectations+statevector"
    each = ("counts", "expectations", "statevector", everything)
    # A state that depends on a random outcome is an error on every engine.
    branching = ("counts", "expectations", "counts+expectations")
    angles, turns = rng.uniform(-3, 3, (3, 8)).tolist(), (rng.integers(-3, 4, (3, 8)) * pi / 2).tolist()
    language = stim_circuits.random_circuit(rng, length=40)
    # The wide ones give several threads a share of the state.
    kinds = {
        "unitary": (shallow(5, 25, rng), each, {}),
        "wide": (_measured(layered(15, 3), [14, 0, 7]), (everything,), {}),
        "groups": (_measured(blocks([range(0, 16, 2), range(1, 16, 2)], 4), [0, 9, 15]), each[:2], {}),
        "clifford": (_clifford(6, 12, rng), each, {}),
        "wide_clifford": (_measured(_clifford(15, 25, rng), [3, 14, 8, 0]), each[:1], {}),
        "clifford_feedback": (_clifford_with_feedback(rng), branching, {"is_dynamic": True}),
        "feedback": (with_feedback(6, 2), branching, {"is_dynamic": True}),
        "parameters": (_ansatz(), each, {"parameter_sets": angles}),
        "clifford_parameters": (_ansatz(), each[:2], {"parameter_sets": turns}),
        "mixed_parameters": (_ansatz(), each[:2], {"parameter_sets": [turns[0], angles[0], turns[1]]}),
        "stim_code": (stim_circuits.memory(), each[:1], {}),
        "stim_language": (stim_circuits.with_certain_parities(language), each[:1], {}),
    }
    kinds |= {f"dynamic_{seed}": (random_dynamic(seed), branching[2:], {"is_dynamic": True}) for seed in range(4)}
    mixed, noisy = ("counts", "counts+expectations+density_matrix", "counts+estimates"), {"is_noisy": True}
    kinds |= {f"noisy_{seed}": (random_noisy(seed, 4, 12, seed > 1), mixed, noisy) for seed in (1, 2)}
    flipping = _with_errors(_measured(_clifford(4, 6, rng), [3, 1, 0]), noise.pauli_error([("X", 0.1), ("I", 0.9)]))
    kinds["noisy_clifford"] = (flipping, branching, noisy)
    damped = _with_errors(_ansatz(), noise.reset_error(0.1))
    kinds["noisy_parameters"] = (damped, mixed[1:], noisy | {"parameter_sets": angles})
    # Nearly every random product is 0 on a stabilizer state.
    certain = {kind: _stabilizers(kinds[kind][0]) for kind in ("clifford", "noisy_clifford")}
    certain["clifford_parameters"] = _stabilizers(_ansatz().assign_parameters(turns[0]))
    certain |= {"mixed_parameters": certain["clifford_parameters"], "clifford_feedback": ["IZZII", "ZIIIZ"]}
    for kind, (circuit, combinations, options) in kinds.items():
        labels = sparse_paulis(circuit.num_qubits, 8, rng)
        observables = [*labels[:5], SparsePauliOp(labels[5:], rng.normal(size=3)), *certain.get(kind, ())]
        asking = {"counts": ("shots", SHOTS), "expectations": ("observables", observables)}
        asking |= {name: (name, True) for name in ("statevector", "density_matrix")} | {
            "estimates": asking["expectations"]
        }
        runs = [(outputs, "double") for outputs in combinations] + [(combinations[-1], "single")]
        for outputs, precision in runs:
            request = dict(asking[output] for output in outputs.split("+")) | {"precision": precision}
            request |= {"trajectories": 500} if "estimates" in outputs else {}
            yield Case(f"{kind}-{outputs}-{precision}", circuit, request, **options)


CASES = tuple(_cases())
