#include "near_clifford/compiler/trace.h"

#include <map>

#include "frames/faults/unrolled.h"

namespace qlockstep::near_clifford {
namespace {

using frames::Action, frames::Located, frames::Targets, frames::kX, frames::kY, frames::kZ;

constexpr double kMostTableBytes = 1 << 29;
constexpr unsigned kPollEvery = 256;

// What a gate on two qubits makes of the Paulis that come after it. Bits 0 to 3 of a Pauli are X, Z, X and Z.
struct Pullback {
    unsigned images[4] = {};
    // The sign is the XOR over these sets of parts of the AND of each set.
    unsigned sign_terms = 0;

    explicit Pullback(unsigned code) {
        const auto crossings = [](unsigned z_of, unsigned x_of) { return std::popcount(z_of >> 1 & x_of & 5); };
        for (unsigned before = 1; before < 16; before++) {
            unsigned after = 0;
            int powers_of_i = crossings(before, before);
            for (unsigned part = 0; part < 4; part++) {
                if (!(before >> part & 1)) continue;
                unsigned image = 0;
                for (unsigned to = 0; to < 4; to++) image |= (code >> (4 * to + part) & 1) << to;
                const bool is_negated = code >> (frames::kSignsShift + part) & 1;
                powers_of_i += crossings(image, image) + 2 * (is_negated + crossings(after, image));
                after ^= image;
            }
            sign_terms |= unsigned((powers_of_i - crossings(after, after)) >> 1 & 1) << after;
            if (std::has_single_bit(after)) images[std::countr_zero(after)] = before;
        }
        constexpr unsigned kWithoutPart[] = {0x5555, 0x3333, 0x0F0F, 0x00FF};
        for (unsigned part = 0; part < 4; part++) sign_terms ^= (sign_terms & kWithoutPart[part]) << (1 << part);
    }

    void operator()(Bits64& sign, Bits64& x0, Bits64& z0, Bits64& x1, Bits64& z1) const {
        if (!(x0 | z0 | x1 | z1)) return;
        const Bits64 old[] = {x0, z0, x1, z1};
        Bits64 parts[4] = {};
        for (unsigned from = 0; from < 4; from++) {
            for (unsigned to = 0; to < 4; to++) parts[to] ^= images[from] >> to & 1 ? old[from] : 0;
        }
        for (unsigned terms = sign_terms; terms; terms &= terms - 1) {
            Bits64 all = ~0ull;
            for (unsigned part = 0; part < 4; part++) all &= std::countr_zero(terms) >> part & 1 ? old[part] : ~0ull;
            sign ^= all;
        }
        x0 = parts[0], z0 = parts[1], x1 = parts[2], z1 = parts[3];
    }
};

// Each qubit comes once.
struct Product {
    std::map<unsigned, unsigned> paulis;
    bool is_negated;

    explicit Product(Targets targets) : is_negated(!targets.empty() && targets.back() & frames::kNegated) {
        for (const unsigned target : targets) paulis[target & frames::kValueMask] ^= frames::pauli_of(target);
        std::erase_if(paulis, [](const auto& factor) { return !factor.second; });
    }
};

std::vector<Product> last_to_first(Targets targets) {
    std::vector<Product> products;
    while (!targets.empty()) products.emplace_back(frames::take_product(targets));
    std::ranges::reverse(products);
    return products;
}

struct Counts {
    unsigned rotations = 0, results = 0, detectors = 0;
};

class Tracer {
  public:
    Tracer(const frames::Circuit& circuit, Outputs outputs, Counts counts, unsigned columns, const Poll& poll)
        : circuit_(circuit),
          outputs_(outputs),
          poll_(poll),
          total_(counts),
          left_(counts),
          tableau_(columns, 0),
          dormant_(tableau_),
          angles_(counts.rotations),
          effect_(columns) {
        for (unsigned qubit = 0; qubit < circuit.qubits; qubit++) fresh_qubit();
        blank_ = fresh_qubit();
        sites_.detectors = columns;
        number_of(effect_);
    }

    void undo(const Located& it) {
        switch (it.instruction.action) {
            case Action::kClifford:
                return clifford(Pullback(unsigned(it.instruction.detail)), it.instruction.width, it.targets);
            case Action::kMeasure:
            case Action::kMeasureAndReset:
            case Action::kReset:
                for (const Product& product : last_to_first(it.targets)) collapse(it, product);
                return;
            case Action::kProductPhase:
                for (const Product& product : last_to_first(it.targets)) {
                    it.arguments.empty() ? quarter_turn(product) : rotation(product, it.arguments[0]);
                }
                return;
            case Action::kFeedback:
                return feedback(it.targets[0], Product(it.targets.subspan(1)));
            case Action::kPauliNoise:
                return pauli_noise(it.instruction.width, it.targets, it.arguments);
            case Action::kHeraldedNoise:
                return heralded_noise(it.targets, it.arguments);
            case Action::kCorrelatedError:
            case Action::kElseError:
                effect_.clear();
                for (const auto& [qubit, pauli] : Product(it.targets).paulis) add_fault(qubit, pauli);
                chain_.emplace_back(it.arguments[0], number_of(effect_));
                if (it.instruction.action == Action::kCorrelatedError) end_chain();
                return;
            case Action::kDetector:
                return output(--left_.detectors, it.targets);
            default:
                return output(total_.detectors + unsigned(it.instruction.detail), it.targets);
        }
    }

    Trace finish() {
        end_chain();
        for (unsigned qubit = 0; qubit < circuit_.qubits; qubit++) dormant_.add(qubit);
        Tableau kept(tableau_.columns, 0);
        kept.signs = tableau_.signs;
        for (const unsigned qubit : dormant_.members()) kept.qubits.push_back(std::move(tableau_.qubits[qubit]));
        const unsigned observables = outputs_ == Outputs::kMeasurements ? 0 : circuit_.observables;
        return {std::move(kept), std::move(angles_), observables, std::make_shared<frames::Sites>(std::move(sites_))};
    }

  private:
    void tick() {
        if (++ticks_ % kPollEvery == 0) poll_();
    }

    unsigned fresh_qubit() {
        if (spare_.empty()) {
            require_table_room(double(tableau_.qubits.size() + 1) * tableau_.columns / 4);
            tableau_.qubits.push_back({Row(tableau_.columns), Row(tableau_.columns)});
            return unsigned(tableau_.qubits.size() - 1);
        }
        const unsigned qubit = spare_.back();
        spare_.pop_back();
        return qubit;
    }

    // The walk has reached the place where the qubit starts as 0.
    void retire(unsigned qubit) {
        tick();
        if (dormant_.add(qubit)) return;
        tableau_.qubits[qubit].z.clear();
        spare_.push_back(qubit);
    }

    unsigned record(unsigned lookback) {
        const auto [entry, is_new] = records_.try_emplace(left_.results - lookback);
        return is_new ? entry->second = fresh_qubit() : entry->second;
    }

    unsigned take_latest_record() {
        const unsigned qubit = record(1);
        records_.erase(--left_.results);
        if (outputs_ == Outputs::kMeasurements) tableau_.qubits[qubit].z.flip(total_.rotations + left_.results);
        return qubit;
    }

    // It is its own inverse.
    void exchange_with_z(unsigned qubit, unsigned pauli) {
        if (pauli == kX) tableau_.h(qubit);
        if (pauli == kY) tableau_.h_yz(qubit);
    }

    // Applies Z to the other qubit where the product is -1, which is also the product where that qubit is 1.
    void link(const Product& product, unsigned other) {
        for (const auto& [qubit, pauli] : product.paulis) {
            exchange_with_z(qubit, pauli);
            tableau_.cz(qubit, other);
            exchange_with_z(qubit, pauli);
        }
    }

    void measure_onto(const Product& product, unsigned result) {
        if (product.is_negated) tableau_.signs ^= tableau_.qubits[result].z;
        tableau_.h(result);
        link(product, result);
        tableau_.h(result);
    }

    void clifford(const Pullback& gate, std::size_t width, Targets targets) {
        for (std::size_t end = targets.size(); end; end -= width) {
            tableau_.on_words(targets[end - width], width == 2 ? targets[end - 1] : blank_, gate);
            tick();
        }
    }

    void collapse(const Located& it, const Product& product) {
        if (it.instruction.action != Action::kMeasure) {
            const auto [qubit, pauli] = *product.paulis.begin();
            const unsigned fresh = fresh_qubit();
            exchange_with_z(qubit, pauli);
            std::swap(tableau_.qubits[qubit], tableau_.qubits[fresh]);
            retire(fresh);
        }
        if (it.instruction.action == Action::kReset) return;
        const unsigned result = take_latest_record();
        add_site(it.arguments, [&](unsigned) { return number_of(tableau_.qubits[result].z); });
        measure_onto(product, result);
        retire(result);
    }

    void quarter_turn(const Product& product) {
        if (product.paulis.empty()) return;
        const unsigned first = product.paulis.begin()->first;
        const auto gather = [&] {
            for (const auto& factor : product.paulis) {
                if (factor.first != first) tableau_.cx(factor.first, first);
            }
        };
        for (const auto& [qubit, pauli] : product.paulis) exchange_with_z(qubit, pauli);
        gather();
        // The way back is the inverse of S, which is S and then Z.
        tableau_.s(first);
        if (!product.is_negated) tableau_.signs ^= tableau_.qubits[first].x;
        gather();
        for (const auto& [qubit, pauli] : product.paulis) exchange_with_z(qubit, pauli);
        tick();
    }

    void begin_column(unsigned column, const Product& product) {
        for (const auto& [qubit, pauli] : product.paulis) {
            if (pauli & kX) tableau_.qubits[qubit].x.set(column);
            if (pauli & kZ) tableau_.qubits[qubit].z.set(column);
        }
        if (product.is_negated) tableau_.signs.set(column);
    }

    void rotation(const Product& product, double angle) {
        angles_[--left_.rotations] = angle;
        begin_column(left_.rotations, product);
    }

    // Sweep bits are 0.
    void feedback(unsigned control, const Product& product) {
        if (control & frames::kRecord) link(product, record(control & frames::kValueMask));
    }

    void output(unsigned number, Targets targets) {
        if (outputs_ == Outputs::kMeasurements) return;
        const unsigned column = total_.rotations + number;
        for (const unsigned target : targets) {
            if (!(target & frames::kRecord)) continue;
            const unsigned result = record(target & frames::kValueMask);
            tableau_.qubits[result].z.flip(column);
        }
        const Product product(targets);
        if (outputs_ == Outputs::kProducts) return begin_column(column, product);
        if (product.paulis.empty()) return;
        const unsigned result = fresh_qubit();
        tableau_.qubits[result].z.flip(column);
        measure_onto(product, result);
        if (tableau_.qubits[result].x.last() >= int(total_.rotations)) {
            throw Unfit("the Pauli targets of observable " + std::to_string(number - total_.detectors) +
                        " do not commute with a later detector or observable, and beside non-Clifford gates they "
                        "count as a measurement. Keep only one of the two");
        }
        retire(result);
    }

    void add_fault(unsigned qubit, unsigned pauli) {
        if (pauli & kX) effect_ ^= tableau_.qubits[qubit].z;
        if (pauli & kZ) effect_ ^= tableau_.qubits[qubit].x;
    }

    // In Stim's order, which is I, X, Y, Z.
    static unsigned pauli_at(unsigned place) { return place ^ place >> 1; }

    void pauli_noise(std::size_t width, Targets targets, std::span<const double> law) {
        while (!targets.empty()) {
            const Targets qubits = frames::take(targets, width);
            add_site(law, [&](unsigned outcome) {
                effect_.clear();
                add_fault(qubits.back(), pauli_at((outcome + 1) % 4));
                add_fault(qubits.front(), pauli_at((outcome + 1) / 4));
                return number_of(effect_);
            });
        }
    }

    void heralded_noise(Targets targets, std::span<const double> law) {
        for (std::size_t i = targets.size(); i-- > 0;) {
            const unsigned herald = take_latest_record();
            add_site(law.first(std::min<std::size_t>(law.size(), 4)), [&](unsigned outcome) {
                effect_ = tableau_.qubits[herald].z;
                add_fault(targets[i], pauli_at(outcome));
                return number_of(effect_);
            });
            retire(herald);
        }
    }

    // A correlated error and its alternatives are one site.
    void end_chain() {
        std::ranges::reverse(chain_);
        std::vector<double> law;
        for (double open = 1; const auto& link : chain_) {
            law.push_back(open * link.first);
            open *= 1 - link.first;
        }
        add_site(law, [&](unsigned outcome) { return chain_[outcome].second; });
        chain_.clear();
    }

    template <class EffectOf>
    void add_site(std::span<const double> law, EffectOf effect_of) {
        if (!(frames::total_probability(law) > 0)) return;
        std::vector<double>& probabilities = sites_.probabilities;
        const auto [entry, is_new] = laws_.try_emplace({law.begin(), law.end()}, unsigned(probabilities.size()));
        if (is_new) probabilities.insert(probabilities.end(), law.begin(), law.end());
        sites_.sites.push_back({entry->second, unsigned(sites_.effect_numbers.size()), unsigned(law.size())});
        for (unsigned i = 0; i < law.size(); i++) sites_.effect_numbers.push_back(law[i] > 0 ? effect_of(i) : 0);
        tick();
    }

    unsigned number_of(const Row& effect) {
        listed_.clear();
        effect.for_each([&](unsigned column) { listed_.push_back(column); });
        const auto [entry, is_new] = numbers_.try_emplace(listed_, unsigned(sites_.effects.size()));
        if (is_new) {
            sites_.effects.add(listed_);
            require_table_room(8 * double(sites_.effects.items.size()) + 100 * double(numbers_.size()));
        }
        return entry->second;
    }

    const frames::Circuit& circuit_;
    const Outputs outputs_;
    const Poll& poll_;
    const Counts total_;
    Counts left_;
    Tableau tableau_;
    Dormant dormant_;
    std::vector<double> angles_;
    // The second qubit of a gate on one.
    unsigned blank_ = 0, ticks_ = 0;
    std::vector<unsigned> spare_;
    // The qubits of the results that are read, and still ahead of the walk.
    std::map<unsigned, unsigned> records_;
    frames::Sites sites_;
    Row effect_;
    std::vector<unsigned> listed_;
    std::map<std::vector<unsigned>, unsigned> numbers_;
    std::map<std::vector<double>, unsigned> laws_;
    std::vector<std::pair<double, unsigned>> chain_;
};

}  // namespace

void require_table_room(double bytes) {
    if (bytes > kMostTableBytes) {
        throw Unfit("a table of its compiler would pass 512 MiB, the limit. Use fewer repetitions, qubits or outputs");
    }
}

Trace trace(const frames::Circuit& circuit, Outputs outputs, const Poll& poll) {
    const frames::Unrolled unrolled(circuit);
    Counts counts;
    unrolled.forwards([&](const Located& it) {
        counts.results += unsigned(it.results);
        counts.detectors += it.instruction.action == Action::kDetector;
        if (it.instruction.action != Action::kProductPhase || it.arguments.empty()) return;
        for (const unsigned target : it.targets) counts.rotations += !(target & frames::kJoinsNext);
    });
    const unsigned last = outputs == Outputs::kMeasurements ? counts.results : counts.detectors + circuit.observables;
    Tracer tracer(circuit, outputs, counts, counts.rotations + last, poll);
    unrolled.backwards([&](const Located& it) { tracer.undo(it); });
    return tracer.finish();
}

}  // namespace qlockstep::near_clifford
