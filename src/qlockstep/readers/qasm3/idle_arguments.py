"""Mends calls that Qiskit's exporter writes with arguments outside the language: `pauli(XY)`, or a complex `0.8j`.

It defines each such gate for one value, with a body that never reads the parameters. So any number will do for them.
"""

import re

_DEFINITION = re.compile(r"^gate (\w+)\((_gate_p_0[\w, ]*)\) [\w, ]+ \{\n((?:  .*\n)*)\}$", re.MULTILINE)
_CALL = re.compile(r"^( *(?:[\w()]+ @ )*)(\w+)\((.*)\)(?= [\w$][^;\n]*;$)", re.MULTILINE)
_FOREIGN = re.compile(r"^[IXYZ]+$|\dj\b")


def with_numbers_for_idle_arguments(text: str) -> str:
    if "_gate_p_0" not in text:
        return text
    idle = {name: names.count(",") + 1 for name, names, body in _DEFINITION.findall(text) if "_gate_p_" not in body}

    def mended(call: re.Match[str]) -> str:
        start, name, arguments = call.groups()
        if idle.get(name) != arguments.count(",") + 1 or not _FOREIGN.search(arguments):
            return call[0]
        return f"{start}{name}({', '.join('0' * idle[name])})"

    return _CALL.sub(mended, text) if idle else text
