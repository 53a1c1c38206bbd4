#include "mps/operator.h"

#include <algorithm>
#include <numeric>

#include "mps/algebra/split.h"

namespace qlockstep::mps {
namespace {

// Above what rounding leaves in a product of some hundred gates, which would otherwise double the links.
constexpr Cuts kOfOperator{.rounding = 1e-28};

// The entries with a digit for each target, from the lowest site up. A matrix has digits in base 4: row, then column.
std::vector<Complex> by_sites(Form form, std::span<const Complex> entries, std::span<const int> order, bool less_unit) {
    const int width = int(order.size()), digit_bits = form == Form::kMatrix ? 2 : 1;
    std::vector<Complex> sorted(entries.size());
    for (std::size_t index = 0; index < sorted.size(); index++) {
        std::size_t row = 0, column = 0;
        for (int place = 0; place < width; place++) {
            column |= (index >> (digit_bits * place) & 1) << order[place];
            row |= (index >> (digit_bits * (place + 1) - 1) & 1) << order[place];
        }
        sorted[index] = entries[form == Form::kMatrix ? row << width | column : row];
        if (less_unit && row == column) sorted[index].re -= 1;
    }
    return sorted;
}

// Splits off one site after another.
Operator factored(Form form, std::span<const Complex> entries, std::span<const int> targets, bool less_unit,
                  Workers workers) {
    std::vector<int> order(targets.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int place) { return targets[place]; });
    const int digits = form == Form::kMatrix ? 4 : 2, step = form == Form::kMatrix ? 1 : form == Form::kState ? 2 : 3;
    std::vector<Complex> rest = by_sites(form, entries, order, less_unit);
    Operator cores;
    int links = 1;
    for (const int place : order) {
        const int later = int(rest.size()) / links / digits;
        Matrix own(links * digits, later);
        for (int row = 0; row < own.rows; row++) {
            for (int column = 0; column < later; column++)
                own.set(row, column, rest[(row / digits * later + column) * digits + row % digits]);
        }
        if (later > 1) {
            Factors factors = *split(std::move(own), kOfOperator, false, workers);
            own = std::move(factors.isometry);
            rest.resize(std::size_t(own.columns) * later);
            for (int index = 0; index < int(rest.size()); index++)
                rest[index] = factors.rest.get(index / later, index % later);
        }
        Core& core = cores.emplace_back(targets[place], links, own.columns);
        for (int row = 0; row < own.rows; row++) {
            for (int link = 0; link < own.columns; link++)
                core.at(row / digits, link)[row % digits * step] = own.get(row, link);
        }
        links = own.columns;
    }
    return cores;
}

void add_projector(Operator& cores, Control control) {
    const auto next = std::ranges::upper_bound(cores, control.site, {}, &Core::site);
    const int links = next == cores.end() ? 1 : next->below;
    Core& core = *cores.emplace(next, control.site, links, links);
    for (int link = 0; link < links; link++) core.at(link, link)[3 * control.value] = {1, 0};
}

// The identity takes one more link.
void add_unit(Operator& cores) {
    for (Core& core : cores) {
        Core wider(core.site, core.below + (&core != &cores.front()), core.above + (&core != &cores.back()));
        for (int lower = 0; lower < core.below; lower++) {
            for (int upper = 0; upper < core.above; upper++) wider.at(lower, upper) = core.at(lower, upper);
        }
        wider.at(wider.below - 1, wider.above - 1) = kUnit;
        core = std::move(wider);
    }
}

}  // namespace

// A controlled gate is the identity plus the controls' projectors times its difference from the identity.
Operator operator_of(Form form, std::span<const Complex> entries, std::span<const int> targets,
                     std::span<const Control> controls, Workers workers) {
    Operator cores = factored(form, entries, targets, !controls.empty(), workers);
    for (const Control control : controls) add_projector(cores, control);
    if (!controls.empty()) add_unit(cores);
    return cores;
}

}  // namespace qlockstep::mps
