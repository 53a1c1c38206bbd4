// Draws shots together, site by site. Those with the same values so far share one row of a matrix product.
#include <algorithm>

#include "mps/noise.h"
#include "mps/readings.h"

namespace qlockstep::mps {
namespace {

// A batch holds about this many entries. Its size changes the samples, so it depends on the state alone.
constexpr int kEntriesPerBatch = 1 << 14, kFewestShots = 128, kMostShots = 4096;

// Shots are interchangeable, so a group is a range of their numbers, and its zeros take the first ones.
struct Group {
    std::uint64_t first_shot, shots;
};

// `columns` has, for each tensor, where its value goes in a row of the samples, or -1.
struct Path {
    std::vector<View> tensors;
    std::vector<int> columns;
    std::size_t width;
};

std::uint64_t count_ones(Group group, double chance, std::uint64_t seed, std::uint64_t stream) {
    if (chance < 0x1p-60 || chance >= 1) return chance >= 1 ? group.shots : 0;
    std::uint64_t ones = 0;
    for (std::uint64_t shot = group.first_shot; shot < group.first_shot + group.shots; shot++)
        ones += uniform(seed, shot, stream) < chance;
    return ones;
}

// `origins` has, for each tensor and each group after it, twice the group before it plus the value.
Samples traced_back(const Path& path, const std::vector<Group>& groups, const std::vector<std::vector<int>>& origins) {
    Samples samples{std::vector<std::uint8_t>(groups.size() * path.width)};
    std::vector<int> ancestors;
    for (const Group group : groups)
        ancestors.push_back(int(samples.tallies.size())), samples.tallies.push_back(group.shots);
    for (std::size_t step = origins.size(); step--;) {
        for (std::size_t row = 0; row < groups.size(); row++) {
            const int origin = origins[step][ancestors[row]];
            if (path.columns[step] >= 0) samples.values[row * path.width + path.columns[step]] = origin & 1;
            ancestors[row] = origin >> 1;
        }
    }
    return samples;
}

Samples sample_batch(const Path& path, Group batch, Draws draws, Workers workers, int worker) {
    std::vector<Group> groups{batch};
    std::vector<std::vector<int>> origins;
    Matrix rows = Matrix::identity(1, 1);
    for (const View tensor : path.tensors) {
        if (workers.team.should_stop(worker)) return {};
        const Matrix both(2 * rows.rows, tensor.columns);
        for (const int value : {0, 1}) workers.loops.multiply(rows, tensor.half(value), both.half(value));
        const std::uint64_t stream = philox(draws.place, origins.size(), 1).low;
        std::vector<int>& own_origins = origins.emplace_back();
        std::vector<Group> parted;
        std::vector<double> factors;
        for (int row = 0; row < rows.rows; row++) {
            const double weights[] = {row_weight(both.half(0), row), row_weight(both.half(1), row)};
            const Group group = groups[row];
            const std::uint64_t ones = count_ones(group, weights[1] / (weights[0] + weights[1]), draws.seed, stream);
            const Group parts[] = {{group.first_shot, group.shots - ones},
                                   {group.first_shot + group.shots - ones, ones}};
            for (const int value : {0, 1}) {
                if (!parts[value].shots) continue;
                parted.push_back(parts[value]);
                own_origins.push_back(2 * row + value);
                factors.push_back(1 / std::sqrt(weights[value]));
            }
        }
        groups = std::move(parted);
        rows = Matrix(int(groups.size()), tensor.columns);
        for (int strip = 0; strip < rows.strips(); strip++) {
            for (int row = 0; row < rows.rows; row++) {
                const double* parts = both.half(own_origins[row] & 1).at(own_origins[row] >> 1, strip);
                std::transform(parts, parts + kRowDoubles, rows.at(row, strip),
                               [factor = factors[row]](double part) { return part * factor; });
            }
        }
    }
    return traced_back(path, groups, origins);
}

}  // namespace

Samples sample(State& state, std::span<const int> positions, Draws draws, Workers workers) {
    const int side = 2 * state.centre() < state.size() ? 1 : -1, start = side > 0 ? 0 : state.size() - 1;
    state.move_centre(start, workers);
    Path path{.width = positions.size()};
    for (std::size_t column = 0; column < positions.size(); column++) {
        const std::size_t step = std::abs(state.site_of(positions[column]) - start);
        path.columns.resize(std::max(path.columns.size(), step + 1), -1);
        path.columns[step] = int(column);
    }
    double products = 0;
    for (int step = 0; step < int(path.columns.size()); step++) {
        const View tensor = path.tensors.emplace_back(state.facing(start + side * step, side));
        products += double(tensor.rows) * padded(tensor.columns);
    }
    const std::uint64_t each = std::clamp(kEntriesPerBatch / state.largest_bond(), kFewestShots, kMostShots);
    std::vector<Samples> batches((draws.shots + each - 1) / each);
    workers.team.for_each(batches.size(), products * double(draws.shots), [&](std::size_t item, int worker) {
        const Group batch{draws.first_shot + item * each, std::min(each, draws.shots - item * each)};
        batches[item] = sample_batch(path, batch, draws, workers, worker);
    });
    Samples all;
    for (const Samples& batch : batches) {
        all.values.insert(all.values.end(), batch.values.begin(), batch.values.end());
        all.tallies.insert(all.tallies.end(), batch.tallies.begin(), batch.tallies.end());
    }
    return all;
}

}  // namespace qlockstep::mps
