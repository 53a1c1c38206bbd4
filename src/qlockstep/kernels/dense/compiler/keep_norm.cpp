// The rounding of a decomposition leans one way, and so may that of the given matrices. Either would make the error of
// the norm grow with the number of gates, where all other errors grow with its root. So both are measured.
#include <algorithm>

#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

// A larger gain is not rounding. Such gains depend on the state, and do not simply add up.
constexpr double kMaxGain = 64 * kRounding;

// The sum of the squares less 1. The leading 24 bits of a part have an exact square, and those add up exactly.
double excess_of(std::span<const Complex> row) {
    constexpr double kDropsLowBits = 0x1.8p28;
    double exact = -1, rest = 0;
    for (const Complex entry : row) {
        for (const double part : {entry.re, entry.im}) {
            const double leading = (part + kDropsLowBits) - kDropsLowBits;
            exact += leading * leading;
            rest += (part - leading) * (part + leading);
        }
    }
    return exact + rest;
}

// What matrices and diagonals add to the square of the norm, on average over all states.
struct Gain {
    void add(std::span<const Complex> entries, int targets, Controls controls) {
        const std::size_t columns = entries.size() >> targets;
        double sum = 0;
        for (std::size_t first = 0; first < entries.size(); first += columns) {
            const double excess = excess_of(entries.subspan(first, columns));
            is_rounding &= std::abs(excess) <= kMaxGain;
            sum += excess;
        }
        total += sum / double(bit(targets + count(controls.qubits)));
    }

    double total = 0;
    bool is_rounding = true;
};

}  // namespace

void keep_norm(std::span<const Gate> gates, Operations& operations) {
    if (std::ranges::find(operations, Action::kPauliRotation, &Operation::action) == operations.end()) return;
    Gain given, made;
    for (const Gate& gate : gates) {
        if (!gate.entries.empty()) given.add(gate.entries, int(gate.targets.size()), gate.controls);
    }
    for (const Operation& operation : operations) {
        if (operation.action == Action::kDiagonal || operation.action == Action::kMatrix)
            made.add(operation.entries, count(operation.qubits), operation.controls);
    }
    const double scale = 1 + (given.total - made.total) / 2;
    if (given.is_rounding && made.is_rounding && scale != 1)
        operations.push_back({Action::kDiagonal, 0, {}, {{scale, 0}}});
}

}  // namespace qlockstep
