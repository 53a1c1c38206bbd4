#pragma once

#include <list>

#include "dense/binding/binding.h"
#include "dense/compiler/program.h"

namespace qlockstep {

// Reads the tuples of circuit/gates.py. The gates point into its own storage and into the tuples' arrays.
class GateList {
  public:
    GateList(const nb::list& gates, nb::handle positions, int num_qubits)
        : positions_(positions), num_qubits_(num_qubits) {
        require(num_qubits >= 0 && num_qubits <= kMaxQubits, "too many qubits");
        std::size_t num_targets = 0;
        for (const nb::handle gate : gates) {
            require(items(gate).size() == 5, "a gate has five fields");
            num_targets += items(items(gate)[1]).size();
        }
        targets_.reserve(num_targets);
        gates_.reserve(gates.size());
        for (const nb::handle gate : gates) read(items(gate));
    }

    GateList(const GateList&) = delete;

    int num_qubits() const { return num_qubits_; }
    std::size_t size() const { return gates_.size(); }

    // `angles` has the value of each slot that an open angle names. Needs no GIL.
    std::vector<Gate> with_angles(std::span<const double> angles) const {
        std::vector<Gate> filled = gates_;
        for (const auto [gate, index, slot] : open_angles_) {
            require(slot < angles.size(), "an open angle has no value");
            filled[gate].angles[index] = checked_angle(angles[slot]);
        }
        return filled;
    }

    // Visits each gate with the slots of its angles, which are -1 where an angle is not open.
    template <class Visit>
    void for_each(Visit visit) const {
        auto open = open_angles_.begin();
        for (std::size_t gate = 0; gate < gates_.size(); gate++) {
            std::array<long long, 3> slots{-1, -1, -1};
            for (; open != open_angles_.end() && open->gate == gate; ++open) slots[open->index] = open->slot;
            visit(gates_[gate], slots);
        }
    }

    Program compile(std::span<const double> angles, Mask live, bool single, const std::function<void()>& poll) const {
        require(within(live, bits_below(num_qubits_)), "too many qubits");
        const Precision precision = single ? Precision::kSingle : Precision::kDouble;
        if (open_angles_.empty()) return qlockstep::compile(gates_, num_qubits_, live, precision, poll);
        return qlockstep::compile(with_angles(angles), num_qubits_, live, precision, poll);
    }

  private:
    struct OpenAngle {
        std::size_t gate, index, slot;
    };
    using Entries = nb::ndarray<const std::complex<double>, nb::c_contig, nb::device::cpu>;

    static double checked_angle(double angle) {
        require(std::abs(angle) < 0x1p50, "an angle is too large");
        return angle;
    }

    static std::span<PyObject*> items(nb::handle tuple) {
        require(PyTuple_Check(tuple.ptr()), "a gate is made of tuples");
        return {PySequence_Fast_ITEMS(tuple.ptr()), std::size_t(PyTuple_GET_SIZE(tuple.ptr()))};
    }

    void read(std::span<PyObject*> fields) {
        const long kind = PyLong_AsLong(fields[0]);
        require(kind >= 0 && kind <= long(GateKind::kEvolution), "unknown gate kind");
        Gate gate{GateKind(kind)};
        used_ = 0;
        const std::size_t first = targets_.size();
        for (const nb::handle qubit : items(fields[1])) targets_.push_back(std::uint8_t(place(qubit)));
        gate.targets = std::span(targets_).subspan(first);
        for (const nb::handle qubit : items(fields[3])) gate.controls.values |= bit(place(qubit));
        gate.controls.qubits = gate.controls.values;
        for (const nb::handle qubit : items(fields[4])) gate.controls.qubits |= bit(place(qubit));
        const int width = int(gate.targets.size());
        if (gate.kind == GateKind::kEvolution) {
            gate.strings = &strings_.emplace_back(read_strings(nb::handle(fields[2]).attr("terms"), gate.targets));
        } else if (gate.kind >= GateKind::kMatrix) {
            const Entries& array = arrays_.emplace_back(nb::cast<Entries>(nb::handle(fields[2]), false));
            const bool is_matrix = gate.kind == GateKind::kMatrix;
            require(!is_matrix || width <= kMaxMatrixBits, "a matrix is too wide");
            require(width > 0 && array.size() == bit(is_matrix ? 2 * width : width),
                    "an array does not fit its targets");
            gate.entries = {reinterpret_cast<const Complex*>(array.data()), array.size()};
        } else {
            require(width == (gate.kind >= GateKind::kSwap ? 2 : kind > 0), "a gate has the wrong number of targets");
            const auto angles = items(fields[2]);
            require(angles.size() <= gate.angles.size(), "a gate has too many angles");
            for (std::size_t i = 0; i < angles.size(); i++) {
                const nb::handle angle = angles[i];
                if (PyFloat_Check(angle.ptr())) {
                    gate.angles[i] = checked_angle(PyFloat_AS_DOUBLE(angle.ptr()));
                } else if (!nb::hasattr(angle, "slot")) {
                    gate.angles[i] = checked_angle(nb::cast<double>(angle));
                } else {
                    open_angles_.push_back({gates_.size(), i, nb::cast<std::size_t>(angle.attr("slot"))});
                }
            }
        }
        gates_.push_back(gate);
        if (gates_.size() % 4096 == 0) check_signals();
    }

    static std::vector<PauliString> read_strings(nb::handle terms, std::span<const std::uint8_t> targets) {
        const auto placed = [&](nb::handle letters) {
            const Mask own = nb::cast<Mask>(letters);
            require(own < bit(int(targets.size())), "a string does not fit its targets");
            Mask qubits = 0;
            for (const int which : Each{own}) qubits |= bit(targets[which]);
            return qubits;
        };
        std::vector<PauliString> strings;
        for (const nb::handle term : terms)
            strings.push_back({placed(term[0]), placed(term[1]), checked_angle(nb::cast<double>(term[2]))});
        return strings;
    }

    int place(nb::handle qubit) {
        auto& [known, position] = recent_[reinterpret_cast<std::uintptr_t>(qubit.ptr()) / 32 % recent_.size()];
        if (known != qubit.ptr()) known = qubit.ptr(), position = nb::cast<int>(positions_[qubit]);
        require(position >= 0 && position < num_qubits_ && !(used_ & bit(position)),
                "a gate's qubits are not distinct bits of the state");
        used_ |= bit(position);
        return position;
    }

    nb::handle positions_;  // only while the constructor runs
    // Likewise. Small integers are shared objects, so a qubit's address saves most of the lookups.
    std::array<std::pair<PyObject*, int>, 64> recent_{};
    int num_qubits_;
    Mask used_ = 0;
    std::vector<std::uint8_t> targets_;
    std::vector<Entries> arrays_;
    std::list<std::vector<PauliString>> strings_;
    std::vector<Gate> gates_;
    std::vector<OpenAngle> open_angles_;
};

}  // namespace qlockstep
