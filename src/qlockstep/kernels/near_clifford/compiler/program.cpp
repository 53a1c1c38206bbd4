#include "near_clifford/compiler/program.h"

#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "dense/compiler/complex.h"
#include "near_clifford/compiler/lower.h"
#include "near_clifford/compiler/order.h"
#include "near_clifford/cpu/logarithm.h"

namespace qlockstep::near_clifford {
namespace {

// A law's draws in a block are numbered in 32 bits.
constexpr unsigned kMostSitesOfLaw = 1 << 20;

// The trace's columns in the order that they run in, and what that order comes to.
struct Schedule {
    Order columns;
    unsigned rotations;
    Lowered lowered;
};

Schedule cheapest_schedule(const Trace& trace, const Poll& poll) {
    Order columns = rotations_that_matter(trace, poll);
    const unsigned rotations = unsigned(columns.size());
    for (unsigned column = trace.rotations(); column < trace.tableau.columns; column++) columns.push_back(column);
    const Tableau tableau = trace.tableau.with_columns(columns);
    Schedule best{columns, rotations, *lower(tableau, rotations, std::numeric_limits<double>::infinity(), poll)};
    if (best.lowered.peak <= 1) return best;
    for (Order& order : other_orders(tableau, rotations, poll)) {
        order.resize(columns.size());
        std::iota(order.begin() + rotations, order.end(), rotations);
        std::optional<Lowered> lowered = lower(tableau.with_columns(order), rotations, best.lowered.cost, poll);
        if (!lowered) continue;
        for (unsigned& column : order) column = columns[column];
        best = {std::move(order), rotations, std::move(*lowered)};
    }
    return best;
}

// Those of the faults, the outcomes and the coins, by the schedule's columns. None negates a rotation that wakes a
// qubit, so that shots which differ by a Pauli alone have the same signs.
frames::Lists all_effects(const Trace& trace, const Schedule& schedule, const Poll& poll) {
    const Lowered& lowered = schedule.lowered;
    Row is_used(schedule.columns.size());
    for (const Event& event : lowered.events) {
        if (!event.is_measurement) is_used.set(event.column);
    }
    frames::Lists effects;
    std::vector<unsigned> listed;
    const auto add = [&](Row effect) {
        for (const auto& [column, gauge] : lowered.gauges) {
            if (effect[column]) effect ^= gauge;
        }
        listed.clear();
        effect.for_each([&](unsigned column) {
            if (column >= schedule.rotations || is_used[column]) listed.push_back(column);
        });
        effects.add(listed);
        require_table_room(12 * double(effects.items.size()));
        poll();
    };
    std::vector<int> places(trace.tableau.columns, -1);
    for (std::size_t place = 0; place < schedule.columns.size(); place++) places[schedule.columns[place]] = int(place);
    for (std::size_t number = 0; number < trace.sites->effects.size(); number++) {
        Row effect(schedule.columns.size());
        for (const unsigned column : trace.sites->effects[number]) {
            if (places[column] >= 0) effect.set(places[column]);
        }
        add(std::move(effect));
    }
    std::ranges::for_each(lowered.outcomes, add);
    std::ranges::for_each(lowered.coins, add);
    return effects;
}

// Rotations that are always negated together share a bit.
std::vector<unsigned> sign_bits(const frames::Lists& effects, unsigned rotations) {
    struct Group {
        unsigned split_by = ~0u, split_into = 0;
    };
    std::vector<Group> groups(1);
    std::vector<unsigned> bits(rotations);
    for (unsigned effect = 0; effect < effects.size(); effect++) {
        for (const unsigned column : effects[effect]) {
            if (column >= rotations) break;
            if (groups[bits[column]].split_by != effect) {
                groups[bits[column]] = {effect, unsigned(groups.size())};
                groups.emplace_back();
            }
            bits[column] = groups[bits[column]].split_into;
        }
    }
    std::map<unsigned, unsigned> numbers;
    for (unsigned& bit : bits) bit = numbers.try_emplace(bit, unsigned(numbers.size())).first->second;
    return bits;
}

void write_effects(const frames::Lists& effects, const std::vector<unsigned>& bits, Program& program) {
    const bool is_short = program.shot_words() <= Program::kMostShortWords;
    Row words(64 * std::size_t(program.shot_words()));
    for (std::size_t effect = 0; effect < effects.size(); effect++) {
        words.clear();
        for (const unsigned column : effects[effect]) {
            words.set(column < bits.size() ? bits[column] : 64 * program.sign_words + (column - bits.size()));
        }
        for (unsigned word = 0; word < words.words.size(); word++) {
            if (words.words[word]) program.pieces.push_back({words.words[word], word});
            if (is_short) program.short_effects.push_back(words.words[word]);
        }
        program.effect_starts.push_back(unsigned(program.pieces.size()));
    }
}

class OperationWriter {
  public:
    OperationWriter(const Trace& trace, const Schedule& schedule, const std::vector<unsigned>& bits, Program& program)
        : trace_(trace), schedule_(schedule), bits_(bits), program_(program) {}

    void write() {
        for (const Event& event : schedule_.lowered.events) {
            if (!event.is_measurement && !event.x) {
                const auto [entry, is_new] = places_.try_emplace(event.z, diagonals_.size());
                if (is_new) diagonals_.push_back({event.z});
                add_factor(diagonals_[entry->second].factors, event, false);
                continue;
            }
            const bool has_phases = !diagonals_.empty();
            while (!diagonals_.empty()) write_table();
            places_.clear();
            if (event.is_measurement) {
                write_measurement(event, has_phases);
                continue;
            }
            // Each Y brings a factor i, and the loops know only whether their number is odd.
            Factors factors;
            add_factor(factors, event, std::popcount(event.x & event.z) & 2);
            const unsigned turn = unsigned(program_.turns.size());
            add_turn(factors, 0);
            add({Kind::kRotate, width_, event.x, event.z, turn, turn + 1}, 1);
        }
    }

  private:
    // By sign bit.
    using Factors = std::map<unsigned, Complex>;
    struct Diagonal {
        Bits64 z;
        Factors factors;
    };

    void add(const Operation& operation, int passes) {
        program_.operations.push_back(operation);
        program_.work += std::ldexp(passes, int(operation.width));
    }

    void add_factor(Factors& factors, const Event& event, bool is_negated) const {
        const double angle = trace_.angles[schedule_.columns[event.column]];
        Complex& factor = factors.try_emplace(bits_[event.column], Complex{1, 0}).first->second;
        factor = factor * phase(angle / (event.is_negated != is_negated ? -2 : 2));
    }

    void add_turn(const Factors& factors, unsigned mask) {
        const unsigned first = unsigned(program_.factors.size());
        for (const auto& [bit, factor] : factors) program_.factors.push_back({factor.re, factor.im, bit});
        program_.turns.push_back({first, unsigned(program_.factors.size()), mask});
    }

    void write_measurement(const Event& event, bool has_phases) {
        program_.measurements++;
        if (!has_phases) add({Kind::kPhases, width_}, 1);
        Operation& operation = program_.operations.back();
        const Operation phases = operation;
        const auto change_of = [&](Bits64 flipped) {
            unsigned char change = 0;
            for (unsigned bit = 0; bit < width_; bit++) {
                if (flipped >> bit & 1) change ^= phases.strides[bit] ^ (bit ? phases.strides[bit - 1] : 0);
            }
            return change;
        };
        const Bits64 pivot = std::bit_floor(event.x ? event.x : event.z);
        operation.kind = Kind::kMeasure, operation.x = event.x, operation.z = event.z;
        operation.partner = change_of(event.x ? event.x : pivot);
        for (unsigned bit = 0; bit < width_; bit++) {
            const Bits64 flipped = (2ull << bit) - 1;
            operation.strides[bit] = change_of(flipped + (flipped & (0 - pivot)));
        }
        program_.work += std::ldexp(1, int(width_--));
    }

    // Takes as many of the diagonal rotations as a few parities of the index decide.
    void write_table() {
        unsigned final_width = width_;
        for (const Diagonal& it : diagonals_) final_width = std::max(final_width, unsigned(std::bit_width(it.z)));
        const std::size_t most_bits = std::clamp<int>(int(final_width) - 2, 3, kMaxTableBits);
        Operation operation{Kind::kPhases, width_, 0, 0, unsigned(program_.turns.size())};
        // Entry m is the product of the parities in m.
        std::vector<Bits64> products{0};
        std::vector<Diagonal> left;
        for (Diagonal& it : diagonals_) {
            const unsigned mask = unsigned(std::ranges::find(products, it.z) - products.begin());
            if (mask >> most_bits) {
                left.push_back(std::move(it));
                continue;
            }
            if (mask == products.size()) {
                for (unsigned i = 0; i < mask; i++) products.push_back(products[i] ^ it.z);
                for (unsigned bit = 0; bit < kMaxWidth; bit++) {
                    if (std::popcount(it.z << (63 - bit)) % 2) operation.strides[bit] |= mask;
                }
            }
            operation.width = std::max(operation.width, unsigned(std::bit_width(it.z)));
            add_turn(it.factors, mask);
        }
        operation.end_turn = unsigned(program_.turns.size());
        width_ = operation.width;
        add(operation, 1);
        diagonals_ = std::move(left);
    }

    const Trace& trace_;
    const Schedule& schedule_;
    const std::vector<unsigned>& bits_;
    Program& program_;
    unsigned width_ = 0;
    std::vector<Diagonal> diagonals_;
    std::map<Bits64, std::size_t> places_;
};

Law law_of(std::span<const double> probabilities, bool is_noise) {
    const double total = std::min(1.0, frames::total_probability(probabilities));
    // The trials between two hits are the whole part of an exponential variate of mean -1 / log(1 - p).
    const double rate = total < 0.25 ? log_of_ratio(total / (2 - total)) : total < 1 ? -logarithm(1 - total) : 0;
    Law law{total, total < 1 ? 1 / std::max(rate, 1e-300) : 0, is_noise, true};
    double sum = 0, last = 0;
    for (const double probability : probabilities) {
        if (!(probability > 0)) continue;
        if (last > 0) law.thresholds.push_back(Bits64(std::min(sum / total, 1 - 0x1p-53) * 0x1p64));
        law.is_even &= last == 0 || last == probability;
        sum += last = probability;
    }
    return law;
}

void write_laws(const frames::Sites& sites, const frames::Lists& effects, std::size_t coins, Program& program) {
    std::map<std::size_t, std::size_t> open_laws;
    const auto add = [&](std::size_t name, std::span<const double> probabilities, std::span<const unsigned> numbers) {
        if (std::ranges::all_of(numbers, [&](unsigned number) { return effects[number].empty(); })) return;
        const auto [entry, is_new] = open_laws.try_emplace(name);
        if (is_new || program.laws[entry->second].sites == kMostSitesOfLaw) {
            entry->second = program.laws.size();
            program.laws.push_back(law_of(probabilities, name < sites.probabilities.size()));
        }
        Law& law = program.laws[entry->second];
        for (std::size_t outcome = 0; outcome < numbers.size(); outcome++) {
            if (probabilities[outcome] > 0) law.effects.push_back(numbers[outcome]);
        }
        law.sites++;
        program.hits += law.probability;
    };
    for (const frames::Site& site : sites.sites) {
        const auto numbers = std::span(sites.effect_numbers).subspan(site.first_effect, site.outcomes);
        add(site.first_probability, sites.law(site), numbers);
    }
    const double half = 0.5;
    for (unsigned coin = unsigned(effects.size() - coins); coin < effects.size(); coin++) {
        add(sites.probabilities.size(), {&half, 1}, {&coin, 1});
    }
}

void describe_outputs(const Schedule& schedule, const frames::Lists& effects, Program& program) {
    program.constants = program.has_coin = Row(program.outputs);
    program.settled_after.resize(program.outputs);
    for (unsigned output = 0; output < program.outputs; output++) {
        if (schedule.lowered.signs[schedule.rotations + output]) program.constants.set(output);
    }
    const std::size_t first_outcome = program.sites->effects.size();
    for (unsigned number = 0; first_outcome + number < effects.size(); number++) {
        for (const unsigned column : effects[first_outcome + number]) {
            if (column < schedule.rotations) continue;
            if (number < program.measurements) {
                program.settled_after[column - schedule.rotations] = number + 1;
            } else {
                program.has_coin.set(column - schedule.rotations);
            }
        }
    }
}

}  // namespace

Program compile(const Trace& trace, const Poll& poll) {
    const Schedule schedule = cheapest_schedule(trace, poll);
    const Lowered& lowered = schedule.lowered;
    Program program{lowered.peak, lowered.peak ? schedule.columns[lowered.peak_column] : 0, lowered.is_whole};
    if (program.peak > kMaxWidth) return program;

    const frames::Lists effects = all_effects(trace, schedule, poll);
    const std::vector<unsigned> bits = sign_bits(effects, schedule.rotations);
    program.sites = trace.sites;
    program.outputs = trace.outputs();
    program.observables = trace.observables;
    program.sign_words = lowered.peak ? std::ranges::max(bits) / 64 + 1 : 0;
    program.output_words = (program.outputs + 63) / 64;
    write_effects(effects, bits, program);
    OperationWriter(trace, schedule, bits, program).write();
    write_laws(*trace.sites, effects, lowered.coins.size(), program);
    describe_outputs(schedule, effects, program);
    return program;
}

}  // namespace qlockstep::near_clifford
