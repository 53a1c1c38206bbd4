// Visits the instructions of a circuit with every turn of its loops, in either direction.
#pragma once

#include <vector>

#include "frames/compiler/program.h"

namespace qlockstep::frames {

struct Located {
    Instruction instruction;
    Targets targets;
    std::span<const double> arguments;
    Bits64 results = 0;       // that it records
    std::size_t partner = 0;  // the other end of a loop
    bool is_idle = true;      // a loop in which nothing happens, however often it turns
};

class Unrolled {
  public:
    explicit Unrolled(const Circuit& circuit) {
        Targets targets = circuit.targets;
        std::span<const double> arguments = circuit.arguments;
        std::vector<std::size_t> open;
        for (const Instruction& instruction : circuit.instructions) {
            Located it{instruction, take(targets, instruction.targets), take(arguments, instruction.arguments)};
            const Action action = instruction.action;
            if (action == Action::kMeasure || action == Action::kMeasureAndReset || action == Action::kHeraldedNoise) {
                for (const unsigned target : it.targets) it.results += !(target & kJoinsNext);
            }
            if (action == Action::kRepeat) {
                open.push_back(list_.size());
            } else if (action == Action::kEnd) {
                if (open.empty()) throw std::invalid_argument("a loop ends after it begins");
                Located& start = list_[it.partner = open.back()];
                start.partner = list_.size();
                it.instruction.detail = start.instruction.detail;
                it.is_idle = start.is_idle;
                open.pop_back();
            } else if (!it.targets.empty() || action >= Action::kCorrelatedError) {
                for (const std::size_t loop : open) list_[loop].is_idle = false;
            }
            list_.push_back(it);
        }
        if (!open.empty()) throw std::invalid_argument("every loop ends");
    }

    template <class Visit>
    void forwards(Visit visit) const {
        walk<1>(0, list_.size(), visit);
    }

    template <class Visit>
    void backwards(Visit visit) const {
        walk<-1>(list_.size() - 1, std::size_t(-1), visit);
    }

  private:
    template <int kStep, class Visit>
    void walk(std::size_t first, std::size_t end, Visit& visit) const {
        for (std::size_t place = first; place != end; place += kStep) {
            const Located& it = list_[place];
            if (it.instruction.action < Action::kRepeat) {
                visit(it);
                continue;
            }
            for (Bits64 turn = 0; !it.is_idle && turn < it.instruction.detail; turn++) {
                walk<kStep>(place + kStep, it.partner, visit);
            }
            place = it.partner;
        }
    }

    std::vector<Located> list_;
};

}  // namespace qlockstep::frames
