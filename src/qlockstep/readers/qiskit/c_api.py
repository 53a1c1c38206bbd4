"""Finds the functions of Qiskit's C API that c_api.h declares.

Qiskit keeps that binary interface only within a minor version. Before adding one to `_VERSIONS`, compare its headers
with c_api.h, look for new panics in these functions, and run tests/readers/test_qiskit_scanning.py on it.
"""

import ctypes
import sys
from ctypes import POINTER, c_char, c_double, c_size_t, c_uint8, c_uint32, py_object
from typing import Any

import qiskit

_VERSIONS = ("2.6.",)


def function_addresses() -> tuple[int, ...] | None:
    """None unless this Qiskit is known to fit, and declares what c_api.h does."""
    # Only the GIL keeps other threads from changing a circuit during a scan.
    if not qiskit.__version__.startswith(_VERSIONS) or not getattr(sys, "_is_gil_enabled", lambda: True)():
        return None
    try:
        return _checked_addresses(qiskit.capi)
    except AttributeError:
        return None


def _checked_addresses(api: Any) -> tuple[int, ...] | None:
    circuit, param, view = POINTER(api.QkCircuit), POINTER(api.QkParam), api.QkCircuitInstructionView
    signatures: list[tuple[Any, Any, list[Any]]] = [
        (api.qk_circuit_borrow_from_python, circuit, [py_object]),
        (api.qk_circuit_num_instructions, c_size_t, [circuit]),
        (api.qk_circuit_instruction_kind, c_uint8, [circuit, c_size_t]),
        (api.qk_circuit_view_instruction, None, [circuit, c_size_t, POINTER(view)]),
        (api.qk_param_stride, c_size_t, []),
        (api.qk_param_kind, c_uint8, [param]),
        (api.qk_param_as_real, c_double, [param]),
    ]
    fields = [
        ("name", POINTER(c_char)),
        ("qubits", POINTER(c_uint32)),
        ("clbits", POINTER(c_uint32)),
        ("params", param),
        ("name_len", c_size_t),
        ("num_qubits", c_uint32),
        ("num_clbits", c_uint32),
        ("num_params", c_size_t),
    ]
    kind = api.QkOperationKind
    numbers = [(kind.Gate, 0), (kind.Barrier, 1), (kind.Measure, 3), (kind.Reset, 4), (api.QkParamKind.Real, 1)]
    fits = (
        all((it.restype, list(it.argtypes or ())) == (result, arguments) for it, result, arguments in signatures)
        and view._fields_ == fields
        and all(member.value.value == number for member, number in numbers)
    )
    return tuple(ctypes.cast(it, ctypes.c_void_p).value or 0 for it, _, _ in signatures) if fits else None
