import pytest

import qlockstep as ql


@pytest.mark.parametrize(
    ("text", "size"), [("123", 123), ("7B", 7), ("4GiB", 4 << 30), ("1.5 g", 3 << 29), ("500MB", 500_000_000)]
)
def test_sizes(command, text, size, monkeypatch):
    # A refusal rounds the limit, so only the call shows every byte.
    limits, plan = [], ql.plan

    def watched(*arguments, **request):
        limits.append(request["memory_limit"])
        return plan(*arguments, **request)

    monkeypatch.setattr(ql, "plan", watched)
    command(f"plan circuit.qasm --memory-limit '{text}'")
    assert limits == [size]


@pytest.mark.parametrize("text", ["", "GiB", "-1", "4iB", "4 bits", "1e9", "nan"])
def test_other_text_is_no_size(command, text):
    code, output, errors = command(f"plan circuit.qasm --memory-limit '{text}'")
    assert (code, output) == (2, "")
    assert "not a size" in errors
