#include <algorithm>

#include "dense/compiler/stages.h"

namespace qlockstep {
namespace {

// Diagonals on up to this many qubits, controls included, become terms that can share a table.
constexpr int kMaxTermQubits = 4;

// These bound the searches, and so keep the time linear in the number of gates.
constexpr std::size_t kMaxWaitingTerms = 512;
constexpr int kFlipLookBack = 8;

bool depends_on(const Operation& term, int qubit, double rounding) {
    const std::size_t stride = extract(bit(qubit), term.qubits);
    for (std::size_t i = 0; i < term.entries.size(); i++) {
        if (i & stride && norm(term.entries[i] - term.entries[i ^ stride]) > rounding * rounding) return true;
    }
    return false;
}

class PhaseMerging {
  public:
    PhaseMerging(std::size_t expected, int passing_qubits, bool nests)
        : passing_qubits_(passing_qubits), nests_(nests) {
        merged_.reserve(expected);
    }

    void add(Operation& operation) {
        if (operation.action == Action::kFlip) return add_flip(operation);
        if (operation.action != Action::kDiagonal) {
            for (Operation& term : take_terms(operation.qubits)) emit(std::move(term));
            return emit(std::move(operation));
        }
        const Mask involved = operation.involved();
        if (!operation.is_unitary && !involved) {
            global_ = global_ * operation.entries[0];
            return;
        }
        if (!operation.is_unitary || count(involved) > kMaxTermQubits) return emit(std::move(operation));
        if (operation.controls.qubits) {
            const auto entry = [&](Mask index) { return diagonal_entry(operation, index); };
            operation = {Action::kDiagonal, involved, {}, tabulate(involved, entry)};
        }
        wait(std::move(operation));
        if (waiting_.size() > kMaxWaitingTerms) emit_waiting();
    }

    // The global phase comes first, as a diagonal on no qubits.
    Operations finish() {
        emit_waiting();
        std::erase_if(merged_, [](const Operation& operation) { return !operation.involved(); });
        if (global_ != Complex{1, 0}) merged_.insert(merged_.begin(), {Action::kDiagonal, 0, {}, {global_}});
        return std::move(merged_);
    }

  private:
    void emit(Operation operation) {
        for (const int qubit : Each{operation.involved()}) involving_[qubit].push_back(merged_.size());
        for (const int qubit : Each{operation.targets()}) targeting_[qubit].push_back(merged_.size());
        merged_.push_back(std::move(operation));
    }

    void emit_waiting() {
        for (Operation& term : take_terms(~Mask{0})) emit(std::move(term));
    }

    Operations& take_terms(Mask qubits) {
        taken_.clear();
        for (std::size_t i = 0; i < waiting_.size();) {
            if (waiting_[i].qubits & qubits) {
                taken_.push_back(take(i));
            } else {
                i++;
            }
        }
        return taken_;
    }

    Operation take(std::size_t i) {
        std::swap(waiting_[i], waiting_.back());
        Operation term = std::move(waiting_.back());
        waiting_.pop_back();
        return term;
    }

    // Waiting terms have distinct qubits, depend on each of them, and start with the entry 1.
    void wait(Operation term) {
        const auto same = std::ranges::find(waiting_, term.qubits, &Operation::qubits);
        if (same != waiting_.end()) {
            const Operation other = take(same - waiting_.begin());
            for (std::size_t i = 0; i < term.entries.size(); i++) term.entries[i] = term.entries[i] * other.entries[i];
        }
        if (nests_) nest(term);
        Mask needed = 0;
        const double rounding = nests_ ? kFlipRounding : kRounding;
        for (const int qubit : Each{term.qubits}) needed |= depends_on(term, qubit, rounding) ? bit(qubit) : 0;
        if (needed != term.qubits) {
            return wait(
                {Action::kDiagonal, needed, {}, tabulate(needed, [&](Mask i) { return diagonal_entry(term, i); })});
        }
        const Complex first = term.entries[0];
        if (first != Complex{1, 0}) {
            global_ = global_ * first;
            for (Complex& entry : term.entries) entry = entry / first;
            term.entries[0] = {1, 0};
        }
        if (needed) waiting_.push_back(std::move(term));
    }

    void nest(Operation& term) {
        for (std::size_t i = 0; i < waiting_.size();) {
            const Mask both = term.qubits | waiting_[i].qubits;
            if (!term.qubits || (both != term.qubits && both != waiting_[i].qubits)) {
                i++;
                continue;
            }
            const Operation other = take(i);
            const auto entry = [&](Mask index) { return diagonal_entry(term, index) * diagonal_entry(other, index); };
            if (both != term.qubits) i = 0;
            term = {Action::kDiagonal, both, {}, tabulate(both, entry)};
        }
    }

    void add_flip(Operation& flip) {
        for (Operation& term : take_terms(flip.qubits)) {
            const Mask widened = term.qubits | flip.controls.qubits;
            if (count(widened) > passing_qubits_) {
                emit(std::move(term));
                continue;
            }
            const auto entry = [&](Mask i) {
                return diagonal_entry(term, flip.controls.hold_for(i) ? i ^ flip.qubits : i);
            };
            wait({Action::kDiagonal, widened, {}, tabulate(widened, entry)});
        }
        if (!cancel(flip)) emit(std::move(flip));
    }

    // Flips of one qubit commute, so an equal one may lie a few back. Nothing since may have targeted its controls.
    bool cancel(const Operation& flip) {
        const int target = lowest(flip.qubits);
        const std::vector<std::size_t>& history = involving_[target];
        for (std::size_t back = 1; back <= std::min<std::size_t>(kFlipLookBack, history.size()); back++) {
            const std::size_t index = history[history.size() - back];
            Operation& earlier = merged_[index];
            if (earlier.action != Action::kFlip || earlier.qubits != flip.qubits) return false;
            if (earlier.controls != flip.controls) continue;
            for (const int control : Each{flip.controls.qubits}) {
                if (!targeting_[control].empty() && targeting_[control].back() > index) return false;
            }
            for (const int qubit : Each{flip.involved()}) forget(involving_[qubit], index);
            forget(targeting_[target], index);
            earlier = {Action::kDiagonal, 0};
            return true;
        }
        return false;
    }

    static void forget(std::vector<std::size_t>& history, std::size_t index) {
        history.erase(std::ranges::lower_bound(history, index));
    }

    int passing_qubits_;
    bool nests_;
    Operations waiting_, taken_, merged_;
    Complex global_{1, 0};
    std::array<std::vector<std::size_t>, kMaxQubits> involving_, targeting_;  // indices into merged_, by qubit
};

// With each diagonal as early as it goes, so that a term meets all that can cancel it before a flip stops it.
std::vector<Operation*> with_diagonals_first(Operations& operations) {
    std::vector<std::pair<std::size_t, Operation*>> placed;
    std::array<std::size_t, kMaxQubits> changed{};
    for (Operation& operation : operations) {
        std::size_t place = operation.targets() ? 2 * placed.size() + 1 : 0;
        for (const int qubit : Each{operation.involved()}) place = std::max(place, changed[qubit]);
        for (const int qubit : Each{operation.targets()}) changed[qubit] = place + 1;
        placed.emplace_back(place, &operation);
    }
    std::ranges::sort(placed);
    std::vector<Operation*> sorted;
    for (const auto& [place, operation] : placed) sorted.push_back(operation);
    return sorted;
}

}  // namespace

Operations merge_phases(Operations operations, int passing_qubits, bool nests) {
    PhaseMerging merging(operations.size(), passing_qubits, nests);
    if (nests) {
        for (Operation* operation : with_diagonals_first(operations)) merging.add(*operation);
    } else {
        for (Operation& operation : operations) merging.add(operation);
    }
    return merging.finish();
}

}  // namespace qlockstep
