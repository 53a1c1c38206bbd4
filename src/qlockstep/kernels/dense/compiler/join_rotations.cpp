// Two rotations of a qubit, with phases and flips of that qubit between them, are one rotation whose angle depends on
// the other qubits of those. In a circuit of CZ or CX and one-qubit gates, that saves up to every second rotation.
#include <algorithm>
#include <optional>

#include "dense/compiler/rotations.h"
#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

// Each widens the phases on both sides of the rotation, and so leaves less room in a table.
constexpr int kMaxControls = 2;

// A rotation, and the links that are all that has met its qubit since.
struct Opening {
    std::size_t rotation;
    std::size_t place;  // of the last link with a control, where the joined rotation would go
    Mask controls, changed_controls;
    std::vector<std::size_t> links;
};

struct Replacement {
    std::size_t place, first, end;
};

Matrix2 rotation_matrix(double tangent) {
    const double cosine = 1 / std::sqrt(1 + tangent * tangent), sine = tangent * cosine;
    return {{{cosine, 0}, {-sine, 0}, {sine, 0}, {cosine, 0}}};
}

Matrix2 with_rows_exchanged(const Matrix2& m) { return {m[2], m[3], m[0], m[1]}; }

class Joining {
  public:
    explicit Joining(Operations& operations) : operations_(operations) {}

    void run() {
        for (std::size_t i = 0; i < operations_.size(); i++) visit(i);
        if (replacements_.empty()) return;
        std::ranges::sort(replacements_, {}, &Replacement::place);
        Operations joined;
        joined.reserve(operations_.size());
        auto next = replacements_.begin();
        for (std::size_t i = 0; i < operations_.size(); i++) {
            if (next != replacements_.end() && next->place == i) {
                std::move(added_.begin() + next->first, added_.begin() + next->end, std::back_inserter(joined));
                ++next;
            } else if (!is_taken(i)) {
                joined.push_back(std::move(operations_[i]));
            }
        }
        operations_ = std::move(joined);
    }

  private:
    bool is_taken(std::size_t i) const { return !operations_[i].qubits && operations_[i].entries.empty(); }

    void visit(std::size_t i) {
        const Operation& operation = operations_[i];
        const Mask involved = operation.involved(), targets = operation.targets();
        const bool is_term = operation.action == Action::kDiagonal && operation.is_unitary;
        const bool is_rotation = operation.action == Action::kRotation;
        const Mask linked = is_term ? involved : operation.action == Action::kFlip ? targets : 0;
        const bool is_joined = is_rotation && targets & open_ && join(lowest(targets), i);
        open_ &= ~involved | linked;
        for (const int qubit : Each{open_ & linked}) link(qubit, i);
        for (const int qubit : Each{targets ? open_ : 0})
            openings_[qubit].changed_controls |= openings_[qubit].controls & targets;
        if (!is_rotation || is_joined) return;
        Opening& opening = openings_[lowest(targets)];
        opening.rotation = i;
        opening.controls = opening.changed_controls = 0;
        opening.links.clear();
        open_ |= targets;
    }

    void link(int qubit, std::size_t i) {
        Opening& opening = openings_[qubit];
        opening.links.push_back(i);
        const Mask controls = operations_[i].involved() & ~bit(qubit);
        if (!controls) return;
        opening.place = i;
        opening.controls |= controls;
        if (opening.changed_controls || count(opening.controls) > kMaxControls) open_ &= ~bit(qubit);
    }

    Matrix2 product(const Opening& opening, std::size_t closing, Mask values) const {
        Matrix2 m = rotation_matrix(operations_[opening.rotation].tangent);
        for (const std::size_t i : opening.links) {
            const Operation& link = operations_[i];
            if (link.action == Action::kFlip) {
                if (link.controls.hold_for(values)) m = with_rows_exchanged(m);
                continue;
            }
            const Complex zero = diagonal_entry(link, values);
            const Complex one = diagonal_entry(link, values | operations_[closing].qubits);
            m = {m[0] * zero, m[1] * zero, m[2] * one, m[3] * one};
        }
        return rotation_matrix(operations_[closing].tangent) * m;
    }

    bool join(int qubit, std::size_t closing) {
        const Opening& opening = openings_[qubit];
        if (!opening.controls || std::ranges::any_of(opening.links, [&](std::size_t i) { return is_taken(i); }))
            return false;
        Parities parities{bit(qubit)};
        int selectors = 0;
        for (const int control : Each{opening.controls}) parities.selectors[selectors++] = bit(control);
        std::array<Matrix2, kMaxSelected> storage;
        const std::span<Matrix2> matrices(storage.data(), bit(selectors));
        for (Mask i = 0; i < matrices.size(); i++)
            matrices[i] = product(opening, closing, deposit(i, opening.controls));

        const std::optional<Controls> flip = flip_for(matrices);
        if (!flip) return false;
        for (Mask i = 0; i < matrices.size(); i++) {
            if (flip->hold_for(i)) matrices[i] = with_rows_exchanged(matrices[i]);
        }
        const std::size_t first = added_.size();
        if (!add_selected(bit(qubit), parities, matrices, added_)) return false;
        if (*flip != kNever) {
            const Controls controls{deposit(flip->qubits, opening.controls), deposit(flip->values, opening.controls)};
            added_.push_back({Action::kFlip, bit(qubit), controls});
        }
        replacements_.push_back({opening.place, first, added_.size()});
        for (const std::size_t i : opening.links) operations_[i] = {Action::kDiagonal, 0};
        operations_[opening.rotation] = operations_[closing] = {Action::kDiagonal, 0};
        return true;
    }

    static constexpr Controls kNever{0, 1};

    // The controls, on the number of a matrix, of a flip that leaves none of them steep.
    static std::optional<Controls> flip_for(std::span<const Matrix2> matrices) {
        const auto suits = [&](Controls flip) {
            for (Mask i = 0; i < matrices.size(); i++) {
                if (is_steep(norm(matrices[i][flip.hold_for(i) ? 2 : 0]))) return false;
            }
            return true;
        };
        if (suits(kNever)) return kNever;
        for (Mask qubits = 0; qubits < matrices.size(); qubits++) {
            for (Mask values = 0; values <= qubits; values++) {
                if (within(values, qubits) && suits({qubits, values})) return Controls{qubits, values};
            }
        }
        return {};
    }

    Operations& operations_;
    Operations added_;
    std::vector<Replacement> replacements_;
    std::array<Opening, kMaxQubits> openings_;
    Mask open_ = 0;
};

}  // namespace

void join_rotations(Operations& operations) { Joining(operations).run(); }

}  // namespace qlockstep
