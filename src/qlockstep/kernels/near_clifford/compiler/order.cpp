// An output can be measured, which frees an active qubit, once the rotations that it anticommutes with are done. So an
// order is a sequence of such goals. The active qubits are about the rank of the X parts of the rotations that are
// done, less the number of independent goals that are met.
#include "near_clifford/compiler/order.h"

#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "common/philox.h"

namespace qlockstep::near_clifford {
namespace {

constexpr unsigned kMostOrdered = 4096;
constexpr double kMostGoalBits = 1 << 24, kSearchSteps = 4e7;
constexpr std::size_t kWidestBeam = 256, kOrdersFromBeam = 6;
constexpr int kThinningPasses = 4;
// A width is paid for again in the next few goals.
constexpr double kLookahead = 3;

struct Dependence {
    std::vector<Row> ancestors;  // for each rotation, all that must come before it
    std::vector<Row> goals;      // for each output, the rotations that anticommute with it

    Dependence(const Tableau& tableau, unsigned rotations, const Poll& poll)
        : ancestors(rotations, Row(rotations)), goals(tableau.columns - rotations, Row(rotations)) {
        for (unsigned rotation = 0; rotation < rotations; rotation++) {
            const Row crossed = tableau.anticommuting(rotation);
            Row& own = ancestors[rotation];
            for (unsigned earlier = rotation; earlier-- > 0;) {
                if (crossed[earlier] && !own[earlier]) (own |= ancestors[earlier]).set(earlier);
            }
            crossed.for_each([&](unsigned column) {
                if (column >= rotations) goals[column - rotations].set(rotation);
            });
            poll();
        }
    }

    Row needed_for(const Row& goal) const {
        Row needed = goal;
        goal.for_each([&](unsigned rotation) { needed |= ancestors[rotation]; });
        return needed;
    }
};

std::vector<Row> independent(const std::vector<Row>& goals, unsigned rotations) {
    Basis basis(rotations);
    std::vector<Row> kept;
    for (const Row& goal : goals) {
        if (basis.add(goal)) kept.push_back(goal);
    }
    return kept;
}

// A product of outputs is a goal too, and may need fewer rotations, as a detector does than its measurements.
std::vector<Row> thinned(std::vector<Row> goals, unsigned rotations) {
    std::ranges::stable_sort(goals, {}, &Row::weight);
    goals = independent(goals, rotations);
    if (double(goals.size()) * double(goals.size()) * (rotations / 64 + 1) * kThinningPasses > kSearchSteps) {
        return goals;
    }
    Row product;
    for (int pass = 0; pass < kThinningPasses; pass++) {
        for (Row& goal : goals) {
            for (const Row& other : goals) {
                if (&other == &goal || !goal.meets(other)) continue;
                if (((product = goal) ^= other).weight() < goal.weight()) goal = product;
            }
        }
    }
    return goals;
}

Order order_of(const std::vector<Row>& needs, const std::vector<unsigned>& goals, unsigned rotations) {
    Order order;
    Row done(rotations);
    for (const unsigned goal : goals) {
        needs[goal].for_each([&](unsigned rotation) {
            if (!done[rotation]) order.push_back(rotation);
        });
        done |= needs[goal];
    }
    return order;
}

class Beam {
  public:
    Beam(const Tableau& tableau, unsigned rotations, const std::vector<Row>& needs, const Poll& poll)
        : stride_((tableau.qubits.size() + 63) / 64), poll_(poll) {
        std::vector<Row> axes;
        for (unsigned i = 0; i < rotations; i++) axes.push_back(tableau.part_of(i, &Tableau::Qubit::x));
        Partial start{.is_met = Row(needs.size())};
        double steps = 1;
        for (const Row& need : needs) {
            Basis basis(tableau.qubits.size());
            double rank = 0;
            need.for_each([&](unsigned rotation) {
                if (!basis.add(axes[rotation])) return;
                start.axes.insert(start.axes.end(), axes[rotation].words.begin(), axes[rotation].words.end());
                rank++;
            });
            starts_.push_back(start.axes.size());
            steps += double(needs.size()) * (8 + rank * rank * double(stride_));
            if (steps > kSearchSteps) return;
        }
        width_ = std::min(kWidestBeam, std::size_t(kSearchSteps / steps));
        partials_.push_back(std::move(start));
    }

    // Sequences of all the goals, the best first. There are none if a search would take too long.
    std::vector<std::vector<unsigned>> search() {
        for (std::size_t met = 0; met + 1 < starts_.size(); met++) advance();
        std::vector<std::vector<unsigned>> found;
        for (Partial& partial : partials_) found.push_back(std::move(partial.goals));
        return found;
    }

  private:
    struct Partial {
        // For each goal, X parts that span those it needs, less what is done.
        std::vector<Bits64> axes;
        Row is_met;
        std::vector<unsigned> goals;
        Bits64 name = 0;
        int active = 0;
        double cost = 0;
    };

    static double cost_at(int active) { return std::ldexp(1.0, std::clamp(active, 0, 900)); }

    // How many qubits the goal wakes. What it wakes is taken out of `others`.
    int wake(const Partial& partial, unsigned goal, std::span<Bits64> others) {
        own_.assign(partial.axes.begin() + starts_[goal], partial.axes.begin() + starts_[goal + 1]);
        int woken = 0;
        for (std::span<Bits64> rest = own_; !rest.empty();) {
            const std::span<Bits64> axis = frames::take(rest, stride_);
            const std::size_t word = std::ranges::find_if(axis, [](Bits64 it) { return it != 0; }) - axis.begin();
            if (word == stride_) continue;
            woken++;
            const Bits64 pivot = std::bit_floor(axis[word]);
            for (const std::span<Bits64> axes : {rest, others}) {
                for (std::size_t at = 0; at < axes.size(); at += stride_) {
                    if (!(axes[at + word] & pivot)) continue;
                    for (std::size_t i = word; i < stride_; i++) axes[at + i] ^= axis[i];
                }
            }
        }
        return woken;
    }

    void advance() {
        std::vector<std::tuple<double, std::size_t, unsigned>> moves;
        for (std::size_t parent = 0; parent < partials_.size(); parent++) {
            const Partial& partial = partials_[parent];
            for (unsigned goal = 0; goal + 1 < starts_.size(); goal++) {
                if (partial.is_met[goal]) continue;
                const double step = cost_at(partial.active + wake(partial, goal, {}));
                moves.emplace_back(partial.cost + (1 + kLookahead) * step, parent, goal);
            }
        }
        std::ranges::sort(moves);
        std::vector<Partial> next;
        std::set<Bits64> names;
        for (const auto& [score, parent, goal] : moves) {
            if (next.size() == width_) break;
            // The last goal completes the same set, whichever way it is reached.
            const Bits64 name = partials_[parent].name ^ philox(0, goal, 0).low;
            if (!names.insert(name).second && partials_[parent].goals.size() + 2 < starts_.size()) continue;
            Partial& child = next.emplace_back(partials_[parent]);
            child.active += wake(partials_[parent], goal, child.axes);
            child.cost += cost_at(child.active--);
            child.name = name;
            child.is_met.set(goal);
            child.goals.push_back(goal);
        }
        partials_ = std::move(next);
        poll_();
    }

    const std::size_t stride_;
    const Poll& poll_;
    std::vector<std::size_t> starts_{0};
    std::size_t width_ = 0;
    std::vector<Partial> partials_;
    std::vector<Bits64> own_;
};

}  // namespace

Order rotations_that_matter(const Trace& trace, const Poll& poll) {
    Row matters(trace.tableau.columns);
    for (unsigned column = trace.rotations(); column < trace.tableau.columns; column++) matters.set(column);
    Order order;
    for (unsigned rotation = trace.rotations(); rotation-- > 0; poll()) {
        if (!trace.tableau.anticommuting(rotation).meets(matters)) continue;
        matters.set(rotation);
        order.push_back(rotation);
    }
    std::ranges::reverse(order);
    return order;
}

std::vector<Order> other_orders(const Tableau& tableau, unsigned rotations, const Poll& poll) {
    if (rotations > kMostOrdered || double(rotations) * (tableau.columns - rotations) > kMostGoalBits) return {};
    const Dependence dependence(tableau, rotations, poll);
    const auto needs_of = [&](std::vector<Row> goals) {
        for (Row& goal : goals) goal = dependence.needed_for(goal);
        return goals;
    };
    std::vector<Row> needs = needs_of(independent(dependence.goals, rotations));
    std::vector<unsigned> in_turn(needs.size());
    std::iota(in_turn.begin(), in_turn.end(), 0);
    std::vector<Order> orders{order_of(needs, in_turn, rotations)};

    needs = needs_of(thinned(dependence.goals, rotations));
    for (const std::vector<unsigned>& goals : Beam(tableau, rotations, needs, poll).search()) {
        if (orders.size() <= kOrdersFromBeam) orders.push_back(order_of(needs, goals, rotations));
    }
    return orders;
}

}  // namespace qlockstep::near_clifford
