// Turns one block of measurements into detectors and observables: a transpose, XORs of rows, and a transpose back.
#pragma once

#include <cstring>

#include "frames/cpu/block.h"
#include "frames/cpu/transpose.h"

namespace qlockstep::frames {

template <class Target>
class Converter {
    using Simd = Lanes<Target>;
    using Word = typename Simd::Word;

  public:
    static void convert_block(const Conversion& job, Bits64 block, unsigned* rows) {
        const Bits64 first = block * kBlockShots, inputs = job.measurements.columns + job.sweeps.columns;
        const unsigned shots = job.shots - first < kBlockShots ? unsigned(job.shots - first) : kBlockShots;
        unsigned* const spare = rows + (inputs + 1) * kRowWords;
        load(job, job.measurements, first, shots, rows, spare);
        load(job, job.sweeps, first, shots, rows + job.measurements.columns * kRowWords, spare);
        std::memset(rows + inputs * kRowWords, 0xFF, kRowBytes);
        store(job, 0, job.outputs, first, shots, rows, spare);
        store(job, job.detectors, job.finals, first, shots, rows, spare);
    }

  private:
    static constexpr unsigned kRowBytes = 4 * kRowWords;

    // The transposer works both ways: here its rows are pieces of shots, and its shots are the inputs.
    static void load(const Conversion& job, const Table& table, Bits64 first, unsigned shots, unsigned* rows,
                     unsigned* spare) {
        if (!table.data) {
            std::memset(rows, 0, table.columns * kRowBytes);
            return;
        }
        for (Bits64 column = 0; column < table.columns; column += kBlockShots) {
            const unsigned width =
                table.columns - column < kBlockShots ? unsigned(table.columns - column) : kBlockShots;
            Transposer<Target> transposer(0, width, column);
            for (unsigned shot = 0; shot < shots; shot += kFlushColumns) {
                const unsigned count = shots - shot < kFlushColumns ? shots - shot : kFlushColumns;
                const std::size_t offset = (first + shot) * table.stride + column / 8;
                const Table target{reinterpret_cast<std::uint8_t*>(rows), kRowBytes, shots};
                // Whole words are read, so the last rows of the table need a copy with room behind it.
                if (offset + count * table.stride + kRowBytes <= job.shots * table.stride) {
                    transposer.write(table.data + offset, table.stride, count, target, shot);
                    continue;
                }
                for (unsigned i = 0; i < count; i++) {
                    std::memcpy(spare + i * kRowWords, table.data + offset + i * table.stride, (width + 7) / 8);
                }
                transposer.write(spare, count, target, shot);
            }
        }
    }

    static void store(const Conversion& job, Bits64 first_output, const Table& table, Bits64 first, unsigned shots,
                      const unsigned* rows, unsigned* spare) {
        Transposer<Target> transposer(0, shots, first);
        for (Bits64 column = 0; column < table.columns; column += kFlushColumns) {
            const unsigned count =
                table.columns - column < kFlushColumns ? unsigned(table.columns - column) : kFlushColumns;
            const unsigned* starts = job.starts + first_output + column;
            for (unsigned i = 0; i < count; i++) {
                Word sum[Simd::kPerRow] = {};
                for (unsigned term = starts[i], end = starts[i + 1]; term < end; term++) {
                    const Word* row = reinterpret_cast<const Word*>(rows + Bits64(job.inputs[term]) * kRowWords);
                    QLOCKSTEP_UNROLL
                    for (unsigned w = 0; w < Simd::kPerRow; w++) sum[w] ^= row[w];
                }
                QLOCKSTEP_UNROLL
                for (unsigned w = 0; w < Simd::kPerRow; w++) reinterpret_cast<Word*>(spare + i * kRowWords)[w] = sum[w];
            }
            transposer.write(spare, count, table, column);
        }
    }
};

}  // namespace qlockstep::frames
