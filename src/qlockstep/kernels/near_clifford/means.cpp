#include "near_clifford/means.h"

#include <map>

namespace qlockstep::near_clifford {

Means::Means(const Trace& trace, bool noisy, const Poll& poll)
    : sites_(trace.sites), tableau_(trace.tableau), words_((tableau_.qubits.size() + 63) / 64) {
    if (noisy && !sites_->sites.empty()) {
        negated_by_.resize(tableau_.columns);
        for (unsigned effect = 0; effect < sites_->effects.size(); effect++) {
            for (const unsigned column : sites_->effects[effect]) negated_by_[column].push_back(effect);
        }
    }
    const unsigned rotations = trace.rotations();
    require_table_room(rotations * (16.0 * double(words_) + (negated_by_.empty() ? 0 : rotations / 8.0)));
    Dormant dormant(tableau_);
    for (unsigned qubit = 0; qubit < tableau_.qubits.size(); qubit++) dormant.add(qubit);
    for (unsigned column = 0; column < rotations; column++, poll()) {
        rotations_.push_back({.woken = dormant.take_flipped_by(column)});
    }
    never_woken_ = dormant.members();

    // Two terms that can both reach the start differ by rotations whose X parts cancel. Without noise they merge
    // unless their Z parts differ.
    Basis axes(128 * words_);
    unsigned woken = 0, rank = 0;
    for (unsigned column = 0; column < rotations; column++, poll()) {
        Rotation& rotation = rotations_[column];
        rotation.axis = term_of(column);
        rotation.turn = phase(tableau_.signs[column] ? -trace.angles[column] : trace.angles[column]);
        woken += rotation.woken >= 0;
        Row axis;
        axis.words.assign(rotation.axis.begin(), rotation.axis.begin() + 2 * words_);
        rank += axes.add(std::move(axis));
    }
    term_bits_ = negated_by_.empty() ? std::min(rotations - woken, rank) : rotations - woken;
}

Means::Term Means::term_of(unsigned column) const {
    Term term = tableau_.part_of(column, &Tableau::Qubit::x).words;
    for (const Bits64 word : tableau_.part_of(column, &Tableau::Qubit::z).words) term.push_back(word);
    if (negated_by_.empty()) return term;
    term.resize(2 * words_ + (rotations_.size() + 63) / 64);
    if (column < rotations_.size()) term[2 * words_ + column / 64] = 1ull << column % 64;
    return term;
}

double Means::damping(const Term& term, unsigned column) const {
    if (negated_by_.empty()) return 1;
    std::vector<char> negates(sites_->effects.size());
    for (const unsigned effect : negated_by_[column]) negates[effect] ^= 1;
    for (unsigned rotation = 0; rotation < rotations_.size(); rotation++) {
        if (!(term[2 * words_ + rotation / 64] >> rotation % 64 & 1)) continue;
        for (const unsigned effect : negated_by_[rotation]) negates[effect] ^= 1;
    }
    double product = 1;
    for (const frames::Site& site : sites_->sites) {
        double chance = 0;
        for (unsigned i = 0; i < site.outcomes; i++) {
            chance += sites_->probabilities[site.first_probability + i] *
                      negates[sites_->effect_numbers[site.first_effect + i]];
        }
        product *= 1 - 2 * chance;
    }
    return product;
}

std::optional<double> Means::of(unsigned output, double most_steps, const Poll& poll) const {
    const unsigned column = unsigned(rotations_.size()) + output;
    for (const unsigned qubit : never_woken_) {
        if (tableau_.qubits[qubit].x[column]) return 0.0;
    }
    const auto crossings = [&](const Term& z_of, const Term& x_of) {
        int count = 0;
        for (std::size_t i = 0; i < words_; i++) count += std::popcount(z_of[words_ + i] & x_of[i]);
        return count;
    };
    std::map<Term, double> terms{{term_of(column), tableau_.signs[column] ? -1.0 : 1.0}};
    std::vector<std::pair<Term, double>> products;
    double steps = 0;
    for (auto rotation = rotations_.rbegin(); rotation != rotations_.rend() && !terms.empty(); ++rotation) {
        if ((steps += double(terms.size())) > most_steps) return std::nullopt;
        if (terms.size() > 64) poll();
        const Term& axis = rotation->axis;
        for (auto& [term, weight] : terms) {
            if ((crossings(term, axis) + crossings(axis, term)) % 2 == 0) continue;
            Term product = term;
            for (std::size_t i = 0; i < product.size(); i++) product[i] ^= axis[i];
            // The new term is -i times the old one times the axis.
            const int powers_of_i = 3 + crossings(term, term) + crossings(axis, axis) + 2 * crossings(term, axis) -
                                    crossings(product, product);
            products.emplace_back(std::move(product), (powers_of_i & 2 ? -weight : weight) * rotation->turn.im);
            weight *= rotation->turn.re;
        }
        for (auto& [term, weight] : products) terms[std::move(term)] += weight;
        products.clear();
        if (const int qubit = rotation->woken; qubit >= 0) {
            std::erase_if(terms, [&](const auto& entry) { return entry.first[qubit / 64] >> qubit % 64 & 1; });
        }
    }
    double mean = 0;
    for (const auto& [term, weight] : terms) {
        mean += weight * damping(term, column);
        poll();
    }
    return mean;
}

}  // namespace qlockstep::near_clifford
