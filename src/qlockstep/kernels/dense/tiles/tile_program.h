// Turns one pass into loops over a tile, for one word width. Grouping only: no step changes its place or rounding.
#pragma once

#include <algorithm>
#include <vector>

#include "dense/compiler/program.h"
#include "dense/tiles/rotation_group.h"
#include "dense/tiles/slice.h"
#include "dense/tiles/sweep.h"

namespace qlockstep {

constexpr std::size_t kCacheLine = 64;

// In bytes. Small states keep their tables in the cache; large ones can afford more to avoid another trip.
constexpr std::size_t table_budget(int num_qubits) { return std::size_t{1} << std::clamp(num_qubits, 18, 24); }

// What a backend wants of its tiles.
struct TileShape {
    int lane_bits;
    int filled_bits;  // qubits that the pass does not target are added up to this many
    unsigned (*column)(int address_bit);
    std::size_t max_calls = SIZE_MAX;
    bool generic_matrices = false;
    int real_spare_columns = 0;  // the choice of part is spare even so, wherever it is no target
};

template <class Real>
class TileProgram {
  public:
    struct Call {
        Controls outer_controls;  // on the qubits that number the tiles
        std::uint32_t origin;     // XORed to the first slot; for good, in a relabelling
        Mask table_qubits;        // the outer qubits that choose a part of the table
        std::size_t table_start, table_part;
        std::size_t tangents_start, first_parity, num_parities;
        std::uint32_t fixed_choices;
        Sweep<Real> sweep;
    };

    // Takes steps until they fill `table_budget` or the shape's calls, and returns what is left of the pass.
    // The pass is the slice's share, and all masks here are positions in the slice's index.
    Pass build(const Program& program, const Slice& slice, Pass pass, const TileShape& shape);

    std::span<const Real> tables() const { return {aligned_tables(), tables_used_}; }

    const Real* table(const Call& call, Mask tile_index) const {
        return aligned_tables() + call.table_start + extract(tile_index, call.table_qubits) * call.table_part;
    }

    const Real* tangents(const Call& call) const { return aligned_tables() + call.tangents_start; }

    // For each bit of the choices of a call's Pauli rotations, the outer qubits whose parity it takes in.
    std::span<const Mask> outer_parities(const Call& call) const {
        return std::span(outer_parities_).subspan(call.first_parity, call.num_parities);
    }

    std::uint32_t choices(const Call& call, Mask tile_index) const {
        std::uint32_t found = call.fixed_choices, place = 0;
        for (const Mask qubits : outer_parities(call)) found ^= std::uint32_t(parity(tile_index & qubits)) << place++;
        return found;
    }

    Mask tile, outer;  // the qubits inside a tile, and the live ones outside
    Mask loaded;       // the qubits of the tile that are not still 0
    Walk load, store;
    std::vector<Call> calls;

  private:
    void choose_tile(const Program& program, const Pass& pass, int filled_bits);
    std::size_t add_rotations(std::span<const Step> steps);
    std::size_t add_pauli_rotations(std::span<const Step> steps);
    void add_tangents(Call& call, const Step& step, int seat, std::size_t& words);
    void add_phase(const Step& step);
    void add_flip(const Step& step);
    void add_matrix(const Step& step, bool generic);
    void add_real_matrix(const Step& step);
    Call& start_call(SweepKind kind, Controls controls);
    void add_table(Call& call, const Step& step, std::span<const Mask> group, Mask walked,
                   const RotationGroup* rotations = nullptr);
    Real* reserve(std::size_t& start, std::size_t size);
    Real* reserve_table(Call& call, std::size_t size) { return reserve(call.table_start, size); }
    Parities parities_of(const Step& step) const;
    std::uint32_t column_of(Mask qubits) const;
    Real* aligned_tables() const;
    Walk walk_over(Mask innermost, Mask rest, std::span<const std::uint64_t> other_columns) const;
    Walk copy_walk() const;
    Mask awake_words() const { return awake_ & tile & ~lanes_; }

    // The choice between a slot's real and imaginary parts is numbered as if it were one more qubit.
    static constexpr int kPart = kMaxQubits;

    const Program* program_;
    const Slice* slice_;
    Mask lanes_, awake_;
    int real_spare_columns_;
    std::array<std::uint32_t, kMaxQubits + 1> column_;
    mutable std::vector<Real> tables_;
    std::size_t tables_used_;
    std::vector<Mask> outer_parities_;
};

}  // namespace qlockstep
