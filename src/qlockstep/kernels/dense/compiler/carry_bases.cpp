// A phase on a parity between changes of basis is a rotation about a Pauli string. So those changes are owed to the
// state instead of applied, until their inverses cancel them. Strings that flip the same qubits become one rotation.
#include <algorithm>
#include <utility>

#include "dense/compiler/rotations.h"
#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

// The qubits that can number the lanes of a word. They are in every tile, and a CX on them is not free.
constexpr Mask kLowQubits = contiguous_qubits(Precision::kSingle);

// Beside the lowest qubits, this many fit the smallest tile of a GPU.
constexpr int kMaxFlipped = 7;

// The cosines of a rotation go into a table on these qubits.
constexpr int kMaxSelectingQubits = 4;

constexpr int kMaxParityQubits = 6;

bool is_one_qubit_gate(const Operation& operation) {
    return operation.action == Action::kMatrix && operation.is_unitary && count(operation.involved()) == 1;
}

bool is_aligned(const Matrix2& m) { return is_monomial(m) || is_balanced(m); }

Complex nearest_integer(Complex a) {
    const auto nearest = [](double part) { return double((part > 0.5) - (part < -0.5)); };
    return {nearest(a.re), nearest(a.im)};
}

// Removes the rounding from a Clifford gate, which would otherwise grow until the gate is no longer taken for one.
Matrix2 snapped(const Matrix2& m) {
    const Complex unit = norm(m[0]) > norm(m[1]) / 2 ? m[0] : m[1], inverse = Complex{1, 0} / unit;
    Matrix2 exact;
    for (int i = 0; i < 4; i++) {
        exact[i] = nearest_integer(m[i] * inverse) * unit;
        if (!is_rounding(exact[i] - m[i])) return m;
    }
    return exact;
}

Matrix2 inverse_of(const Matrix2& m) {
    const Complex determinant = m[0] * m[3] - m[1] * m[2];
    return {m[3] / determinant, -m[1] / determinant, -m[2] / determinant, m[0] / determinant};
}

// Commuting strings that flip the same qubits. Each has an odd number of Y, and so is real.
struct Bundle {
    std::size_t place;
    Mask flipped;
    Parities parities;
    int num_selectors;
    std::array<Complex, kMaxSelected> turns;

    bool add(Mask side, Complex turn) {
        const Mask difference = side ^ parities.side;
        const auto sum_of = [&](Mask chosen) {
            Mask sum = 0;
            for (const int i : Each{chosen}) sum ^= parities.selectors[i];
            return sum;
        };
        Mask chosen = 0;
        while (chosen < bit(num_selectors) && sum_of(chosen) != difference) chosen++;
        if (chosen == bit(num_selectors)) {
            if (num_selectors == kMaxSelectors || count(parities.selecting() | difference) > kMaxSelectingQubits)
                return false;
            std::copy_n(turns.begin(), chosen, turns.begin() + chosen);
            parities.selectors[num_selectors++] = difference;
        }
        for (Mask i = 0; i < bit(num_selectors); i++)
            turns[i] = turns[i] * (parity(i & chosen) ? conjugate(turn) : turn);
        return true;
    }
};

class Carrying {
  public:
    Carrying(Operations& operations, OwedBases& bases, bool is_last)
        : operations_(operations), owed_(bases.matrices), is_last_(is_last) {
        for (const Operation& operation : operations) {
            for (const int qubit : Each{operation.involved()}) wires_[qubit].push_back(&operation);
        }
        kept_.reserve(operations.size());
    }

    void run() {
        for (Operation& operation : operations_) {
            const Mask involved = operation.involved();
            if (operation.action == Action::kParityPhase) {
                add_parity_phase(operation);
            } else if (is_one_qubit_gate(operation)) {
                add_one_qubit(lowest(involved), as_matrix2(operation.entries));
            } else {
                for (const int qubit : Each{involved}) pay(qubit);
                emit(std::move(operation));
            }
            for (const int qubit : Each{involved}) passed_[qubit]++;
        }
        for (int qubit = 0; qubit < kMaxQubits && is_last_; qubit++) pay(qubit);
        if (global_ != Complex{1, 0}) emit({Action::kDiagonal, 0, {}, {global_}});
        if (bundles_.empty()) return kept_.swap(operations_);
        operations_.clear();
        auto bundle = bundles_.begin();
        for (std::size_t i = 0; i < kept_.size(); i++) {
            if (bundle == bundles_.end() || bundle->place != i) {
                operations_.push_back(std::move(kept_[i]));
                continue;
            }
            add_rotation(bundle->flipped, bundle->parities, {bundle->turns.data(), bit(bundle->num_selectors)},
                         operations_);
            ++bundle;
        }
    }

  private:
    void emit(Operation operation) {
        for (const int qubit : Each{operation.involved()}) last_use_[qubit] = kept_.size() + 1;
        for (const int qubit : Each{operation.targets()}) last_change_[qubit] = kept_.size() + 1;
        kept_.push_back(std::move(operation));
    }

    void emit(int qubit, const Matrix2& m) { emit({Action::kMatrix, bit(qubit), {}, {m.begin(), m.end()}}); }

    void pay(int qubit) {
        if (owed_[qubit] != kIdentity) emit(qubit, std::exchange(owed_[qubit], kIdentity));
        lent_ &= ~bit(qubit);
        carried_ &= ~bit(qubit);
    }

    // Pays until the next change of basis. If that were not paid too, it would pass for the start of a string.
    void lend(int qubit) {
        loans_[qubit] = owed_[qubit];
        pay(qubit);
        lent_ |= bit(qubit);
    }

    void add_one_qubit(int qubit, const Matrix2& gate) {
        Matrix2& owed = owed_[qubit];
        if (!is_monomial(gate)) {
            if (lent_ & bit(qubit)) {
                emit(qubit, inverse_of(loans_[qubit]));
                owed = owed * loans_[qubit];
            }
            lent_ &= ~bit(qubit);
            carried_ &= ~bit(qubit);
        }
        owed = snapped(gate * owed);
        if (!is_aligned(owed)) pay(qubit);
    }

    // Looks ahead to the qubit's next change of basis. Paying costs one rotation; carrying, a share in one for each
    // string, unless the string has the qubits of the one before and so is likely to join it.
    void carry_or_pay(int qubit) {
        Matrix2 basis = owed_[qubit];
        double cost = 0;
        Mask last_string = 0;
        for (const Operation* operation : std::span(wires_[qubit]).subspan(passed_[qubit])) {
            if (operation->action == Action::kParityPhase) {
                if (std::exchange(last_string, operation->qubits) != operation->qubits) cost += 1. / count(last_string);
                continue;
            }
            if (!is_one_qubit_gate(*operation)) return pay(qubit);
            const Matrix2 gate = as_matrix2(operation->entries);
            basis = gate * basis;
            if (is_monomial(gate)) continue;
            if (!is_aligned(basis) || (cost >= 1 && !is_aligned(gate))) return pay(qubit);
            if (cost > 1) return lend(qubit);
            carried_ |= bit(qubit);
            return;
        }
        if (is_last_ || cost >= 1) return pay(qubit);
        carried_ |= bit(qubit);
    }

    void add_parity_phase(const Operation& phase) {
        Mask flipped = 0;
        bool is_negated = false;
        for (const int qubit : Each{phase.qubits}) {
            if (!is_monomial(owed_[qubit]) && !(carried_ & bit(qubit))) carry_or_pay(qubit);
            if (carried_ & bit(qubit) && count(flipped & ~kLowQubits) == kMaxFlipped) lend(qubit);
            if (carried_ & bit(qubit)) {
                flipped |= bit(qubit);
            } else {
                is_negated ^= is_antidiagonal(owed_[qubit]);
            }
        }
        if (!flipped) return add_diagonal(phase.qubits, phase.entries[is_negated], phase.entries[!is_negated]);

        Mask ys = 0;
        for (const int qubit : Each{flipped}) {
            const Complex twist = untwist(qubit, qubit == highest(flipped), !parity(ys));
            ys |= twist.im != 0 ? bit(qubit) : 0;
            is_negated ^= twist.re + twist.im < 0;
        }
        // -iP takes i to i ^ flipped, times i^(ys - 1), and negated where i has an odd number of the Y and Z.
        const Complex half_turn = phase.entries[2];
        add_string(flipped, phase.qubits ^ flipped ^ ys,
                   is_negated == (count(ys) % 4 == 1) ? conjugate(half_turn) : half_turn);
        if (phase.entries[0] != conjugate(half_turn)) global_ = global_ * (phase.entries[0] * half_turn);
    }

    // Pays the phase that leaves the qubit's letter at X or Y, or at the one that is forced. Returns the new twist.
    Complex untwist(int qubit, bool is_forced, bool wants_y) {
        Matrix2& owed = owed_[qubit];
        const Complex twist = twist_of(owed);
        const bool is_y = is_forced ? wants_y : std::abs(twist.im) > std::abs(twist.re);
        const double sign = (is_y ? twist.im : twist.re) < -0.5 ? -1 : 1;
        const Complex wanted = is_y ? Complex{0, sign} : Complex{sign, 0};
        if (is_rounding(twist - wanted)) return wanted;
        const Complex paid = wanted / twist;
        emit({Action::kDiagonal, bit(qubit), {}, {{1, 0}, paid}});
        owed = snapped({owed[0], owed[1] / paid, owed[2], owed[3] / paid});
        return wanted;
    }

    void add_string(Mask flipped, Mask side, Complex turn) {
        const std::size_t last = last_use_[lowest(flipped)];
        const auto bundle = std::ranges::lower_bound(bundles_, last - 1, {}, &Bundle::place);
        bool may_join = bundle != bundles_.end() && bundle->place + 1 == last && bundle->flipped == flipped;
        for (const int qubit : Each{flipped | side})
            may_join &= (flipped & bit(qubit) ? last_use_ : last_change_)[qubit] <= last;
        if (may_join && bundle->add(side, turn)) {
            for (const int qubit : Each{side}) last_use_[qubit] = std::max(last_use_[qubit], last);
            return;
        }
        bundles_.push_back({kept_.size(), flipped, {side}, 0, {turn}});
        emit({.action = Action::kPauliRotation, .qubits = flipped, .parities = {side}});
    }

    // A wide parity is gathered on one qubit, by flips that a tile takes for free.
    void add_diagonal(Mask qubits, Complex even, Complex odd) {
        const Mask top = bit(highest(qubits));
        const Mask gathered = count(qubits) > kMaxParityQubits ? qubits & ~kLowQubits & ~top : 0;
        const auto gather = [&] {
            for (const int qubit : Each{gathered}) emit({Action::kFlip, top, {bit(qubit), bit(qubit)}});
        };
        gather();
        const Mask rest = qubits ^ gathered;
        emit({Action::kDiagonal, rest, {}, tabulate(rest, [&](Mask index) { return parity(index) ? odd : even; })});
        gather();
    }

    Operations& operations_;
    std::array<Matrix2, kMaxQubits>& owed_;
    const bool is_last_;
    std::array<std::vector<const Operation*>, kMaxQubits> wires_;
    std::array<std::size_t, kMaxQubits> passed_{};
    Mask carried_ = 0, lent_ = 0;  // each until the qubit's next change of basis
    std::array<Matrix2, kMaxQubits> loans_;
    Complex global_{1, 0};
    Operations kept_;  // with a placeholder for each bundle
    std::vector<Bundle> bundles_;
    std::array<std::size_t, kMaxQubits> last_use_{}, last_change_{};  // one more than an index into `kept_`
};

}  // namespace

void carry_bases(Operations& operations, OwedBases& bases, bool is_last) {
    const bool has_strings =
        std::ranges::find(operations, Action::kParityPhase, &Operation::action) != operations.end();
    if (has_strings || bases.qubits()) Carrying(operations, bases, is_last).run();
}

}  // namespace qlockstep
