from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from qlockstep.interop import _single_shots


@pytest.mark.parametrize("at_once", [2, 3, 100])
def test_every_order_is_equally_likely_however_the_shots_are_dealt(monkeypatch, at_once):
    monkeypatch.setattr(_single_shots, "SHOTS_AT_ONCE", at_once)
    generator = np.random.default_rng(1)
    orders = Counter(tuple(_single_shots.shuffled_shots([2, 0, 1, 2], generator)) for _ in range(3000))
    assert {tuple(sorted(order)) for order in orders} == {(0, 0, 2, 3, 3)}
    assert len(orders) == 30
    assert chisquare(list(orders.values())).pvalue > 1e-3
