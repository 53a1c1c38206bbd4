#include "dense/cpu/run.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "dense/cpu/evolve.h"
#include "dense/tiles/tile_program.h"

namespace qlockstep {
namespace {

// A table that is wider than this is not repeated across lanes.
constexpr int kMaxRepeatedTableQubits = 16;

constexpr std::size_t kCallsBetweenPolls = 16;
constexpr double kMultiplyAddsPerAmplitudeHandled = 16;

// Tiles shrink to this many qubits, if that gives each thread several.
constexpr int kSharedTileBits = 11;

constexpr Slice kWhole{};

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
const Loops<Real>& loops_for(std::span<const Step> steps, const TargetLoops& target) {
    const auto choose = [&](const Loops<Real>& wide, const Loops<Real>& narrow) -> auto& {
        const auto is_too_wide = [&](const Step& step) { return needs_narrow_words(step, bits_below(wide.lane_bits)); };
        return std::ranges::any_of(steps, is_too_wide) ? narrow : wide;
    };
    if constexpr (sizeof(Real) == 4) {
        return choose(target.wide_single, target.narrow_single);
    } else {
        return choose(target.wide_double, target.narrow_double);
    }
}

}  // namespace

template <class Real>
struct Trip {
    const Loops<Real>* loops = nullptr;
    TileProgram<Real> tiles;
    struct Chosen {
        Loop<Real> loop;
        PauliRotateLoop<Real> pauli_rotate;
    };
    std::vector<Chosen> chosen;  // for each call; neither for a relabelling
    double cost;
    // Takes the place of the tiles in the trip of an evolution.
    std::optional<Pass> evolution = {};

    // Builds the trips of a program in this one, and calls `use` after each.
    void for_each(const Program& program, const RunOptions& options, Team& team, auto use) {
        for (const Pass& pass : options.slice.passes(program)) {
            evolution.reset();
            if (program.steps[pass.first_step].action == Action::kEvolution) {
                evolution = pass;
                cost = cost_of(pass);
                use();
                continue;
            }
            loops = &loops_for<Real>(program.steps_of(pass), *options.loops);
            const int workers = team.workers_for(SIZE_MAX, cost_of(pass) / kMultiplyAddsPerAmplitudeHandled);
            for (Pass rest = pass; rest.num_steps;) {
                const std::size_t steps = rest.num_steps;
                rest = build(program, options, rest, workers);
                cost = cost_of(pass) / double(pass.num_steps) * double(steps - rest.num_steps);
                use();
            }
        }
    }

    // `report` gets the share that is done, on the calling thread.
    void run(const Program& program, const Slice& slice, State<Real> state, Team& team, TileBuffers& buffers,
             auto report) const {
        if (evolution) return evolve(program, *evolution, slice, state, team, report);
        const Mask count_of_tiles = bit(count(tiles.outer));
        buffers.resize(team.size());
        touch_new_pages(state, team);
        team.for_each(count_of_tiles, cost / kMultiplyAddsPerAmplitudeHandled, [&](std::size_t item, int worker) {
            if (worker == 0) report(double(item) / double(count_of_tiles));
            run_tile(state, deposit(item, tiles.outer), buffers[worker], [&] { return team.should_stop(worker); });
        });
    }

    std::size_t bytes() const { return tiles.tables().size_bytes() + std::span(tiles.calls).size_bytes(); }

  private:
    // Neighbouring tiles share their pages. Threads that fault on one together would each clear a page for it.
    void touch_new_pages(State<Real> state, Team& team) const {
        constexpr Mask kPerPage = kHugePage / sizeof(Amplitude<Real>);
        const Mask pages = (tiles.tile | tiles.outer) & ~(kPerPage - 1), waking = pages & tiles.tile & ~tiles.loaded;
        if (!waking || !tiles.outer) return;
        team.for_each(bit(count(pages)), double(bit(count(pages)) * kPerPage), [&](std::size_t page, int) {
            if (const Mask first = deposit(page, pages); first & waking) state[first] = {};
        });
    }

    Pass build(const Program& program, const RunOptions& options, const Pass& pass, int workers) {
        const int shared_bits =
            std::max(kSharedTileBits, count(pass.live | pass.targets) - int(std::bit_width(4u * workers - 1)));
        const int filled_bits = std::min(pass_width(program.precision), workers > 1 ? shared_bits : kMaxTileBits);
        const Pass rest = tiles.build(
            program, options.slice, pass,
            {loops->lane_bits, filled_bits, swizzled, SIZE_MAX, options.generic_matrices, kRealSpareColumns});
        chosen.clear();
        for (const auto& call : tiles.calls) {
            const bool is_pauli = call.sweep.kind == SweepKind::kPauliRotate;
            chosen.push_back({loops->choose(call.sweep), is_pauli ? loops->choose_pauli_rotate(call.sweep) : nullptr});
        }
        return rest;
    }

    void run_tile(State<Real> state, Mask index, std::unique_ptr<Pages>& buffer, auto should_stop) const {
        const std::size_t bytes = sizeof(Amplitude<Real>) << count(tiles.tile);
        if (!buffer || buffer->size() < bytes) buffer = std::make_unique<Pages>(bytes);
        if (tiles.loaded != tiles.tile) std::memset(buffer->data(), 0, bytes);

        const Mask next = next_subset(index, tiles.outer);
        Prefetch prefetch{next ? reinterpret_cast<const char*>(&state[next]) : nullptr, 0,
                          tiles.loaded * sizeof(Amplitude<Real>) & ~(kCacheLine - 1)};
        auto origin = reinterpret_cast<std::uintptr_t>(buffer->data());
        loops->gather(tiles.load, origin, &state[index].re);
        for (std::size_t i = 0; i < chosen.size(); i++) {
            const auto& call = tiles.calls[i];
            if ((i + 1) % kCallsBetweenPolls == 0 && should_stop()) return;
            if (!call.outer_controls.hold_for(index)) continue;
            if (chosen[i].loop) {
                chosen[i].loop(call.sweep, origin ^ call.origin, tiles.table(call, index), prefetch);
            } else if (chosen[i].pauli_rotate) {
                chosen[i].pauli_rotate(call.sweep, origin, tiles.table(call, index), prefetch, tiles.tangents(call),
                                       tiles.choices(call, index));
            } else {
                origin ^= call.origin;
            }
        }
        loops->scatter(tiles.store, origin, &state[index].re, prefetch);
    }
};

template <class Real>
void run(const Program& program, State<Real> state, RunOptions options, Team& team, double& done) {
    if (state.num_qubits < kMinTileBits) {
        Amplitude<Real> padded[bit(kMinTileBits)]{};
        std::copy_n(state.amplitudes, state.size(), padded);
        run<Real>(program, {padded, kMinTileBits}, options, team, done);
        std::copy_n(padded, state.size(), state.amplitudes);
        return;
    }
    double total = 0, finished = 0;
    for (const Pass& pass : options.slice.passes(program)) total += cost_of(pass);
    TileBuffers buffers;
    Trip<Real> trip;
    trip.for_each(program, options, team, [&] {
        trip.run(program, options.slice, state, team, buffers,
                 [&](double share) { done = (finished + trip.cost * share) / total; });
        finished += trip.cost;
    });
}

template <class Real>
Runnable<Real>::Runnable(Program program, std::size_t max_bytes)
    : program_(std::move(program)), max_bytes_(max_bytes) {}

template <class Real>
Runnable<Real>::Runnable(Runnable&&) = default;

template <class Real>
Runnable<Real>::~Runnable() = default;

template <class Real>
std::size_t Runnable<Real>::bytes() const {
    std::size_t total = sizeof(*this) + std::span(program_.steps).size_bytes();
    for (const Term& term : program_.terms) total += sizeof(term) + std::span(term.entries).size_bytes();
    for (const Evolution& evolution : program_.evolutions) {
        for (const PauliPart& part : evolution.parts) total += sizeof(part) + std::span(part.table).size_bytes();
    }
    for (const Trip<Real>& trip : trips_) total += sizeof(trip) + trip.bytes();
    return total;
}

template <class Real>
void Runnable<Real>::run(State<Real> state, const TargetLoops& loops, Team& team, TileBuffers& buffers) {
    const auto ignore = [](double) {};
    for (const Trip<Real>& trip : trips_) trip.run(program_, kWhole, state, team, buffers, ignore);
    if (!trips_.empty()) return;
    Trip<Real> trip;
    std::size_t built_bytes = 0;
    trip.for_each(program_, {&loops}, team, [&] {
        trip.run(program_, kWhole, state, team, buffers, ignore);
        if ((built_bytes += trip.bytes()) > max_bytes_) return;
        trips_.push_back({trip.loops, std::exchange(trip.tiles, {}), trip.chosen, trip.cost, trip.evolution});
    });
    if (built_bytes <= max_bytes_) return;
    trips_.clear();
    max_bytes_ = 0;
}

template class Runnable<float>;
template class Runnable<double>;
template void run(const Program&, State<float>, RunOptions, Team&, double&);
template void run(const Program&, State<double>, RunOptions, Team&, double&);

// The tables' store can be twice the budget, and is copied as it grows. Only a lone tile exceeds 16 qubits.
std::size_t workspace_bytes(int num_qubits, int threads) {
    const std::size_t buffers = sizeof(Amplitude<double>) * std::min(bit(num_qubits), bit(16) * Mask(threads));
    return 3 * table_budget(num_qubits) + buffers;
}

}  // namespace qlockstep
