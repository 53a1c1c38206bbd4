// Each function undoes its namesake in compiler/lower.cpp.
#include "frames/faults/trace.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <unordered_map>

#include "frames/faults/unrolled.h"

namespace qlockstep::frames {
namespace {

// Ascending numbers of outputs.
using Outputs = std::vector<unsigned>;

constexpr Bits64 kWorkBetweenPolls = 1 << 18;

struct OverBudget {};

// Numbers the distinct effects. The empty one is 0.
class EffectNumbers {
  public:
    explicit EffectNumbers(Lists& effects) : effects_(effects), slots_(1024) { effects_.add({}); }

    unsigned operator()(const Outputs& effect) {
        if (effect.empty()) return 0;
        Bits64 mixed = 0;
        for (const unsigned output : effect) mixed = (std::rotl(mixed, 23) ^ output) * 0x9E3779B97F4A7C15;
        const unsigned hash = unsigned(mixed >> 32);
        std::size_t place = hash & (slots_.size() - 1);
        for (; slots_[place].number; place = (place + 1) & (slots_.size() - 1)) {
            const Slot slot = slots_[place];
            if (slot.hash == hash && std::ranges::equal(effects_[slot.number], effect)) return slot.number;
        }
        const unsigned number = unsigned(effects_.size());
        slots_[place] = {hash, number};
        effects_.add(effect);
        if (2 * effects_.size() > slots_.size()) grow();
        return number;
    }

  private:
    struct Slot {
        unsigned hash, number;
    };

    void grow() {
        for (const Slot slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
            if (!slot.number) continue;
            std::size_t place = slot.hash & (slots_.size() - 1);
            while (slots_[place].number) place = (place + 1) & (slots_.size() - 1);
            slots_[place] = slot;
        }
    }

    Lists& effects_;
    std::vector<Slot> slots_;
};

class Tracer {
  public:
    Tracer(const Circuit& circuit, bool with_noise, Bits64 budget, const Poll& poll, Trace& trace)
        : circuit_(circuit),
          with_noise_(with_noise),
          budget_(budget),
          poll_(poll),
          trace_(trace),
          sites_(trace.sites),
          numbers_(trace.sites.effects),
          frames_(2 * std::size_t(circuit.qubits)) {}

    void run() {
        const Unrolled unrolled(circuit_);
        unrolled.forwards([&](const Located& it) {
            spend(1 + it.targets.size());
            results_ += it.results;
            detectors_ += it.instruction.action == Action::kDetector;
        });
        sites_.detectors = detectors_;
        sites_.observables = circuit_.observables;
        unrolled.backwards([&](const Located& it) { undo(it); });
        end_chain();
        for (unsigned qubit = 0; qubit < circuit_.qubits; qubit++) require_unseen(frames_[2 * qubit + 1]);
    }

  private:
    void undo(const Located& it) {
        const Instruction& instruction = it.instruction;
        switch (instruction.action) {
            case Action::kClifford:
                return clifford(unsigned(instruction.detail), unsigned(instruction.width), it.targets);
            case Action::kMeasure:
            case Action::kMeasureAndReset:
            case Action::kReset:
                return collapse(instruction.action, it.targets, it.arguments);
            case Action::kProductPhase:
                for (Targets rest = it.targets; !rest.empty();) {
                    const Targets product = take_last_product(rest);
                    add_to_crossed(product, effect_of(product));
                }
                return;
            case Action::kFeedback:
                return feedback(it.targets[0], it.targets.subspan(1));
            case Action::kPauliNoise:
                return pauli_noise(unsigned(instruction.width), it.targets, it.arguments);
            case Action::kHeraldedNoise:
                return heralded_noise(it.targets, it.arguments);
            case Action::kCorrelatedError:
            case Action::kElseError:
                if (with_noise_) chain_.emplace_back(it.arguments[0], numbers_(effect_of(it.targets)));
                if (instruction.action == Action::kCorrelatedError) end_chain();
                return;
            case Action::kDetector:
                return parity(--detectors_, it.targets);
            default:
                return parity(sites_.detectors + unsigned(instruction.detail), it.targets);
        }
    }

    static Targets take_last_product(Targets& targets) {
        std::size_t first = targets.size() - 1;
        while (first && targets[first - 1] & kJoinsNext) first--;
        return std::exchange(targets, targets.first(first)).subspan(first);
    }

    void spend(Bits64 work) {
        if ((spent_ += work) > budget_) throw OverBudget{};
        if (spent_ < next_poll_) return;
        next_poll_ = spent_ + kWorkBetweenPolls;
        poll_();
    }

    void set_to_sum(Outputs& sum, const Outputs& first, const Outputs& second) {
        spend(1 + first.size() + second.size());
        sum.clear();
        std::ranges::set_symmetric_difference(first, second, std::back_inserter(sum));
    }

    void add(Outputs& sum, const Outputs& term) {
        if (term.empty()) return;
        set_to_sum(spare_, sum, term);
        sum.swap(spare_);
    }

    // Part 0 is X, and part 1 is Z.
    Outputs& frame(unsigned target, unsigned part) { return frames_.at(2 * std::size_t(target & kValueMask) + part); }

    const Outputs& effect_of(Targets product) {
        effect_.clear();
        for (const unsigned target : product) {
            if (pauli_of(target) & kX) add(effect_, frame(target, 0));
            if (pauli_of(target) & kZ) add(effect_, frame(target, 1));
        }
        return effect_;
    }

    void add_to_crossed(Targets product, const Outputs& outputs) {
        for (const unsigned target : product) {
            if (pauli_of(target) & kZ) add(frame(target, 0), outputs);
            if (pauli_of(target) & kX) add(frame(target, 1), outputs);
        }
    }

    void require_unseen(const Outputs& coin) {
        if (!coin.empty()) trace_.random_output = std::min(trace_.random_output.value_or(coin[0]), coin[0]);
    }

    Outputs take_result() {
        auto entry = records_.extract(--results_);
        return entry ? std::move(entry.mapped()) : Outputs();
    }

    void clifford(unsigned matrix, unsigned width, Targets targets) {
        for (; !targets.empty(); targets = targets.first(targets.size() - width)) {
            const Targets qubits = targets.last(width);
            for (unsigned part = 0; part < 2 * width; part++) {
                products_[part].swap(frame(qubits[part / 2], part % 2));
            }
            for (unsigned old = 0; old < 2 * width; old++) {
                Outputs& outputs = frame(qubits[old / 2], old % 2);
                outputs.clear();
                for (unsigned part = 0; part < 2 * width; part++) {
                    if (matrix >> (4 * part + old) & 1) add(outputs, products_[part]);
                }
            }
        }
    }

    void collapse(Action action, Targets targets, std::span<const double> arguments) {
        std::optional<Site> site = action == Action::kReset ? std::nullopt : new_law(arguments);
        while (!targets.empty()) {
            const Targets product = take_last_product(targets);
            require_unseen(effect_of(product));
            if (action != Action::kMeasure) {
                const unsigned target = product[0], pauli = pauli_of(target);
                if (pauli == kY) add(frame(target, 1), frame(target, 0));
                frame(target, pauli == kX).clear();
            }
            if (action == Action::kReset) continue;
            products_[0] = take_result();
            add_to_crossed(product, products_[0]);
            if (site) add_site(*site, products_);
        }
    }

    void feedback(unsigned control, Targets product) {
        const unsigned value = control & kValueMask;
        add(control & kRecord ? records_[results_ - value] : trace_.sweeps[value], effect_of(product));
    }

    void parity(unsigned output, Targets targets) {
        effect_.assign(1, output);
        for (const unsigned target : targets) {
            if (target & kRecord) add(records_[results_ - (target & kValueMask)], effect_);
        }
        add_to_crossed(targets, effect_);
    }

    // In Stim's order I, X, Y, Z the Paulis multiply by XOR too, with X as 1 and Y as 2.
    void pauli_noise(unsigned width, Targets targets, std::span<const double> arguments) {
        std::vector<double> law(arguments.begin(), arguments.end());
        law.resize(width == 1 ? 3 : 15);
        std::optional<Site> site = new_law(law);
        if (!site) return;
        site->is_pauli_channel = true;
        products_[0].clear();
        while (!targets.empty()) {
            const Targets qubits = take(targets, width);
            for (unsigned place = 0, known = 1; place < width; place++, known *= 4) {
                const unsigned qubit = qubits[width - 1 - place];
                for (unsigned i = 0; i < known; i++) multiply(i, known, qubit);
            }
            add_site(*site, products_ + 1);
        }
    }

    void heralded_noise(Targets targets, std::span<const double> arguments) {
        const std::optional<Site> site = new_law(arguments.first(std::min<std::size_t>(arguments.size(), 4)));
        for (std::size_t i = targets.size(); i-- > 0;) {
            products_[0] = take_result();
            if (!site) continue;
            multiply(0, 1, targets[i]);
            add_site(*site, products_);
        }
    }

    // Puts a product times X, Y and Z on the qubit at three places after it, `step` apart.
    void multiply(unsigned product, unsigned step, unsigned qubit) {
        Outputs* const it = products_ + product;
        set_to_sum(it[step], it[0], frame(qubit, 0));
        set_to_sum(it[2 * step], it[step], frame(qubit, 1));
        set_to_sum(it[3 * step], it[0], frame(qubit, 1));
    }

    // A correlated error and its alternatives are one site.
    void end_chain() {
        std::vector<double> law;
        double open = 1;
        for (auto link = chain_.rbegin(); link != chain_.rend(); open *= 1 - link++->first) {
            law.push_back(open * link->first);
        }
        if (std::optional<Site> site = new_law(law)) {
            site->first_effect = unsigned(sites_.effect_numbers.size());
            for (auto link = chain_.rbegin(); link != chain_.rend(); ++link) {
                sites_.effect_numbers.push_back(link->second);
            }
            sites_.sites.push_back(*site);
        }
        chain_.clear();
    }

    std::optional<Site> new_law(std::span<const double> law) {
        if (!with_noise_ || !(total_probability(law) > 0)) return std::nullopt;
        spend(law.size());
        const Site site{unsigned(sites_.probabilities.size()), 0, unsigned(law.size())};
        sites_.probabilities.insert(sites_.probabilities.end(), law.begin(), law.end());
        return site;
    }

    void add_site(Site site, const Outputs* effects) {
        site.first_effect = unsigned(sites_.effect_numbers.size());
        for (const double probability : sites_.law(site)) {
            sites_.effect_numbers.push_back(probability > 0 ? numbers_(*effects) : 0);
            effects++;
        }
        sites_.sites.push_back(site);
    }

    const Circuit& circuit_;
    const bool with_noise_;
    const Bits64 budget_;
    const Poll& poll_;
    Trace& trace_;
    Sites& sites_;
    EffectNumbers numbers_;
    // What a flip of each part of the frame, and of each result that is still ahead of the walk, would flip.
    std::vector<Outputs> frames_;
    std::unordered_map<Bits64, Outputs> records_;
    std::vector<std::pair<double, unsigned>> chain_;
    Outputs products_[16], effect_, spare_;
    Bits64 results_ = 0, spent_ = 0, next_poll_ = 0;
    unsigned detectors_ = 0;
};

}  // namespace

Trace trace(const Circuit& circuit, bool with_noise, Bits64 budget, const Poll& poll) {
    Trace trace;
    try {
        // With no more work than this, every count fits in 32 bits.
        Tracer(circuit, with_noise, std::min<Bits64>(budget, 1ull << 31), poll, trace).run();
    } catch (const OverBudget&) {
        return {.is_complete = false};
    }
    return trace;
}

}  // namespace qlockstep::frames
