// Turns one pass into loops over a tile, for one word width. Grouping only: no step changes its place or rounding.
#pragma once

#include <algorithm>
#include <vector>

#include "compiler/program.h"
#include "cpu/sweep.h"

namespace qlockstep {

// Enough for the widest word and a group of slots.
constexpr int kMinTileBits = kMaxLaneBits + kGroupBits;
constexpr std::size_t kCacheLine = 64;

// In bytes. Small states keep their tables in the cache; large ones can afford more to avoid another trip.
constexpr std::size_t table_budget(int num_qubits) { return std::size_t{1} << std::clamp(num_qubits, 18, 24); }

template <class Real>
class TileProgram {
  public:
    struct Call {
        Loop<Real> loop;          // none for a flip that only moves the origin
        Controls outer_controls;  // on the qubits that number the tiles
        std::uint32_t origin;     // XORed to the first slot; for good, if there is no loop
        Mask table_qubits;        // the outer qubits that choose a part of the table
        std::size_t table_start, table_part;
        Sweep<Real> sweep;
    };

    // Takes steps until their tables exceed `table_budget`, and returns what is left of the pass.
    // `generic` sends even small matrices through the generic loop.
    Pass build(const Program& program, Pass pass, const Loops<Real>& loops, int threads, bool generic);

    const Real* table(const Call& call, Mask tile_index) const {
        return aligned_tables() + call.table_start + extract(tile_index, call.table_qubits) * call.table_part;
    }

    Mask tile, outer;  // the qubits inside a tile, and the live ones outside
    Mask loaded;       // the qubits of the tile that are not still 0
    Walk load, store;
    std::vector<Call> calls;

  private:
    void choose_tile(const Program& program, const Pass& pass, int threads);
    std::size_t add_rotations(std::span<const Step> steps);
    void add_phase(const Step& step);
    void add_flip(const Step& step);
    void add_matrix(const Step& step, bool generic);
    Call& start_call(Controls controls);
    Table add_table(Call& call, const Step& step, std::span<const int> group, Mask walked);
    Real* reserve_table(Call& call, std::size_t size);
    Real* aligned_tables() const;
    Walk walk_over(Mask innermost, Mask rest, std::span<const std::uint64_t> other_columns) const;
    Walk copy_walk() const;
    Mask awake_words() const { return awake_ & tile & ~lanes_; }

    const Program* program_;
    const Loops<Real>* loops_;
    Mask lanes_, awake_;
    std::array<std::uint32_t, kMaxQubits> column_;
    mutable std::vector<Real> tables_;
    std::size_t tables_used_;
};

}  // namespace qlockstep
