#include "frames/reference/reference.h"

#include <algorithm>
#include <map>
#include <set>

#include "frames/reference/tableau.h"

namespace qlockstep::frames {
namespace {

// About a millisecond.
constexpr Bits64 kWordsBetweenQuestions = 1 << 20;
constexpr Bits64 kWordsPerOperation = 32;

struct Effect {
    const Instruction* instruction;
    Targets targets;
    const RowUpdate* update;
    bool ends_layer = false;
    // Products to collapse before this one begins.
    std::vector<Targets> collapsed_first = {};
};

bool are_one_layer(const Instruction& a, const Instruction& b) {
    return a.action == b.action && a.width == b.width && a.detail == b.detail;
}

// Any order of collapses gives a valid record, and this one gives Stim's. In the X and Y bases it takes a layer's
// products by ascending first qubit, where a layer of pairs ends at a qubit that comes again.
void order_collapses(std::span<Effect> layer) {
    std::vector<Targets>& products = layer.front().collapsed_first;
    const std::size_t width = layer.front().instruction->width;
    std::set<unsigned> used;
    std::size_t first = 0;
    const auto sort_part = [&] {
        std::ranges::stable_sort(std::span(products).subspan(first), {}, [](Targets it) { return it[0] & kValueMask; });
        first = products.size();
        used.clear();
    };
    for (const Effect& effect : layer) {
        for (Targets rest = effect.targets; !rest.empty();) {
            const Targets product = take(rest, width);
            const unsigned a = product.front() & kValueMask, b = product.back() & kValueMask;
            if (used.contains(a) || used.contains(b)) sort_part();
            if (width == 2) used.insert({a, b});
            products.push_back(product);
        }
    }
    sort_part();
}

class ReferenceRun {
  public:
    ReferenceRun(const Circuit& circuit, const std::function<bool()>& should_stop)
        : tableau_(circuit.qubits), should_stop_(should_stop) {
        Targets targets = circuit.targets;
        for (const Instruction& instruction : circuit.instructions)
            add(instruction, take(targets, instruction.targets));
        for (auto first = steps_.begin(), last = first; first != steps_.end(); first = ++last) {
            const Instruction& model = *first->instruction;
            if (model.action < Action::kMeasure || model.action > Action::kReset || !(model.detail & kX)) continue;
            while (!last->ends_layer && last + 1 != steps_.end() && are_one_layer(model, *last[1].instruction)) ++last;
            order_collapses({first, last + 1});
        }
    }

    std::vector<std::uint8_t> run() && {
        struct Loop {
            std::size_t first_step;
            Bits64 turns_left;
        };
        std::vector<Loop> loops;
        for (std::size_t next = 0; next < steps_.size();) {
            const Effect& step = steps_[next++];
            if (step.instruction->action == Action::kRepeat) loops.push_back({next, step.instruction->detail});
            if (step.instruction->action == Action::kEnd) {
                if (--loops.at(loops.size() - 1).turns_left) {
                    next = loops.back().first_step;
                } else {
                    loops.pop_back();
                }
            }
            for (const Targets product : step.collapsed_first) {
                if (must_stop()) return {};
                tableau_.measure(product);
            }
            for (Targets rest = step.targets; !rest.empty();) {
                if (must_stop()) return {};
                do_first_operation(step, rest);
            }
        }
        return std::move(record_);
    }

  private:
    // Leaves out what does nothing here, so that no loop turns in vain.
    void add(const Instruction& instruction, Targets targets) {
        const Action action = instruction.action;
        if (action == Action::kEnd && !steps_.empty() && steps_.back().instruction->action == Action::kRepeat) {
            return steps_.pop_back();
        }
        if (action != Action::kRepeat && action != Action::kEnd) {
            if (action > Action::kFeedback && action != Action::kHeraldedNoise) return;
            if (targets.empty()) {
                if (!steps_.empty() && !are_one_layer(instruction, *steps_.back().instruction))
                    steps_.back().ends_layer = true;
                return;
            }
        }
        const RowUpdate* update = nullptr;
        if (action == Action::kClifford)
            update = &updates_.try_emplace(instruction.detail, instruction.detail).first->second;
        steps_.push_back({&instruction, targets, update});
    }

    void do_first_operation(const Effect& step, Targets& rest) {
        const Action action = step.instruction->action;
        if (action == Action::kClifford) return tableau_.apply(*step.update, take(rest, step.instruction->width));
        if (action == Action::kFeedback) {
            const unsigned control = take(rest, 1)[0];
            const Targets product = take(rest, rest.size());
            if (control & kRecord && earlier_result(control & kValueMask)) tableau_.apply_pauli(product);
            return;
        }
        const Targets product = take_product(rest);
        if (action == Action::kHeraldedNoise) return record(false);
        if (action == Action::kProductPhase) return tableau_.apply_quarter_turn(product);
        const bool result = tableau_.measure(product);
        if (action != Action::kReset) record(result);
        if (action != Action::kMeasure && result != bool(product.back() & kNegated)) {
            const unsigned flip = (product[0] & kValueMask) | (pauli_of(product[0]) == kZ ? kX : kZ) << kPauliShift;
            tableau_.apply_pauli({&flip, 1});
        }
    }

    void record(bool result) {
        if (results_ % 8 == 0) record_.push_back(0);
        record_.back() |= result << results_++ % 8;
    }

    bool earlier_result(Bits64 lookback) const {
        const Bits64 index = results_ - lookback;
        return record_.at(index / 8) >> index % 8 & 1;
    }

    bool must_stop() {
        const Bits64 words = ++operations_ * kWordsPerOperation + tableau_.rows_handled() * tableau_.words_in_a_row();
        if (words < next_question_) return false;
        next_question_ = words + kWordsBetweenQuestions;
        return should_stop_();
    }

    Tableau tableau_;
    const std::function<bool()>& should_stop_;
    std::map<Bits64, RowUpdate> updates_;
    std::vector<Effect> steps_;
    std::vector<std::uint8_t> record_;
    Bits64 results_ = 0, operations_ = 0, next_question_ = 0;
};

}  // namespace

std::vector<std::uint8_t> reference_sample(const Circuit& circuit, const std::function<bool()>& should_stop) {
    return ReferenceRun(circuit, should_stop).run();
}

}  // namespace qlockstep::frames
