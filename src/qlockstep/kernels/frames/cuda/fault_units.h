// A program of faults as work for the threads of a block, which flip bits of the result in place.
#pragma once

#include "frames/cuda/tables.h"
#include "frames/cuda/units.h"
#include "frames/portable/faults.h"

namespace qlockstep::frames {

struct FaultArguments {
    FaultCode code;
    Bits64 seed, first_block;
    WordTable outputs, finals, errors;
};

QLOCKSTEP_INLINE void clear_block(const WordTable& table) {
    const Bits64 words = kBlockShots * table.pitch();
    for (Bits64 word = threadIdx.x; word < words; word += blockDim.x) table.words[blockIdx.x * words + word] = 0;
}

QLOCKSTEP_INLINE void flip_bit(const WordTable& table, unsigned shot, unsigned column) {
    if (column >= table.columns) return;
    const Bits64 row = Bits64(blockIdx.x) * kBlockShots + shot;
    atomicXor(table.words + row * table.pitch() + column / 32, 1u << column % 32);
}

QLOCKSTEP_INLINE void add_fault(const FaultArguments& arguments, unsigned effect, unsigned shot) {
    const FaultCode& code = arguments.code;
    for (unsigned i = code.starts[effect]; i < code.starts[effect + 1]; i++) {
        const unsigned column = code.columns[i];
        flip_bit(arguments.outputs, shot, column);
        if (column >= code.layout.detectors) flip_bit(arguments.finals, shot, column - code.layout.detectors);
    }
    flip_bit(arguments.errors, shot, effect);
}

// A warp takes a chunk, and a lane a draw of two hits.
QLOCKSTEP_INLINE void add_rare_faults(const FaultArguments& arguments, Bits64 block) {
    const FaultCode& code = arguments.code;
    const unsigned run_bits = code.layout.run_bits, runs = kBlockShots >> run_bits;
    for (Bits64 unit = threadIdx.x / kLanes; unit < Bits64(runs) * code.layout.chunks; unit += blockDim.x / kLanes) {
        const unsigned run = unsigned(unit) & (runs - 1);
        const Stream stream = chunk_stream(arguments.seed, block, run, unsigned(unit >> (kShotBits - run_bits)));
        const unsigned count = hit_count(code.tables, stream.draw(0).low);
        for (unsigned draw = threadIdx.x % kLanes; 2 * draw <= count; draw += kLanes) {
            const RandomBits random = stream.draw(draw);
            for (unsigned half = draw == 0; half < 2 && 2 * draw + half <= count; half++) {
                const Bits64 hit = half ? random.high : random.low;
                add_fault(arguments, rare_effect(code, hit), run << run_bits | shot_in_run(code.layout, hit));
            }
        }
    }
}

QLOCKSTEP_INLINE void add_common_faults(const FaultArguments& arguments, Bits64 block) {
    for (Bits64 unit = threadIdx.x; unit < Bits64(kDrawsPerRow) * arguments.code.layout.commons; unit += blockDim.x) {
        for_each_common(arguments.code, arguments.seed, block, unsigned(unit / kDrawsPerRow), unit % kDrawsPerRow,
                        {~0ull, ~0ull}, [&](unsigned effect, unsigned first, Bits64 hits) {
                            for (; hits; hits &= hits - 1) {
                                add_fault(arguments, effect, first + __ffsll(static_cast<long long>(hits)) - 1);
                            }
                        });
    }
}

}  // namespace qlockstep::frames
