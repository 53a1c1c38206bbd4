#include <algorithm>
#include <utility>

#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

// A 4x4 matrix costs about as much as this many rotations with their phases.
constexpr int kRotationsPerMatrix = 4;

int cost_in_rotations(const Operation& operation) {
    if (operation.action == Action::kPauliRotation) return 1;
    if (operation.action != Action::kMatrix) return 0;
    if (count(operation.qubits) == 2) return kRotationsPerMatrix;
    const Matrix2 matrix = as_matrix2(operation.entries);
    if (operation.is_unitary && is_monomial(matrix)) return 0;
    return operation.controls.qubits ? 2 : 1;
}

// Split, a block costs two rotations with the one-qubit gates around it.
bool is_worth_splitting(const std::vector<Operation*>& run) {
    int inner = 0, trailing = 0;
    for (const Operation* operation : run) {
        trailing += cost_in_rotations(*operation);
        if (count(operation->involved()) == 2) inner += std::exchange(trailing, 0);
    }
    return inner >= 2 && inner + trailing >= 3;
}

}  // namespace

std::array<Complex, 16> multiplied(const Operation& operation, Mask pair, const std::array<Complex, 16>& matrix) {
    const Mask places = extract(operation.qubits, pair);
    const Mask size = bit(count(places));
    std::array<Complex, 16> product{};
    for (Mask row = 0; row < 4; row++) {
        const auto add = [&](Complex weight, Mask from) {
            for (Mask column = 0; column < 4; column++) {
                product[4 * row + column] = product[4 * row + column] + weight * matrix[4 * from + column];
            }
        };
        const Mask own = extract(row, places);
        if (!operation.controls.hold_for(deposit(row, pair))) {
            add({1, 0}, row);
        } else if (operation.action == Action::kDiagonal) {
            add(operation.entries[own], row);
        } else if (operation.action == Action::kPauliRotation) {
            const Mask index = deposit(row, pair);
            const double tangent = operation.entries[operation.parities.selected(index)].re;
            const double cosine = 1 / std::sqrt(1 + tangent * tangent);
            add({cosine, 0}, row);
            add({parity(index & operation.parities.side) ? tangent * cosine : -tangent * cosine, 0}, row ^ places);
        } else if (operation.action == Action::kFlip) {
            add({1, 0}, row ^ places);
        } else {
            for (Mask j = 0; j < size; j++)
                add(operation.entries[own * size + j], (row & ~places) | deposit(j, places));
        }
    }
    return product;
}

namespace {

class PairFusion {
  public:
    PairFusion(std::size_t expected, bool will_split) : will_split_(will_split) { fused_.reserve(expected); }

    void add(Operation& operation) {
        const Mask involved = operation.involved();
        if (involved && !within(involved, pair_of_[lowest(involved)])) {
            close(involved);
            if (count(involved) == 2) {
                for (const int qubit : Each{involved}) pair_of_[qubit] = involved;
            }
        }
        if (involved && pair_of_[lowest(involved)]) {
            runs_[lowest(pair_of_[lowest(involved)])].push_back(&operation);
        } else {
            fused_.push_back(std::move(operation));
        }
    }

    Operations finish() {
        close(bits_below(kMaxQubits));
        return std::move(fused_);
    }

  private:
    void close(Mask qubits) {
        for (const int qubit : Each{qubits}) {
            const Mask pair = pair_of_[qubit];
            if (!pair) continue;
            for (const int member : Each{pair}) pair_of_[member] = 0;
            emit(pair, runs_[lowest(pair)]);
            runs_[lowest(pair)].clear();
        }
    }

    void emit(Mask pair, const std::vector<Operation*>& run) {
        std::size_t cost = 0;
        for (const Operation* operation : run) cost += cost_in_rotations(*operation);
        // A Pauli rotation comes out of `split_pairs` as it went in, and as a block it can take gates from the next.
        const bool has_string = std::ranges::find(run, Action::kPauliRotation, &Operation::action) != run.end();
        const bool fuses =
            has_string || (cost >= kRotationsPerMatrix && run.size() > 1) || (will_split_ && is_worth_splitting(run));
        if (!fuses) {
            for (Operation* operation : run) fused_.push_back(std::move(*operation));
            return;
        }
        std::array<Complex, 16> matrix{};
        for (int i = 0; i < 4; i++) matrix[5 * i] = {1, 0};
        for (const Operation* operation : run) matrix = multiplied(*operation, pair, matrix);
        const bool is_unitary = std::ranges::all_of(run, &Operation::is_unitary);
        fused_.push_back({Action::kMatrix, pair, {}, {matrix.begin(), matrix.end()}, 0, is_unitary});
    }

    bool will_split_;
    std::array<Mask, kMaxQubits> pair_of_{};                // the open run that each qubit is in
    std::array<std::vector<Operation*>, kMaxQubits> runs_;  // by the pair's lower qubit
    Operations fused_;
};

}  // namespace

Operations fuse_pairs(Operations operations, bool will_split) {
    PairFusion fusion(operations.size(), will_split);
    for (Operation& operation : operations) fusion.add(operation);
    return fusion.finish();
}

}  // namespace qlockstep
