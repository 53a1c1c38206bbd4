"""Every public name, keyword and flag of an earlier release still exists. More may be added."""

import json
from itertools import takewhile
from pkgutil import resolve_name

import pytest
from stored.contents import RELEASES, help_of, parameters_of


def listed(file):
    return [
        pytest.param(name, entry, id=f"{release.name}-{name}")
        for release in RELEASES
        for name, entry in json.loads((release / file).read_text()).items()
    ]


def positional(parameters):
    return list(takewhile(lambda text: not text.startswith("*"), parameters))


@pytest.mark.parametrize(("name", "then"), listed("names.json"))
def test_a_name_takes_the_calls_that_it_took(name, then):
    thing = resolve_name(name)
    module, _, path = name.partition(":")
    assert path.partition(".")[0] in [*resolve_name(module).__all__, "__version__"]
    if then is not None:
        now = parameters_of(thing)
        assert positional(now)[: len(positional(then))] == positional(then)
        assert set(then) - {"*"} <= set(now)
        newly_required = [text for text in now if text not in then and "=" not in text and not text.startswith("*")]
        assert newly_required == []


@pytest.mark.parametrize(("command", "then"), listed("commands.json"))
def test_a_command_has_the_flags_that_it_had(command, then):
    flags, _ = help_of(command)
    assert set(then) <= set(flags)
