#include "frames/faults/sites.h"

#include <algorithm>
#include <stdexcept>

namespace qlockstep::frames {

void cancel_pairs(std::vector<unsigned>& numbers) {
    std::ranges::sort(numbers);
    std::size_t kept = 0;
    for (const unsigned number : numbers) {
        if (kept && numbers[kept - 1] == number) {
            kept--;
        } else {
            numbers[kept++] = number;
        }
    }
    numbers.resize(kept);
}

Sites sites_of_errors(std::span<const double> probabilities, std::span<const unsigned> starts,
                      std::span<const unsigned> columns, unsigned detectors, unsigned observables) {
    const bool is_sound = starts.size() == probabilities.size() + 1 && std::ranges::is_sorted(starts) &&
                          starts.back() == columns.size() &&
                          std::ranges::all_of(columns, [&](unsigned it) { return it < detectors + observables; });
    if (!is_sound) throw std::invalid_argument("each error has a list of outputs");
    Sites sites{detectors, observables, {}, {probabilities.begin(), probabilities.end()}};
    std::vector<unsigned> effect;
    for (unsigned error = 0; error < probabilities.size(); error++) {
        sites.sites.push_back({error, error, 1});
        sites.effect_numbers.push_back(error);
        effect.assign(columns.begin() + starts[error], columns.begin() + starts[error + 1]);
        cancel_pairs(effect);
        sites.effects.add(effect);
    }
    return sites;
}

double total_probability(std::span<const double> law) {
    double total = 0;
    for (const double probability : law) total += probability;
    // Shares of 1, such as fifteen fifteenths, can miss it by rounding.
    return law.size() > 1 && total > 1 - 0x1p-49 ? 1 : total;
}

std::vector<double> fault_count_probabilities(const Sites& sites, const Poll& poll) {
    // The factor keeps all that matters for 1e-300 far from the numbers at which the window ends.
    constexpr double kScale = 0x1p200, kNegligible = 0x1p-900;
    std::vector<double> chances(sites.sites.size() + 1);
    chances[0] = kScale;
    std::size_t low = 0, high = 0, seen = 0;
    for (const Site& site : sites.sites) {
        if (++seen % 1024 == 0) poll();
        const double yes = total_probability(sites.law(site)), no = 1 - yes;
        for (std::size_t k = ++high; k > low; k--) chances[k] = chances[k] * no + chances[k - 1] * yes;
        chances[low] *= no;
        while (chances[high] < kNegligible) chances[high--] = 0;
        while (chances[low] < kNegligible) chances[low++] = 0;
    }
    for (double& chance : chances) chance = chance < 1e-300 * kScale ? 0 : chance / kScale;
    return chances;
}

}  // namespace qlockstep::frames
