#include "mps/algebra/matrix.h"

#include <algorithm>
#include <numeric>

namespace qlockstep::mps {
namespace {

constexpr std::size_t kLineDoubles = 8;
// An item of a product keeps its rows of the left factor in the second cache.
constexpr int kRowsPerItem = 32, kColumnsPerItem = 256;

}  // namespace

std::vector<std::pair<std::string_view, const Loops*>> simd_levels() {
    std::vector<std::pair<std::string_view, const Loops*>> levels{{"scalar", &kScalarLoops}};
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return levels;
    levels.emplace_back("avx2", &kAvx2Loops);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        levels.emplace_back("avx512", &kAvx512Loops);
#elif defined(__aarch64__)
    levels.emplace_back("neon", &kNeonLoops);
#endif
    return levels;
}

// An odd number of rows for each strip spreads a row over the sets of the cache.
Matrix::Matrix(int rows, int columns) : View{nullptr, std::size_t(rows | 1) * kRowDoubles, rows, columns} {
    storage_ = std::make_unique<double[]>(stride * strips() + kLineDoubles);
    data = storage_.get() + -(reinterpret_cast<std::uintptr_t>(storage_.get()) / sizeof(double)) % kLineDoubles;
}

Matrix::Matrix(const Matrix& other) : Matrix(other.rows, other.columns) {
    std::copy_n(other.data, stride * strips(), data);
}

Matrix Matrix::identity(int rows, int columns) {
    Matrix matrix(rows, columns);
    for (int index = 0; index < std::min(rows, columns); index++) matrix.set(index, index, {1, 0});
    return matrix;
}

void multiply(View left, View right, View product, Workers workers) {
    const int down = (left.rows - 1) / kRowsPerItem + 1, across = (right.columns - 1) / kColumnsPerItem + 1;
    // A product of matrices does a multiply-add in less time than a reflection does.
    workers.share(down * across, 0.5 * left.rows * left.columns * padded(right.columns), [&](int item) {
        const int row = item % down * kRowsPerItem, rows = std::min(kRowsPerItem, left.rows - row);
        const int column = item / down * kColumnsPerItem, columns = std::min(kColumnsPerItem, right.columns - column);
        workers.loops.multiply(left.some_rows(row, rows), right.some_columns(column, columns),
                               product.some_rows(row, rows).some_columns(column, columns));
    });
}

Matrix product_of(View left, View right, Workers workers) {
    Matrix product(left.rows, right.columns);
    multiply(left, right, product, workers);
    return product;
}

void transpose(View from, View to) {
    for (int first = 0; first < from.columns; first += kStrip) {
        const int lanes = std::min(kStrip, from.columns - first);
        for (int row = 0; row < from.rows; row++) {
            const double* source = from.entry(row, first);
            double* target = to.entry(first, row);
            for (int lane = 0; lane < lanes; lane++, target += kRowDoubles)
                target[0] = source[lane], target[kStrip] = source[kStrip + lane];
        }
    }
}

Matrix adjoint_of(View matrix) {
    Matrix adjoint(matrix.columns, matrix.rows);
    transpose(matrix, adjoint);
    for (int strip = 0; strip < adjoint.strips(); strip++) {
        for (int row = 0; row < adjoint.rows; row++) {
            for (int lane = kStrip; lane < kRowDoubles; lane++) adjoint.at(row, strip)[lane] *= -1;
        }
    }
    return adjoint;
}

void scale(View matrix, double factor) {
    for (int strip = 0; strip < matrix.strips(); strip++) {
        for (double* part = matrix.at(0, strip); part < matrix.at(matrix.rows, strip); part++) *part *= factor;
    }
}

std::vector<double> column_weights(View matrix, Workers workers) {
    std::vector<double> weights(padded(matrix.columns));
    for (int strip = 0; strip < matrix.strips(); strip++)
        workers.loops.weigh_columns(matrix.at(0, strip), matrix.rows, &weights[strip * kStrip]);
    return weights;
}

double row_weight(View matrix, int row) {
    double sums[kStrip] = {};
    for (int strip = 0; strip < matrix.strips(); strip++) {
        const double* parts = matrix.at(row, strip);
        for (int lane = 0; lane < kStrip; lane++) sums[lane] += norm({parts[lane], parts[kStrip + lane]});
    }
    return std::accumulate(sums, sums + kStrip, 0.0);
}

double weight_of(View matrix, Workers workers) {
    const std::vector<double> weights = column_weights(matrix, workers);
    return std::accumulate(weights.begin(), weights.end(), 0.0);
}

}  // namespace qlockstep::mps
