// <P> = i^y sum_k (-1)^(k . z) conj(a[k ^ x]) a[k], where P has y factors Y. Terms k and k ^ x are equal once the
// factor i^y is in, so half of them do. Products that share x share those amplitudes' products too.
#include "cpu/pauli.h"

#include <numeric>

#include "cpu/sums.h"

namespace qlockstep {
namespace {

// Bounds the partial sums that are held at once.
constexpr std::size_t kMaxPartialSums = 1 << 21;

// `fold` with the sign (-1)^(index . signs) on each value.
double signed_fold(std::span<const double> values, Mask signs, double* __restrict scratch) {
    if (values.size() == 1) return values[0];
    std::size_t half = values.size() / 2;
    const double sign = signs & half ? -1 : 1;
    for (std::size_t i = 0; i < half; i++) scratch[i] = values[i] + sign * values[half + i];
    while (half /= 2) {
        const double* __restrict high = scratch + half;
        if (signs & half) {
            for (std::size_t i = 0; i < half; i++) scratch[i] -= high[i];
        } else {
            for (std::size_t i = 0; i < half; i++) scratch[i] += high[i];
        }
    }
    return scratch[0];
}

template <class Real>
void add_group(State<Real> state, std::span<const Pauli> paulis, std::span<const std::size_t> group,
               std::span<double> results, Team& team) {
    const Mask x = paulis[group[0]].x, summed = (state.size() - 1) & ~std::bit_floor(x);
    const Blocks blocks(count(summed));
    std::vector<Mask> signs;
    for (const std::size_t term : group) signs.push_back(extract(paulis[term].z, summed));
    std::vector<double> sums(group.size() * blocks.chunks);
    team.for_each(blocks.chunks, double(state.size()) * (1 + double(group.size()) / 4), [&](std::size_t chunk, int) {
        double parts[2][bit(kBlockBits)], scratch[bit(kBlockBits)];
        Mask first = chunk * blocks.per_chunk * blocks.size, index = deposit(first, summed);
        for (Mask block = 0; block < blocks.per_chunk; block++, first += blocks.size) {
            for (Mask i = 0; i < blocks.size; i++, index = next_subset(index, summed)) {
                const Amplitude<double> product = overlap(state[index ^ x], state[index]);
                parts[0][i] = product.re;
                parts[1][i] = product.im;
            }
            for (std::size_t member = 0; member < group.size(); member++) {
                const int y = count(x & paulis[group[member]].z);
                const double sum = signed_fold({parts[y % 2], blocks.size}, signs[member], scratch);
                sums[member * blocks.chunks + chunk] += count(first & signs[member]) % 2 ? -sum : sum;
            }
        }
    });
    for (std::size_t member = 0; member < group.size(); member++) {
        const int y = count(x & paulis[group[member]].z) % 4;
        const double scale = (x ? 2 : 1) * (y == 1 || y == 2 ? -1 : 1);
        results[group[member]] = scale * fold({sums.data() + member * blocks.chunks, blocks.chunks}) + 0.0;
    }
}

}  // namespace

template <class Real>
std::vector<double> expectations(State<Real> state, std::span<const Pauli> paulis, Team& team) {
    std::vector<std::size_t> order(paulis.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t term) { return paulis[term].x; });
    const std::size_t max_group = std::clamp<std::size_t>(kMaxPartialSums / Blocks(state.num_qubits).chunks, 1, 4096);
    std::vector<double> results(paulis.size());
    for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
        while (end < std::min(order.size(), first + max_group) && paulis[order[end]].x == paulis[order[first]].x) end++;
        add_group(state, paulis, {order.data() + first, end - first}, results, team);
    }
    return results;
}

template std::vector<double> expectations(State<float>, std::span<const Pauli>, Team&);
template std::vector<double> expectations(State<double>, std::span<const Pauli>, Team&);

}  // namespace qlockstep
