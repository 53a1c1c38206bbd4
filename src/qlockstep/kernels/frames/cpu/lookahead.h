// Fetches the cache lines that the next flush will write, a few at a time while noise is drawn.
#pragma once

#include "frames/cpu/block.h"

namespace qlockstep::frames {

// A template, so that no two instruction sets share a copy of its code.
template <class Target>
class Lookahead {
  public:
    void aim(const Table& table, Bits64 first_row, unsigned rows, Bits64 first_column) {
        count_ = fetched_ = 0;
        if (!table.packed || first_column >= table.columns) return;
        // A line that two flushes share is still there from the first.
        const Bits64 end = first_column + kFlushColumns < table.columns ? first_column + kFlushColumns : table.columns;
        first_ = table.data + first_row * table.stride + (end - 1) / 8;
        stride_ = table.stride < kLineBytes ? kLineBytes : table.stride;
        count_ = unsigned(rows * table.stride / stride_);
    }

    QLOCKSTEP_INLINE void fetch(unsigned lines) {
        if (lines > count_ - fetched_) lines = count_ - fetched_;
        for (unsigned i = 0; i < lines; i++) __builtin_prefetch(first_ + (fetched_ + i) * stride_, 1, 2);
        fetched_ += lines;
    }

  private:
    static constexpr std::size_t kLineBytes = 64;

    const std::uint8_t* first_ = nullptr;
    std::size_t stride_ = 0;
    unsigned count_ = 0, fetched_ = 0;
};

}  // namespace qlockstep::frames
