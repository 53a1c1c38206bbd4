#include "cpu/state.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace qlockstep {
namespace {

constexpr std::size_t kHugePage = 2 << 20;

}  // namespace

Pages::Pages(std::size_t bytes) : bytes_(bytes) {
    if (bytes < kHugePage) {
        data_ = std::memset(operator new(bytes, std::align_val_t(bytes)), 0, bytes);
        return;
    }
    mapping_ = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    data_ = static_cast<char*>(mapping_) + -reinterpret_cast<std::uintptr_t>(mapping_) % kHugePage;
#ifdef MADV_HUGEPAGE
    madvise(data_, bytes, MADV_HUGEPAGE);  // advice only: the memory works without
#endif
}

Pages::~Pages() {
    if (mapping_) {
        munmap(mapping_, bytes_ + kHugePage);
    } else {
        operator delete(data_, std::align_val_t(bytes_));
    }
}

}  // namespace qlockstep
