#include "mps/algebra/reflectors.h"

namespace qlockstep::mps {
namespace {

// The rest of a matrix of low rank shrinks with every step. Below this it counts as zero, before its squares underflow.
constexpr double kNoWeight = 1e-120;

}  // namespace

Reflector::Reflector(std::vector<Complex> entries, double weight) : vector(std::move(entries)), length(0) {
    if (weight < kNoWeight) return;
    const Complex head = vector[0];
    length = head.re < 0 ? std::sqrt(weight) : -std::sqrt(weight);
    tau = Complex{length - head.re, -head.im} / length;
    const Complex factor = Complex{1, 0} / Complex{head.re - length, head.im};
    for (Complex& entry : vector) entry = entry * factor;
    vector[0] = {1, 0};
}

double Reflectors::clear_column(View matrix, int row, int column, double* weights, Workers workers) {
    const int rows = matrix.rows - row, first_strip = (column + 1) / kStrip, strips = matrix.strips() - first_strip;
    std::vector<Complex> entries(rows);
    for (int index = 0; index < rows; index++) {
        entries[index] = matrix.get(row + index, column);
        matrix.set(row + index, column, {});
    }
    double weight = weights ? weights[column] : 0;
    if (!weights) {
        for (const Complex entry : entries) weight += norm(entry);
    }
    const Reflector& own = reflectors_.emplace_back(std::move(entries), weight);
    // Counted from the last, a strip keeps its number while the first ones drop out.
    workers.share(strips, 2.0 * rows * strips * kStrip, [&](int item) {
        const int strip = matrix.strips() - 1 - item;
        workers.loops.reflect_columns(matrix.at(row, strip), rows, own.vector.data(), conjugate(own.tau),
                                      weights ? weights + strip * kStrip : nullptr);
    });
    return own.length;
}

void Reflectors::apply(View matrix, bool is_identity, Workers workers) const {
    workers.share(matrix.strips(), double(reflectors_.size()) * matrix.rows * matrix.columns, [&](int strip) {
        for (auto own = reflectors_.rbegin(); own != reflectors_.rend(); ++own) {
            const int rows = int(own->vector.size()), row = matrix.rows - rows;
            if (!is_identity || row < (strip + 1) * kStrip)
                workers.loops.reflect_columns(matrix.at(row, strip), rows, own->vector.data(), own->tau, nullptr);
        }
    });
}

}  // namespace qlockstep::mps
