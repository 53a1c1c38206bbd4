"""What `qlockstep run` prints."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import qlockstep
from qlockstep.cli.histogram import histogram

_SHOWN_PROBABILITIES = 32


def json_report(result: "qlockstep.Result") -> str:
    report: dict[str, Any] = {"counts": result.counts, "seed": result.seed, "plan": result.plan.to_dict()}
    if result.expectations is not None:
        report["expectations"] = list(map(_plain, result.expectations.tolist()))
    if result.gradients is not None:
        report["gradients"], report["parameter_names"] = result.gradients.tolist(), result.parameter_names
    if result.probabilities is not None:
        report["probabilities"] = result.probabilities.tolist()
    if result.amplitudes is not None:
        report["amplitudes"] = list(map(_plain, result.amplitudes.tolist()))
    if result.standard_errors is not None:
        report["standard_errors"] = result.standard_errors.tolist()
    if _may_be_cut(result):
        report["discarded_weight"] = result.discarded_weight
    return json.dumps(report)


def text_report(
    result: "qlockstep.Result", labels: Sequence[str], basis_states: Sequence[str], saved: list[str]
) -> str:
    paragraphs, digits = [], 12 if result.plan.precision == "double" else 6
    if result.counts is not None:
        heading = f"shots={sum(result.counts.values())} seed={result.seed}"
        paragraphs.append([heading, *histogram(result.counts, sys.stdout.encoding if sys.stdout else "ascii")])
    if result.expectations is not None:
        values = [f"{value:z.{digits}f}" for value in result.expectations.tolist()]
        if result.standard_errors is not None:
            pairs = zip(result.expectations.tolist(), result.standard_errors.tolist(), strict=True)
            values = [f"{value:z.6f} +/- {error:.6f}" for value, error in pairs]
        paragraphs.append([f"<{label}> = {value}" for label, value in zip(labels, values, strict=True)])
    if result.gradients is not None:
        lines = [
            f"d<{label}>/d {name} = {value:z.{digits}f}"
            for label, row in zip(labels, result.gradients.tolist(), strict=True)
            for name, value in zip(result.parameter_names or (), row, strict=True)
        ]
        paragraphs.append(lines or ["The circuit has no parameters, so its gradients are empty."])
    if result.probabilities is not None:
        paragraphs.append(_likeliest(result.probabilities, digits))
    if result.amplitudes is not None:
        amplitudes = zip(basis_states, result.amplitudes.tolist(), strict=True)
        paragraphs.append([f"<{bits}|state> = {value:z.{digits}f}" for bits, value in amplitudes])
    if _may_be_cut(result):
        paragraphs.append([f"discarded_weight={result.discarded_weight:.3g}"])
    if saved:
        paragraphs.append(saved)
    paragraphs.append([str(result.plan)])
    return "\n\n".join(map("\n".join, paragraphs))


def _may_be_cut(result: "qlockstep.Result") -> bool:
    return any(region.engine == "mps" for region in result.plan.regions)


def _plain(value: complex) -> Any:
    return {"real": value.real, "imag": value.imag} if isinstance(value, complex) else value


def _likeliest(probabilities: Any, digits: int) -> list[str]:
    """Those that would be printed as zero are left out."""
    (visible,), width = (probabilities >= 0.5 * 10.0**-digits).nonzero(), len(probabilities).bit_length() - 1
    shown = sorted(visible[(-probabilities[visible]).argsort(stable=True)[:_SHOWN_PROBABILITIES]].tolist())
    lines = [f"P({index:0{width}b}) = {probabilities[index]:.{digits}f}" for index in shown]
    hidden = len(visible) - len(shown)
    return lines + [f"and {hidden:,} more, none likelier; --json prints all"] * bool(hidden)
