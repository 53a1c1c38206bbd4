#include "trajectories/walk.h"

#include <algorithm>
#include <numeric>

#include "trajectories/weights.h"

namespace qlockstep::trajectories {
namespace {

constexpr std::size_t kKeptDecisions = 1 << 12;

// A label is a site, and then what happens there.
constexpr int kOutcomeBits = 32;

// Rounding leaves up to this share of the weight on an impossible outcome.
template <class Real>
constexpr double kNoiseWeight = sizeof(Real) == 4 ? 1e-10 : 1e-24;

std::size_t operator_at(std::span<const double> weights, double draw, double noise) {
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    double end = 0;
    for (std::size_t i = 0; i < weights.size(); i++) {
        end += weights[i];
        if (weights[i] > noise * total && (draw * total < end || i + 1 == weights.size())) return i;
    }
    return std::ranges::max_element(weights) - weights.begin();
}

}  // namespace

template <class Real>
Walker<Real>::Walker(const Surroundings<Real>& around, std::size_t max_states, Team& team, Finish finish)
    : around_(around), circuit_(around.circuit), max_states_(max_states), team_(team), finish_(std::move(finish)) {
    states_.push_back(around.new_state());
}

template <class Real>
void Walker<Real>::run(std::span<Shot> shots) {
    for (postponed_ = {shots}; !postponed_.empty();) {
        shots = postponed_.back();
        postponed_.pop_back();
        Path path{Memory(circuit_.memory_bytes, 0)};
        enter(path, 0);
        states_[0]->clear(team_);
        follow(std::move(path), shots, 0);
    }
}

template <class Real>
void Walker<Real>::follow(Path path, std::span<Shot> shots, std::size_t depth) {
    while (path.step < circuit_.tail) {
        team_.stop_if_asked();
        const Step::Kind kind = circuit_.steps[path.step].kind;
        if (kind == Step::kSegment) {
            path.jump_site ? draw_jumps(path, shots, depth) : draw_events(path, shots, depth);
        } else if (kind == Step::kMisread) {
            misread(path, shots, depth);
        } else {
            decide(path);
        }
    }
    finish_(path, shots, states_[depth]->on_host());
}

// Shots with the same label stay together. The largest part goes on here, so each copy at least halves the shots.
template <class Real>
template <class Take>
void Walker<Real>::part(Path& path, std::span<Shot>& shots, std::size_t depth, Take take) {
    const std::uint64_t common = std::ranges::max(shots, {}, &Shot::label).label;
    const auto others = std::ranges::partition(shots, [&](const Shot& shot) { return shot.label == common; });
    std::ranges::sort(others, {}, &Shot::label);
    std::span<Shot> largest = shots.first(shots.size() - others.size());
    for (auto first = others.begin(), end = first; first != others.end(); first = end) {
        while (end != others.end() && end->label == first->label) ++end;
        std::span<Shot> own(first, end);
        if (own.size() > largest.size()) std::swap(own, largest);
        if (!copy_state(depth)) {
            postponed_.push_back(own);
            continue;
        }
        Path branch = path;
        take(branch, own.front().label, depth + 1);
        follow(std::move(branch), own, depth + 1);
    }
    shots = largest;
    take(path, shots.front().label, depth);
}

template <class Real>
bool Walker<Real>::copy_state(std::size_t depth) {
    if (depth + 1 == states_.size()) {
        if (states_.size() == max_states_) return false;
        try {
            states_.push_back(around_.new_state());
        } catch (const std::bad_alloc&) {
            max_states_ = states_.size();
            return false;
        }
    }
    states_[depth + 1]->copy(*states_[depth], team_);
    return true;
}

template <class Real>
void Walker<Real>::draw_events(Path& path, std::span<Shot>& shots, std::size_t depth) {
    const Step& segment = circuit_.steps[path.step];
    const auto channel_at = [&](std::size_t site) -> auto& { return circuit_.channels[circuit_.sites[site].channel]; };
    for (Shot& shot : shots) {
        const auto [site, draw] = next_event(circuit_, segment, path.site, dice(path, shot));
        const bool is_pauli = site < segment.end_site() && channel_at(site).operators.empty();
        shot.label = site << kOutcomeBits | (is_pauli ? pauli_of(channel_at(site), draw) : 0);
    }
    part(path, shots, depth, [&](Path& own, std::uint64_t label, std::size_t own_depth) {
        const std::size_t site = label >> kOutcomeBits;
        if (site == segment.end_site()) {
            run_gates(own, segment.end_gate, own_depth);
            enter(own, own.step + 1);
        } else if (channel_at(site).operators.empty()) {
            own.happenings.push_back({site, label & bits_below(kOutcomeBits), 1});
            own.site = site + 1;
        } else {
            run_gates(own, circuit_.sites[site].gate, own_depth);
            own.jump_site = site;
        }
    });
}

template <class Real>
void Walker<Real>::draw_jumps(Path& path, std::span<Shot>& shots, std::size_t depth) {
    const std::size_t number = *path.jump_site;
    const Site& site = circuit_.sites[number];
    const std::vector<double> weights =
        weights_of(circuit_.channels[site.channel], site.targets, states_[depth]->on_host(), path.live, team_);
    for (Shot& shot : shots) {
        const double draw = next_event(circuit_, circuit_.steps[path.step], path.site, dice(path, shot)).draw;
        shot.label = operator_at(weights, draw, kNoiseWeight<Real>);
    }
    part(path, shots, depth, [&](Path& own, std::uint64_t outcome, std::size_t) {
        own.happenings.push_back({number, outcome, 1 / std::sqrt(weights[outcome])});
        own.gate += site.has_gate;
        own.site = number + 1;
        own.jump_site.reset();
        if (site.clbit >= 0) set_clbit(own.memory, site.clbit, outcome);
    });
}

template <class Real>
void Walker<Real>::misread(Path& path, std::span<Shot>& shots, std::size_t depth) {
    const Misreading& misreading = circuit_.steps[path.step].misreading;
    const Mask value = misreading.value_in(path.memory);
    for (Shot& shot : shots) shot.label = misreading.reading(value, dice(path, shot).roll(0)[0]);
    part(path, shots, depth, [&](Path& own, std::uint64_t reading, std::size_t) {
        misreading.write(own.memory, reading);
        enter(own, own.step + 1);
    });
}

template <class Real>
void Walker<Real>::decide(Path& path) {
    const Step& step = circuit_.steps[path.step];
    std::pair key(path.step, path.memory);
    for (std::size_t i = 0; i < key.second.size(); i++) key.second[i] &= step.reads[i];
    if (decisions_.size() == kKeptDecisions) decisions_.clear();
    auto known = decisions_.find(key);
    if (known == decisions_.end()) known = decisions_.emplace(key, around_.decide(path.step, key.second, false)).first;
    const auto& [next_step, written] = known->second;
    for (std::size_t i = 0; i < written.size(); i++)
        path.memory[i] = char((path.memory[i] & ~step.writes[i]) | (written[i] & step.writes[i]));
    if (step.starts_turns && next_step == path.step + 1 && ++path.turns > around_.max_turns)
        around_.decide(path.step, key.second, true);
    enter(path, next_step);
}

template <class Real>
void Walker<Real>::enter(Path& path, std::size_t step) const {
    path.step = step;
    path.visit++;
    if (step >= circuit_.tail) return;
    path.gate = circuit_.steps[step].first_gate;
    path.site = circuit_.steps[step].first_site;
}

template <class Real>
void Walker<Real>::run_gates(Path& path, std::size_t end_gate, std::size_t depth) {
    if (path.happenings.empty() && path.gate == end_gate) return;
    const Step& segment = circuit_.steps[path.step];
    const bool is_quiet = path.happenings.empty() && path.gate == segment.first_gate && end_gate == segment.end_gate;
    const auto run = [&](Runnable<Real>& runnable) {
        states_[depth]->run(runnable, team_, buffers_);
        path.live = runnable.program().live_after;
        path.gate = end_gate;
        path.happenings.clear();
    };
    const std::pair key(path.step, path.live);
    if (const auto kept = quiet_segments_.find(key); is_quiet && kept != quiet_segments_.end())
        return run(kept->second);

    gates_.clear();
    matrices_.clear();
    std::size_t next = path.gate;
    const auto add_gates_before = [&](std::size_t end) {
        if (next < end) gates_.insert(gates_.end(), &around_.gates[next], around_.gates.data() + end);
        next = std::max(next, end);
    };
    for (const Path::Happening& happening : path.happenings) {
        add_gates_before(circuit_.sites[happening.site].gate);
        add_gates_of(happening);
    }
    add_gates_before(end_gate);
    const Precision precision = sizeof(Real) == 4 ? Precision::kSingle : Precision::kDouble;
    const bool keeps = is_quiet && kept_bytes_ < kKeptProgramBytes;
    Runnable<Real> runnable(compile(gates_, circuit_.num_qubits, path.live, precision, [&] { team_.stop_if_asked(); }),
                            keeps ? kKeptProgramBytes - kept_bytes_ : 0);
    run(runnable);
    if (!keeps) return;
    kept_bytes_ += runnable.bytes();
    quiet_segments_.emplace(key, std::move(runnable));
}

template <class Real>
void Walker<Real>::add_gates_of(const Path::Happening& happening) {
    const Site& site = circuit_.sites[happening.site];
    const Channel& channel = circuit_.channels[site.channel];
    if (channel.operators.empty()) {
        const auto [x, z] = channel.paulis[happening.outcome];
        for (const int i : Each{x}) gates_.push_back({GateKind::kX, {&site.targets[i], 1}});
        for (const int i : Each{z}) gates_.push_back({GateKind::kZ, {&site.targets[i], 1}});
        return;
    }
    std::vector<Complex>& matrix = matrices_.emplace_back(channel.operators[happening.outcome].matrix);
    for (Complex& entry : matrix) entry = entry * happening.scale;
    gates_.push_back({GateKind::kMatrix, site.targets, {}, {}, matrix});
}

template class Walker<float>;
template class Walker<double>;

}  // namespace qlockstep::trajectories
