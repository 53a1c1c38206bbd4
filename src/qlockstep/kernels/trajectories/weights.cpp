#include "trajectories/weights.h"

#include <algorithm>

namespace qlockstep::trajectories {
namespace {

constexpr int kLeastChunkBits = 12, kMaxChunkCountBits = 8;

// Calls `add(index)` for `size` subsets of `others`, from `index` on. Runs of neighbours need no counting through
// masks.
template <class Add>
void for_each_index(Mask index, Mask size, Mask others, Add add) {
    const Mask run = std::min(lowest_bit(~others), size), starts = others & ~(run - 1);
    for (Mask done = 0; done < size; done += run, index = next_subset(index, starts)) {
        for (Mask i = index; i < index + run; i++) add(i);
    }
}

template <int kSize, class Real>
void add_populations(State<Real> state, const Mask* offsets, Mask first, Mask size, Mask others, Complex* diagonal,
                     std::size_t stride) {
    double re[kSize] = {}, im[kSize] = {};
    for_each_index(first, size, others, [&](Mask index) {
        for (int i = 0; i < kSize; i++) {
            const Amplitude<Real> a = state[index | offsets[i]];
            re[i] += double(a.re) * a.re;
            im[i] += double(a.im) * a.im;
        }
    });
    for (int i = 0; i < kSize; i++) diagonal[i * stride].re = re[i] + im[i];
}

}  // namespace

template <class Real>
std::vector<double> weights_of(const Channel& channel, std::span<const std::uint8_t> targets, State<Real> state,
                               Mask live, Team& team) {
    std::vector<Mask> offsets{0};
    for (const int target : targets) {
        for (std::size_t i = 0, known = offsets.size(); i < known; i++) offsets.push_back(offsets[i] | bit(target));
    }
    const Mask others = live & ~offsets.back();
    const int chunk_count_bits = std::clamp(count(others) - kLeastChunkBits, 0, kMaxChunkCountBits);
    const Mask chunks = bit(chunk_count_bits), chunk_size = bit(count(others) - chunk_count_bits);
    const std::size_t size = offsets.size();
    // For each chunk, the sums of conj(a[row]) a[column], up to the diagonal.
    std::vector<Complex> overlaps(chunks * size * size);
    team.for_each(chunks, double(bit(count(live))), [&](std::size_t chunk, int) {
        Complex* const own = &overlaps[chunk * size * size];
        const Mask first = deposit(chunk * chunk_size, others);
        if (channel.reads_populations_only && size == 2)
            return add_populations<2>(state, offsets.data(), first, chunk_size, others, own, size + 1);
        if (channel.reads_populations_only && size >= 4) {
            for (std::size_t i = 0; i < size; i += 4)
                add_populations<4>(state, &offsets[i], first, chunk_size, others, own + i * (size + 1), size + 1);
            return;
        }
        for_each_index(first, chunk_size, others, [&](Mask index) {
            for (std::size_t row = 0; row < size; row++) {
                for (std::size_t column = 0; column <= row; column++) {
                    const auto [re, im] = overlap(state[index | offsets[row]], state[index | offsets[column]]);
                    own[row * size + column] = own[row * size + column] + Complex{re, im};
                }
            }
        });
    });
    for (std::size_t i = size * size; i < overlaps.size(); i++)
        overlaps[i % (size * size)] = overlaps[i % (size * size)] + overlaps[i];

    std::vector<double> weights;
    for (const Channel::Operator& each : channel.operators) {
        double weight = 0;
        for (std::size_t row = 0; row < size; row++) {
            for (std::size_t column = 0; column <= row; column++)
                weight +=
                    (column < row ? 2 : 1) * (each.effect[row * size + column] * overlaps[row * size + column]).re;
        }
        weights.push_back(std::max(weight, 0.0));
    }
    return weights;
}

template std::vector<double> weights_of(const Channel&, std::span<const std::uint8_t>, State<float>, Mask, Team&);
template std::vector<double> weights_of(const Channel&, std::span<const std::uint8_t>, State<double>, Mask, Team&);

}  // namespace qlockstep::trajectories
