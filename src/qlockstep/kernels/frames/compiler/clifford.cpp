#include "frames/compiler/clifford.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <stdexcept>

namespace qlockstep::frames {
namespace {

// A move is 4 * target + source. These two have target == source, so they are free as marks.
constexpr std::uint8_t kUnreached = 0, kPermutation = 5;

// What is left of the matrix to do once the move is made.
unsigned after(unsigned matrix, unsigned move) { return matrix ^ (matrix >> move / 4 & 0x1111) << move % 4; }

// A breadth-first search from the permutations gives every matrix the first move of a shortest sequence.
std::vector<std::uint8_t> first_moves() {
    std::vector<std::uint8_t> moves(1 << 16, kUnreached);
    std::vector<unsigned> queue;
    std::array<unsigned, 4> rows{1, 2, 4, 8};
    do {
        queue.push_back(rows[0] | rows[1] << 4 | rows[2] << 8 | rows[3] << 12);
        moves[queue.back()] = kPermutation;
    } while (std::ranges::next_permutation(rows).found);
    for (std::size_t next = 0; next < queue.size(); next++) {
        for (std::uint8_t move = 0; move < 16; move++) {
            const unsigned matrix = after(queue[next], move);
            if (move / 4 == move % 4 || moves[matrix] != kUnreached) continue;
            moves[matrix] = move;
            queue.push_back(matrix);
        }
    }
    return moves;
}

}  // namespace

XorSequence fewest_xors(unsigned matrix) {
    static const std::vector<std::uint8_t> moves = first_moves();
    if (moves.at(matrix) == kUnreached) throw std::invalid_argument("a gate's matrix is invertible");
    XorSequence sequence;
    for (; moves[matrix] != kPermutation; matrix = after(matrix, moves[matrix])) {
        sequence.xors.push_back({moves[matrix] / 4u, moves[matrix] % 4u});
    }
    for (unsigned slot = 0; slot < 4; slot++) sequence.holder[slot] = unsigned(std::countr_zero(matrix >> 4 * slot));
    return sequence;
}

}  // namespace qlockstep::frames
