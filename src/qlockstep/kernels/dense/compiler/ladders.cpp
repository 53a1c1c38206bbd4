// A phase between a ladder of CX gates and its mirror image is a phase on a parity. Ladders may have any shape, may
// hold several phases, and may have lost the rungs that a transpiler cancelled between two of them.
#include <algorithm>
#include <optional>

#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

// Bounds the search among commuting gates, and so keeps the time linear.
constexpr std::size_t kLookBack = 32;

bool is_cx(const Gate& gate) {
    return gate.kind == GateKind::kX && count(gate.controls.qubits) == 1 && gate.controls.values;
}

bool is_phase(const Gate& gate) {
    using enum GateKind;
    const GateKind kind = gate.kind;
    return !gate.controls.qubits && (kind == kZ || (kind >= kS && kind <= kTdg) || kind == kPhase || kind == kRz);
}

struct Rung {
    std::size_t gate;
    int control, target;
};

// On each qubit, the CX gates since the last gate that is neither one of them nor a phase.
class OpenRungs {
  public:
    // Returns the gate that this one undoes, and forgets it; or its own number.
    std::size_t add(const Rung& rung) {
        const auto on_control = find(rung, rung.control, &Rung::control);
        const auto on_target = find(rung, rung.target, &Rung::target);
        if (on_control && on_target && (*on_control)->gate == (*on_target)->gate) {
            const std::size_t undone = (*on_control)->gate;
            open_[rung.control].erase(*on_control);
            open_[rung.target].erase(*on_target);
            return undone;
        }
        open_[rung.control].push_back(rung);
        open_[rung.target].push_back(rung);
        return rung.gate;
    }

    void close(int qubit) { open_[qubit].clear(); }

  private:
    // Looks past the gates that use the qubit in the same role, which commute with this one.
    std::optional<std::vector<Rung>::iterator> find(const Rung& rung, int qubit, int Rung::* role) {
        std::vector<Rung>& open = open_[qubit];
        for (std::size_t back = 1; back <= std::min(kLookBack, open.size()); back++) {
            const auto other = open.end() - back;
            if ((*other).*role != qubit) break;
            if (other->control == rung.control && other->target == rung.target) return other;
        }
        return {};
    }

    std::array<std::vector<Rung>, kMaxQubits> open_;
};

}  // namespace

std::vector<Mask> find_ladders(std::span<const Gate> gates) {
    std::vector<Mask> roles(gates.size());
    OpenRungs open;
    for (std::size_t i = 0; i < gates.size(); i++) {
        const Gate& gate = gates[i];
        if (is_cx(gate)) {
            const std::size_t undone = open.add({i, lowest(gate.controls.qubits), gate.targets[0]});
            if (undone != i) roles[i] = roles[undone] = kRung;
        } else if (!is_phase(gate)) {
            for (const int qubit : gate.targets) open.close(qubit);
            for (const int qubit : Each{gate.controls.qubits}) open.close(qubit);
        }
    }
    std::array<Mask, kMaxQubits> held;  // the parity that each qubit holds
    for (int qubit = 0; qubit < kMaxQubits; qubit++) held[qubit] = bit(qubit);
    for (std::size_t i = 0; i < gates.size(); i++) {
        const Gate& gate = gates[i];
        if (roles[i] == kRung) {
            held[gate.targets[0]] ^= held[lowest(gate.controls.qubits)];
        } else if (is_phase(gate) && held[gate.targets[0]] != bit(gate.targets[0])) {
            roles[i] = held[gate.targets[0]];
        }
    }
    return roles;
}

}  // namespace qlockstep
