// The places at which a fault can occur, and what each fault does to the outputs.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "frames/portable/step.h"

namespace qlockstep::frames {

// Long work calls it now and then. It throws to stop the work.
using Poll = std::function<void()>;

// Lists of numbers, end to end.
struct Lists {
    std::vector<unsigned> starts{0}, items;

    std::size_t size() const { return starts.size() - 1; }
    std::span<const unsigned> operator[](std::size_t list) const {
        return std::span(items).subspan(starts[list], starts[list + 1] - starts[list]);
    }
    void add(std::span<const unsigned> list) {
        if ((items.size() + list.size()) >> 32) throw std::bad_alloc();
        items.insert(items.end(), list.begin(), list.end());
        starts.push_back(unsigned(items.size()));
    }
};

// Its outcomes exclude each other. Sites are independent.
struct Site {
    unsigned first_probability, first_effect, outcomes;
    // Whether outcome i + 1 is a Pauli, in a numbering where XOR multiplies them.
    bool is_pauli_channel = false;
};

struct Sites {
    unsigned detectors = 0, observables = 0;
    std::vector<Site> sites;
    std::vector<double> probabilities;
    std::vector<unsigned> effect_numbers;
    Lists effects;  // the outputs that each flips, the observables following the detectors

    std::span<const double> law(const Site& site) const {
        return std::span(probabilities).subspan(site.first_probability, site.outcomes);
    }
};

// Each error is a site and an effect, under its own number. An output that it lists twice is not flipped.
Sites sites_of_errors(std::span<const double> probabilities, std::span<const unsigned> starts,
                      std::span<const unsigned> columns, unsigned detectors, unsigned observables);

// The chance of any fault at the site.
double total_probability(std::span<const double> law);

// Entry k is the probability of exactly k faults, or 0 if that is below 1e-300.
std::vector<double> fault_count_probabilities(const Sites& sites, const Poll& poll);

// Sorts, and drops equal numbers in pairs.
void cancel_pairs(std::vector<unsigned>& numbers);

}  // namespace qlockstep::frames
