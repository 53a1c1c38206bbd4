from collections import Counter

import numpy as np

from qlockstep.runtime import pairing


def test_a_shuffle_in_piles_is_uniform(monkeypatch):
    monkeypatch.setattr(pairing, "_SHOTS_AT_ONCE", 2)
    generator, orders = np.random.RandomState(0), Counter()
    for _ in range(4800):
        values = np.arange(4)
        pairing._shuffle(values, generator)
        orders[tuple(values)] += 1
    assert len(orders) == 24
    assert sum((seen - 200) ** 2 / 200 for seen in orders.values()) < 55
