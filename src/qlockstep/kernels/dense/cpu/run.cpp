#include "dense/cpu/run.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "dense/tiles/tile_program.h"

namespace qlockstep {
namespace {

// A table that is wider than this is not repeated across lanes.
constexpr int kMaxRepeatedTableQubits = 16;

constexpr std::size_t kCallsBetweenPolls = 16;
constexpr double kMultiplyAddsPerAmplitudeHandled = 16;

// Tiles shrink to this many qubits, if that gives each thread several.
constexpr int kSharedTileBits = 11;

// Addresses that differ only from this bit up compete for one set of the first-level cache.
constexpr int kCacheSetTop = 12;

// Folds high address bits into the set index. The lowest bit it reaches is above the widest slot.
unsigned swizzled(int address_bit) {
    const unsigned fold = address_bit >= kCacheSetTop ? 128u << (address_bit - kCacheSetTop) % 5 : 0;
    return 1u << address_bit | fold;
}

double cost_of(const Pass& pass) { return pass.multiply_adds + kPassCost * pass.amplitudes(); }

// Whether spreading a step's numbers over the lanes would take too much memory.
bool needs_narrow_words(const Step& step, Mask lanes) {
    if (step.action == Action::kMatrix) return count(step.qubits) > kMaxWordMatrixBits;
    return count(step.qubits) > kMaxRepeatedTableQubits && (step.qubits | step.controls.qubits) & lanes &&
           !within(lanes, step.qubits);
}

template <class Real>
class Runner {
  public:
    Runner(const Program& program, State<Real> state, RunOptions options, Team& team)
        : program_(program), state_(state), options_(options), team_(team), buffers_(team.size()) {}

    void run(double& done) {
        double total = 0, finished = 0;
        const std::vector<Pass> passes = options_.slice.passes(program_);
        for (const Pass& pass : passes) total += cost_of(pass);
        for (const Pass& pass : passes) {
            choose_loops(pass);
            const double cost_per_step = cost_of(pass) / double(pass.num_steps);
            const int workers = team_.workers_for(SIZE_MAX, cost_of(pass) / kMultiplyAddsPerAmplitudeHandled);
            for (Pass rest = pass; rest.num_steps;) {
                const std::size_t steps = rest.num_steps;
                rest = build(rest, workers);
                const double cost = cost_per_step * double(steps - rest.num_steps);
                const Mask count_of_tiles = bit(count(tiles_.outer));
                team_.for_each(count_of_tiles, cost / kMultiplyAddsPerAmplitudeHandled,
                               [&](std::size_t item, int worker) {
                                   if (worker == 0)
                                       done = (finished + cost * double(item) / double(count_of_tiles)) / total;
                                   run_tile(deposit(item, tiles_.outer), worker);
                               });
                finished += cost;
            }
        }
    }

  private:
    void choose_loops(const Pass& pass) {
        const Loops<Real>* narrow;
        if constexpr (sizeof(Real) == 4) {
            loops_ = &options_.loops->wide_single, narrow = &options_.loops->narrow_single;
        } else {
            loops_ = &options_.loops->wide_double, narrow = &options_.loops->narrow_double;
        }
        const Mask lanes = bits_below(loops_->lane_bits);
        if (std::ranges::any_of(program_.steps_of(pass),
                                [&](const Step& step) { return needs_narrow_words(step, lanes); })) {
            loops_ = narrow;
        }
    }

    Pass build(const Pass& pass, int workers) {
        const int shared_bits =
            std::max(kSharedTileBits, count(pass.live | pass.targets) - int(std::bit_width(4u * workers - 1)));
        const int filled_bits = std::min(pass_width(program_.precision), workers > 1 ? shared_bits : kMaxTileBits);
        const Pass rest = tiles_.build(program_, options_.slice, pass,
                                       {loops_->lane_bits, filled_bits, swizzled, SIZE_MAX, options_.generic_matrices});
        chosen_.clear();
        for (const auto& call : tiles_.calls) chosen_.push_back(loops_->choose(call.sweep));
        return rest;
    }

    Real* start_of(Mask index) const { return &state_[index].re; }

    void run_tile(Mask index, int worker) {
        const std::size_t bytes = sizeof(Amplitude<Real>) << count(tiles_.tile);
        std::unique_ptr<Pages>& buffer = buffers_[worker];
        if (!buffer || buffer->size() < bytes) buffer = std::make_unique<Pages>(bytes);
        if (tiles_.loaded != tiles_.tile) std::memset(buffer->data(), 0, bytes);

        const Mask next = next_subset(index, tiles_.outer);
        Prefetch prefetch{next ? reinterpret_cast<const char*>(start_of(next)) : nullptr, 0,
                          tiles_.loaded * sizeof(Amplitude<Real>) & ~(kCacheLine - 1)};
        auto origin = reinterpret_cast<std::uintptr_t>(buffer->data());
        loops_->gather(tiles_.load, origin, start_of(index));
        for (std::size_t i = 0; i < chosen_.size(); i++) {
            const auto& call = tiles_.calls[i];
            if ((i + 1) % kCallsBetweenPolls == 0 && team_.should_stop(worker)) return;
            if (!call.outer_controls.hold_for(index)) continue;
            if (chosen_[i]) {
                chosen_[i](call.sweep, origin ^ call.origin, tiles_.table(call, index), prefetch);
            } else {
                origin ^= call.origin;
            }
        }
        loops_->scatter(tiles_.store, origin, start_of(index), prefetch);
    }

    const Program& program_;
    const State<Real> state_;
    const RunOptions options_;
    Team& team_;
    std::vector<std::unique_ptr<Pages>> buffers_;
    const Loops<Real>* loops_ = nullptr;
    TileProgram<Real> tiles_;
    std::vector<Loop<Real>> chosen_;  // for each call
};

}  // namespace

template <class Real>
void run(const Program& program, State<Real> state, RunOptions options, Team& team, double& done) {
    if (state.num_qubits >= kMinTileBits) return Runner<Real>(program, state, options, team).run(done);
    Amplitude<Real> padded[bit(kMinTileBits)]{};
    std::copy_n(state.amplitudes, state.size(), padded);
    Runner<Real>(program, {padded, kMinTileBits}, options, team).run(done);
    std::copy_n(padded, state.size(), state.amplitudes);
}

template void run(const Program&, State<float>, RunOptions, Team&, double&);
template void run(const Program&, State<double>, RunOptions, Team&, double&);

// The tables' store can be twice the budget, and is copied as it grows. Only a lone tile exceeds 16 qubits.
std::size_t workspace_bytes(int num_qubits, int threads) {
    const std::size_t buffers = sizeof(Amplitude<double>) * std::min(bit(num_qubits), bit(16) * Mask(threads));
    return 3 * table_budget(num_qubits) + buffers;
}

}  // namespace qlockstep
