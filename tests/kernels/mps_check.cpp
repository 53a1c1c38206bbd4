// Runs the kernels of matrix product states without Python, on every instruction set, and prints a digest of the
// results.
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <numeric>

#include "mps/readings.h"
#include "mps/run.h"

namespace qlockstep::mps {
namespace {

constexpr int kQubits = 11;

std::uint64_t draws = 0;

int below(int limit) { return int(philox(1, draws++, 0).low % limit); }

void expect(bool condition, std::string_view what) {
    if (condition) return;
    std::fprintf(stderr, "FAILED: %.*s\n", int(what.size()), what.data());
    std::exit(1);
}

struct Digest {
    std::uint64_t value = 0;

    template <class T>
    void add(const std::vector<T>& values) {
        const auto* bytes = reinterpret_cast<const unsigned char*>(values.data());
        for (std::size_t i = 0; i < values.size() * sizeof(T); i++)
            value = (value ^ bytes[i]) * 0x100000001b3;  // FNV-1a
    }
};

// Gates of every kind on any qubits, with controls and with both kinds of channel among them.
struct RandomCircuit {
    Circuit circuit;
    std::deque<std::vector<Complex>> arrays;

    explicit RandomCircuit(bool relabels) : circuit{.relabels = relabels} {
        circuit.channels.push_back({0.5, {0.2, 0.5}, {{1, 3}, {2, 0}}});
        circuit.channels.push_back({0.36, {}, {}, {{{}, {0.6, 0}, {}, {}}, {{1, 0}, {}, {}, {0.8, 0}}}});
        for (int index = 0; index < 140; index++) {
            std::vector<int> unused(kQubits);
            std::iota(unused.begin(), unused.end(), 0);
            const auto take = [&](std::vector<int>& qubits, int count) {
                while (count--) {
                    const auto place = unused.begin() + below(int(unused.size()));
                    qubits.push_back(*place);
                    unused.erase(place);
                }
            };
            Gate gate{GateKind(below(int(GateKind::kEvolution)))};
            if (index % 16 == 15) {
                take(gate.targets, 2 - (gate.channel = below(2)));
                gate.kind = GateKind::kMatrix;
            } else {
                take(gate.targets, gate.kind >= GateKind::kMatrix ? 3
                                   : gate.kind >= GateKind::kSwap ? 2
                                                                  : gate.kind > GateKind{});
                take(gate.controls, below(2));
                take(gate.open_controls, below(4) / 3);
                for (double& angle : gate.angles) angle = below(1 << 20) * 0x1p-17;
                if (gate.kind >= GateKind::kMatrix) gate.entries = phases(gate.kind == GateKind::kMatrix ? 64 : 8);
            }
            circuit.gates.push_back(gate);
        }
    }

    std::span<const Complex> phases(int count) {
        std::vector<Complex>& own = arrays.emplace_back();
        while (count--) own.push_back(phase(below(1000)));
        return own;
    }
};

std::uint64_t digest_of(const RandomCircuit& random, std::span<const Complex> start, Cuts cuts, const Loops& loops,
                        int threads) {
    Team team(threads, {});
    const Workers workers{loops, team};
    State state({3, 1, 4, 0, 5, 9, 2, 6, 8, 7, 10}, cuts, 1e12);
    prepare(state, std::vector{8, 2, 5, 0}, start, workers);
    double done = 0;
    const std::vector<std::int64_t> shots{2, 3, 4, 5};
    std::vector<std::int64_t> partings(shots.size());
    run(random.circuit, 0, random.circuit.gates.size(), {}, {1, 0, shots, partings}, state, workers, done);
    expect(state.largest_bond() <= cuts.max_bond && state.largest_bond() > 4, "the bonds");
    expect((state.discarded() > 0) == (cuts.max_bond < kAnyBond || cuts.cutoff > 0), "the discarded weight");

    State copy = state;
    std::vector<double> parts(2 << kQubits);
    write_statevector(copy, parts.data(), workers);
    double total = 0, with_one = 0;
    for (std::size_t index = 0; index < parts.size(); index++)
        total += parts[index] * parts[index], with_one += (index >> 5 & 1) * parts[index] * parts[index];
    const std::vector<double> means = expectations(state, {{{4, 2}}, {{4, 2}, {9, 3}}, {{0, 1}, {10, 1}}, {}}, workers);
    expect(std::abs(means[0] - (1 - 2 * with_one / total)) < 1e-12, "an expectation");
    expect(std::abs(state.outcome_weights(state.site_of(4), workers)[1] - with_one / total) < 1e-12, "an outcome");

    Digest digest;
    digest.add(parts);
    digest.add(means);
    digest.add(partings);
    digest.add(reduced(state, std::vector{7, 0, 3}, false, workers));
    digest.add(reduced(state, std::vector{1, 10, 2, 6}, true, workers));
    digest.add(amplitudes(state, std::vector<std::uint8_t>(3 * kQubits, 1).data(), 3, workers));
    const Samples samples = sample(state, std::vector{9, 1, 4}, {5, 6, 7, 1500}, workers);
    expect(std::accumulate(samples.tallies.begin(), samples.tallies.end(), 0) == 1500, "the shots");
    digest.add(samples.values);
    digest.add(samples.tallies);
    digest.add(leaders(random.circuit.gates, random.circuit.channels, 1, 0, 100, true, team));
    return digest.value;
}

}  // namespace
}  // namespace qlockstep::mps

int main() {
    using namespace qlockstep::mps;
    Digest digest;
    for (const Cuts cuts : {Cuts{1e-26}, Cuts{1e-26, 0, 9}, Cuts{1e-26, 1e-4}}) {
        RandomCircuit random(cuts.cutoff > 0);
        const auto start = random.phases(16);
        const std::uint64_t expected = digest_of(random, start, cuts, kScalarLoops, 1);
        for (const auto& [name, loops] : simd_levels()) {
            if (loops != &kScalarLoops) expect(digest_of(random, start, cuts, *loops, 3) == expected, name);
        }
        digest.add(std::vector{expected});
    }
    std::printf("%016llx\n", static_cast<unsigned long long>(digest.value));
}
