#include "mps/readings.h"

#include <algorithm>
#include <numeric>

namespace qlockstep::mps {
namespace {

constexpr int kRowsAtOnce = 64;

// Carries environments over a site. An environment has the bond of the bra as its rows, and that of the ket as columns.
class Transfer {
  public:
    Transfer(State& state, int site, int side)
        : ket_(state.facing(site, side)), bras_{adjoint_of(ket_.half(0)), adjoint_of(ket_.half(1))} {}

    Matrix carry(View environment, const Single& matrix, Workers workers) const {
        Matrix result(ket_.columns, ket_.columns);
        for (int index = 0; index < 4; index++) {
            if (matrix[index] == Complex{}) continue;
            const Matrix with_ket = product_of(environment, ket_.half(index % 2), workers);
            workers.loops.add_scaled(result, product_of(bras_[index / 2], with_ket, workers), matrix[index]);
        }
        workers.team.stop_if_asked();
        return result;
    }

  private:
    View ket_;
    Matrix bras_[2];
};

// That of all the sites behind one, if the centre is not among them.
Matrix environment_behind(const State& state, int site, int side) {
    return Matrix::identity(state.bond(site, -side), state.bond(site, -side));
}

// With its part of the index of a reduced matrix.
struct Opened {
    Matrix environment;
    std::size_t offset;
};

// From `start` to before `end`. `places` has each site's bit in the reduced matrix, or -1 if it is traced out.
std::vector<Opened> opened(State& state, int start, int end, int side, std::span<const int> places, int width,
                           bool is_diagonal, Workers workers) {
    std::vector<Opened> all;
    all.push_back({environment_behind(state, start, side), 0});
    for (int site = start; site != end; site += side) {
        const int place = places[site], bond = std::max(state.bond(site, 1), state.bond(site, -1));
        const double copies = place < 0 ? 2 : is_diagonal ? 3 : 5;
        state.require_room(3 * copies * double(all.size()) * Matrix::bytes_for(bond, bond), site, side);
        const Transfer transfer(state, site, side);
        std::vector<Opened> next;
        for (const auto& [environment, offset] : all) {
            if (place < 0) next.push_back({transfer.carry(environment, kUnit, workers), offset});
            for (std::size_t index = 0; place >= 0 && index < 4; index += is_diagonal ? 3 : 1) {
                Single matrix{};
                matrix[index] = {1, 0};
                const std::size_t column = index / 2 << place, row = is_diagonal ? 0 : index % 2 << place;
                next.push_back({transfer.carry(environment, matrix, workers), offset + (row << width) + column});
            }
        }
        all = std::move(next);
    }
    return all;
}

// A row for each value of the sites from `start` to before `end`, and that value's part of the statevector's index.
std::pair<Matrix, std::vector<std::size_t>> expanded(State& state, int start, int end, int side, Workers workers) {
    Matrix rows = Matrix::identity(1, 1);
    std::vector<std::size_t> offsets{0};
    for (int site = start; site != end; site += side) {
        const Matrix& tensor = state.facing(site, side);
        state.require_room(4 * Matrix::bytes_for(2.0 * rows.rows, tensor.columns), site, side);
        Matrix next(2 * rows.rows, tensor.columns);
        for (const int value : {0, 1}) multiply(rows, tensor.half(value), next.half(value), workers);
        for (int row = 0; row < rows.rows; row++)
            offsets.push_back(offsets[row] | std::size_t(1) << state.position_at(site));
        rows = std::move(next);
    }
    return {std::move(rows), std::move(offsets)};
}

}  // namespace

// In sorted order the centre only moves up, and products share the environments of their common start.
std::vector<double> expectations(State& state, std::vector<Product> products, Workers workers) {
    for (Product& product : products) {
        for (auto& letter : product) letter.first = state.site_of(letter.first);
        std::ranges::sort(product);
    }
    std::vector<std::size_t> order(products.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order,
                             [&](std::size_t one, std::size_t other) { return products[one] < products[other]; });
    std::vector<double> means(products.size(), 1);
    // The letter on each site from `start` on, and the environment before each and after the last.
    std::vector<int> letters;
    std::vector<Matrix> environments;
    int start = -1;
    for (const std::size_t index : order) {
        const Product& product = products[index];
        if (product.empty()) continue;
        if (product.front().first != start) {
            state.move_centre(start = product.front().first, workers);
            letters.clear(), environments.clear();
            environments.push_back(environment_behind(state, start, 1));
        }
        std::vector<int> own(product.back().first - start + 1);
        for (const auto& [site, letter] : product) own[site - start] = letter;
        environments.resize(1 + (std::ranges::mismatch(own, letters).in1 - own.begin()));
        for (int done = int(environments.size()) - 1; done < int(own.size()); done++) {
            state.require_room((done + 6) * environments.back().bytes(), start + done, 1);
            environments.push_back(
                Transfer(state, start + done, 1).carry(environments.back(), kPaulis[own[done]], workers));
        }
        letters = std::move(own);
        means[index] = 0;
        for (int bond = 0; bond < environments.back().rows; bond++)
            means[index] += environments.back().get(bond, bond).re;
    }
    return means;
}

// The halves are opened from both ends, so that each has only the root of the number of entries.
std::vector<Complex> reduced(State& state, std::span<const int> positions, bool is_diagonal, Workers workers) {
    const int width = int(positions.size());
    if (!width) return {{1, 0}};
    std::vector<int> sites, places(state.size(), -1);
    for (int place = 0; place < width; place++) places[sites.emplace_back(state.site_of(positions[place]))] = place;
    std::ranges::sort(sites);
    const int middle = sites[(width - 1) / 2];
    state.move_centre(std::clamp(state.centre(), sites.front(), sites.back()), workers);
    const std::vector<Opened> lower = opened(state, sites.front(), middle + 1, 1, places, width, is_diagonal, workers);
    const std::vector<Opened> upper = opened(state, sites.back(), middle, -1, places, width, is_diagonal, workers);
    const int bond = state.bond(middle, 1);
    const Matrix left(int(lower.size()), bond * bond), right(bond * bond, int(upper.size()));
    for (int entry = 0; entry < bond * bond; entry++) {
        for (int row = 0; row < left.rows; row++)
            left.set(row, entry, lower[row].environment.get(entry / bond, entry % bond));
        for (int column = 0; column < right.columns; column++)
            right.set(entry, column, upper[column].environment.get(entry / bond, entry % bond));
    }
    const Matrix joined = product_of(left, right, workers);
    std::vector<Complex> entries(lower.size() * upper.size());
    for (int row = 0; row < joined.rows; row++) {
        for (int column = 0; column < joined.columns; column++)
            entries[lower[row].offset + upper[column].offset] = joined.get(row, column);
    }
    return entries;
}

std::vector<Complex> amplitudes(State& state, const std::uint8_t* values, int count, Workers workers) {
    std::vector<Complex> found;
    for (int first = 0; first < count; first += kRowsAtOnce) {
        Matrix rows(std::min(kRowsAtOnce, count - first), 1);
        for (int row = 0; row < rows.rows; row++) rows.set(row, 0, state.factor());
        for (int site = 0; site < state.size(); site++) {
            const Matrix& tensor = state.facing(site, 1);
            const Matrix if_one = product_of(rows, tensor.half(1), workers);
            rows = product_of(rows, tensor.half(0), workers);
            for (int row = 0; row < rows.rows; row++) {
                if (!values[std::size_t(first + row) * state.size() + state.position_at(site)]) continue;
                for (int strip = 0; strip < rows.strips(); strip++)
                    std::copy_n(if_one.at(row, strip), kRowDoubles, rows.at(row, strip));
            }
        }
        for (int row = 0; row < rows.rows; row++) found.push_back(rows.get(row, 0));
        workers.team.stop_if_asked();
    }
    return found;
}

template <class Real>
void write_statevector(State& state, Real* parts, Workers workers) {
    const int middle = state.size() / 2;
    const auto [lower, lower_offsets] = expanded(state, 0, middle, 1, workers);
    const auto [upper, upper_offsets] = expanded(state, state.size() - 1, middle - 1, -1, workers);
    const Matrix columns(lower.columns, lower.rows);
    transpose(lower, columns);
    for (int first = 0; first < upper.rows; first += kRowsAtOnce) {
        const Matrix own =
            product_of(upper.some_rows(first, std::min(kRowsAtOnce, upper.rows - first)), columns, workers);
        for (int row = 0; row < own.rows; row++) {
            for (int column = 0; column < own.columns; column++) {
                const Complex amplitude = own.get(row, column) * state.factor();
                Real* place = parts + 2 * (upper_offsets[first + row] | lower_offsets[column]);
                place[0] = Real(amplitude.re + 0.0), place[1] = Real(amplitude.im + 0.0);
            }
        }
        workers.team.stop_if_asked();
    }
}

template void write_statevector(State&, float*, Workers);
template void write_statevector(State&, double*, Workers);

}  // namespace qlockstep::mps
