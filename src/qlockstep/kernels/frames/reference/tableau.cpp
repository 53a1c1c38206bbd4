#include "frames/reference/tableau.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace qlockstep::frames {
namespace {

// i^phase X^a Z^b X^c Z^d on two qubits, where a is the lowest bit of `parts`.
struct SmallPauli {
    unsigned parts = 0, phase = 0;

    SmallPauli operator*(SmallPauli other) const {
        return {parts ^ other.parts, phase + other.phase + 2 * std::popcount(parts >> 1 & other.parts & 0b0101)};
    }
};

SmallPauli image_of(Bits64 gate, unsigned parts) {
    SmallPauli product;
    for (unsigned old = 0; old < 4; old++) {
        if (!(parts >> old & 1)) continue;
        unsigned image = 0;
        for (unsigned slot = 0; slot < 4; slot++) image |= (gate >> (4 * slot + old) & 1) << slot;
        const unsigned ys = std::popcount(image >> 1 & image & 0b0101), sign = gate >> (kSignsShift + old) & 1;
        product = product * SmallPauli{image, ys + 2 * sign};
    }
    return product;
}

}  // namespace

// If the gate takes the product P to i^k times a slot's Pauli, that slot's new row is P's old one times i^-k.
RowUpdate::RowUpdate(Bits64 gate) : phases{} {
    unsigned inverse = 0;
    for (unsigned parts = 1; parts < 16; parts++) {
        const SmallPauli image = image_of(gate, parts);
        if (!std::has_single_bit(image.parts)) continue;
        inverse |= parts << 4 * std::countr_zero(image.parts);
        phases[std::countr_zero(image.parts)] = -image.phase;
    }
    sequence = fewest_xors(inverse);
    std::array<SmallPauli, 4> slots{{{1}, {2}, {4}, {8}}};
    for (const auto [target, source] : sequence.xors) slots[target] = slots[target] * slots[source];
    for (unsigned slot = 0; slot < 4; slot++) phases[slot] -= slots[sequence.holder[slot]].phase;
}

Tableau::Tableau(unsigned qubits)
    : words_(qubits / 64 + 1),
      scratch_(2 * qubits),
      bits_(2 * words_ * (scratch_ + 1)),
      phases_(scratch_ + 1),
      row_of_slot_(scratch_),
      column_(scratch_ + 1),
      is_crossed_(scratch_) {
    std::iota(row_of_slot_.begin(), row_of_slot_.end(), 0);
    for (unsigned slot = 0; slot < scratch_; slot++) {
        row(slot)[slot % 2 * words_ + slot / 2 / 64] = Bits64{1} << slot / 2 % 64;
        column_[slot] = row(slot)[column_word_];
    }
}

void Tableau::multiply(unsigned target, unsigned source) {
    const std::size_t words = words_;
    Bits64* __restrict const left = row(target);
    const Bits64* __restrict const right = row(source);
    Bits64 swaps = 0;
    for (std::size_t i = 0; i < words; i++) swaps ^= left[words + i] & right[i];
    for (std::size_t i = 0; i < 2 * words; i++) left[i] ^= right[i];
    phases_[target] += phases_[source] + 2 * __builtin_parityll(swaps);
    column_[target] = left[column_word_];
    rows_handled_++;
}

void Tableau::apply(const RowUpdate& update, Targets qubits) {
    const auto slot = [&](unsigned index) -> unsigned& { return row_of_slot_.at(2 * qubits[index / 2] + index % 2); };
    std::array<unsigned, 4> rows{};
    for (unsigned i = 0; i < 2 * qubits.size(); i++) rows[i] = slot(i);
    for (const auto [target, source] : update.sequence.xors) multiply(rows[target], rows[source]);
    for (unsigned i = 0; i < 2 * qubits.size(); i++) {
        slot(i) = rows[update.sequence.holder[i]];
        phases_[slot(i)] += update.phases[i];
    }
}

// Sorted, with the factors that cancel left out.
void Tableau::find_crossed_slots(Targets product) {
    crossed_slots_.clear();
    for (const unsigned target : product) {
        if (crossed(pauli_of(target)) & kX) crossed_slots_.push_back(2 * (target & kValueMask));
        if (crossed(pauli_of(target)) & kZ) crossed_slots_.push_back(2 * (target & kValueMask) + 1);
    }
    if (product.size() < 2) return;
    std::ranges::sort(crossed_slots_);
    std::size_t kept = 0;
    for (const unsigned slot : crossed_slots_) {
        if (kept && crossed_slots_[kept - 1] == slot) {
            kept--;
        } else {
            crossed_slots_[kept++] = slot;
        }
    }
    crossed_slots_.resize(kept);
}

// The row of the product at hand, without its sign. The partner of a crossed slot is a factor, and Y is -i Z X.
void Tableau::multiply_into_scratch() {
    std::fill_n(row(scratch_), 2 * words_, 0);
    phases_[scratch_] = 0;
    for (std::size_t i = 0; i < crossed_slots_.size(); i++) {
        multiply(scratch_, row_of_slot_.at(crossed_slots_[i] ^ 1));
        if (i && crossed_slots_[i - 1] == (crossed_slots_[i] ^ 1)) phases_[scratch_]--;
    }
}

void Tableau::apply_pauli(Targets product) {
    find_crossed_slots(product);
    for (const unsigned slot : crossed_slots_) phases_[row_of_slot_.at(slot)] += 2;
}

// What anticommutes with P is multiplied by -i P.
void Tableau::apply_quarter_turn(Targets product) {
    find_crossed_slots(product);
    multiply_into_scratch();
    phases_[scratch_] += product.back() & kNegated ? 1 : 3;
    for (const unsigned slot : crossed_slots_) multiply(row_of_slot_[slot], scratch_);
}

bool Tableau::measure(Targets product) {
    find_crossed_slots(product);
    multiply_into_scratch();
    const bool is_negated = product.back() & kNegated;
    const Bits64 *const x = row(scratch_), *const flipping = std::ranges::find_if(x, x + words_, std::identity{});
    if (flipping == x + words_) return bool(phases_[scratch_] & 2) != is_negated;
    collapse(flipping - x, *flipping & -*flipping);
    return is_negated;
}

// The scratch row R flips the pivot qubit p. V = (Z_p + R) / sqrt(2) takes |0> to its part in which R is +1, so U
// becomes U V. A row that anticommutes with just one of Z_p and R is multiplied by Z_p R, and one that anticommutes
// with Z_p is negated.
void Tableau::collapse(std::size_t word, Bits64 pivot) {
    if (word != column_word_) {
        column_word_ = word;
        for (unsigned r = 0; r < scratch_; r++) column_[r] = row(r)[word];
    }
    row(scratch_)[words_ + word] ^= pivot;
    phases_[scratch_] += 2;
    for (const unsigned slot : crossed_slots_) is_crossed_[row_of_slot_[slot]] = true;
    for (unsigned r = 0; r < scratch_; r++) {
        const bool flips_pivot = column_[r] & pivot;
        if (flips_pivot != bool(is_crossed_[r])) multiply(r, scratch_);
        if (flips_pivot) phases_[r] += 2;
    }
    for (const unsigned slot : crossed_slots_) is_crossed_[row_of_slot_[slot]] = false;
    rows_handled_ += 64;
}

}  // namespace qlockstep::frames
