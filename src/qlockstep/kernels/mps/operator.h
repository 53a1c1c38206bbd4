// Matrix product operators, for gates on distant qubits and on more than two.
#pragma once

#include <array>
#include <span>

#include "mps/algebra/matrix.h"

namespace qlockstep::mps {

// Row by row. The lower site of a pair is the low bit of an index.
using Single = std::array<Complex, 4>;
using Pair = std::array<Complex, 16>;

constexpr Single kUnit{{{1, 0}, {}, {}, {1, 0}}};
// Indexed by a bit for X and a bit for Z.
constexpr Single kPaulis[] = {
    kUnit, {{{}, {1, 0}, {1, 0}, {}}}, {{{1, 0}, {}, {}, {-1, 0}}}, {{{}, {0, -1}, {0, 1}, {}}}};

// A one-qubit matrix for each link on the side of the lower sites and each on the other side.
struct Core {
    int site, below, above;
    std::vector<Single> matrices;

    Core(int site, int below, int above) : site(site), below(below), above(above), matrices(below * above) {}
    Single& at(int lower, int upper) { return matrices[lower * above + upper]; }
    const Single& at(int lower, int upper) const { return matrices[lower * above + upper]; }
};

// By ascending sites. The links pass the sites in between unchanged.
using Operator = std::vector<Core>;

// A state stands for the matrix that makes it from zero.
enum class Form { kMatrix, kDiagonal, kState };

struct Control {
    int site, value;
};

// The first target is the lowest bit of an index into the entries.
Operator operator_of(Form form, std::span<const Complex> entries, std::span<const int> targets,
                     std::span<const Control> controls, Workers workers);

}  // namespace qlockstep::mps
