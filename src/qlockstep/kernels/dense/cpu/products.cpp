// A product with y factors Y gives index k the amplitude of k ^ x, times (-i)^y (-1)^(k . z). A block stays in the
// first cache for all products, and those with one X mask add up their weights first.
#include "dense/cpu/products.h"

#include <algorithm>
#include <map>
#include <vector>

namespace qlockstep {
namespace {

// It fixes the order of the sums, so no machine may change it.
constexpr int kProductBlockBits = 9;

template <class Real>
struct Group {
    // Those whose sign is the same in all slots of a block, and the others.
    std::vector<SlotTerm<Real>> steady, varying;
};

// By the bits in which a number's index differs from its partner's. An imaginary weight swaps the two parts.
template <class Real>
std::map<Mask, Group<Real>> groups_of(std::span<const PauliString> strings, Mask slots_in_block) {
    std::map<Mask, Group<Real>> groups;
    for (const auto [x, z, weight] : strings) {
        const int y = count(x & z) % 4;
        const Mask signs = z << 1 | y % 2;
        SlotTerm<Real> term{{}, signs / kProductSlot};
        for (Mask i = 0; i < kProductSlot; i++)
            term.weights[i] = Real((count(i & signs) + y / 2) % 2 ? -weight : weight);
        Group<Real>& group = groups[x << 1 | y % 2];
        (term.slot_signs % slots_in_block ? group.varying : group.steady).push_back(term);
    }
    return groups;
}

// A new page is cleared by each thread that faults on it, and mapped twice if it is read first.
template <class Real>
void touch_pages(State<Real> state, Mask receiving, Mask values, Team& team) {
    constexpr Mask kPerPage = kHugePage / sizeof(Amplitude<Real>);
    if (receiving < kPerPage) return;
    const Mask pages = (state.size() - 1) & -kPerPage & ~receiving;
    team.for_each(bit(count(pages)), double(state.size()), [&](std::size_t page, int) {
        __atomic_fetch_or(reinterpret_cast<char*>(&state[deposit(page, pages) | values]), 0, __ATOMIC_RELAXED);
    });
}

template <class Real>
const ProductLoops<Real>& loops_for(const TargetLoops& loops) {
    if constexpr (sizeof(Real) == 4) {
        return loops.products_single;
    } else {
        return loops.products_double;
    }
}

}  // namespace

template <class Real>
void add_products(State<Real> state, std::span<const PauliString> strings, int receiving, bool value,
                  const TargetLoops& loops, Team& team) {
    const int block_bits = std::min(kProductBlockBits, receiving);
    const Mask slots = bit(block_bits - kLeastReceivingQubit);
    const Mask numbering = bits_below(state.num_qubits) & ~bits_below(block_bits) & ~bit(receiving);
    const auto groups = groups_of<Real>(strings, slots);
    const double cost = double(state.size()) * double(1 + strings.size()) / 8;
    touch_pages(state, bit(receiving), Mask{value} << receiving, team);
    team.for_each(bit(count(numbering)), cost, [&](std::size_t item, int worker) {
        if (team.should_stop(worker)) return;
        const Mask first = (deposit(item, numbering) | Mask{value} << receiving) >> kLeastReceivingQubit;
        for (const auto& [flips, group] : groups) {
            Real shared[kProductSlot]{};
            for (const SlotTerm<Real>& term : group.steady) {
                const Real sign = __builtin_parityll(first & term.slot_signs) ? -1 : 1;
                for (int i = 0; i < kProductSlot; i++) shared[i] += sign * term.weights[i];
            }
            loops_for<Real>(loops).add[flips % kProductSlot]({&state[0].re, first, first + slots, flips / kProductSlot,
                                                              shared, group.varying.data(), group.varying.size()});
        }
    });
}

template void add_products(State<float>, std::span<const PauliString>, int, bool, const TargetLoops&, Team&);
template void add_products(State<double>, std::span<const PauliString>, int, bool, const TargetLoops&, Team&);

}  // namespace qlockstep
