// The host's side of running a program on a GPU: which kernel of cuda/dense.cu takes which steps.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dense/compiler/program.h"
#include "dense/tiles/slice.h"

namespace qlockstep {

struct Launch {
    std::string kernel;
    std::uint64_t blocks;
    unsigned threads;
    std::size_t shared_bytes;
    std::string arguments;  // the bytes after the two addresses
};

struct Batch {
    std::vector<Launch> launches;
    std::vector<std::uint8_t> data;
    std::size_t scratch_bytes = 0;  // after the data; their contents carry over while the sizes stay the same
    double work = 0;                // in amplitudes times sweeps
};

// _native.pyi describes it.
class GpuLowering {
  public:
    GpuLowering(const Program& program, std::size_t shared_bytes, bool step_by_step, bool generic_matrices,
                const Slice* part = nullptr);

    Batch next_batch();
    double done() const {
        return first_step_ == end_step_ ? 1 : double(next_step_ - first_step_) / double(end_step_ - first_step_);
    }

  private:
    bool fits_a_tile(const Step& step) const;
    Pass next_run() const;

    template <class Real>
    void add_launch(Batch& batch);
    template <class Real>
    void add_evolution(Batch& batch);

    const Program& program_;
    const Slice slice_;
    int shared_bits_, max_tile_bits_;  // the second is larger if registers can park half of a tile
    bool step_by_step_, generic_matrices_;
    std::size_t first_step_ = 0, next_step_ = 0, end_step_ = 0;
    std::size_t series_steps_ = 0;  // those of the next step's evolution that are done
    Mask live_ = 0;                 // as positions in the slice
};

}  // namespace qlockstep
