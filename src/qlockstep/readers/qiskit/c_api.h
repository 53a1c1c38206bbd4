// The part of Qiskit's C API that the scanner calls, as Qiskit 2.6 has it. c_api.py checks that at run time.
#pragma once

#include <Python.h>

#include <cstddef>
#include <cstdint>

namespace qiskit {

struct Circuit;
struct Param;

enum class OperationKind : uint8_t { kStandardGate = 0, kBarrier = 1, kMeasure = 3, kReset = 4 };
enum class ParamKind : uint8_t { kReal = 1 };

// Its pointers last until the circuit changes. The name has no terminator.
struct InstructionView {
    const char* name;
    const uint32_t* qubits;
    const uint32_t* clbits;
    const Param* params;
    size_t name_len;
    uint32_t num_qubits;
    uint32_t num_clbits;
    size_t num_params;
};

// In the order of the table in c_api.py. A Rust panic in any of them aborts the process.
struct Functions {
    // Panics while any other call has borrowed the circuit.
    Circuit* (*borrow_from_python)(PyObject*);
    size_t (*num_instructions)(const Circuit*);
    // These two need an index within the circuit.
    OperationKind (*instruction_kind)(const Circuit*, size_t);
    void (*view_instruction)(const Circuit*, size_t, InstructionView*);
    size_t (*param_stride)();
    ParamKind (*param_kind)(const Param*);
    // Panics on a Python object.
    double (*param_as_real)(const Param*);
};

}  // namespace qiskit
