// The fast path. A block holds one tile in shared memory and takes it through many sweeps, each of which a thread
// applies to a few slots in its registers. tiles/sweep.h describes the layout.
#pragma once

#include "dense/cuda/amplitudes.h"

namespace qlockstep {

constexpr int kGroup = 1 << kGroupBits;

// The first of some places.
template <class Other>
struct Start {
    unsigned slot;
    Other other;
};

// Of a tile in halves, only the places in shared memory are visited. Returns whether there are any.
template <bool kInHalves, class Other>
QLOCKSTEP_INLINE bool reaches(const Places<Other>& places, Start<Other>& start) {
    if (!kInHalves || !(start.slot & kParked)) return true;
    start = {start.slot ^ places.crossing_slot, places.crossing_other};
    return places.crossing_slot;
}

// Calls `visit(slot, other offset)` for this thread's share of the places.
template <class Other, class Visit>
QLOCKSTEP_INLINE void share(const Places<Other>& places, Start<Other> start, Visit visit) {
    const int bits = places.bits, thread_bits = __ffsll(blockDim.x) - 1;
    if (threadIdx.x >> bits) return;
    unsigned slot = start.slot;
    Other other = start.other;
    QLOCKSTEP_UNROLL
    for (int level = 0; level < kTileThreadBits<Real>; level++) {
        if (threadIdx.x >> level & 1) slot ^= places.slot[level], other ^= places.other[level];
    }
    const unsigned turns = bits > thread_bits ? 1u << (bits - thread_bits) : 1;
    for (unsigned turn = 1;; turn++) {
        visit(slot, other);
        if (turn == turns) return;
        const int level = thread_bits + __ffsll(turn) - 1;  // a Gray code
        slot ^= places.slot[level];
        other ^= places.other[level];
    }
}

// The XOR of the columns that the bits of `member` choose.
template <class Column>
QLOCKSTEP_INLINE Column offset_of(int member, const Column (&columns)[kGroupBits]) {
    return (member & 1 ? columns[0] : 0) ^ (member & 2 ? columns[1] : 0) ^ (member & 4 ? columns[2] : 0);
}

// Neighbouring threads copy neighbouring amplitudes, and each has a whole group of copies in flight.
template <bool kInwards, bool kInHalves = false>
QLOCKSTEP_INLINE void copy_tile(const Places<Index>& places, unsigned origin, Stored* start) {
    Start<Index> first{origin, 0};
    if (!reaches<kInHalves>(places, first)) return;
    const int top = places.bits;
    const unsigned columns[] = {places.slot[top], places.slot[top + 1], places.slot[top + 2]};
    const Index strides[] = {places.other[top], places.other[top + 1], places.other[top + 2]};
    share(places, first, [&](unsigned slot, Index offset) {
        Value values[kGroup];
        const auto inside = [&](int i) { return shared_memory + (slot ^ offset_of(i, columns)); };
        const auto outside = [&](int i) {
            return reinterpret_cast<unsigned char*>(start) + (offset ^ offset_of(i, strides));
        };
        QLOCKSTEP_UNROLL
        for (int i = 0; i < kGroup; i++) values[i] = kInwards ? load(outside(i)) : cleared(load(inside(i)));
        QLOCKSTEP_UNROLL
        for (int i = 0; i < kGroup; i++) store(kInwards ? inside(i) : outside(i), values[i]);
    });
}

// `tangent_of(column, offset)` is the tangent of a group's rotation.
template <class TangentOf>
QLOCKSTEP_INLINE void rotate_groups(const DeviceSweep<Real>& sweep, Start<unsigned> origin, const unsigned char* table,
                                    TangentOf tangent_of) {
    const unsigned columns[] = {sweep.columns[0], sweep.columns[1], sweep.columns[2]};
    const bool has_table = sweep.has_table;
    const int rotations = sweep.num_columns;
    share(sweep.places, origin, [&](unsigned slot, unsigned offset) {
        const unsigned char* const entries = table + offset % (1u << kDeviceChoiceShift);
        Value values[kGroup];
        QLOCKSTEP_UNROLL
        for (int i = 0; i < kGroup; i++) values[i] = load(shared_memory + (slot ^ offset_of(i, columns)));
        if (has_table) {
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kGroup; i++) values[i] = phased(values[i], load(entries + i * sizeof(Stored)));
        }
        QLOCKSTEP_UNROLL
        for (int column = 0; column < kGroupBits; column++) {
            if (column == rotations) break;
            const Real tangent = tangent_of(column, offset);
            QLOCKSTEP_UNROLL
            for (int i = 0; i < kGroup; i++) {
                if (i >> column & 1) continue;
                rotate(values[i].re, values[i | 1 << column].re, tangent);
                rotate(values[i].im, values[i | 1 << column].im, tangent);
            }
        }
        QLOCKSTEP_UNROLL
        for (int i = 0; i < kGroup; i++) store(shared_memory + (slot ^ offset_of(i, columns)), values[i]);
    });
}

QLOCKSTEP_INLINE void rotate_sweep(const DeviceSweep<Real>& sweep, Start<unsigned> origin, const unsigned char* table) {
    const Real tangents[] = {sweep.tangents[0], sweep.tangents[1], sweep.tangents[2]};
    rotate_groups(sweep, origin, table, [&](int column, unsigned) { return tangents[column]; });
}

// A group's first slot may be on either side of a rotation. Its signed tangent is the one that `rotate` negates.
QLOCKSTEP_INLINE void pauli_rotate_sweep(const DeviceSweep<Real>& sweep, Start<unsigned> origin,
                                         const unsigned char* table, const unsigned char* data, Index tile_index) {
    unsigned first_choices = sweep.fixed_choices;
    QLOCKSTEP_UNROLL
    for (int i = 0; i < kGroupBits * kChoiceBits; i++)
        first_choices ^= (__popcll(tile_index & sweep.outer_parities[i]) & 1) << i;
    rotate_groups(sweep, origin, table, [&](int column, unsigned offset) {
        const unsigned choices = first_choices ^ offset >> kDeviceChoiceShift;
        const auto* const tangents = reinterpret_cast<const Real*>(data + sweep.tangents_start[column]);
        return -tangents[(choices >> kChoiceBits * column) % (1 << kChoiceBits)];
    });
}

// Replaces the amplitudes at `place(0)`, `place(1)`, ... by their product with a matrix.
template <int kSize, class Place>
QLOCKSTEP_INLINE void multiply_in_place(const Real* weights, Place place) {
    Value inputs[kSize];
    QLOCKSTEP_UNROLL
    for (int i = 0; i < kSize; i++) inputs[i] = load(place(i));
    QLOCKSTEP_UNROLL
    for (int row = 0; row < kSize; row++) {
        const Value product = row_product<Real>(
            kSize, [&](int j, Weight w) { return weights[(row * kSize + j) * kWeights + w]; },
            [&](int j) { return inputs[row ^ j]; }, [&](int j) { return inputs[row ^ j].re + inputs[row ^ j].im; });
        store(place(row), cleared(product));
    }
}

template <int kSize>
QLOCKSTEP_INLINE void matrix_sweep(const DeviceSweep<Real>& sweep, Start<unsigned> origin, const unsigned char* table) {
    const unsigned columns[] = {sweep.columns[0], sweep.columns[1], 0};
    const auto* const weights = static_cast<const Real*>(__builtin_assume_aligned(table, 16));
    share(sweep.places, origin, [&](unsigned slot, unsigned) {
        multiply_in_place<kSize>(weights, [&](int i) { return shared_memory + (slot ^ offset_of(i, columns)); });
    });
}

// The inputs stay in shared memory, where a term can index them, until all rows are in registers.
QLOCKSTEP_INLINE void real_matrix_sweep(const DeviceSweep<Real>& sweep, Start<unsigned> origin,
                                        const unsigned char* table) {
    constexpr int kMaxRows = 1 << kMaxRealMatrixBits;
    const auto& terms = *reinterpret_cast<const RealTerms*>(table);
    const auto* const weights = reinterpret_cast<const Real*>(table + sizeof(RealTerms));
    const unsigned columns[] = {sweep.columns[0], sweep.columns[1], sweep.columns[2]}, last = sweep.columns[3];
    const int rows = 1 << sweep.num_columns;
    share(sweep.places, origin, [&](unsigned slot, unsigned) {
        for (unsigned part = 0; part <= sweep.spare_column; part += sizeof(Real)) {
            const auto at = [&](int i) -> Real& {
                return *reinterpret_cast<Real*>(shared_memory +
                                                (slot ^ part ^ offset_of(i, columns) ^ (i & 8 ? last : 0)));
            };
            Real results[kMaxRows];
            int term = 0;
            QLOCKSTEP_UNROLL
            for (int row = 0; row < kMaxRows; row++) {
                results[row] = 0;
                for (; term < terms.ends[row]; term++)
                    results[row] = fused(weights[term], at(terms.inputs[term]), results[row]);
            }
            QLOCKSTEP_UNROLL
            for (int row = 0; row < kMaxRows; row++) {
                if (row < rows) at(row) = results[row];
            }
        }
    });
}

QLOCKSTEP_INLINE void apply_sweep(const DeviceSweep<Real>& sweep, Start<unsigned> origin, const unsigned char* table) {
    if (sweep.kind == SweepKind::kRotate) return rotate_sweep(sweep, origin, table);
    if (sweep.kind == SweepKind::kRealMatrix) return real_matrix_sweep(sweep, origin, table);
    if (sweep.kind == SweepKind::kSmallMatrix) {
        return sweep.num_columns == 1 ? matrix_sweep<2>(sweep, origin, table) : matrix_sweep<4>(sweep, origin, table);
    }
    const bool is_flip = sweep.kind == SweepKind::kFlip;
    const unsigned column = sweep.columns[0];
    share(sweep.places, origin, [&](unsigned slot, unsigned offset) {
        const Value own = load(shared_memory + slot);
        store(shared_memory + slot,
              is_flip ? load(shared_memory + (slot ^ column)) : phased(own, load(table + offset)));
        if (is_flip) store(shared_memory + (slot ^ column), own);
    });
}

QLOCKSTEP_INLINE void clear_slots(unsigned slots) {
    if (!slots) return;
    for (unsigned i = threadIdx.x; i < slots; i += blockDim.x) store(shared_memory + i * sizeof(Stored), {0, 0});
    __syncthreads();
}

// Returns the origin after them.
template <bool kInHalves>
QLOCKSTEP_INLINE unsigned apply_sweeps(const TileArguments& arguments, unsigned first, unsigned end, Index index,
                                       unsigned origin) {
    const auto* const data = in_global<const unsigned char>(arguments.buffers.data);
    const auto* const sweeps = reinterpret_cast<const DeviceSweep<Real>*>(data + arguments.first_sweep);
    for (unsigned i = first; i < end; i++) {
        // All threads of a block take the same branches here, as the barrier requires.
        const DeviceSweep<Real>& sweep = sweeps[i];
        if ((index & sweep.outer_controls.qubits) != sweep.outer_controls.values) continue;
        if (sweep.kind == SweepKind::kRelabel) {
            origin ^= sweep.origin;
            continue;
        }
        Start<unsigned> start{origin ^ sweep.origin, 0};
        if (!reaches<kInHalves>(sweep.places, start)) continue;
        const unsigned char* const table =
            data + sweep.table_start + extract_bits(index, sweep.table_qubits) * sweep.table_part;
        __syncthreads();
        if (sweep.kind == SweepKind::kPauliRotate) {
            pauli_rotate_sweep(sweep, start, table, data, index);
        } else {
            apply_sweep(sweep, start, table);
        }
    }
    return origin;
}

QLOCKSTEP_KERNEL(apply_to_tiles, TileArguments, 1 << kTileThreadBits<Real>, 1) {
    const Index index = deposit_bits(blockIdx.x, arguments.outer);
    Stored* const start = state_of(arguments.buffers) + index;
    clear_slots(arguments.cleared_slots);
    copy_tile<true>(arguments.load, 0, start);
    const unsigned origin = apply_sweeps<false>(arguments, 0, arguments.num_sweeps, index, 0);
    __syncthreads();
    copy_tile<false>(arguments.store, origin, start);
}

}  // namespace qlockstep
