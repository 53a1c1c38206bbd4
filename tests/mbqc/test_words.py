import itertools

import numpy as np
import pytest

from qlockstep import QlockstepError, mbqc
from qlockstep.mbqc import AdaptiveSpec, ByproductUpdateSpec, CommutationSpec, MBQCProgramWord


def test_the_public_names():
    assert sorted(name for name in vars(mbqc) if not name.startswith("_") and name != "verilog") == mbqc.__all__
    assert len(mbqc.__all__) == 11


def test_every_word_round_trips_or_is_rejected():
    rejected = []
    for number in range(1 << 16):
        try:
            assert MBQCProgramWord.from_int(number).to_int() == number
        except QlockstepError:
            rejected.append(number)
    assert rejected == [number for number in range(1 << 16) if number & 0x9000 == 0x9000]


@pytest.mark.parametrize(
    ("number", "parts"),
    [
        (0x0005, {"byproduct_update": ByproductUpdateSpec(z_mask=5)}),
        (0x0018, {"byproduct_update": ByproductUpdateSpec(x_mask=3)}),
        (0x0100, {"adaptive": AdaptiveSpec(sr_mask=4)}),
        (0x0200, {"adaptive": AdaptiveSpec(z_byp_enable=True)}),
        (0x0400, {"adaptive": AdaptiveSpec(x_byp_enable=np.True_)}),
        (0x0800, {"commutation": CommutationSpec.gate_boundary()}),
        (0x1000, {"commutation": CommutationSpec.cnot_target_control_below()}),
        (0x3000, {"commutation": CommutationSpec.cnot_control_target_below()}),
        (0x5000, {"commutation": CommutationSpec.cnot_target_control_above()}),
        (0x7000, {"commutation": CommutationSpec.cnot_control_target_above()}),
        (0xA000, {"commutation": CommutationSpec(role=np.uint8(1), add_const=True)}),
    ],
)
def test_the_place_of_each_field(number, parts):
    assert MBQCProgramWord(**parts).to_int() == number
    assert MBQCProgramWord.from_int(number) == MBQCProgramWord(**parts)


def test_the_masks_pick_their_bits():
    for below, own, above in itertools.product((0, 1), repeat=3):
        assert ByproductUpdateSpec(0b011, 0b100).update(below, own, above) == (below ^ own, above)
        assert AdaptiveSpec(0b100, True, False).compute_s(own << 2 | 3, below, above) == own ^ below
        assert AdaptiveSpec(0b011, False, True).compute_s(own | 4, below, above) == own ^ above


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: ByproductUpdateSpec(8, 0), "z_mask"),
        (lambda: ByproductUpdateSpec(0, -1), "x_mask"),
        (lambda: ByproductUpdateSpec.from_b_prog(64), "b_prog"),
        (lambda: ByproductUpdateSpec().update(0, 2, 0), "m_self"),
        (lambda: AdaptiveSpec(1.0), "sr_mask"),
        (lambda: AdaptiveSpec(0, "no"), "z_byp_enable"),
        (lambda: AdaptiveSpec.from_s_prog(32), "s_prog"),
        (lambda: AdaptiveSpec().compute_s(8, 0, 0), "shift_register"),
        (lambda: CommutationSpec(role=4), "role"),
        (lambda: CommutationSpec(cnot_enable=True, add_const=True), "bit 12.*bit 15"),
        (lambda: MBQCProgramWord.from_int(1 << 16), "65,535"),
        (lambda: MBQCProgramWord.from_int(10**5000), "huge"),
        (lambda: MBQCProgramWord(adaptive=3), "adaptive"),
    ],
)
def test_a_bad_field_is_named(make, named):
    with pytest.raises(QlockstepError, match=named):
        make()
