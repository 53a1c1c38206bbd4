// A stabilizer state U|0>, kept as the inverse tableau: the rows U^-1 X_q U and U^-1 Z_q U for each qubit q.
// A gate multiplies a few rows, and a result is certain just if its row has no X part.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "frames/compiler/clifford.h"
#include "frames/compiler/program.h"

namespace qlockstep::frames {

// How a gate changes the rows of its qubits: multiplications in place, and then a power of i for each slot.
struct RowUpdate {
    XorSequence sequence;
    std::array<unsigned, 4> phases;

    // Takes the detail of a kClifford instruction.
    explicit RowUpdate(Bits64 gate);
};

// A product is a run of targets. Its qubits may repeat, and only kNegated on its last target gives it a sign.
class Tableau {
  public:
    explicit Tableau(unsigned qubits);

    std::size_t words_in_a_row() const { return 2 * words_; }
    // Rows that were read or written so far.
    Bits64 rows_handled() const { return rows_handled_; }

    void apply(const RowUpdate& update, Targets qubits);
    void apply_pauli(Targets product);
    // exp(-i pi P / 4)
    void apply_quarter_turn(Targets product);
    // Whether the product is -1. If that is random, the product without its sign becomes +1, as in Stim.
    bool measure(Targets product);

  private:
    // Row r is i^phases_[r] X^x Z^z, where its first half is x and its second z.
    Bits64* row(std::size_t r) { return bits_.data() + 2 * words_ * r; }
    void multiply(unsigned target, unsigned source);
    void find_crossed_slots(Targets product);
    void multiply_into_scratch();
    void collapse(std::size_t word, Bits64 pivot);

    const std::size_t words_;
    const unsigned scratch_;
    std::vector<Bits64> bits_;
    std::vector<std::uint8_t> phases_;
    // Slot 2 q is X_q, and slot 2 q + 1 is Z_q. Gates such as H and SWAP only change this map.
    std::vector<unsigned> row_of_slot_;
    // One word of every row's X part, side by side. Pivots in a row mostly lie in the same word.
    std::vector<Bits64> column_;
    std::size_t column_word_ = 0;
    // For the product at hand: the slots that anticommute with it, and the same as a flag for each row.
    std::vector<unsigned> crossed_slots_;
    std::vector<std::uint8_t> is_crossed_;
    Bits64 rows_handled_ = 0;
};

}  // namespace qlockstep::frames
