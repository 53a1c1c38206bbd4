"""Files as people save them, in both versions of OpenQASM."""

import subprocess
import sys

import pytest
from readers.outputs import only_key

import qlockstep as ql
from qlockstep.errors import CircuitError


@pytest.fixture(params=[("2.0", "qelib1.inc"), ("3.0", "stdgates.inc")], ids=["2", "3"])
def header(request):
    return 'OPENQASM {};\ninclude "{}";\n'.format(*request.param)


@pytest.fixture
def text(header):
    return header + "qreg q[2];\ncreg c[2]; // results\nx q[1];\nmeasure q -> c;\n"


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n") + "// no line ending",
        lambda text: text.replace("\n", "\r"),
        lambda text: text.rstrip(),
        lambda text: "\n// OPENQASM 4; “Schrödinger”\n/* a\n b */\n" + text,
        lambda text: text.split("\n", 1)[1],
        lambda text: text.replace("// results", "").replace("\n", "\t"),
    ],
)
def test_harmless_changes(text, change, tmp_path):
    path = tmp_path / "a;b.qasm"
    path.write_bytes(change(text).encode())
    assert only_key(path) == only_key(str(path)) == only_key(change(text)) == "10"


@pytest.mark.parametrize(
    ("encode", "reason", "line"),
    [
        (lambda text: text.encode("utf-16"), "UTF-8", 1),
        (lambda text: text.encode("utf-16-le"), "UTF-16", None),
        (lambda text: text.replace("results", "résultats").encode("latin-1"), "UTF-8", 4),
        (lambda text: text.replace("x q", "x\u00a0q").encode(), "no-break space", 5),
        (lambda text: (text + "include “more.inc”;").encode(), "quotation mark", 7),
        (lambda text: text.replace(".0;", "0.0;").encode(), "version 2 or 3", 1),
        (lambda text: b"", "empty", None),
        (lambda text: b"// nothing\n", "empty", None),
    ],
)
def test_unreadable_files_name_the_cause(text, encode, reason, line, tmp_path, capfd):
    path = tmp_path / "a.qasm"
    path.write_bytes(encode(text))
    with pytest.raises(CircuitError, match=reason) as caught:
        ql.plan(path)
    assert (caught.value.source, caught.value.line) == (str(path), line)
    assert capfd.readouterr() == ("", "")


def test_things_that_are_not_programs(tmp_path):
    huge = tmp_path / "huge.qasm"
    with huge.open("wb") as file:
        file.truncate((256 << 20) + 1)
    for source, reason in [
        (tmp_path, "directory"),
        ("missing.qasm", "no such file"),
        (huge, "256 MiB"),
        (3, "not int"),
    ]:
        with pytest.raises(CircuitError, match=reason):
            ql.plan(source)


def test_includes_are_relative_to_the_file_and_keep_their_lines(header, tmp_path):
    (tmp_path / "lib").mkdir()
    main, inner = tmp_path / "main.qasm", tmp_path / "lib" / "inner.inc"
    (tmp_path / "lib" / "outer.inc").write_text('// gates\ninclude "inner.inc";')
    inner.write_text("\ufeffgate swap a, b { x b; }\n")
    main.write_text(header + 'include "lib/outer.inc";\nqreg q[2]; creg c[2];\nswap q[0], q[1];\nmeasure q -> c;\n')
    assert only_key(main) == "10"
    for content, place, reason in [
        ("\n\ngate g a { nope a; }", (inner, 3), "nope"),
        ('\ninclude "outer.inc";', (inner, 2), "includes itself"),
        ('include "gone.inc";', (inner, 1), "no such file"),
        ("qreg r[2000000000];", (inner, 1), "at most"),
        ("\n\ngate swap a { }\n\n", (main, 5), "swap"),
    ]:
        inner.write_text(content)
        with pytest.raises(CircuitError, match=reason) as caught:
            ql.plan(main)
        assert (caught.value.source, caught.value.line) == (str(place[0]), place[1])


def test_libraries_load_only_when_needed():
    script = (
        "import sys; from qlockstep import plan\n"
        "assert not {'qiskit', 'openqasm3', 'mpmath'} & set(sys.modules)\n"
        "plan('qubit[2] q; U(1, 2, 3) q;', observables=['XZ']); assert not {'qiskit', 'mpmath'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
