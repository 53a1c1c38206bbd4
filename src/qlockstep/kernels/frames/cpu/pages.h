// Memory that is aligned for SIMD words, and lies in huge pages if it is large.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <vector>

namespace qlockstep::frames {

// What fills the second cache gains from a huge page, which spreads it evenly over the sets and saves the page walks
// of random reads. `std::free` releases it.
inline void* allocate_pages(std::size_t bytes) {
    constexpr std::size_t kHugePage = 2 << 20, kLarge = 256 << 10;
    const std::size_t alignment = bytes < kLarge ? 128 : kHugePage;
    bytes = (std::max<std::size_t>(bytes, 1) + alignment - 1) / alignment * alignment;
    void* const memory = std::aligned_alloc(alignment, bytes);
    if (!memory) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

template <class T>
struct PageAllocator {
    using value_type = T;

    PageAllocator() = default;
    template <class Other>
    PageAllocator(const PageAllocator<Other>&) {}

    T* allocate(std::size_t count) { return static_cast<T*>(allocate_pages(count * sizeof(T))); }
    void deallocate(T* items, std::size_t) { std::free(items); }
    bool operator==(const PageAllocator&) const = default;
};

template <class T>
using PagedVector = std::vector<T, PageAllocator<T>>;

}  // namespace qlockstep::frames
