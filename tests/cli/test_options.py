import pytest
import typer

from qlockstep.cli.options import parse_size


@pytest.mark.parametrize(
    ("text", "size"), [("123", 123), ("7B", 7), ("4GiB", 4 << 30), ("1.5 g", 3 << 29), ("500MB", 500_000_000)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "GiB", "-1", "4iB", "4 bits", "1e9", "nan"])
def test_other_text_is_no_size(text):
    with pytest.raises(typer.BadParameter):
        parse_size(text)
