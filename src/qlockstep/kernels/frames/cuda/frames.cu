// The Pauli-frame kernels. engines/frames/cuda.py packs their arguments.
#define QLOCKSTEP_RINGS_APART

#include "common/device.h"
#include "frames/cuda/fault_units.h"
#include "frames/cuda/tables.h"
#include "frames/cuda/units.h"

namespace qlockstep::frames {

// Where a block stands between the launches of a program too long for one.
constexpr unsigned kSavedBytes = 1024;
struct alignas(kSavedBytes) Saved {
    Cursor cursor;
    Bits64 turns_left[kMaxNesting];
};
static_assert(sizeof(Saved) == kSavedBytes);

struct RunArguments {
    Code code;
    Bits64 seed, first_block;
    unsigned* rows;  // for each thread block; null if all are in shared memory
    Saved* saved;    // null if one launch runs the whole program
    const unsigned *reference, *start;
    WordTable outputs, finals;
    Bits64 most_steps;
    unsigned noisy, randomized;
    Bits64 shares_fixed_rows, resumes;
};

QLOCKSTEP_INLINE void begin_block(const RunArguments& arguments, Cursor& cursor) {
    const Layout& layout = arguments.code.layout;
    const Bits64 given = arguments.start ? layout.frames_end : 0;
    for (Bits64 word = threadIdx.x; word < layout.records_begin; word += blockDim.x) {
        cursor.rows.words[word] = word < given ? arguments.start[blockIdx.x * given + word] : 0;
    }
    if (arguments.start) cursor.next = layout.preamble_steps;
}

// Shared memory does not outlast a launch.
QLOCKSTEP_INLINE void copy_fixed_rows(const Layout& layout, unsigned* to, const unsigned* from) {
    if (to == from) return;
    for (unsigned word = threadIdx.x; word < layout.records_begin; word += blockDim.x) to[word] = from[word];
}

QLOCKSTEP_INLINE void flush(const RunArguments& arguments, Cursor& cursor, unsigned count) {
    write_columns(cursor.unflushed(), count, arguments.outputs, cursor.flushed, arguments.reference);
    cursor.flushed += count;
}

// A thread block takes a block of shots through the program. Its warps share the operations of a batch, and meet at
// a barrier before the next.
QLOCKSTEP_KERNEL(run_frames, RunArguments, 512, 1) {
    const Code& code = arguments.code;
    unsigned* const shared = reinterpret_cast<unsigned*>(shared_memory);
    unsigned* const home = arguments.rows ? arguments.rows + Bits64(blockIdx.x) * code.layout.end : shared;
    unsigned* const fixed = arguments.shares_fixed_rows ? shared : home;
    Cursor cursor(fixed, code.layout);
    Bits64 turns_left[kMaxNesting];
    if (arguments.resumes) {
        const Saved& saved = arguments.saved[blockIdx.x];
        cursor = saved.cursor;
        for (unsigned level = 0; level < cursor.depth; level++) turns_left[level] = saved.turns_left[level];
        cursor.rows.words = fixed;
        copy_fixed_rows(code.layout, fixed, home);
    } else {
        begin_block(arguments, cursor);
    }
    cursor.rows.ring_words = home;
    __syncthreads();

    // The number of warps is a power of two. Each step begins at the warp where the last left off.
    const unsigned warps = blockDim.x / kLanes;
    unsigned turn = threadIdx.x / kLanes;
    for (Bits64 steps = 0; steps < arguments.most_steps && cursor.next < code.layout.steps; steps++) {
        const Step step = code.steps[cursor.next];
        const Source source{arguments.seed, arguments.first_block + blockIdx.x,
                            step.kind == Kind::kRandomize ? cursor.collapses : cursor.place};
        const unsigned units = unit_count(step, arguments.noisy, arguments.randomized);
        for (unsigned unit = turn; unit < units; unit += warps) {
            run_unit(code, step, cursor.rows, source, unit, threadIdx.x % kLanes);
        }
        turn = (turn - units) & (warps - 1);
        if (step.ends_batch) __syncthreads();
        cursor.pass(step, turns_left);
        if (cursor.outputs - cursor.flushed < kFlushColumns) continue;
        while (cursor.outputs - cursor.flushed >= kFlushColumns) flush(arguments, cursor, kFlushColumns);
        __syncthreads();
    }

    if (cursor.next == code.layout.steps) {
        flush(arguments, cursor, unsigned(cursor.outputs - cursor.flushed));
        for (unsigned first = 0; first < arguments.finals.columns; first += kFlushColumns) {
            const unsigned* rows = cursor.rows.at(code.layout.final_begin + first * kRowWords);
            write_columns(rows, kFlushColumns, arguments.finals, first, nullptr);
        }
    }
    if (!arguments.saved) return;
    __syncthreads();
    copy_fixed_rows(code.layout, home, fixed);
    if (threadIdx.x == 0) {
        Saved& saved = arguments.saved[blockIdx.x];
        saved.cursor = cursor;
        for (unsigned level = 0; level < cursor.depth; level++) saved.turns_left[level] = turns_left[level];
    }
}

// A thread block takes a block of shots.
QLOCKSTEP_KERNEL(run_faults, FaultArguments, 512, 1) {
    clear_block(arguments.outputs);
    clear_block(arguments.finals);
    clear_block(arguments.errors);
    __syncthreads();
    const Bits64 block = arguments.first_block + blockIdx.x;
    add_rare_faults(arguments, block);
    add_common_faults(arguments, block);
    for (unsigned shot = threadIdx.x; arguments.code.layout.is_fixed && shot < kBlockShots; shot += blockDim.x) {
        for_each_chosen(arguments.code, arguments.seed, block, shot,
                        [&](unsigned effect) { add_fault(arguments, effect, shot); });
    }
}

struct CountArguments {
    WordTable outputs, finals;
    const unsigned* postselected;
    unsigned* tallies;  // for each thread block: the kept shots, the errors, and the flips of each observable
    Bits64 first_row, end_row;
};

// A thread block counts a block of shots. Its threads first mark the shots, and then share the entries of the tally.
QLOCKSTEP_KERNEL(count_table, CountArguments, 512, 1) {
    const WordTable &outputs = arguments.outputs, &finals = arguments.finals;
    const Bits64 first = Bits64(blockIdx.x) * kBlockShots;
    unsigned* const shot_marks = reinterpret_cast<unsigned*>(shared_memory);
    for (unsigned shot = threadIdx.x; shot < kBlockShots; shot += blockDim.x) {
        const Bits64 row = first + shot;
        unsigned fired = row < arguments.first_row || row >= arguments.end_row, flipped = 0;
        for (Bits64 i = 0; i < outputs.pitch(); i++) {
            fired |= outputs.words[row * outputs.pitch() + i] & arguments.postselected[i];
        }
        for (Bits64 i = 0; i < finals.pitch(); i++) flipped |= finals.words[row * finals.pitch() + i];
        shot_marks[shot] = fired ? 0 : flipped ? 3 : 1;
    }
    __syncthreads();
    const Bits64 entries = 2 + finals.columns;
    for (Bits64 entry = threadIdx.x; entry < entries; entry += blockDim.x) {
        unsigned sum = 0;
        for (unsigned shot = 0; shot < kBlockShots; shot++) {
            const unsigned marks = shot_marks[shot];
            if (entry < 2) {
                sum += marks >> entry & 1;
            } else if (marks == 3) {
                sum += finals.words[(first + shot) * finals.pitch() + (entry - 2) / 32] >> (entry - 2) % 32 & 1;
            }
        }
        arguments.tallies[blockIdx.x * entries + entry] = sum;
    }
}

struct CompactArguments {
    WordTable table;
    unsigned* out;
    Bits64 first_row, row_bytes, bytes, packed;
};

// Lays the rows out as the host's array has them, so that one copy fills it.
QLOCKSTEP_KERNEL(compact_table, CompactArguments, 512, 1) {
    const Bits64 threads = Bits64(gridDim.x) * blockDim.x;
    for (Bits64 word = Bits64(blockIdx.x) * blockDim.x + threadIdx.x; 4 * word < arguments.bytes; word += threads) {
        Bits64 row = 4 * word / arguments.row_bytes, place = 4 * word - row * arguments.row_bytes;
        unsigned bytes = 0;
        for (unsigned i = 0; i < 4 && 4 * word + i < arguments.bytes; i++) {
            const unsigned* source = arguments.table.words + (arguments.first_row + row) * arguments.table.pitch();
            const Bits64 bit = arguments.packed ? 8 * place : place;
            bytes |= (source[bit / 32] >> bit % 32 & (arguments.packed ? 0xFF : 1)) << 8 * i;
            if (++place == arguments.row_bytes) place = 0, row++;
        }
        arguments.out[word] = bytes;
    }
}

}  // namespace qlockstep::frames
