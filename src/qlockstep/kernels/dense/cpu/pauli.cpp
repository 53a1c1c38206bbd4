// <P> = i^y sum_k (-1)^(k . z) conj(a[k ^ x]) a[k], where P has y factors Y. Terms k and k ^ x are equal once the
// factor i^y is in, so half of them do.
//
// Products share passes over the state. The X masks of a pass span a subspace of the indices, under XOR, and a tile is
// one coset of it: both amplitudes of every term then lie in the same tile, whichever qubits the masks are on.
#include "dense/cpu/pauli.h"

#include <cstring>
#include <memory>
#include <numeric>

#include "dense/cpu/sums.h"

namespace qlockstep {
namespace {

// These fix the order of the sums, so no machine may change them.
constexpr int kTileBits = 13;
constexpr int kRunBits = 5;  // every tile has runs of this many lowest qubits
constexpr Mask kMaxChunks = 512;
constexpr std::size_t kMaxTermsPerPass = 4096;
// With more products on one X mask, a Walsh-Hadamard transform of their overlaps serves all of them sooner.
constexpr std::size_t kMaxSeparateTerms = 3;
// Bounds the search for the masks that a pass can take along.
constexpr std::size_t kLookAhead = 512;

// So many products take a part of a tile in turn, while it is in the first cache. That changes no sum.
constexpr std::size_t kTermsAtOnce = 32;
constexpr int kPartBits = 10;

constexpr int kLaneBits = lowest(kPauliLanes);

bool is_odd(Mask mask) { return __builtin_parityll(mask); }

// A basis in reduced echelon form: each vector has one bit of `pivots`, its highest, and none of the others.
class Subspace {
  public:
    Mask pivots() const { return pivots_; }
    Mask vector(int pivot) const { return vectors_[pivot]; }

    Mask remainder(Mask mask) const {
        for (const int pivot : Each{mask & pivots_}) mask ^= vectors_[pivot];
        return mask;
    }

    void extend(Mask mask) {
        if (!(mask = remainder(mask))) return;
        const Mask top = std::bit_floor(mask);
        for (const int pivot : Each{pivots_}) vectors_[pivot] ^= vectors_[pivot] & top ? mask : 0;
        vectors_[lowest(top)] = mask;
        pivots_ |= top;
    }

  private:
    Mask pivots_ = 0;
    std::array<Mask, kMaxQubits> vectors_;
};

// Adds the lanes, those in which `z` is odd with a minus sign.
double signed_total(const double* lanes, Mask z) {
    const auto sign = [&](int lane_bit) { return z >> lane_bit & 1 ? -1.0 : 1.0; };
    double halves[4];
    for (int i = 0; i < 4; i++) halves[i] = lanes[i] + sign(2) * lanes[i + 4];
    return (halves[0] + sign(1) * halves[2]) + sign(0) * (halves[1] + sign(1) * halves[3]);
}

}  // namespace

struct PauliPlan::Pass {
    struct Term {
        std::size_t index;
        Mask z;
        unsigned pair_signs;
        double scale;
    };
    // Products with one X mask, and the same part of the overlaps.
    struct Group {
        Pairing pairing;
        unsigned lane_x;
        bool imaginary;
        std::size_t first_term, end_term;

        bool is_transformed() const { return end_term - first_term > kMaxSeparateTerms; }
    };
    struct Separate {
        std::size_t group, term;
    };

    Pass(Subspace space, Mask live, std::span<const Pauli> paulis, std::span<const std::size_t> members) {
        for (const int qubit : Each{live}) {
            if (count(space.pivots()) < kTileBits) space.extend(bit(qubit));
        }
        const Mask slots = space.pivots() & ~bits_below(kLaneBits);
        outer = live & ~space.pivots();
        for (const int pivot : Each{space.pivots() & ~bits_below(kRunBits)}) run_steps.push_back(space.vector(pivot));
        for (const std::size_t index : members) {
            const auto [x, z] = paulis[index];
            const int y = count(x & z) % 4;
            const Mask numbering = slots & ~std::bit_floor(x & slots);
            const Group group{{unsigned(extract(x, slots)), unsigned(bit(count(numbering)))},
                              unsigned(x % kPauliLanes),
                              y % 2 == 1,
                              terms.size()};
            if (groups.empty() || paulis[terms.back().index].x != x || groups.back().imaginary != group.imaginary) {
                groups.push_back(group);
            }
            Mask signs = 0;
            for (const int pivot : Each{numbering}) signs |= Mask(is_odd(space.vector(pivot) & z)) << pivot;
            const double scale = (x & slots ? 2 : 1) * (y == 1 || y == 2 ? -1 : 1);
            terms.push_back({index, z, unsigned(extract(signs, numbering)), scale});
            groups.back().end_term = terms.size();
        }
        for (std::size_t index = 0; index < groups.size(); index++) {
            const Group& group = groups[index];
            for (std::size_t i = group.first_term; i < group.end_term && !group.is_transformed(); i++)
                separate.push_back({index, i});
        }
    }

    std::vector<Mask> run_offsets() const {
        std::vector<Mask> offsets(bit(int(run_steps.size())));
        for (std::size_t i = 1; i < offsets.size(); i++) offsets[i] = offsets[i & (i - 1)] ^ run_steps[lowest(i)];
        return offsets;
    }

    // Adds the tile's share of each term to sums[term * stride].
    void add_tile(const PauliLoops& loops, const double* tile, Mask base, double* scratch, double* sums,
                  std::size_t stride) const {
        const auto add = [&](std::size_t term, const double* lanes) {
            const double total = signed_total(lanes, terms[term].z);
            sums[term * stride] += is_odd(base & terms[term].z) ? -total : total;
        };
        for (const Group& group : groups) {
            if (!group.is_transformed()) continue;
            loops.list[group.imaginary][group.lane_x](tile, group.pairing, scratch);
            loops.transform(scratch, group.pairing.pairs);
            for (std::size_t i = group.first_term; i < group.end_term; i++)
                add(i, scratch + terms[i].pair_signs * kPauliLanes);
        }
        const unsigned parts = unsigned(std::max<Mask>(bit(int(run_steps.size()) + kRunBits) >> kPartBits, 1));
        for (std::size_t first = 0; first < separate.size(); first += kTermsAtOnce) {
            const std::span some = std::span(separate).subspan(first, std::min(kTermsAtOnce, separate.size() - first));
            alignas(64) double lanes[kTermsAtOnce][2 * kPauliLanes];
            std::memset(lanes, 0, some.size() * sizeof(lanes[0]));
            for (unsigned part = 0; part < parts; part++) {
                for (std::size_t i = 0; i < some.size(); i++) {
                    const Group& group = groups[some[i].group];
                    const unsigned size = group.pairing.pairs >> lowest(parts);
                    loops.sum[group.imaginary][group.lane_x](tile, group.pairing, part * size, (part + 1) * size,
                                                             terms[some[i].term].pair_signs, lanes[i]);
                }
            }
            for (std::size_t i = 0; i < some.size(); i++) {
                const double sign = terms[some[i].term].pair_signs & 1 ? -1 : 1;
                for (int lane = 0; lane < kPauliLanes; lane++) lanes[i][lane] += sign * lanes[i][kPauliLanes + lane];
                add(some[i].term, lanes[i]);
            }
        }
    }

    Mask outer;  // the qubits that number the tiles
    std::vector<Mask> run_steps;
    std::vector<Term> terms;
    std::vector<Group> groups;
    std::vector<Separate> separate;
};

PauliPlan::PauliPlan(std::span<const Pauli> paulis, int num_qubits, Mask live)
    : live_((live & bits_below(num_qubits)) | bits_below(kRunBits)), size_(paulis.size()) {
    for (const Pauli pauli : paulis) live_ |= pauli.x;
    std::vector<std::size_t> order(paulis.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](std::size_t i) { return std::pair(paulis[i].x, is_odd(paulis[i].x & paulis[i].z)); });
    std::vector<std::size_t> members, passed_over;
    for (auto first = order.begin(); first != order.end(); first += members.size()) {
        Subspace space;
        for (int qubit = 0; qubit < kRunBits; qubit++) space.extend(bit(qubit));
        members.clear();
        passed_over.clear();
        for (auto next = first;
             next != order.end() && members.size() < kMaxTermsPerPass && passed_over.size() < kLookAhead; ++next) {
            if (count(space.pivots()) < kTileBits) space.extend(paulis[*next].x);
            (space.remainder(paulis[*next].x) ? passed_over : members).push_back(*next);
        }
        std::ranges::copy(passed_over, first + members.size());
        passes_.emplace_back(space, live_, paulis, members);
    }
}

PauliPlan::~PauliPlan() = default;

std::size_t PauliPlan::passes() const { return passes_.size(); }

template <class Real>
void PauliPlan::evaluate(State<Real> state, const PauliLoops& loops, Team& team, double* results) const {
    Amplitude<Real> padded[bit(kRunBits)]{};
    if (state.num_qubits < kRunBits) {
        std::copy_n(state.amplitudes, state.size(), padded);
        state = {padded, kRunBits};
    }
    const Mask tile_size = bit(std::min(count(live_), kTileBits)), tiles = bit(count(live_)) / tile_size;
    const Mask chunks = std::min(tiles, kMaxChunks);
    struct Workspace {
        Pages tile, scratch;
    };
    std::vector<std::unique_ptr<Workspace>> workspaces(team.size());
    for (const Pass& pass : passes_) {
        const std::vector<Mask> offsets = pass.run_offsets();
        std::vector<double> sums(pass.terms.size() * chunks);
        const double cost = double(bit(count(live_))) * (1 + double(pass.groups.size()) / 4);
        team.for_each(chunks, cost, [&](std::size_t chunk, int worker) {
            std::unique_ptr<Workspace>& own = workspaces[worker];
            if (!own) own.reset(new Workspace{Pages(16 * tile_size), Pages(8 * tile_size)});
            auto* const tile = static_cast<double*>(own->tile.data());
            Mask base = deposit(chunk * (tiles / chunks), pass.outer);
            for (Mask i = 0; i < tiles / chunks && !team.should_stop(worker);
                 i++, base = next_subset(base, pass.outer)) {
                if constexpr (sizeof(Real) == 4) {
                    loops.gather_single(&state[0].re, base, offsets.data(), offsets.size(), bit(kRunBits), tile);
                } else {
                    loops.gather_double(&state[0].re, base, offsets.data(), offsets.size(), bit(kRunBits), tile);
                }
                pass.add_tile(loops, tile, base, static_cast<double*>(own->scratch.data()), &sums[chunk], chunks);
            }
        });
        for (std::size_t i = 0; i < pass.terms.size(); i++) {
            results[pass.terms[i].index] = pass.terms[i].scale * fold({&sums[i * chunks], chunks}) + 0.0;
        }
    }
}

template void PauliPlan::evaluate(State<float>, const PauliLoops&, Team&, double*) const;
template void PauliPlan::evaluate(State<double>, const PauliLoops&, Team&, double*) const;

}  // namespace qlockstep
