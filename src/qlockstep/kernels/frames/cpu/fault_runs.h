// Takes one block of shots through a program of faults, a run at a time.
#pragma once

#include <cstring>

#include "frames/cpu/block.h"
#include "frames/cpu/wide_philox.h"

namespace qlockstep::frames {

template <class Target>
class FaultRuns {
    using Word = typename Lanes<Target>::Word;
    using Philox = WidePhilox<Target>;

  public:
    static void run_block(const Job& job, Bits64 block, unsigned* rows, Monitor monitor) {
        FaultRuns(job, block, reinterpret_cast<std::uint8_t*>(rows)).run(monitor);
        Target::end_streaming();
    }

  private:
    // Hits and bytes between two words with the monitor.
    static constexpr Bits64 kUnwatchedWork = 1 << 20;
    static constexpr unsigned kRoom = kMaxHits + 1 + 6 * Philox::kDraws;

    FaultRuns(const Job& job, Bits64 block, std::uint8_t* scratch)
        : job_(job), code_(job.faults), block_(block), philox_(job.seed), scratch_(scratch) {
        if (!job.tally) return;
        const FaultLayout& layout = code_.layout;
        outputs_ = {scratch, word_bytes(layout.detectors), layout.detectors};
        finals_ = {scratch + (outputs_.stride << layout.run_bits), word_bytes(layout.observables), layout.observables};
    }

    void run(Monitor monitor) {
        const FaultLayout& layout = code_.layout;
        const auto [begin, end] = shots_in_block(job_, block_);
        const Bits64 run_work =
            (Bits64(layout.detectors / 8 + 16 * (layout.commons + layout.chosen + layout.certain)) << layout.run_bits) +
            Bits64(layout.chunks) * kMaxHits;
        unsigned steps = 0;
        for (unsigned run = begin >> layout.run_bits; run << layout.run_bits < end; run++) {
            const unsigned first = run << layout.run_bits, last = first + (1u << layout.run_bits);
            begin_ = first > begin ? first : begin;
            shots_ = (last < end ? last : end) - begin_;
            if (!job_.tally) clear_rows();
            for (unsigned chunk = 0; chunk < layout.chunks; chunk++) add_rare_faults(run, chunk);
            if (layout.commons) add_common_faults();
            for (unsigned row = 0; layout.is_fixed && row < shots_; row++) {
                for_each_chosen(code_, job_.seed, block_, begin_ + row, [&](unsigned effect) { add(effect, row); });
            }
            if (job_.tally) count_rows();
            if (is_streamed(job_)) stream_rows();
            if (++steps * run_work < kUnwatchedWork) continue;
            if (!monitor.goes_on(monitor.context, steps)) return;
            steps = 0;
        }
        monitor.goes_on(monitor.context, steps);
    }

    Bits64 first_row() const { return block_ * kBlockShots + begin_ - job_.first_shot; }
    std::uint8_t* destination() const { return job_.outputs.data + first_row() * job_.outputs.stride; }

    void clear_rows() {
        const auto cleared = [&](Table table) {
            if (!table.columns) return table;
            table.data += first_row() * table.stride;
            std::memset(table.data, 0, shots_ * table.stride);
            return table;
        };
        if (is_streamed(job_)) {
            outputs_ = job_.outputs;
            outputs_.data = scratch_ + reinterpret_cast<std::uintptr_t>(destination()) % 64;
        } else {
            outputs_ = cleared(job_.outputs);
        }
        finals_ = cleared(job_.finals);
        errors_ = cleared(job_.errors);
        if (!job_.lists) return;
        lists_ = job_.lists + first_row() * job_.list_room;
        for (unsigned row = 0; row < shots_; row++) lists_[row * job_.list_room] = 0;
    }

    // Moves whole cache lines, and leaves the scratch rows clear for the next run.
    [[gnu::noinline]] void stream_rows() {
        std::uint8_t *const from = outputs_.data, *const to = destination();
        const std::size_t bytes = shots_ * outputs_.stride, to_line = std::size_t(scratch_ + 64 - from) % 64;
        const std::size_t head = to_line < bytes ? to_line : bytes, tail = bytes - (bytes - head) % 64;
        for (std::size_t i = head; i < tail; i += sizeof(Word)) {
            Target::stream(*reinterpret_cast<Word*>(from + i), reinterpret_cast<Word*>(to + i));
            *reinterpret_cast<Word*>(from + i) = Word{};
        }
        std::memcpy(to, from, head);
        std::memset(from, 0, head);
        std::memcpy(to + tail, from + tail, bytes - tail);
        std::memset(from + tail, 0, bytes - tail);
    }

    QLOCKSTEP_INLINE void list(unsigned effect, unsigned row) {
        unsigned* const list = lists_ + row * job_.list_room;
        if (++list[0] < job_.list_room) list[list[0]] = effect;
    }

    QLOCKSTEP_INLINE void flip_outputs(unsigned effect, unsigned row) {
        const Table outputs = outputs_, finals = finals_;
        const unsigned detectors = code_.layout.detectors;
        const unsigned *column = code_.columns + code_.starts[effect], *end = code_.columns + code_.starts[effect + 1];
        for (; column != end; column++) {
            if (*column < outputs.columns) flip(outputs, row, *column);
            if (*column >= detectors && finals.columns) flip(finals, row, *column - detectors);
        }
    }

    QLOCKSTEP_INLINE void add(unsigned effect, unsigned row) {
        flip_outputs(effect, row);
        if (errors_.columns) flip(errors_, row, effect);
        if (lists_) list(effect, row);
        touched_[row / 64] |= 1ull << row % 64;
    }

    // Each loop has few branches, so that its loads from the large tables overlap.
    [[gnu::noinline]] void add_rare_faults(unsigned run, unsigned chunk) {
        const FaultCode code = code_;
        const Stream stream = chunk_stream(job_.seed, block_, run, chunk);
        alignas(64) Bits64 words[kRoom];
        philox_.template draw_from<2>(stream, 0, reinterpret_cast<unsigned*>(words));
        const unsigned drawn = hit_count(code.tables, words[0]);
        for (unsigned first = 2 * Philox::kDraws; 2 * first <= drawn; first += 3 * Philox::kDraws) {
            philox_.template draw_from<3>(stream, first, reinterpret_cast<unsigned*>(words + 2 * first));
        }

        Bits64* const hits = words + 1;
        const unsigned skipped = begin_ - (run << code.layout.run_bits);
        const unsigned count = shots_ == 1u << code.layout.run_bits ? drawn : keep_wanted(hits, drawn, skipped);
        const ShortEffect* const short_effects = job_.short_effects;
        unsigned effects[kMaxHits], rows[kMaxHits];
        for (unsigned hit = 0; hit < count; hit++) __builtin_prefetch(cell_of(code, hits[hit]));
        for (unsigned hit = 0; hit < count; hit++) {
            effects[hit] = rare_effect(code, hits[hit]);
            rows[hit] = shot_in_run(code.layout, hits[hit]) - skipped;
            __builtin_prefetch(short_effects + effects[hit]);
        }

        if (!outputs_.packed || !outputs_.columns || outputs_.columns < code.layout.detectors) {
            for (unsigned hit = 0; hit < count; hit++) add(effects[hit], rows[hit]);
            return;
        }
        const Table outputs = outputs_;
        unsigned longer[kMaxHits], waiting = 0;
        for (unsigned hit = 0; hit < count; hit++) {
            const ShortEffect effect = short_effects[effects[hit]];
            std::uint8_t* const row = outputs.data + rows[hit] * outputs.stride;
            longer[waiting] = hit;
            waiting += effect.flips[0] == ShortEffect::kTooLong;
            QLOCKSTEP_UNROLL
            for (const unsigned flip : effect.flips) row[flip >> 8 & ShortEffect::kPlaceMask] ^= std::uint8_t(flip);
        }
        for (unsigned i = 0; i < waiting; i++) __builtin_prefetch(code.columns + code.starts[effects[longer[i]]]);
        for (unsigned i = 0; i < waiting; i++) flip_outputs(effects[longer[i]], rows[longer[i]]);
        for (unsigned hit = 0; errors_.columns && hit < count; hit++) flip(errors_, rows[hit], effects[hit]);
        for (unsigned hit = 0; lists_ && hit < count; hit++) list(effects[hit], rows[hit]);
        for (unsigned hit = 0; job_.tally && hit < count; hit++) touched_[rows[hit] / 64] |= 1ull << rows[hit] % 64;
    }

    // For a run that the job covers only in part.
    unsigned keep_wanted(Bits64* hits, unsigned count, unsigned skipped) const {
        unsigned kept = 0;
        for (unsigned hit = 0; hit < count; hit++) {
            hits[kept] = hits[hit];
            kept += shot_in_run(code_.layout, hits[kept]) - skipped < shots_;
        }
        return kept;
    }

    [[gnu::noinline]] void add_common_faults() {
        const unsigned end = begin_ + shots_;
        for (unsigned piece = begin_ / 128; 128 * piece < end; piece++) {
            const RandomBits wanted{bits_between(begin_, end, 128 * piece),
                                    bits_between(begin_, end, 128 * piece + 64)};
            for (unsigned common = 0; common < code_.layout.commons; common++) {
                for_each_common(code_, job_.seed, block_, common, piece, wanted,
                                [&](unsigned effect, unsigned first, Bits64 hits) {
                                    for (; hits; hits &= hits - 1) add(effect, first + __builtin_ctzll(hits) - begin_);
                                });
            }
        }
    }

    // Looks only at the rows that a fault has touched, and leaves them clear for the next run.
    [[gnu::noinline]] void count_rows() {
        const Table outputs = outputs_, finals = finals_;
        const Bits64* const mask = job_.postselected;
        Bits64 kept = shots_, errors = 0;
        for (unsigned word = 0; 64 * word < shots_; word++) {
            for (Bits64 rest = touched_[word]; rest; rest &= rest - 1) {
                const unsigned row = 64 * word + __builtin_ctzll(rest);
                const Bits64* const events = reinterpret_cast<Bits64*>(outputs.data + row * outputs.stride);
                Bits64* const flips = reinterpret_cast<Bits64*>(finals.data + row * finals.stride);
                Bits64 fired = 0, flipped = 0;
                for (std::size_t i = 0; mask && i < outputs.stride / 8; i++) fired |= events[i] & mask[i];
                const Bits64 is_kept = 0 - Bits64(!fired);
                for (std::size_t i = 0; i < finals.stride / 8; i++) {
                    Bits64 bits = flips[i] & is_kept;
                    flipped |= bits;
                    for (flips[i] = 0; bits; bits &= bits - 1) job_.tally[kFlips + 64 * i + __builtin_ctzll(bits)]++;
                }
                kept -= fired != 0;
                errors += flipped != 0;
            }
            touched_[word] = 0;
        }
        if (mask) std::memset(outputs.data, 0, shots_ * outputs.stride);
        job_.tally[kKept] += kept;
        job_.tally[kErrors] += errors;
    }

    const Job& job_;
    const FaultCode code_;
    const Bits64 block_;
    const Philox philox_;
    std::uint8_t* const scratch_;
    // The wanted shots of the present run, and their rows.
    unsigned begin_ = 0, shots_ = 0;
    unsigned* lists_ = nullptr;
    Table outputs_, finals_, errors_;
    Bits64 touched_[kBlockShots / 64] = {};
};

}  // namespace qlockstep::frames
