"""What reading can tell of variables, and what is left of that where paths join."""

from collections.abc import Sequence

from qlockstep.readers.qasm3.outcomes import MAX_OUTCOMES
from qlockstep.readers.qasm3.scope import Held, Variable
from qlockstep.readers.qasm3.values import bits_of

Knowledge = list[Held]


def knowledge(variables: list[Variable]) -> Knowledge:
    return [variable.held for variable in variables]


def join(variables: list[Variable], paths: Sequence[Knowledge]) -> None:
    """Keeps the values that all paths agree on, or else the few that are possible. With no path, nothing is known."""
    for index, variable in enumerate(variables):
        values = {path[index] for path in paths}
        if variable.is_aliased or not values or None in values:
            variable.held = None
        elif len(values) == 1:
            variable.held = values.pop()
        else:
            possible = frozenset[int]().union(*(_patterns(variable, held) for held in values))
            variable.held = possible if len(possible) <= MAX_OUTCOMES else None


def with_any_bits(variable: Variable, places: Sequence[int]) -> Held:
    """What the variable may hold once these bits are overwritten."""
    if variable.is_aliased or 1 << len(places) > MAX_OUTCOMES:
        return None
    kept = ~sum(1 << place for place in set(places))
    possible = {pattern & kept for pattern in _patterns(variable, variable.held)}
    if not possible or len(possible) << len(places) > MAX_OUTCOMES:
        return None
    for place in places:
        possible |= {pattern | 1 << place for pattern in possible}
    return frozenset(possible)


def _patterns(variable: Variable, held: Held) -> frozenset[int]:
    if isinstance(held, int | float):
        return frozenset({bits_of(variable.type, held)})
    return held or frozenset()
