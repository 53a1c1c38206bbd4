#include "mps/algebra/singular.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace qlockstep::mps {
namespace {

// Relative to the norm. At a single rounding error, a shift could not tell two nearly equal values apart.
constexpr double kNegligible = 0x1p-50;
// Two or three are usual.
constexpr int kMostStepsPerValue = 100;
constexpr std::size_t kRotationsAtOnce = 1 << 13;
constexpr int kRowsPerItem = 16;

struct Givens {
    double cosine = 1, sine = 0, length;

    Givens(double kept, double cleared) : length(kept) {
        const double weight = kept * kept + cleared * cleared;
        if (weight < 1e-200) return;
        length = std::sqrt(weight);
        cosine = kept / length, sine = cleared / length;
    }
};

}  // namespace

Singular::Singular(Matrix matrix, Workers workers)
    : size_(matrix.rows), diagonal_(size_), beside_(size_), order_(size_) {
    bidiagonalize(matrix, workers);
    diagonalize(workers);
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](int index) { return -std::abs(diagonal_[index]); });
    for (const int index : order_) values_.push_back(std::abs(diagonal_[index]));
}

Matrix Singular::left_vectors(int count, Workers workers) const {
    Matrix vectors(size_, count);
    for (int column = 0; column < count; column++) {
        for (int row = 0; row < size_; row++) *vectors.entry(row, column) = vectors_[place_of(order_[column], row)];
    }
    reflectors_.apply(vectors, false, workers);
    return vectors;
}

std::size_t Singular::place_of(int vector, int component) const {
    return (std::size_t(component / kRotatedColumns) * size_ + vector) * kRotatedColumns + component % kRotatedColumns;
}

// The form is lower bidiagonal. The steps below work on its transpose, whose right vectors are the wanted ones.
void Singular::bidiagonalize(View matrix, Workers workers) {
    for (int index = 0; index < size_; index++) {
        const int first = index / kStrip * kStrip, below = size_ - index - 1;
        const View rest = matrix.some_columns(first, matrix.columns - first);
        std::vector<Complex> entries(matrix.columns - index);
        for (int column = index; column < matrix.columns; column++)
            entries[column - index] = conjugate(matrix.get(index, column));
        const Reflector reflector(std::move(entries), row_weight(rest, index));
        diagonal_[index] = reflector.length;
        if (!below) break;
        const Matrix vector(1, rest.columns);
        for (int column = index; column < matrix.columns; column++)
            vector.set(0, column - first, reflector.vector[column - index]);
        workers.share((below - 1) / kRowsPerItem + 1, 2.0 * below * rest.columns, [&](int item) {
            const int end = size_ - item * kRowsPerItem, row = std::max(end - kRowsPerItem, index + 1);
            workers.loops.reflect_rows(rest.some_rows(row, end - row), vector, reflector.tau);
        });
        beside_[index] = reflectors_.clear_column(matrix, index + 1, index, nullptr, workers);
        workers.team.stop_if_asked();
    }
}

void Singular::diagonalize(Workers workers) {
    const int blocks = (size_ - 1) / kRotatedColumns + 1;
    vectors_.resize(std::size_t(blocks) * size_ * kRotatedColumns);
    double least = 0;
    for (int index = 0; index < size_; index++) {
        vectors_[place_of(index, index)] = 1;
        least = std::max(least, kNegligible * (std::abs(diagonal_[index]) + std::abs(beside_[index])));
    }
    std::vector<Rotation> rotations;
    const auto rotate = [&] {
        workers.share(blocks, double(rotations.size()) * size_, [&](int block) {
            workers.loops.rotate(&vectors_[place_of(0, block * kRotatedColumns)], rotations.data(), rotations.size());
        });
        rotations.clear();
    };
    for (int last = size_ - 1, steps = 0; last > 0;) {
        int first = last;
        while (first > 0 && std::abs(beside_[first - 1]) > least) first--;
        if (first == last) {
            last--;
            continue;
        }
        if (++steps > kMostStepsPerValue * size_) throw std::runtime_error("the singular values do not converge");
        int zero = last - 1;
        while (zero >= first && std::abs(diagonal_[zero]) > least) zero--;
        if (zero >= first) {
            clear_beside_zero(zero, last);
        } else {
            step(first, last, rotations);
        }
        if (rotations.size() >= kRotationsAtOnce) rotate();
    }
    rotate();
}

// A shifted step would stall at a zero of the diagonal. Rotations of rows clear its row, which splits the matrix.
void Singular::clear_beside_zero(int zero, int last) {
    double bulge = std::exchange(beside_[zero], 0);
    diagonal_[zero] = 0;
    for (int index = zero + 1; index <= last; index++) {
        const Givens turn(diagonal_[index], bulge);
        diagonal_[index] = turn.length;
        if (index == last) break;
        bulge = -turn.sine * beside_[index];
        beside_[index] *= turn.cosine;
    }
}

// With Wilkinson's shift: that eigenvalue of the last 2x2 block of B^T B which is nearer to its last entry.
void Singular::step(int first, int last, std::vector<Rotation>& rotations) {
    std::vector<double>&d = diagonal_, &e = beside_;
    const double upper = d[last - 1] * d[last - 1] + (last - 1 > first ? e[last - 2] * e[last - 2] : 0);
    const double lower = d[last] * d[last] + e[last - 1] * e[last - 1], across = d[last - 1] * e[last - 1];
    const double gap = (upper - lower) / 2, root = std::sqrt(gap * gap + across * across);
    const double shift = lower - across * across / (gap < 0 ? gap - root : gap + root);
    double kept = d[first] * d[first] - shift, bulge = d[first] * e[first];
    for (int index = first; index < last; index++) {
        const Givens of_columns(kept, bulge);
        rotations.push_back({index, of_columns.cosine, of_columns.sine});
        if (index > first) e[index - 1] = of_columns.length;
        const double beside = of_columns.cosine * e[index] - of_columns.sine * d[index];
        const double next = of_columns.cosine * d[index + 1];
        const Givens of_rows(of_columns.cosine * d[index] + of_columns.sine * e[index], of_columns.sine * d[index + 1]);
        d[index] = of_rows.length;
        kept = of_rows.cosine * beside + of_rows.sine * next;
        d[index + 1] = of_rows.cosine * next - of_rows.sine * beside;
        if (index + 1 == last) break;
        bulge = of_rows.sine * e[index + 1];
        e[index + 1] *= of_rows.cosine;
    }
    e[last - 1] = kept;
}

}  // namespace qlockstep::mps
