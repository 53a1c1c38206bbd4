#include "dense/cpu/state.h"

#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <new>

namespace qlockstep {
namespace {

// A few small blocks of each size, 8 MiB in all, wait for the next call. Faulting their pages in again would take a
// fifth of a 16-qubit run.
std::atomic<void*> spare_blocks[lowest(kHugePage)][4];

void* take_block(std::size_t bytes) {
    for (std::atomic<void*>& spare : spare_blocks[lowest(bytes)]) {
        if (void* const block = spare.exchange(nullptr)) return block;
    }
    return operator new(bytes, std::align_val_t(bytes));
}

void give_block(void* block, std::size_t bytes) {
    for (std::atomic<void*>& spare : spare_blocks[lowest(bytes)]) {
        if (!(block = spare.exchange(block))) return;
    }
    operator delete(block, std::align_val_t(bytes));
}

}  // namespace

Pages::Pages(std::size_t bytes) : bytes_(bytes) {
    if (bytes < kHugePage) {
        data_ = std::memset(take_block(bytes), 0, bytes);
        return;
    }
    mapping_ = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    data_ = static_cast<char*>(mapping_) + -reinterpret_cast<std::uintptr_t>(mapping_) % kHugePage;
#ifdef MADV_HUGEPAGE
    madvise(data_, bytes, MADV_HUGEPAGE);  // advice only: the memory works without
#endif
}

void release(void* data, std::size_t bytes) {
    if (reinterpret_cast<std::uintptr_t>(data) % kHugePage == 0)
        madvise(data, bytes - bytes % kHugePage, MADV_DONTNEED);
}

Pages::~Pages() {
    if (mapping_) {
        munmap(mapping_, bytes_ + kHugePage);
    } else {
        give_block(data_, bytes_);
    }
}

}  // namespace qlockstep
