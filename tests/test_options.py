import inspect

import pytest

import qlockstep as ql

BELL = "OPENQASM 2.0; qreg q[2]; U(pi/2, 0, pi) q[0]; CX q[0], q[1];"
COMPILED = ql.compile(BELL)


def keywords(function):
    return {name for name, it in inspect.signature(function).parameters.items() if it.kind == it.KEYWORD_ONLY}


def test_each_call_lists_its_keywords_and_the_docstring_describes_them():
    assert keywords(ql.run) == keywords(COMPILED.run) == keywords(ql.plan) - {"ranks"}
    assert keywords(ql.run) - keywords(COMPILED.sweep) == {"parameters", "save_state", "comm"}
    assert [name for name in keywords(ql.run) if f" {name}: " not in ql.run.__doc__] == []


@pytest.mark.parametrize(
    ("function", "arguments", "keyword"),
    [
        (ql.run, [BELL], "shot"),
        (ql.run, [BELL], "ranks"),
        (ql.plan, [BELL], "seeds"),
        (COMPILED.run, [], "ranks"),
        (COMPILED.sweep, [[None]], "save_state"),
    ],
)
def test_an_unknown_keyword_is_a_type_error(function, arguments, keyword):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'"):
        function(*arguments, shots=1, **{keyword: 2})
