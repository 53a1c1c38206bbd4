"""The 16-bit program word and its three parts. docs/internals/mbqc.md has the layout."""

from dataclasses import dataclass, field
from functools import cache
from typing import Self

from qlockstep.mbqc._checks import PatternError, checked_bit, checked_integer, invalid

_S_PROG_SHIFT = 6
_C_PROG_SHIFT = 11


def _normalise(spec: object, widths: dict[str, int]) -> None:
    """Checks the fields, and turns NumPy's numbers into Python's."""
    for name, width in widths.items():
        value = getattr(spec, name)
        checked = bool(checked_bit(name, value)) if width == 1 else checked_integer(name, value, 0, 2**width - 1)
        object.__setattr__(spec, name, checked)


@dataclass(frozen=True, slots=True)
class ByproductUpdateSpec:
    """Bits 5:0. Each mask picks the outcomes that flip its byproduct: bit 0 below, bit 1 own, bit 2 above."""

    z_mask: int = 0
    x_mask: int = 0

    def __post_init__(self) -> None:
        _normalise(self, {"z_mask": 3, "x_mask": 3})

    @classmethod
    def from_b_prog(cls, b_prog: int) -> Self:
        bits = checked_integer("b_prog", b_prog, 0, 63)
        return cls(bits & 7, bits >> 3)

    def update(self, m_below: int, m_self: int, m_above: int) -> tuple[int, int]:
        """The flips (dz, dx) that these outcomes cause."""
        near = checked_bit("m_below", m_below) | checked_bit("m_self", m_self) << 1
        near |= checked_bit("m_above", m_above) << 2
        return (self.z_mask & near).bit_count() & 1, (self.x_mask & near).bit_count() & 1


@dataclass(frozen=True, slots=True)
class AdaptiveSpec:
    """Bits 10:6, which pick what sets the sign of the next angle. Bit 2 of `sr_mask` is the newest outcome."""

    sr_mask: int = 0
    z_byp_enable: bool = False
    x_byp_enable: bool = False

    def __post_init__(self) -> None:
        _normalise(self, {"sr_mask": 3, "z_byp_enable": 1, "x_byp_enable": 1})

    @classmethod
    def from_s_prog(cls, s_prog: int) -> Self:
        bits = checked_integer("s_prog", s_prog, 0, 31)
        return cls(bits & 7, bool(bits & 8), bool(bits & 16))

    def compute_s(self, shift_register: int, ops_stored_z: int, ops_stored_x: int) -> int:
        """The setting for the next round. `shift_register` has this round's outcome in bit 2."""
        taps = self.sr_mask & checked_integer("shift_register", shift_register, 0, 7)
        stored_z, stored_x = checked_bit("ops_stored_z", ops_stored_z), checked_bit("ops_stored_x", ops_stored_x)
        return (taps.bit_count() & 1) ^ (self.z_byp_enable & stored_z) ^ (self.x_byp_enable & stored_x)


@dataclass(frozen=True, slots=True)
class CommutationSpec:
    """Bits 15:11, which act at the end of the round.

    With `cnot_enable`, bit 0 of `role` says that this row is the control, and bit 1 that the partner is above.
    With `add_const`, bit 0 flips z and bit 1 flips x.
    """

    store_ops: bool = False
    cnot_enable: bool = False
    role: int = 0
    add_const: bool = False

    def __post_init__(self) -> None:
        _normalise(self, {"store_ops": 1, "cnot_enable": 1, "role": 2, "add_const": 1})
        if self.cnot_enable and self.add_const:
            raise PatternError("cnot_enable (bit 12) and add_const (bit 15) exclude each other. Clear one of them.")

    @classmethod
    def from_c_prog(cls, c_prog: int) -> Self:
        bits = checked_integer("c_prog", c_prog, 0, 31)
        return cls(bool(bits & 1), bool(bits & 2), bits >> 2 & 3, bool(bits & 16))

    @classmethod
    def gate_boundary(cls) -> Self:
        """For the last round before a rotation."""
        return cls(store_ops=True)

    @classmethod
    def cnot_control_target_below(cls) -> Self:
        """For the control's last round before a CNOT whose target is the row below."""
        return cls(cnot_enable=True, role=0b01)

    @classmethod
    def cnot_control_target_above(cls) -> Self:
        """For the control's last round before a CNOT whose target is the row above."""
        return cls(cnot_enable=True, role=0b11)

    @classmethod
    def cnot_target_control_above(cls) -> Self:
        """For the target's last round before a CNOT whose control is the row above."""
        return cls(cnot_enable=True, role=0b10)

    @classmethod
    def cnot_target_control_below(cls) -> Self:
        """For the target's last round before a CNOT whose control is the row below."""
        return cls(cnot_enable=True, role=0b00)


@dataclass(frozen=True, slots=True)
class MBQCProgramWord:
    """What one row's controller does in one round."""

    byproduct_update: ByproductUpdateSpec = field(default_factory=ByproductUpdateSpec)
    adaptive: AdaptiveSpec = field(default_factory=AdaptiveSpec)
    commutation: CommutationSpec = field(default_factory=CommutationSpec)

    def __post_init__(self) -> None:
        kinds = {"byproduct_update": ByproductUpdateSpec, "adaptive": AdaptiveSpec, "commutation": CommutationSpec}
        for name, kind in kinds.items():
            if not isinstance(getattr(self, name), kind):
                raise invalid(name, f"of type {kind.__name__}", getattr(self, name))

    @staticmethod
    def from_int(word: int) -> "MBQCProgramWord":
        return _decoded(checked_integer("A program word", word, 0, 0xFFFF))

    def to_int(self) -> int:
        update, adaptive, boundary = self.byproduct_update, self.adaptive, self.commutation
        b_prog = update.z_mask | update.x_mask << 3
        s_prog = adaptive.sr_mask | adaptive.z_byp_enable << 3 | adaptive.x_byp_enable << 4
        c_prog = boundary.store_ops | boundary.cnot_enable << 1 | boundary.role << 2 | boundary.add_const << 4
        return b_prog | s_prog << _S_PROG_SHIFT | c_prog << _C_PROG_SHIFT


# A long pattern repeats a few dozen words, which are then shared.
@cache
def _decoded(word: int) -> MBQCProgramWord:
    try:
        commutation = CommutationSpec.from_c_prog(word >> _C_PROG_SHIFT)
    except PatternError as error:
        raise PatternError(f"The word {word:04x} is forbidden: {error}") from None
    return MBQCProgramWord(
        ByproductUpdateSpec.from_b_prog(word & 63), AdaptiveSpec.from_s_prog(word >> _S_PROG_SHIFT & 31), commutation
    )
