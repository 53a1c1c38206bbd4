// Many signed Pauli products, a column each. A gate U turns every product Q into U Q U*.
#pragma once

#include <span>

#include "near_clifford/compiler/row.h"

namespace qlockstep::near_clifford {

struct Tableau {
    // A column with both bits has Y.
    struct Qubit {
        Row x, z;
    };

    unsigned columns;
    std::vector<Qubit> qubits;
    Row signs;

    Tableau(unsigned columns, std::size_t count)
        : columns(columns), qubits(count, {Row(columns), Row(columns)}), signs(columns) {}

    void h(unsigned qubit) {
        on_words(qubit, qubit, [](auto& sign, auto& x, auto& z, auto&, auto&) { sign ^= x & z; });
        std::swap(qubits[qubit].x, qubits[qubit].z);
    }

    // Exchanges Y and Z.
    void h_yz(unsigned qubit) {
        on_words(qubit, qubit, [](auto& sign, auto& x, auto& z, auto&, auto&) { sign ^= x & ~z, x ^= z; });
    }

    void s(unsigned qubit) {
        on_words(qubit, qubit, [](auto& sign, auto& x, auto& z, auto&, auto&) { sign ^= x & z, z ^= x; });
    }

    void cx(unsigned control, unsigned target) {
        on_words(control, target, [](auto& sign, auto& x0, auto& z0, auto& x1, auto& z1) {
            sign ^= x0 & z1 & ~(x1 ^ z0), x1 ^= x0, z0 ^= z1;
        });
    }

    void cz(unsigned first, unsigned second) {
        on_words(first, second, [](auto& sign, auto& x0, auto& z0, auto& x1, auto& z1) {
            sign ^= x0 & x1 & (z0 ^ z1), z0 ^= x1, z1 ^= x0;
        });
    }

    template <class Step>
    void on_words(unsigned first, unsigned second, Step step) {
        Qubit &a = qubits[first], &b = qubits[second];
        for (std::size_t i = 0, size = signs.words.size(); i < size; i++) {
            step(signs.words[i], a.x.words[i], a.z.words[i], b.x.words[i], b.z.words[i]);
        }
    }

    Row anticommuting(unsigned column) const {
        Row found(columns);
        for (const Qubit& qubit : qubits) {
            if (qubit.x[column]) found ^= qubit.z;
            if (qubit.z[column]) found ^= qubit.x;
        }
        return found;
    }

    // A bit for each qubit.
    Row part_of(unsigned column, Row Qubit::* part) const {
        Row found(qubits.size());
        for (std::size_t qubit = 0; qubit < qubits.size(); qubit++) {
            if ((qubits[qubit].*part)[column]) found.set(qubit);
        }
        return found;
    }

    // Only these columns, in this order.
    Tableau with_columns(std::span<const unsigned> chosen) const {
        std::vector<int> places(columns, -1);
        for (std::size_t place = 0; place < chosen.size(); place++) places[chosen[place]] = int(place);
        Tableau other(unsigned(chosen.size()), qubits.size());
        const auto copy = [&](const Row& from, Row& to) {
            from.for_each([&](unsigned column) {
                if (places[column] >= 0) to.set(places[column]);
            });
        };
        copy(signs, other.signs);
        for (std::size_t qubit = 0; qubit < qubits.size(); qubit++) {
            copy(qubits[qubit].x, other.qubits[qubit].x);
            copy(qubits[qubit].z, other.qubits[qubit].z);
        }
        return other;
    }
};

// Qubits that are 0, so that a gate which one of them controls changes no state. Such gates keep their X rows
// independent: no two end in the same column.
class Dormant {
  public:
    explicit Dormant(Tableau& tableau) : tableau_(tableau), by_last_(tableau.columns, -1) {}

    const std::vector<unsigned>& members() const { return members_; }

    // The member whose X row ends there, or -1.
    int ending_at(int column) const { return by_last_[column]; }

    // A qubit that no column from `first` on can flip is of no further use, and is not kept.
    bool add(unsigned qubit, int first = 0) {
        for (int last; (last = tableau_.qubits[qubit].x.last()) >= first; tableau_.cx(by_last_[last], qubit)) {
            if (by_last_[last] >= 0) continue;
            by_last_[last] = int(qubit);
            members_.push_back(qubit);
            return true;
        }
        return false;
    }

    // Makes the column flip one member alone, and gives that one up. It is -1 if the column flips none.
    int take_flipped_by(unsigned column) {
        std::vector<std::pair<int, unsigned>> flipped;
        for (const unsigned member : members_) {
            const Row& x = tableau_.qubits[member].x;
            if (x[column]) flipped.emplace_back(x.last(), member);
        }
        if (flipped.empty()) return -1;
        // The row that ends first leaves the ends of the others where they are.
        const auto [last, taken] = std::ranges::min(flipped);
        for (const auto& other : flipped) {
            if (other.second != taken) tableau_.cx(taken, other.second);
        }
        by_last_[last] = -1;
        std::erase(members_, taken);
        return int(taken);
    }

  private:
    Tableau& tableau_;
    std::vector<int> by_last_;
    std::vector<unsigned> members_;
};

}  // namespace qlockstep::near_clifford
