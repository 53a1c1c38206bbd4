#include "mps/algebra/split.h"

#include <algorithm>
#include <numeric>

#include "mps/algebra/singular.h"

namespace qlockstep::mps {
namespace {

void swap_columns(View matrix, int first, int second) {
    double *one = matrix.entry(0, first), *other = matrix.entry(0, second);
    for (std::size_t part = 0; part < std::size_t(matrix.rows) * kRowDoubles; part += kStrip)
        std::swap(one[part], other[part]);
}

// The weights of the columns are summed afresh in each step. Subtracting from them would lose those near `rounding`.
std::optional<Matrix> pivoted_rest(View matrix, double rounding, int limit, Reflectors& reflectors, Workers workers) {
    std::vector<double> weights = column_weights(matrix, workers);
    std::vector<int> sources(matrix.columns);
    std::iota(sources.begin(), sources.end(), 0);
    const double least = rounding * std::accumulate(weights.begin(), weights.end(), 0.0);
    int rank = 0;
    for (; rank < std::min(matrix.rows, matrix.columns); rank++) {
        int pivot = rank;
        double left = 0, heaviest = 0;
        for (int column = rank; column < matrix.columns; column++) {
            left += weights[column];
            if (weights[column] > heaviest) heaviest = weights[pivot = column];
        }
        if (rank && left <= least) break;
        if (rank == limit) return std::nullopt;
        if (pivot != rank) swap_columns(matrix, rank, pivot);
        std::swap(weights[rank], weights[pivot]);
        std::swap(sources[rank], sources[pivot]);
        matrix.set(rank, rank, {reflectors.clear_column(matrix, rank, rank, weights.data(), workers), 0});
        if (rank % 16 == 15) workers.team.stop_if_asked();
    }
    Matrix rest(rank, matrix.columns);
    for (int column = 0; column < matrix.columns; column++) {
        for (int row = 0; row < std::min(rank, column + 1); row++)
            rest.set(row, sources[column], matrix.get(row, column));
    }
    return rest;
}

// How many values stay, and the share of the weight that the others have.
std::pair<int, double> cut_of(const std::vector<double>& values, const Cuts& cuts) {
    const double total = std::inner_product(values.rbegin(), values.rend(), values.rbegin(), 0.0);
    const double allowed = total * std::max(cuts.cutoff, cuts.rounding);
    int kept = int(values.size());
    double dropped = 0;
    for (; kept > 1; kept--) {
        const double with_next = dropped + values[kept - 1] * values[kept - 1];
        if (kept <= cuts.max_bond && with_next > allowed) break;
        dropped = with_next;
    }
    return {kept, dropped > total * cuts.rounding ? dropped / total : 0};
}

}  // namespace

std::optional<Factors> split(Matrix matrix, const Cuts& cuts, bool expects_cut, Workers workers) {
    const int rows = matrix.rows;
    const bool has_cutoff = cuts.cutoff > cuts.rounding;
    const auto may_be_cut = [&] { return matrix.rows > (has_cutoff ? 1 : cuts.max_bond); };
    Reflectors reflectors;
    if (!(expects_cut && may_be_cut() && rows <= matrix.columns)) {
        auto rest = pivoted_rest(matrix, cuts.rounding, has_cutoff ? kAnyBond : cuts.limit, reflectors, workers);
        if (!rest) return std::nullopt;
        matrix = std::move(*rest);
    }
    if (!may_be_cut()) {
        Matrix isometry = Matrix::identity(rows, matrix.rows);
        reflectors.apply(isometry, true, workers);
        return Factors{std::move(isometry), std::move(matrix)};
    }
    const Singular singular(matrix, workers);
    const auto [kept, discarded] = cut_of(singular.values(), cuts);
    if (kept > cuts.limit) return std::nullopt;
    const Matrix vectors = singular.left_vectors(kept, workers);
    Matrix isometry(rows, kept);
    workers.loops.add_scaled(isometry, vectors, {1, 0});
    reflectors.apply(isometry, false, workers);
    return Factors{std::move(isometry), product_of(adjoint_of(vectors), matrix, workers), discarded};
}

}  // namespace qlockstep::mps
