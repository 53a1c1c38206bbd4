"""Makes an `AtomProgram` from what Bloqade or Braket saves. It raises ValueError with the cause."""

import json
from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any

from qlockstep.bench.physics.programs import AtomProgram, Field
from qlockstep.bench.physics.waveforms import joined, number, pieces_of, ramp

# The record holds the probability of every outcome.
_MOST_ATOMS = 16
_MICRO = 1e6


def read_saved(text: str) -> AtomProgram:
    """With `json` alone. Bloqade's own loader would also build the connections to services that a file names."""
    try:
        saved = json.loads(text, object_hook=_without_class)
        if "tasks" in saved:
            if len(saved["tasks"]) != 1:
                raise ValueError(
                    f"it is a batch of {len(saved['tasks'])} programs. Save a run of each, made with assign"
                )
            saved = saved["tasks"][0][1]
        for wrapper in ("emulator_ir", "task_ir", "program"):
            saved = saved.get(wrapper, saved)
        for sign, read in (("pulses", _of_emulator), ("setup", _of_braket), ("effective_hamiltonian", _of_quera)):
            if sign in saved:
                return _checked(read(saved))
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON: {error}") from None
    except (LookupError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "a part of it has the wrong form"
        raise ValueError(f"{cause}. Give the file as Bloqade or Braket wrote it") from None
    raise ValueError("it holds neither a batch that Bloqade saved nor an AHS program of Braket")


def _without_class(entry: dict[str, Any]) -> Any:
    """Bloqade wraps each object in its class's name."""
    name = next(iter(entry), "")
    return entry[name] if len(entry) == 1 and name.startswith("bloqade.") else entry


def _of_emulator(saved: Any) -> AtomProgram:
    if set(saved["pulses"]) - {"rydberg"}:
        raise ValueError("it drives the hyperfine level. Only the ground and the Rydberg level are read")
    if number(saved["register"]["blockade_radius"]):
        raise ValueError("it has a blockade_radius, which leaves out states. Save a run without one")
    positions = _positions(saved["register"]["sites"], 1)
    terms = saved["pulses"].get("rydberg", {"rabi": [], "detuning": []})

    def field(term: Any, waveform: str, is_weighted: bool) -> Field:
        weights = [0.0] * len(positions)
        for atom, weight in term["operator_data"]["target_atoms"].items():
            weights[range(len(weights)).index(int(atom))] = number(weight) if is_weighted else 1.0
        return Field(tuple(weights), tuple(pieces_of(term[waveform]["source"])))

    # Bloqade has already multiplied the drive of a single atom by its weight.
    amplitude = [field(term, "amplitude", len(term["operator_data"]["target_atoms"]) > 1) for term in terms["rabi"]]
    phase = [field(term, "phase", False) for term in terms["rabi"] if term["phase"]]
    # Its terms either share one phase, or drive an atom each.
    if len({own.pieces for own in phase}) == 1:
        phase = [Field((1.0,) * len(positions), phase[0].pieces)]
    detuning = tuple(field(term, "amplitude", True) for term in terms["detuning"])
    return AtomProgram(positions=positions, amplitude=tuple(amplitude), phase=tuple(phase), detuning=detuning)


def _of_braket(saved: Any) -> AtomProgram:
    terms = dict(saved["hamiltonian"])
    drives, local = terms.pop("drivingFields"), terms.pop("localDetuning", []) + terms.pop("shiftingFields", [])
    if terms:
        raise ValueError(f"its hamiltonian has {next(iter(terms))}, which is not read. Leave it out")
    if len(drives) != 1:
        raise ValueError(f"it has {len(drives)} driving fields. Give one, as Braket's devices need")
    fields = [drives[0][kind] for kind in ("amplitude", "phase", "detuning")] + [own["magnitude"] for own in local]
    return _of_series(saved["setup"]["ahs_register"], [(own["time_series"], own["pattern"]) for own in fields])


def _of_quera(saved: Any) -> AtomProgram:
    terms = saved["effective_hamiltonian"]["rydberg"]
    kinds = ("rabi_frequency_amplitude", "rabi_frequency_phase", "detuning")
    fields = [(terms[kind]["global"], "uniform") for kind in kinds]
    if local := terms["detuning"].get("local"):
        fields.append((local, local["lattice_site_coefficients"]))
    return _of_series(saved["lattice"], fields)


def _of_series(register: Any, series: list[tuple[Any, Any]]) -> AtomProgram:
    """From the amplitude, the phase and the detunings, in seconds and metres. The phase alone goes in steps."""
    filling = register["filling"]
    if set(filling) - {0, 1}:
        raise ValueError("its filling has a value other than 0 and 1")

    def of_atoms(values: Sequence[Any]) -> list[Any]:
        if len(values) != len(filling):
            raise ValueError(f"its sites and patterns must each have {len(filling)} entries, as its filling has")
        return [value for value, is_filled in zip(values, filling, strict=True) if is_filled]

    def field(points: Any, pattern: Any, is_phase: bool) -> Field:
        times = [number(time) * _MICRO for time in points["times"]]
        values = [number(value) / (1 if is_phase else _MICRO) for value in points["values"]]
        if len(times) != len(values) or any(times[:1]):
            raise ValueError("a time series must start at 0, and have a value for each time")
        spans = pairwise(zip(times, values, strict=True))
        pieces = joined([ramp(stop - start, old, old if is_phase else new) for (start, old), (stop, new) in spans])
        weights = of_atoms([1] * len(filling) if pattern == "uniform" else pattern)
        return Field(tuple(map(number, weights)), tuple(pieces))

    positions = _positions(of_atoms(register["sites"]), _MICRO)
    amplitude, phase, *detuning = fields = [field(*own, index == 1) for index, own in enumerate(series)]
    if len({own.pieces[-1].stop for own in fields if own.pieces}) > 1:
        raise ValueError("its time series end at different times. Extend the shorter ones")
    return AtomProgram(positions=positions, amplitude=(amplitude,), phase=(phase,), detuning=tuple(detuning))


def _positions(sites: Any, scale: float) -> tuple[tuple[float, float], ...]:
    if not 1 <= len(sites) <= _MOST_ATOMS:
        raise ValueError(f"it has {len(sites)} atoms, and the bench takes from 1 to {_MOST_ATOMS}")
    if any(len(site) != 2 for site in sites):
        raise ValueError("each of its sites must have two coordinates")
    return tuple((round(number(x) * scale, 10), round(number(y) * scale, 10)) for x, y in sites)


def _checked(program: AtomProgram) -> AtomProgram:
    for (first, one), (second, two) in combinations(enumerate(program.positions), 2):
        if one == two:
            raise ValueError(f"its atoms {first} and {second} are in the same place. Move one")
    if not program.stops:
        raise ValueError("it has no pulse, so there is nothing to run")
    return program
