// Takes one block of shots through a program, step by step.
#pragma once

#include <cstring>

#include "frames/cpu/block.h"
#include "frames/cpu/draws.h"
#include "frames/cpu/transpose.h"
#include "frames/portable/gates.h"

namespace qlockstep::frames {

template <class Target>
class Interpreter {
    using Simd = Lanes<Target>;
    using Word = typename Simd::Word;

  public:
    static void run_block(const Job& job, Bits64 block, unsigned* rows, Monitor monitor) {
        const auto [begin, end] = shots_in_block(job, block);
        Interpreter(job, block, rows, begin, end).run(monitor);
    }

  private:
    // Operations and chunks between two words with the monitor.
    static constexpr unsigned kUnwatchedWork = 1 << 14;

    Interpreter(const Job& job, Bits64 block, unsigned* rows, unsigned begin, unsigned end)
        : job_(job),
          cursor_(rows, job.code.layout),
          draws_(job.code, job.seed, block),
          first_row_(block * kBlockShots + begin - job.first_shot),
          shots_(end - begin),
          transposer_(begin, end, first_row_) {
        lookahead_.aim(job.outputs, first_row_, shots_, 0);
        for (unsigned word = 0; word < kBlockShots / 64; word++) kept_[word] = bits_between(begin, end, 64 * word);
        const Layout& layout = job.code.layout;
        std::memset(rows, 0, std::size_t(layout.records_begin) * 4);
        if (!job.start) return;
        const std::size_t words = layout.frames_end;
        std::memcpy(rows, job.start + (block - job.first_shot / kBlockShots) * words, words * 4);
        cursor_.next = layout.preamble_steps;
    }

    void run(Monitor monitor) {
        const Layout& layout = job_.code.layout;
        Bits64 turns_left[kMaxNesting];
        unsigned steps = 0, work = 0;
        while (cursor_.next < layout.steps) {
            const Step& step = job_.code.steps[cursor_.next];
            execute(step);
            cursor_.pass(step, turns_left);
            while (cursor_.outputs - cursor_.flushed >= kFlushColumns) flush(kFlushColumns);
            steps++;
            if ((work += 1 + step.count) < kUnwatchedWork) continue;
            if (!monitor.goes_on(monitor.context, steps)) return;
            steps = work = 0;
        }
        flush(unsigned(cursor_.outputs - cursor_.flushed));
        for (unsigned first = 0; first < job_.finals.columns; first += kFlushColumns) {
            transposer_.write(cursor_.rows.at(layout.final_begin + first * kRowWords), kFlushColumns, job_.finals,
                              first);
        }
        if (job_.tally) count_kept();
        monitor.goes_on(monitor.context, steps);
    }

    [[gnu::noinline]] void postselect(const unsigned* rows, unsigned count) {
        const Bits64* mask = job_.postselected + cursor_.flushed / 64;
        Word fired[Simd::kPerRow] = {};
        for (unsigned column = 0; column < count; column++, rows += kRowWords) {
            if (!(mask[column / 64] >> column % 64 & 1)) continue;
            QLOCKSTEP_UNROLL
            for (unsigned w = 0; w < Simd::kPerRow; w++) fired[w] |= reinterpret_cast<const Word*>(rows)[w];
        }
        for (unsigned w = 0; w < Simd::kPerRow; w++) reinterpret_cast<Word*>(kept_)[w] &= ~fired[w];
    }

    [[gnu::noinline]] void count_kept() const {
        const Layout& layout = job_.code.layout;
        const Bits64* rows = reinterpret_cast<const Bits64*>(cursor_.rows.at(layout.final_begin));
        for (unsigned word = 0; word < kBlockShots / 64; word++) {
            Bits64 errors = 0;
            for (std::size_t row = 0; row < layout.final_rows; row++) {
                const Bits64 flips = rows[row * (kBlockShots / 64) + word] & kept_[word];
                job_.tally[kFlips + row] += __builtin_popcountll(flips);
                errors |= flips;
            }
            job_.tally[kKept] += __builtin_popcountll(kept_[word]);
            job_.tally[kErrors] += __builtin_popcountll(errors);
        }
    }

    QLOCKSTEP_INLINE void execute(const Step& step) {
        switch (step.kind) {
            case Kind::kXor:
                return step.uses_rings ? gates<Kind::kXor, true, 2>(step) : gates<Kind::kXor, false, 2>(step);
            case Kind::kSum:
                if (step.arity == 1) return gates<Kind::kSum, true, 1>(step);
                if (step.arity == 2) return gates<Kind::kSum, true, 2>(step);
                return step.arity == 3 ? gates<Kind::kSum, true, 3>(step) : gates<Kind::kSum, true, 0>(step);
            case Kind::kSwap:
                return gates<Kind::kSwap, false, 2>(step);
            case Kind::kRandomize:
                if (job_.randomized) draws_.randomize(step, cursor_.rows, cursor_.collapses);
                return;
            case Kind::kAdvance:
            case Kind::kRepeat:
            case Kind::kEnd:
                return;
            default:
                if (job_.noisy) draws_.add_noise(step, cursor_.rows, cursor_.place, lookahead_);
        }
    }

    // An arity of 0 stands for any.
    template <Kind kKind, bool kRings, unsigned kArity>
    [[gnu::noinline]] void gates(const Step& step) const {
        const Rows rows = cursor_.rows;
        const unsigned arity = kArity ? kArity : step.arity;
        const unsigned* operands = job_.code.operands + step.first;
        for (const unsigned* end = operands + std::size_t(step.count) * arity; operands != end; operands += arity) {
            apply_gate<kKind, kRings, Word, Simd::kPerRow>(rows, operands, arity, 0);
        }
    }

    void flush(unsigned count) {
        unsigned* rows = cursor_.unflushed();
        if (job_.reference) {
            const std::uint8_t* reference = job_.reference + cursor_.flushed / 8;
            for (unsigned column = 0; column < count; column++) {
                if (!(reference[column / 8] >> column % 8 & 1)) continue;
                Word* row = reinterpret_cast<Word*>(rows) + column * Simd::kPerRow;
                for (unsigned w = 0; w < Simd::kPerRow; w++) row[w] = ~row[w];
            }
        }
        if (job_.postselected) postselect(rows, count);
        if (count) transposer_.write(rows, count, job_.outputs, cursor_.flushed);
        cursor_.flushed += count;
        lookahead_.aim(job_.outputs, first_row_, shots_, cursor_.flushed);
    }

    const Job& job_;
    Cursor cursor_;
    Draws<Target> draws_;
    const Bits64 first_row_;
    const unsigned shots_;
    Transposer<Target> transposer_;
    Lookahead<Target> lookahead_;
    alignas(64) Bits64 kept_[kBlockShots / 64];
};

}  // namespace qlockstep::frames
