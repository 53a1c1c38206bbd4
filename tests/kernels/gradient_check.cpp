// Runs the kernels of the adjoint method on every word type, against one another and against slow sums. Prints a digest
// of all results, which must be the same for every compiler and CPU.
#include <algorithm>
#include <cmath>

#include "checking.h"
#include "dense/cpu/products.h"
#include "density/slopes.h"
#include "lanes/cpu/slopes.h"

namespace qlockstep {
namespace {

template <class Real>
std::vector<Amplitude<Real>> random_state(int qubits) {
    std::vector<Amplitude<Real>> amplitudes(bit(qubits));
    for (auto& own : amplitudes) own = {Real(random_angle() / 8), Real(random_angle() / 8)};
    return amplitudes;
}

template <class Real>
void check_products(int qubits) {
    const int receiving = kLeastReceivingQubit + int(below(qubits - kLeastReceivingQubit));
    const bool value = below(2);
    std::vector<PauliString> strings(20);
    for (auto& own : strings) {
        const Mask flipped = below(2) ? below(bit(qubits)) : 0;
        own = {flipped | bit(receiving), below(bit(qubits)), random_angle()};
    }
    const auto before = random_state<Real>(qubits);
    std::vector<Amplitude<Real>> first;
    for (const SimdLevel& level : all_levels()) {
        auto after = before;
        Team team(first.empty() ? 1 : 3, {});
        add_products<Real>({after.data(), qubits}, strings, receiving, value, *level.loops, team);
        if (first.empty()) first = after;
        const auto are_equal = [](auto a, auto b) { return a.re == b.re && a.im == b.im; };
        expect(std::ranges::equal(after, first, are_equal), level.name, qubits);
    }
    for (Mask i = 0; i < bit(qubits); i++) {
        Complex sum{before[i].re, before[i].im};
        for (const auto [x, z, weight] : strings) {
            Complex term{before[i ^ x].re * weight, before[i ^ x].im * weight};
            for (int turn = count(x & z) + 2 * count((i ^ x) & z); turn; turn--) term = {-term.im, term.re};
            if (bool(i & bit(receiving)) == value) sum = sum + term;
        }
        expect(std::abs(sum.re - first[i].re) + std::abs(sum.im - first[i].im) < 1e-4, "a sum of products", qubits);
    }
    record(first);
}

// The Python tests hold it against an oracle.
template <class Real>
void record_rotation_slope(int qubits) {
    auto weights = random_state<Real>(2 * qubits), state = random_state<Real>(2 * qubits);
    const Mask guarded = below(2) << 2 * qubits, x = below(bit(qubits)), z = below(bit(qubits));
    Team team(3, {});
    record(std::vector{density::rotation_slope<Real>({weights.data(), 2 * qubits}, {state.data(), 2 * qubits}, x, z,
                                                     {guarded, guarded}, team)});
}

void check_lanes(int qubits) {
    constexpr std::size_t kSlots = 3, kSets = 11, kProducts = 4;
    constexpr double kStep = 1e-6;
    lanes::Builder builder(qubits, 0);
    for (int i = 0; i < 60; i++) {
        const auto kind = GateKind(below(int(qubits > 1 ? GateKind::kMatrix : GateKind::kSwap)));
        const std::uint8_t first = std::uint8_t(below(qubits)), targets[] = {first, std::uint8_t((first + 1) % qubits)};
        const std::size_t width = kind >= GateKind::kSwap ? 2 : kind > GateKind::kGlobalPhase;
        const Mask control = qubits > 2 && below(2) ? bit((first + 2) % qubits) : 0;
        const auto slot = [] { return static_cast<long long>(below(kSlots)); };
        // Drawn apart, since compilers differ in the order in which they evaluate arguments.
        const Mask values = control * below(2);
        builder.add_gate({kind, {targets, width}, {control, values}}, {slot(), slot(), slot()});
    }
    const lanes::Program program = builder.finish();
    std::vector<Pauli> paulis(kProducts);
    for (Pauli& own : paulis) own = {below(bit(qubits)), below(bit(qubits))};
    const lanes::Means means(paulis, qubits);
    const lanes::Slopes slopes(program, means);
    std::vector<double> sets(kSlots * kSets), first;
    std::ranges::generate(sets, random_angle);
    // The second set is the first, a step along one slot.
    std::copy_n(sets.begin(), kSlots, sets.begin() + kSlots);
    sets[kSlots] += kStep;
    const std::int64_t starts[] = {0, 1, kProducts}, members[] = {0, 1, 2, 3};
    const double weights[] = {1, 0.5, -0.25, 0.125};
    for (const SimdLevel& level : simd_levels()) {
        for (const std::size_t at_once : {kSets, std::size_t{1}}) {
            std::vector<double> values(kSets * kProducts), by_slot(kSets * 2 * kSlots);
            for (std::size_t set = 0; set < kSets; set += at_once) {
                Team team(3, {});
                double done = 0;
                slopes.run({&sets[set * kSlots],
                            kSlots,
                            at_once,
                            {starts, members, weights},
                            &values[set * kProducts],
                            &by_slot[set * 2 * kSlots]},
                           lanes::loops_of(level.name), level.loops->paulis, team, done);
            }
            if (first.empty()) first = by_slot;
            expect(by_slot == first, level.name, qubits);
            const double midway = (by_slot[0] + by_slot[2 * kSlots]) / 2;
            expect(std::abs((values[kProducts] - values[0]) / kStep - midway) < 1e-6, "a derivative", qubits);
        }
    }
    record(first);
}

}  // namespace
}  // namespace qlockstep

int main() {
    using namespace qlockstep;
    for (const int qubits : {4, 5, 8, 12}) check_products<float>(qubits), check_products<double>(qubits);
    for (const int qubits : {1, 2, 3, 7}) record_rotation_slope<float>(qubits), record_rotation_slope<double>(qubits);
    for (const int qubits : {1, 2, 3, 4, 6, 9}) check_lanes(qubits);
    std::printf("%016llx\n", static_cast<unsigned long long>(digest));
}
