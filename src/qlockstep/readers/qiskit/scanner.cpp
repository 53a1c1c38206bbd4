// The module qlockstep.readers.qiskit._scanner, which _scanner.pyi describes.
#include <nanobind/nanobind.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <unordered_map>
#include <utility>
#include <vector>

#include "c_api.h"

namespace nb = nanobind;

namespace {

using qiskit::InstructionView;
using qiskit::OperationKind;

// Python handles Ctrl-C between two calls.
constexpr size_t kInstructionsAtOnce = 4096;
constexpr size_t kMaxAngles = 4;

// The places in a `Gate` of circuit/gates.py.
enum GateField { kKind, kTargets, kValues, kControls, kOpenControls, kNumFields };

nb::object owned(PyObject* object) {
    if (!object) throw nb::python_error();
    return nb::steal(object);
}

// A collection may run Python code and other threads, which could change a circuit under its views.
class NoCollection {
  public:
    ~NoCollection() {
        if (was_enabled_) PyGC_Enable();
    }

  private:
    bool was_enabled_ = PyGC_Disable();
};

// Names of up to 16 bytes, which compare as two words.
using Name = std::array<uint64_t, 2>;

struct NameHash {
    size_t operator()(const Name& name) const { return name[0] ^ name[1]; }
};

std::optional<Name> packed(const char* text, size_t size) {
    Name name{};
    if (size > sizeof name) return std::nullopt;
    for (size_t i = 0; i < size; ++i) name[i / 8] |= uint64_t{static_cast<uint8_t>(text[i])} << 8 * (i % 8);
    return name;
}

struct NamedGate {
    nb::object name;
    nb::object kind;  // None for a composite.
    uint32_t num_controls, num_qubits, num_angles;
};

// An instruction with no fault, which is a named gate with real angles, a measurement, a reset or a barrier.
struct Plain {
    OperationKind kind;
    InstructionView view;
    const NamedGate* gate;
    std::array<double, kMaxAngles> angles;
};

// Compared as integers, so that NaN is refused under any compiler flags.
bool is_within(double value, double size) {
    return std::bit_cast<uint64_t>(value) << 1 <= std::bit_cast<uint64_t>(size) << 1;
}

bool are_distinct(const uint32_t* qubits, uint32_t count) {
    if (count <= 2) return count < 2 || qubits[0] != qubits[1];
    std::vector<uint32_t> sorted(qubits, qubits + count);
    std::ranges::sort(sorted);
    return std::ranges::adjacent_find(sorted) == sorted.end();
}

// The circuit's numbering of qubits, as a tuple of one for each. Gates share those tuples.
class Qubits {
  public:
    explicit Qubits(nb::list alone) : alone_(std::move(alone)) {}

    nb::object tuple(const uint32_t* qubits, uint32_t count) const {
        if (count == 1) return nb::borrow(alone(qubits[0]));
        nb::object result = owned(PyTuple_New(count));
        for (uint32_t i = 0; i < count; ++i) {
            PyTuple_SET_ITEM(result.ptr(), i, Py_NewRef(PyTuple_GET_ITEM(alone(qubits[i]), 0)));
        }
        return result;
    }

  private:
    PyObject* alone(uint32_t qubit) const {
        PyObject* item = PyList_GetItem(alone_.ptr(), qubit);
        if (!item) throw nb::python_error();
        if (!PyTuple_Check(item) || PyTuple_GET_SIZE(item) != 1) throw nb::type_error("expected a tuple of one qubit");
        return item;
    }

    nb::list alone_;
};

nb::object angles_of(const Plain& plain) {
    nb::object result = owned(PyTuple_New(plain.view.num_params));
    for (size_t i = 0; i < plain.view.num_params; ++i) {
        PyTuple_SET_ITEM(result.ptr(), i, owned(PyFloat_FromDouble(plain.angles[i])).release().ptr());
    }
    return result;
}

class Scanner {
  public:
    Scanner(nb::tuple addresses, nb::list named_gates, nb::type_object gate_type, double max_angle)
        : gate_type_(std::move(gate_type)), max_angle_(max_angle) {
        std::array<uintptr_t, sizeof(qiskit::Functions) / sizeof(uintptr_t)> words;
        if (addresses.size() != words.size()) throw std::invalid_argument("expected an address for each function");
        for (size_t i = 0; i < words.size(); ++i) words[i] = nb::cast<uintptr_t>(addresses[i]);
        std::memcpy(&api_, words.data(), sizeof api_);
        param_stride_ = api_.param_stride();
        for (nb::handle row : named_gates) {
            NamedGate gate{row[0], row[1], nb::cast<uint32_t>(row[2]), nb::cast<uint32_t>(row[3]),
                           nb::cast<uint32_t>(row[4])};
            const char* text = nb::cast<const char*>(gate.name);
            const auto name = packed(text, std::strlen(text));
            if (name && gate.num_angles <= kMaxAngles) named_.emplace(*name, std::move(gate));
        }
    }

    nb::tuple scan(nb::handle data, size_t start, nb::list alone, nb::list gates) const {
        const Qubits qubits(std::move(alone));
        const NoCollection no_collection;
        const qiskit::Circuit* circuit = borrowed(data);
        if (!circuit) return nb::make_tuple(start, start + 1, nb::none());
        const size_t limit = std::min(api_.num_instructions(circuit), start + kInstructionsAtOnce);
        if (start >= limit) return nb::make_tuple(start, start + 1, nb::none());
        Plain plain;
        for (size_t index = start; index < limit; ++index) {
            if (!is_plain(circuit, index, plain)) {
                size_t end = index + 1;
                while (end < limit && !is_plain(circuit, end, plain)) ++end;
                return nb::make_tuple(index, end, nb::none());
            }
            if (!plain.gate || plain.gate->kind.is_none()) {
                return nb::make_tuple(index, index + 1, described(plain, qubits));
            }
            gates.append(primitive(plain, qubits));
        }
        return nb::make_tuple(limit, limit, nb::none());
    }

  private:
    // Null while another call, perhaps of another thread, is inside the circuit.
    const qiskit::Circuit* borrowed(nb::handle data) const {
        // This changes nothing, and raises where borrowing would panic. No Python code runs between the two.
        PyObject* probe = PyObject_CallMethodOneArg(data.ptr(), reserve_.ptr(), zero_.ptr());
        const qiskit::Circuit* circuit = probe ? api_.borrow_from_python(data.ptr()) : nullptr;
        Py_XDECREF(probe);
        if (!circuit) PyErr_Clear();
        return circuit;
    }

    bool is_plain(const qiskit::Circuit* circuit, size_t index, Plain& plain) const {
        plain.kind = api_.instruction_kind(circuit, index);
        plain.gate = nullptr;
        const bool is_measure = plain.kind == OperationKind::kMeasure;
        const bool acts_on_one = is_measure || plain.kind == OperationKind::kReset;
        const bool is_gate = plain.kind == OperationKind::kStandardGate;
        if (!is_gate && !acts_on_one && plain.kind != OperationKind::kBarrier) return false;
        const InstructionView& view = plain.view;
        api_.view_instruction(circuit, index, &plain.view);
        if (view.num_clbits != (is_measure ? 1 : 0) || !are_distinct(view.qubits, view.num_qubits)) return false;
        return is_gate ? is_plain_gate(plain) : !acts_on_one || view.num_qubits == 1;
    }

    bool is_plain_gate(Plain& plain) const {
        const InstructionView& view = plain.view;
        const auto name = packed(view.name, view.name_len);
        const auto found = name ? named_.find(*name) : named_.end();
        if (found == named_.end()) return false;
        plain.gate = &found->second;
        if (view.num_qubits != plain.gate->num_qubits || view.num_params != plain.gate->num_angles) return false;
        const char* bytes = reinterpret_cast<const char*>(view.params);
        for (size_t i = 0; i < view.num_params; ++i) {
            const auto* param = reinterpret_cast<const qiskit::Param*>(bytes + i * param_stride_);
            if (api_.param_kind(param) != qiskit::ParamKind::kReal) return false;
            plain.angles[i] = api_.param_as_real(param);
            if (!is_within(plain.angles[i], max_angle_)) return false;
        }
        return true;
    }

    nb::object primitive(const Plain& plain, const Qubits& qubits) const {
        const uint32_t controls = plain.gate->num_controls;
        const InstructionView& view = plain.view;
        std::array<nb::object, kNumFields> fields{
            plain.gate->kind, qubits.tuple(view.qubits + controls, view.num_qubits - controls), angles_of(plain),
            qubits.tuple(view.qubits, controls), owned(PyTuple_New(0))};
        auto* type = reinterpret_cast<PyTypeObject*>(gate_type_.ptr());
        // Later Pythons keep a hash in each tuple, which only tuple.__new__ sets up.
        constexpr bool kFillsInPlace = PY_VERSION_HEX < 0x030E0000;
        nb::object gate = owned(kFillsInPlace ? type->tp_alloc(type, kNumFields) : PyTuple_New(kNumFields));
        for (size_t i = 0; i < kNumFields; ++i) PyTuple_SET_ITEM(gate.ptr(), i, fields[i].release().ptr());
        return kFillsInPlace ? gate : owned(PyTuple_Type.tp_new(type, nb::make_tuple(gate).ptr(), nullptr));
    }

    nb::tuple described(const Plain& plain, const Qubits& qubits) const {
        const nb::object own = qubits.tuple(plain.view.qubits, plain.view.num_qubits);
        if (plain.gate) return nb::make_tuple(plain.gate->name, own, angles_of(plain));
        if (plain.kind == OperationKind::kMeasure) return nb::make_tuple(measure_, own, plain.view.clbits[0]);
        return nb::make_tuple(plain.kind == OperationKind::kReset ? reset_ : barrier_, own, nb::none());
    }

    static nb::object interned(const char* text) { return owned(PyUnicode_InternFromString(text)); }

    qiskit::Functions api_;
    size_t param_stride_;
    std::unordered_map<Name, NamedGate, NameHash> named_;
    nb::object gate_type_;
    double max_angle_;
    nb::object zero_ = nb::int_(0), reserve_ = interned("reserve");
    nb::object measure_ = interned("measure"), reset_ = interned("reset"), barrier_ = interned("barrier");
};

PyObject* field_of(PyObject* gate, GateField field) {
    if (!PyTuple_Check(gate) || PyTuple_GET_SIZE(gate) != kNumFields) throw nb::type_error("expected a Gate");
    return PyTuple_GET_ITEM(gate, field);
}

void allow_ctrl_c(size_t gate) {
    if ((gate + 1) % kInstructionsAtOnce == 0 && PyErr_CheckSignals()) throw nb::python_error();
}

nb::tuple summary(nb::list list) {
    // A signal handler could change the list.
    const nb::object gates = owned(PyList_AsTuple(list.ptr()));
    const Py_ssize_t count = PyTuple_GET_SIZE(gates.ptr());
    const nb::object kinds = owned(PyBytes_FromStringAndSize(nullptr, count));
    for (Py_ssize_t i = 0; i < count; ++i) {
        allow_ctrl_c(i);
        const long kind = PyLong_AsLong(field_of(PyTuple_GET_ITEM(gates.ptr(), i), kKind));
        if (kind == -1 && PyErr_Occurred()) throw nb::python_error();
        PyBytes_AS_STRING(kinds.ptr())[i] = static_cast<char>(kind);
    }
    // Added in the order of `Gates.qubits`, so that both sets iterate alike.
    const nb::object qubits = owned(PyFrozenSet_New(nullptr));
    // Skips most repeats, since gates share the objects of their qubits.
    std::array<PyObject*, 64> added{};
    for (const GateField role : {kTargets, kControls, kOpenControls}) {
        for (Py_ssize_t i = 0; i < count; ++i) {
            allow_ctrl_c(i);
            PyObject* own = field_of(PyTuple_GET_ITEM(gates.ptr(), i), role);
            if (!PyTuple_Check(own)) throw nb::type_error("expected a tuple of qubits");
            for (Py_ssize_t j = 0; j < PyTuple_GET_SIZE(own); ++j) {
                PyObject* qubit = PyTuple_GET_ITEM(own, j);
                PyObject*& last = added[reinterpret_cast<uintptr_t>(qubit) / sizeof(PyLongObject) % added.size()];
                if (std::exchange(last, qubit) != qubit && PySet_Add(qubits.ptr(), qubit)) throw nb::python_error();
            }
        }
    }
    return nb::make_tuple(qubits, kinds);
}

// A square array of (re, im) pairs. Those of more than 8 rows are left to NumPy.
bool is_clearly_unitary(const Py_buffer& matrix, double tolerance) {
    if (matrix.ndim != 2 || matrix.shape[0] != matrix.shape[1] || matrix.shape[0] > 8) return false;
    if (std::strcmp(matrix.format, "Zd")) return false;
    const Py_ssize_t size = matrix.shape[0];
    const auto* const parts = static_cast<const double*>(matrix.buf);
    for (Py_ssize_t left = 0; left < size; ++left) {
        for (Py_ssize_t right = left; right < size; ++right) {
            double re = left == right ? -1 : 0, im = 0;
            for (Py_ssize_t row = 0; row < size; ++row) {
                const double *a = parts + 2 * (row * size + left), *b = parts + 2 * (row * size + right);
                re += a[0] * b[0] + a[1] * b[1];
                im += a[0] * b[1] - a[1] * b[0];
            }
            if (!is_within(re, tolerance) || !is_within(im, tolerance)) return false;
        }
    }
    return true;
}

bool are_clearly_unitary(nb::iterable matrices, double tolerance) {
    size_t count = 0;
    for (nb::handle matrix : matrices) {
        allow_ctrl_c(count++);
        Py_buffer buffer;
        if (PyObject_GetBuffer(matrix.ptr(), &buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)) throw nb::python_error();
        const bool is_clear = is_clearly_unitary(buffer, tolerance);
        PyBuffer_Release(&buffer);
        if (!is_clear) return false;
    }
    return true;
}

}  // namespace

NB_MODULE(_scanner, module) {
    nb::class_<Scanner>(module, "Scanner")
        .def(nb::init<nb::tuple, nb::list, nb::type_object, double>())
        .def("scan", &Scanner::scan);
    module.def("summary", &summary);
    module.def("are_clearly_unitary", &are_clearly_unitary);
}
