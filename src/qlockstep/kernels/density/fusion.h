// Multiplies maps into blocks of up to four bits, and schedules those as a program for the tile kernels.
#pragma once

#include "dense/compiler/program.h"
#include "density/transfer.h"

namespace qlockstep::density {

class Fusion {
  public:
    // Both count the qubits of the amplitudes' index, which lacks the part.
    Fusion(int num_qubits, Mask live, Precision precision) : program_{num_qubits, precision, live} {}

    void add(const Map& map);
    Program finish() &&;

  private:
    struct Block {
        Mask bits;
        Controls guard;
        std::vector<double> entries;  // none once a later block has taken it in
    };

    bool may_join(std::size_t block, Controls guard) const;
    void schedule_blocks();

    Program program_;
    std::vector<Block> blocks_;
    // For each bit, one more than the last block that has used it, and than the last that has changed it.
    std::array<std::size_t, kMaxQubits + 1> used_{}, changed_{};
};

}  // namespace qlockstep::density
