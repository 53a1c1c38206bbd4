#include "density/fusion.h"

#include <algorithm>
#include <utility>

#include "dense/compiler/stages.h"

namespace qlockstep::density {
namespace {

constexpr std::size_t kBlocksAtOnce = 1 << 12;

// The map times a matrix on `bits`, which hold the map's own.
std::vector<double> multiplied(const Map& map, Mask bits, const std::vector<double>& matrix) {
    const std::size_t size = bit(count(bits));
    std::vector<Mask> rows{0};
    for (const int own : map.bits) {
        for (std::size_t i = 0, known = rows.size(); i < known; i++) rows.push_back(rows[i] | extract(bit(own), bits));
    }
    std::vector<double> product(size * size);
    for (Mask rest = 0; rest < size; rest++) {
        if (rest & rows.back()) continue;
        for (std::size_t i = 0; i < rows.size(); i++) {
            for (std::size_t j = 0; j < rows.size(); j++) {
                const double weight = map.entries[i * rows.size() + j];
                for (std::size_t column = 0; weight != 0 && column < size; column++)
                    product[(rest | rows[i]) * size + column] += weight * matrix[(rest | rows[j]) * size + column];
            }
        }
    }
    return product;
}

}  // namespace

bool Fusion::may_join(std::size_t block, Controls guard) const {
    for (const int own : Each{guard.qubits}) {
        if (changed_[own] > block) return false;
    }
    return blocks_[block].guard == guard;
}

void Fusion::add(const Map& map) {
    Mask bits = 0;
    for (const int own : map.bits) bits |= bit(own);
    const auto is_last_on = [&](std::size_t block, Mask some) {
        for (const int own : Each{some}) {
            if (used_[own] != block + 1) return false;
        }
        return true;
    };
    if (const std::size_t last = used_[lowest(bits)] - 1; last < blocks_.size()) {
        Block& block = blocks_[last];
        if (within(bits, block.bits) && is_last_on(last, bits) && may_join(last, map.guard)) {
            block.entries = multiplied(map, block.bits, block.entries);
            return;
        }
    }

    const std::size_t size = bit(count(bits));
    std::vector<double> entries(size * size);
    for (std::size_t i = 0; i < size; i++) entries[i * (size + 1)] = 1;
    for (const int own : Each{bits}) {
        const std::size_t last = used_[own] - 1;
        if (last >= blocks_.size() || blocks_[last].entries.empty()) continue;
        Block& block = blocks_[last];
        if (!within(block.bits, bits) || !is_last_on(last, block.bits) || !may_join(last, map.guard)) continue;
        Map earlier{{}, std::exchange(block.entries, {})};
        for (const int each : Each{block.bits}) earlier.bits.push_back(each);
        entries = multiplied(earlier, bits, entries);
    }
    blocks_.push_back({bits, map.guard, multiplied(map, bits, entries)});
    for (const int own : Each{bits | map.guard.qubits}) used_[own] = blocks_.size();
    for (const int own : Each{bits}) changed_[own] = blocks_.size();
    if (blocks_.size() == kBlocksAtOnce) schedule_blocks();
}

void Fusion::schedule_blocks() {
    Operations operations;
    for (const Block& block : blocks_) {
        if (block.entries.empty()) continue;
        operations.push_back({block.bits & 1 ? Action::kMatrixOnParts : Action::kRealMatrix, block.bits >> 1});
        Operation& operation = operations.back();
        operation.controls = {block.guard.qubits >> 1, block.guard.values >> 1};
        for (const double entry : block.entries) operation.entries.push_back({entry, 0});
    }
    if (!operations.empty()) schedule(std::move(operations), program_);
    blocks_.clear();
    used_ = changed_ = {};
}

Program Fusion::finish() && {
    schedule_blocks();
    return std::move(program_);
}

}  // namespace qlockstep::density
