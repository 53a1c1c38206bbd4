import importlib
import sys

import pytest


@pytest.mark.parametrize("extra", ["cirq", "pennylane"])
def test_a_missing_library_names_its_extra(extra, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(ModuleNotFoundError, match=rf'pip install "\.\[{extra}\]"'):
        importlib.import_module(f"qlockstep.interop.{extra}")
