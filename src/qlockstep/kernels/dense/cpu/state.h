// A statevector in host memory, and the memory itself.
#pragma once

#include <cstddef>

#include "common/arithmetic.h"
#include "dense/compiler/bits.h"

namespace qlockstep {

// Qubit 0 is the lowest bit of the index.
template <class Real>
struct State {
    Amplitude<Real>* amplitudes;
    int num_qubits;

    Mask size() const { return bit(num_qubits); }
    Amplitude<Real>& operator[](Mask index) const { return amplitudes[index]; }
};

constexpr std::size_t kHugePage = 2 << 20;

// Zeroed memory, aligned to `bytes` or to a huge page if that is less. Large blocks take up room only once written.
class Pages {
  public:
    // `bytes` is a power of two. Throws std::bad_alloc.
    explicit Pages(std::size_t bytes);
    Pages(const Pages&) = delete;
    Pages& operator=(const Pages&) = delete;
    ~Pages();

    void* data() const { return data_; }
    std::size_t size() const { return bytes_; }

  private:
    void* data_;
    void* mapping_ = nullptr;
    std::size_t bytes_;
};

// Gives whole huge pages of a state back to the system, which leaves their contents undefined.
void release(void* data, std::size_t bytes);

}  // namespace qlockstep
