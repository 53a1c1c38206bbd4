#include "near_clifford/compiler/lower.h"

#include <cmath>
#include <limits>
#include <map>

#include "near_clifford/cpu/code.h"

namespace qlockstep::near_clifford {
namespace {

// In words that are XORed.
constexpr double kPatience = 1e8;
// For each amplitude. Diagonal rotations share their passes.
constexpr double kDiagonalCost = 0.25, kRotationCost = 1, kMeasurementCost = 3;
constexpr int kNever = std::numeric_limits<int>::max();

class Lowering {
  public:
    Lowering(Tableau& tableau, Lowered& out) : tableau_(tableau), dormant_(tableau), out_(out) {
        for (unsigned qubit = 0; qubit < tableau.qubits.size(); qubit++) dormant_.add(qubit);
    }

    bool is_hopeless() const { return out_.peak > kMaxWidth && spent_ > kPatience; }

    void rotate(unsigned column) {
        const int woken = isolate(column);
        if (woken >= 0) {
            out_.gauges.emplace_back(column, tableau_.qubits[woken].x);
            // This makes the rotation diagonal, and all later ones that commute with those that woke a qubit.
            tableau_.h(woken);
            active_.push_back(woken);
            if (active_.size() > out_.peak) out_.peak = unsigned(active_.size()), out_.peak_column = column;
        }
        Event event{false, tableau_.signs[column], unsigned(active_.size()), column};
        for (std::size_t place = 0; place < std::min<std::size_t>(active_.size(), kMaxWidth); place++) {
            event.x |= Bits64(tableau_.qubits[active_[place]].x[column]) << place;
            event.z |= Bits64(tableau_.qubits[active_[place]].z[column]) << place;
        }
        if (event.x | event.z) add(event, event.x ? kRotationCost : kDiagonalCost);
        if (woken < 0 && int(column) < due_) return;
        while (const std::optional<Row> product = unseen_from(int(column) + 1)) measure(*product, column + 1);
    }

    // No qubit is active any more, so an output that flips a dormant one is a fair coin.
    void read(unsigned column) {
        if (const int qubit = isolate(column); qubit >= 0) out_.coins.push_back(tableau_.qubits[qubit].x);
    }

  private:
    void add(const Event& event, double cost) {
        out_.events.push_back(event);
        out_.cost += std::ldexp(cost, int(std::min(event.width, 900u)));
    }

    // If the column flips a dormant qubit, gates that this qubit controls make the column its X alone.
    int isolate(unsigned column) {
        const int qubit = dormant_.take_flipped_by(column);
        if (qubit < 0) return qubit;
        for (const std::vector<unsigned>* others : {&std::as_const(active_), &dormant_.members()}) {
            for (const unsigned other : *others) {
                if (tableau_.qubits[other].x[column]) tableau_.cx(qubit, other);
                if (tableau_.qubits[other].z[column]) tableau_.cz(qubit, other);
            }
        }
        if (tableau_.qubits[qubit].z[column]) tableau_.s(qubit);
        return qubit;
    }

    // A product of active qubits that, with Z on some dormant ones, commutes with all columns from `first` on. It has
    // the Z parts and then the X parts. If there is none, `due_` is the column after which there will be.
    std::optional<Row> unseen_from(int first) {
        struct Crossing {
            Row columns, product;
        };
        std::map<int, Crossing> by_last;
        const std::size_t width = active_.size();
        for (std::size_t part = 0; part < 2 * width; part++) {
            const Tableau::Qubit& qubit = tableau_.qubits[active_[part % width]];
            Crossing own{part < width ? qubit.x : qubit.z, Row(2 * width)};
            own.product.set(part);
            for (;; spent_ += 16 + double(own.columns.words.size())) {
                const int last = own.columns.last();
                if (last < first) return std::move(own.product);
                if (const int other = dormant_.ending_at(last); other >= 0) {
                    own.columns ^= tableau_.qubits[other].x;
                } else if (const auto entry = by_last.find(last); entry != by_last.end()) {
                    own.columns ^= entry->second.columns;
                    own.product ^= entry->second.product;
                } else {
                    by_last.emplace(last, std::move(own));
                    break;
                }
            }
        }
        spent_ += 256 * double(width);
        due_ = by_last.empty() ? kNever : by_last.begin()->first;
        return std::nullopt;
    }

    // `measure` in cpu/loops.h applies the same gates to the amplitudes.
    void measure(const Row& product, unsigned first) {
        const std::size_t width = active_.size(), pivot = std::size_t(product.last()) % width;
        const bool is_diagonal = std::size_t(product.last()) < width;
        const unsigned qubit = active_[pivot];
        Event event{true, false, unsigned(width), first};
        bool has_y = false;
        for (std::size_t place = 0; place < width; place++) {
            const bool z = product[place], x = product[width + place];
            if (place < kMaxWidth) event.x |= Bits64(x) << place, event.z |= Bits64(z) << place;
            has_y ^= x && z;
            if (x && place != pivot) tableau_.cx(qubit, active_[place]);
        }
        for (std::size_t place = 0; place < width; place++) {
            if (!product[place] || place == pivot) continue;
            is_diagonal ? tableau_.cx(active_[place], qubit) : tableau_.cz(active_[place], qubit);
        }
        if (has_y) tableau_.s(qubit);
        if (!is_diagonal) tableau_.h(qubit);
        add(event, kMeasurementCost);

        Row& negated = out_.outcomes.emplace_back(tableau_.qubits[qubit].z);
        std::fill_n(negated.words.begin(), first / 64, 0);
        if (first % 64) negated.words[first / 64] &= ~0ull << first % 64;
        active_.erase(active_.begin() + pivot);
        dormant_.add(qubit, int(first));
    }

    Tableau& tableau_;
    Dormant dormant_;
    Lowered& out_;
    std::vector<unsigned> active_;
    int due_ = kNever;
    double spent_ = 0;
};

}  // namespace

std::optional<Lowered> lower(Tableau tableau, unsigned rotations, double cost_to_beat, const Poll& poll) {
    Lowered out;
    Lowering lowering(tableau, out);
    for (unsigned column = 0; column < tableau.columns; column++, poll()) {
        column < rotations ? lowering.rotate(column) : lowering.read(column);
        if (out.cost >= cost_to_beat) return std::nullopt;
        if (column + 1 < rotations && lowering.is_hopeless()) {
            out.is_whole = false;
            break;
        }
    }
    out.signs = std::move(tableau.signs);
    return out;
}

}  // namespace qlockstep::near_clifford
