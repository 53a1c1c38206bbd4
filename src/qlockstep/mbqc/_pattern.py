"""A pattern: the words, angles and edges of a cluster."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from itertools import zip_longest
from numbers import Real
from typing import Any, Self

from qlockstep.circuit.gates import MAX_ANGLE
from qlockstep.mbqc import _coe, _json
from qlockstep.mbqc._checks import (
    PatternError,
    check_size,
    checked_integer,
    checked_list,
    checked_round,
    checked_rows,
    invalid,
)
from qlockstep.mbqc._words import MBQCProgramWord

ANY_INPUT = "*"


@dataclass(frozen=True, slots=True)
class MBQCRound:
    """One row's part of one round. `theta` is in radians, or None if it is unknown, as after reading a COE file."""

    theta: float | None
    program_word: MBQCProgramWord

    def __post_init__(self) -> None:
        theta: Any = self.theta
        if theta is not None:
            is_real = isinstance(theta, float) or (isinstance(theta, Real) and not isinstance(theta, bool))
            if not (is_real and abs(theta) <= MAX_ANGLE):
                raise invalid("theta", f"a real number of radians, at most {MAX_ANGLE:g} in size", theta)
            object.__setattr__(self, "theta", float(theta))
        if not isinstance(self.program_word, MBQCProgramWord):
            raise invalid("program_word", "an MBQCProgramWord, as MBQCProgramWord.from_int gives", self.program_word)


@dataclass(frozen=True, slots=True, init=False, repr=False)
class MBQCPattern:
    """A program for a cluster of `num_logical_qubits` rows, of which row 0 is the bottom one.

    Attributes:
        rounds: `rounds[r][q]` is what row q does in round r.
        edges: Sorted pairs (column, q), each a CZ between rows q and q + 1.
        readout: The layout of a key of `sample`: its space-separated groups, and in each the row that gives each bit,
            from left to right, with None for a bit that stays 0. By default a key holds all rows, row 0 last.
        fixed_inputs: None if any input will do. Otherwise a label with row 0 last, in which 0 or + is the state that
            a row must start in, because its circuit began with a reset, and * is any. It is no part of the program, so
            equality leaves it out.
    """

    num_logical_qubits: int
    rounds: tuple[tuple[MBQCRound, ...], ...]
    edges: tuple[tuple[int, int], ...]
    readout: tuple[tuple[int | None, ...], ...]
    fixed_inputs: str | None = field(compare=False)

    def __init__(
        self,
        num_logical_qubits: int,
        rounds: Sequence[Sequence[MBQCRound]],
        edges: Collection[Sequence[int]] = (),
        *,
        readout: Sequence[Sequence[int | None]] | None = None,
        fixed_inputs: str | None = None,
    ) -> None:
        num_rows = checked_rows(num_logical_qubits)
        object.__setattr__(self, "num_logical_qubits", num_rows)
        object.__setattr__(self, "rounds", _checked_rounds(rounds, num_rows))
        object.__setattr__(self, "edges", _checked_edges(edges, num_rows, len(self.rounds)))
        object.__setattr__(self, "readout", _checked_readout(readout, num_rows))
        object.__setattr__(self, "fixed_inputs", _checked_inputs(fixed_inputs, num_rows))
        _warn_of_late_stores(self.rounds)

    def __setstate__(self, values: list[Any]) -> None:
        # The pickles of earlier releases end before `fixed_inputs`.
        for own, value in zip_longest(fields(self), values):
            object.__setattr__(self, own.name, value)

    def __repr__(self) -> str:
        return f"<MBQCPattern rows={self.num_logical_qubits} rounds={len(self.rounds)} edges={len(self.edges)}>"

    def to_single_qubit_coe(self, qubit_idx: int) -> str:
        """One row's words as a Xilinx COE file, in 16 binary digits a round."""
        row = checked_integer("qubit_idx", qubit_idx, 0, self.num_logical_qubits - 1)
        return _coe.write_row([cells[row].program_word for cells in self.rounds], row)

    def to_multi_qubit_coe(self) -> str:
        """All words as a Xilinx COE file, in four hexadecimal digits a row, row 0 last."""
        return _coe.write_rows([[cell.program_word for cell in cells] for cells in self.rounds])

    @classmethod
    def from_single_qubit_coe(cls, coe_text: str) -> Self:
        """A pattern of one row. Its angles are None, as the file holds only words."""
        return cls.from_multi_qubit_coe(coe_text, num_logical_qubits=1)

    @classmethod
    def from_multi_qubit_coe(cls, coe_text: str, num_logical_qubits: int | None = None) -> Self:
        """A pattern whose angles are None. By default the width of the values gives the number of rows."""
        words = _coe.read(coe_text, None if num_logical_qubits is None else checked_rows(num_logical_qubits))
        # Equal words are one object, and share one cell.
        distinct = {id(word): word for row in words for word in row}
        cells = {identity: MBQCRound(None, word) for identity, word in distinct.items()}
        return cls(len(words[0]), [[cells[id(word)] for word in row] for row in words])

    def to_json(self) -> str:
        """The whole pattern, in a form that every later release reads."""
        rounds = (([cell.program_word for cell in cells], [cell.theta for cell in cells]) for cells in self.rounds)
        return _json.write(self.num_logical_qubits, rounds, self.edges, self.readout, self.fixed_inputs)

    @classmethod
    def from_json(cls, json_text: str) -> Self:
        stored = _json.read(json_text, MBQCRound)
        return cls(
            stored.num_rows, stored.rounds, stored.edges, readout=stored.readout, fixed_inputs=stored.fixed_inputs
        )


def checked_pattern(pattern: object) -> MBQCPattern:
    if not isinstance(pattern, MBQCPattern):
        raise invalid("pattern", "an MBQCPattern, as compile_circuit gives", pattern)
    return pattern


def _checked_rounds(rounds: object, num_rows: int) -> tuple[tuple[MBQCRound, ...], ...]:
    listed = checked_list("rounds", rounds)
    if not listed:
        raise PatternError("rounds is empty. A pattern needs at least one round.")
    check_size(num_rows, len(listed))
    checked = tuple(tuple(checked_round(f"rounds[{index}]", cells, num_rows)) for index, cells in enumerate(listed))
    for index, cells in enumerate(checked):
        for row, cell in enumerate(cells):
            if not isinstance(cell, MBQCRound):
                raise invalid(f"rounds[{index}][{row}]", "an MBQCRound", cell)
    return checked


def _checked_edges(edges: object, num_rows: int, num_rounds: int) -> tuple[tuple[int, int], ...]:
    seen = set()
    for index, edge in enumerate(edges if isinstance(edges, set | frozenset) else checked_list("edges", edges)):
        name = f"edges[{index}]"
        if len(checked_list(name, edge)) != 2:
            raise invalid(name, "a pair (column, lower row)", edge)
        if num_rows == 1:
            raise PatternError(f"{name} joins two rows, but the pattern has only one. Remove the edge.")
        column = checked_integer(f"The column of {name}", edge[0], 0, num_rounds - 1)
        row = checked_integer(f"The lower row of {name}", edge[1], 0, num_rows - 2)
        if (column, row) in seen:
            raise PatternError(f"{name} repeats the edge ({column}, {row}). List each edge once.")
        seen.add((column, row))
    return tuple(sorted(seen))


def _checked_readout(readout: object, num_rows: int) -> tuple[tuple[int | None, ...], ...]:
    if readout is None:
        return (tuple(reversed(range(num_rows))),)
    groups = tuple(
        tuple(
            None if row is None else checked_integer(f"readout[{index}][{place}]", row, 0, num_rows - 1)
            for place, row in enumerate(checked_list(f"readout[{index}]", group))
        )
        for index, group in enumerate(checked_list("readout", readout))
    )
    if not any(groups):
        raise PatternError("readout has no bits. Leave it out to read all rows.")
    return groups


def _checked_inputs(label: object, num_rows: int) -> str | None:
    if label is None:
        return None
    if not isinstance(label, str) or len(label) != num_rows or label.strip("0+" + ANY_INPUT):
        raise invalid("fixed_inputs", f"a label of length {num_rows} in 0, + and {ANY_INPUT}", label)
    return label if label.strip(ANY_INPUT) else None


def _warn_of_late_stores(rounds: Sequence[Sequence[MBQCRound]]) -> None:
    for index, cells in enumerate(rounds):
        for row, cell in enumerate(cells):
            word = cell.program_word
            if word.commutation.store_ops and (word.adaptive.z_byp_enable or word.adaptive.x_byp_enable):
                warnings.warn(
                    f"Round {index}, row {row}: the word {word.to_int():04x} sets store_ops and reads the stored "
                    "byproducts, but the store happens only at the end of the round. If it is meant for this gate, "
                    "move each store_ops one round earlier and drop those in round 0.",
                    stacklevel=3,
                )
                return
