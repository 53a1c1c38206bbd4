// Two choices keep the work small. Qubits that are still 0 are woken as late as possible, since each one asleep
// halves the state. And each pass takes the targets on which the most work can be done.
#include <algorithm>
#include <numeric>

#include "dense/compiler/cones.h"
#include "dense/compiler/stages.h"
#include "dense/compiler/step_order.h"

namespace qlockstep {
namespace {

// These bound the search for a pass and the tables that it needs, and so keep time and memory linear.
constexpr std::size_t kWindow = 2048;
constexpr std::size_t kMaxCandidates = 192;

// With its share of a table or of the moves.
double work_of(const Operation& operation) {
    if (operation.action == Action::kDiagonal) return 0;
    return 1.5 + multiply_adds(operation.action, operation.qubits, operation.controls);
}

// Sorts the operations by how many qubits must be woken first, and returns that number for each. Working backwards,
// the qubit to wake last is the one with the least work in its future.
std::vector<int> sort_by_waking(std::vector<Operation*>& operations, Mask awake) {
    Cones cones;
    std::vector<Mask> needs;
    std::array<double, kMaxQubits> future_work{};
    Mask asleep = 0;
    for (const Operation* operation : operations) {
        needs.push_back(cones.add(*operation) & ~awake);
        asleep |= needs.back();
        const double work = work_of(*operation);
        for (const int qubit : Each{work > 0 ? needs.back() : 0}) future_work[qubit] += work;
    }
    std::vector<std::size_t> earlier(operations.size());
    std::iota(earlier.begin(), earlier.end(), 0);
    std::vector<Operation*> sorted(operations.size());
    std::vector<int> levels(operations.size());
    while (!earlier.empty()) {
        int last = asleep ? lowest(asleep) : 0;
        for (const int qubit : Each{asleep}) last = future_work[qubit] <= future_work[last] ? qubit : last;
        const auto later =
            std::ranges::stable_partition(earlier, [&](std::size_t i) { return asleep && !(needs[i] & bit(last)); });
        for (auto i = later.begin(); i != later.end(); ++i) {
            sorted[i - earlier.begin()] = operations[*i];
            levels[i - earlier.begin()] = count(asleep);
            const double work = work_of(*operations[*i]);
            for (const int qubit : Each{work > 0 ? needs[*i] : 0}) future_work[qubit] -= work;
        }
        earlier.erase(later.begin(), later.end());
        asleep &= ~bit(last);
    }
    operations = std::move(sorted);
    return levels;
}

// The work that a pass can do if it targets all of `qubits`.
struct Candidate {
    Mask qubits;
    double work;
};

double work_within(const std::vector<Candidate>& candidates, Mask qubits) {
    double work = 0;
    for (const Candidate& candidate : candidates) work += within(candidate.qubits, qubits) ? candidate.work : 0;
    return work;
}

// Adds the candidates that bring the most work for each further qubit, while they fit.
Candidate grow(std::vector<Candidate> candidates, Mask chosen, int width) {
    double work = 0;
    while (true) {
        work += work_within(candidates, chosen);
        std::erase_if(candidates,
                      [&](Candidate c) { return within(c.qubits, chosen) || count(c.qubits | chosen) > width; });
        if (candidates.empty()) return {chosen, work};
        Candidate best{0, 0};
        for (const Candidate& candidate : candidates) {
            const double gain = work_within(candidates, chosen | candidate.qubits) / count(candidate.qubits & ~chosen);
            if (gain > best.work) best = {candidate.qubits, gain};
        }
        chosen |= best.qubits;
    }
}

class Scheduler {
  public:
    Scheduler(Operations& operations, Program& program)
        : program_(program),
          order_(program),
          width_(pass_width(program.precision)),
          contiguous_(contiguous_qubits(program.precision)) {
        for (Operation& operation : operations) queue_.push_back(&operation);
        levels_ = sort_by_waking(queue_, program.live_after | contiguous_);
    }

    void run() {
        while (next_ < queue_.size() || !window_.empty()) {
            fill_window();
            const Candidate choice = choose_targets();
            const bool may_wake = next_ < queue_.size() && levels_[next_] > level_;
            // Work that would not pay for a pass is cheaper to do in the next, on a state of twice the size.
            if (may_wake && window_.size() < kWindow &&
                (choice.work < kPassCost || level_ + count(contiguous_) < width_)) {
                level_ = levels_[next_];
            } else {
                emit_pass(choice.qubits);
            }
        }
        order_.finish();
    }

  private:
    void fill_window() {
        while (next_ < queue_.size() && levels_[next_] <= level_ && window_.size() < kWindow) {
            window_.push_back(queue_[next_++]);
        }
    }

    Candidate choose_targets() const {
        Candidate everything{contiguous_, 0};
        for (const Operation* operation : window_) {
            everything = {everything.qubits | operation->targets(), everything.work + work_of(*operation)};
        }
        if (count(everything.qubits) <= width_) return everything;
        const std::vector<Candidate> candidates = list_candidates(everything.qubits);
        if (candidates.empty()) {
            const Operation* wide = *std::ranges::find_if(window_, &Operation::targets);
            return {contiguous_ | wide->targets(), work_of(*wide)};
        }
        // A wider search pays once a pass takes milliseconds.
        const std::size_t starts = std::clamp(4 * (count(program_.live_after | everything.qubits) - 21), 0, 32);
        Candidate best = grow(candidates, contiguous_, width_);
        for (std::size_t start = 0; start < std::min(starts, candidates.size()); start++) {
            const Mask seed = candidates[start * candidates.size() / std::min(starts, candidates.size())].qubits;
            const Candidate other = grow(candidates, seed, width_);
            if (other.work > best.work) best = other;
        }
        return best;
    }

    std::vector<Candidate> list_candidates(Mask reachable) const {
        std::vector<Candidate> candidates;
        Cones cones;
        for (const Operation* operation : window_) {
            const Mask qubits = cones.add(*operation) | contiguous_;
            if (!operation->targets()) continue;
            if (count(qubits) > width_) {
                if (!(reachable &= ~operation->targets())) break;
                continue;
            }
            const auto same = std::ranges::find(candidates, qubits, &Candidate::qubits);
            if (same != candidates.end()) {
                same->work += work_of(*operation);
            } else if (candidates.size() < kMaxCandidates) {
                candidates.push_back({qubits, work_of(*operation)});
            }
        }
        return candidates;
    }

    void emit_pass(Mask targets) {
        Cones cones;
        std::vector<Operation*> chosen, rest;
        for (Operation* operation : window_)
            (within(cones.add(*operation), targets) ? chosen : rest).push_back(operation);
        window_ = std::move(rest);
        order_.add_pass(chosen, window_.empty() && next_ == queue_.size());
    }

    Program& program_;
    StepOrder order_;
    const int width_;
    const Mask contiguous_;
    std::vector<Operation*> queue_, window_;
    std::vector<int> levels_;
    std::size_t next_ = 0;
    int level_ = 0;
};

}  // namespace

void schedule(Operations operations, Program& program) { Scheduler(operations, program).run(); }

}  // namespace qlockstep
