#include "dense/cpu/sample.h"

#include <cmath>
#include <numeric>

#include "common/philox.h"
#include "dense/cpu/sums.h"

namespace qlockstep {
namespace {

// Shots are drawn this many at a time, so that memory follows the distinct outcomes and not the shots.
constexpr std::uint64_t kShotsPerRound = 1 << 20;
constexpr std::uint64_t kShotsPerItem = 1 << 13;
constexpr double kCostPerShot = 16;

// Calls `use(shot, number in [0, 1))` for the shots in [first, end). `first` is even: one counter serves two shots.
template <class Use>
void draw(Draws draws, std::uint64_t first, std::uint64_t end, Use use) {
    for (std::uint64_t shot = first; shot < end; shot += 2) {
        const RandomBits bits = philox(draws.seed, shot / 2, draws.place);
        use(shot, double(std::int64_t(bits.low >> 11)) * 0x1p-53);
        if (shot + 1 < end) use(shot + 1, double(std::int64_t(bits.high >> 11)) * 0x1p-53);
    }
}

// The interval that holds `point`, given where each of 2^k intervals ends. An empty interval is never chosen, even
// if rounding has put the point at or past the end.
std::size_t locate(std::span<const double> ends, double point) {
    if (point >= ends.back()) return std::ranges::lower_bound(ends, ends.back()) - ends.begin();
    std::size_t found = 0;
    for (std::size_t half = ends.size() / 2; half; half /= 2) found += ends[found + half - 1] <= point ? half : 0;
    return found;
}

// Adds sorted indices to sorted tallies.
std::vector<Tally> merged(const std::vector<Tally>& tallies, std::span<const Mask> indices) {
    std::vector<Tally> result;
    result.reserve(tallies.size() + indices.size());
    auto old = tallies.begin();
    for (const Mask index : indices) {
        while (old != tallies.end() && old->index <= index) result.push_back(*old++);
        if (result.empty() || result.back().index != index) result.push_back({index, 0});
        result.back().shots++;
    }
    result.insert(result.end(), old, tallies.end());
    return result;
}

// A radix sort, which skips the digits that hold none of the qubits.
void sort_indices(std::vector<Mask>& indices, Mask qubits) {
    constexpr int kDigitBits = 8;
    std::vector<Mask> sorted(indices.size());
    while (qubits) {
        const int shift = lowest(qubits);
        const auto digit = [=](Mask index) { return index >> shift & bits_below(kDigitBits); };
        std::array<std::size_t, bit(kDigitBits) + 1> starts{};
        for (const Mask index : indices) starts[digit(index) + 1]++;
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (const Mask index : indices) sorted[starts[digit(index)]++] = index;
        indices.swap(sorted);
        qubits &= ~(bits_below(kDigitBits) << shift);
    }
}

// Points in the order of their blocks. Those of block b run from starts[b] to starts[b + 1].
struct ByBlock {
    ByBlock(Mask num_blocks, std::span<const double> unsorted, std::span<const Mask> blocks, bool keeps_order)
        : starts(num_blocks + 3), owners(keeps_order ? unsorted.size() : 0), points(unsorted.size()) {
        for (const Mask block : blocks) starts[block + 2]++;
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (std::uint32_t i = 0; i < unsorted.size(); i++) {
            const std::uint32_t place = starts[blocks[i] + 1]++;
            points[place] = unsorted[i];
            if (keeps_order) owners[place] = i;
        }
    }

    std::vector<std::uint32_t> starts, owners;
    std::vector<double> points;
};

// Turns each point's block into an index, and drops the points past the last block. With `keeps_order` there are none.
template <class Real>
std::vector<Mask> within_blocks(State<Real> state, std::span<const double> points, std::vector<Mask> found, Team& team,
                                bool keeps_order = false) {
    const Blocks blocks(state.num_qubits);
    const std::uint64_t shots = points.size();
    const ByBlock sorted(blocks.count, points, found, keeps_order);
    const std::span<const std::uint32_t> starts = sorted.starts, owners = sorted.owners;
    const std::span<const double> by_block = sorted.points;
    found.resize(starts[blocks.count]);

    const double cost = double(std::min(state.size(), shots * blocks.size)) + kCostPerShot * double(shots);
    team.for_each(blocks.chunks, cost, [&](std::size_t chunk, int) {
        double ends[bit(kBlockBits)];
        for (Mask block = chunk * blocks.per_chunk; block < (chunk + 1) * blocks.per_chunk; block++) {
            if (starts[block] == starts[block + 1]) continue;
            double sum = 0;
            for (Mask i = 0; i < blocks.size; i++) ends[i] = sum += probability(state[block * blocks.size + i]);
            for (std::uint32_t i = starts[block]; i < starts[block + 1]; i++)
                found[keeps_order ? owners[i] : i] = block * blocks.size + locate({ends, blocks.size}, by_block[i]);
        }
    });
    return found;
}

// A shot picks a block by the tree of the blocks' sums, and then an index by the running sum inside it.
template <class Within>
std::vector<Mask> draw_indices(Within within, const SampleWeights& weights, Draws draws, std::uint64_t first,
                               std::uint64_t shots, Team& team) {
    std::vector<double> points(shots);
    std::vector<Mask> found(shots);
    team.for_each((shots + kShotsPerItem - 1) / kShotsPerItem, kCostPerShot * double(shots),
                  [&](std::size_t item, int) {
                      const std::uint64_t start = item * kShotsPerItem, size = std::min(kShotsPerItem, shots - start);
                      draw(draws, first + start, first + start + size,
                           [&](std::uint64_t shot, double u) { points[shot - first] = u * weights.slices.total(); });
                      weights.slices.locate({&points[start], size}, {&found[start], size});
                      std::uint64_t kept = start;
                      for (std::uint64_t i = start; i < start + size; i++) {
                          points[kept] = points[i];
                          kept += found[i] == weights.own_slice;
                      }
                      weights.blocks.locate({&points[start], kept - start}, {&found[start], kept - start});
                      // The shots of other slices go to a block past the last.
                      std::fill(found.begin() + kept, found.begin() + start + size, weights.blocks.size());
                  });

    return within(points, std::move(found));
}

template <class Within>
std::vector<Tally> in_rounds(Within within, const SampleWeights& weights, Mask qubits, Draws draws, Team& team) {
    std::vector<Tally> tallies;
    for (std::uint64_t first = 0, shots; first < draws.shots; first += shots) {
        // A round as large as the tallies keeps the merging linear in the shots.
        shots =
            std::min(std::max<std::uint64_t>(kShotsPerRound, std::min<std::uint64_t>(tallies.size() / 4 * 2, 1 << 24)),
                     draws.shots - first);
        std::vector<Mask> indices = draw_indices(within, weights, draws, first, shots, team);
        for (Mask& index : indices) index &= qubits;
        sort_indices(indices, qubits);
        tallies = merged(tallies, indices);
    }
    return tallies;
}

}  // namespace

SumTree::SumTree(std::span<const double> weights) : nodes_(2 * weights.size()) {
    std::ranges::copy(weights, nodes_.begin() + weights.size());
    for (std::size_t node = weights.size() - 1; node; node--) nodes_[node] = nodes_[2 * node] + nodes_[2 * node + 1];
}

// Taking all points down one level at a time lets the CPU overlap their loads.
void SumTree::locate(std::span<double> points, std::span<Mask> found) const {
    std::ranges::fill(found, 0);
    for (std::size_t width = 2; width < nodes_.size(); width *= 2) {
        for (std::size_t i = 0; i < points.size(); i++) {
            const double* const children = &nodes_[width + 2 * found[i]];
            const bool is_upper = (points[i] >= children[0]) & (children[1] > 0);
            points[i] -= std::bit_cast<double>(std::bit_cast<Mask>(children[0]) & -Mask(is_upper));
            found[i] = 2 * found[i] + is_upper;
        }
    }
}

template <class Real>
SumTree block_tree(State<Real> state, Team& team) {
    const Blocks blocks(state.num_qubits);
    std::vector<double> sums(blocks.count);
    team.for_each(blocks.chunks, double(state.size()), [&](std::size_t chunk, int) {
        double values[bit(kBlockBits)];
        for (Mask block = chunk * blocks.per_chunk; block < (chunk + 1) * blocks.per_chunk; block++) {
            for (Mask i = 0; i < blocks.size; i++) values[i] = probability(state[block * blocks.size + i]);
            sums[block] = fold({values, blocks.size});
        }
    });
    return SumTree(sums);
}

template <class Real>
std::vector<Mask> indices_at(State<Real> state, const SumTree& blocks, std::vector<double> points, Team& team) {
    std::vector<Mask> found(points.size());
    blocks.locate(points, found);
    return within_blocks(state, points, std::move(found), team, true);
}

std::uint64_t branch_place(std::uint64_t place, std::uint64_t outcome) { return philox(0, outcome, place).low; }

std::uint64_t count_ones(Draws draws, std::array<double, 2> weights, Team& team) {
    const double chance = weights[1] / (weights[0] + weights[1]);
    if (chance == 0 || chance == 1) return chance == 1 ? draws.shots : 0;
    std::atomic<std::uint64_t> ones{0};
    team.for_each((draws.shots + kShotsPerItem - 1) / kShotsPerItem, kCostPerShot * double(draws.shots),
                  [&](std::size_t item, int) {
                      std::uint64_t own = 0;
                      const std::uint64_t first = item * kShotsPerItem;
                      draw(draws, first, std::min(first + kShotsPerItem, draws.shots),
                           [&](std::uint64_t, double u) { own += u < chance; });
                      ones += own;
                  });
    return ones;
}

template <class Real>
std::vector<Tally> sample_slice(State<Real> state, const SampleWeights& weights, Mask qubits, Draws draws, Team& team) {
    const auto within = [&](std::span<const double> points, std::vector<Mask> blocks) {
        return within_blocks(state, points, std::move(blocks), team);
    };
    return in_rounds(within, weights, qubits, draws, team);
}

std::vector<Tally> sample_elsewhere(const Locator& locator, const SampleWeights& weights, Mask qubits, Draws draws,
                                    Team& team) {
    const Mask num_blocks = weights.blocks.size();
    const auto within = [&](std::span<const double> points, std::vector<Mask> blocks) {
        ByBlock sorted(num_blocks, points, blocks, false);
        for (Mask block = 0; block < num_blocks; block++)
            std::fill(blocks.begin() + sorted.starts[block], blocks.begin() + sorted.starts[block + 1], block);
        blocks.resize(sorted.starts[num_blocks]);
        sorted.points.resize(blocks.size());
        return locator(std::move(blocks), std::move(sorted.points));
    };
    return in_rounds(within, weights, qubits, draws, team);
}

template std::vector<Mask> indices_at(State<float>, const SumTree&, std::vector<double>, Team&);
template std::vector<Mask> indices_at(State<double>, const SumTree&, std::vector<double>, Team&);
template SumTree block_tree(State<float>, Team&);
template SumTree block_tree(State<double>, Team&);
template std::vector<Tally> sample_slice(State<float>, const SampleWeights&, Mask, Draws, Team&);
template std::vector<Tally> sample_slice(State<double>, const SampleWeights&, Mask, Draws, Team&);

}  // namespace qlockstep
