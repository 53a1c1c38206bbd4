// A GPU on one host thread: each CUDA thread is a fibre that runs from barrier to barrier.
//
// Kernels are compiled with -fsanitize=thread, only so that they call the hooks below for each access. The hooks
// report what a GPU would get wrong by chance: a race, a read of memory never written, an access out of bounds.
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cuda_on_host.h"

extern "C" {
Dimensions threadIdx, blockIdx, blockDim, gridDim;
alignas(16) unsigned char shared_memory[256 << 10];
}

namespace {

constexpr std::size_t kGranule = 4, kStackBytes = 64 << 10, kMaxThreads = 1024;
constexpr unsigned kManyThreads = kMaxThreads;

// Time advances at each barrier and each new block. Time 0 is never, and the host writes at time 1.
struct Stamp {
    std::uint64_t time : 48, thread : 16;
};

struct History {
    Stamp write, read, atomic;
};

struct Allocation {
    std::size_t size;
    std::vector<History> history;
};

struct Fibre {
    ucontext_t context;
    bool finished;
    alignas(16) char stack[kStackBytes];
};

std::map<std::uintptr_t, Allocation> allocations;
History shared_history[sizeof(shared_memory) / kGranule];
std::size_t shared_size;
std::uint64_t now = 1, launch_start, block_start;
Fibre fibres[kMaxThreads];
ucontext_t scheduler;
void (*kernel)(const void*);
alignas(16) char arguments[4096];
std::string fault;

// Abandons the launch.
void fail(const char* what) {
    fault = what + (" in thread " + std::to_string(threadIdx.x) + " of block " + std::to_string(blockIdx.x));
    setcontext(&scheduler);
}

bool races(Stamp earlier, bool is_shared) {
    if (earlier.time < block_start) return !is_shared && earlier.time >= launch_start;
    return earlier.time == now && earlier.thread != threadIdx.x;
}

// Reads may overlap reads, and atomic updates may overlap each other.
enum Use { kRead, kWrite, kAtomic };

void record(History& history, Use use, bool is_shared) {
    if (races(history.write, is_shared) || (use != kRead && races(history.read, is_shared)) ||
        (use != kAtomic && races(history.atomic, is_shared))) {
        fail("a race");
    }
    Stamp& shared_use = use == kRead ? history.read : history.atomic;
    if (use == kWrite) {
        history.write = {now, threadIdx.x};
    } else if (history.write.time < (is_shared ? block_start : 1)) {
        fail("a read of memory that was never written");
    } else if (!races(shared_use, is_shared)) {
        shared_use = {now, threadIdx.x};
    } else if (shared_use.time == now) {
        shared_use.thread = kManyThreads;
    }
}

// The history at an address, if all `size` bytes lie in one allocation.
History* device_history(std::uintptr_t address, std::size_t size) {
    auto found = allocations.upper_bound(address);
    if (found == allocations.begin() || address + size > (--found)->first + found->second.size) return nullptr;
    return &found->second.history[(address - found->first) / kGranule];
}

template <class T>
bool lies_in(std::uintptr_t address, const T& object) {
    return address - reinterpret_cast<std::uintptr_t>(&object) < sizeof(object);
}

void access(void* pointer, std::size_t size, Use use) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    if (lies_in(address, fibres[threadIdx.x]) || lies_in(address, arguments)) return;
    for (const Dimensions* built_in : {&threadIdx, &blockIdx, &blockDim, &gridDim}) {
        if (pointer == built_in) return;
    }
    const std::size_t offset = address - reinterpret_cast<std::uintptr_t>(shared_memory);
    const bool is_shared = offset < shared_size && offset + size <= shared_size;
    History* const history = is_shared ? &shared_history[offset / kGranule] : device_history(address, size);
    if (!history) fail("an access out of bounds");
    if (address % std::min<std::size_t>(size & -size, 8)) fail("a misaligned access");
    for (std::size_t i = 0; i * kGranule < size; i++) record(history[i], use, is_shared);
}

void run_thread() {
    kernel(arguments);
    fibres[threadIdx.x].finished = true;
}

void run_block() {
    block_start = ++now;
    for (unsigned thread = 0; thread < blockDim.x; thread++) {
        Fibre& fibre = fibres[thread];
        getcontext(&fibre.context);
        fibre.context.uc_stack = {.ss_sp = fibre.stack, .ss_size = kStackBytes};
        fibre.context.uc_link = &scheduler;
        fibre.finished = false;
        makecontext(&fibre.context, run_thread, 0);
    }
    for (unsigned finished = 0; !finished && fault.empty(); now++) {
        for (threadIdx.x = 0; threadIdx.x < blockDim.x && fault.empty(); threadIdx.x++) {
            swapcontext(&scheduler, &fibres[threadIdx.x].context);
            finished += fibres[threadIdx.x].finished;
        }
        if (fault.empty() && finished % blockDim.x) fault = "a barrier that only some threads reach";
    }
}

}  // namespace

extern "C" {

void __syncthreads() { swapcontext(&fibres[threadIdx.x].context, &scheduler); }

unsigned atomicXor(unsigned* word, unsigned bits) {
    access(word, sizeof(*word), kAtomic);
    return std::exchange(*word, *word ^ bits);
}

unsigned atomicOr(unsigned* word, unsigned bits) {
    access(word, sizeof(*word), kAtomic);
    return std::exchange(*word, *word | bits);
}

// Returns what went wrong, or an empty string.
const char* emulate_launch(void (*entry)(const void*), unsigned blocks, unsigned threads, std::size_t shared_bytes,
                           const char* bytes, std::size_t size) {
    kernel = entry;
    gridDim.x = blocks, blockDim.x = threads, shared_size = shared_bytes;
    std::memcpy(arguments, bytes, size);
    fault.clear();
    launch_start = ++now;
    for (blockIdx.x = 0; blockIdx.x < blocks && fault.empty(); blockIdx.x++) run_block();
    return fault.c_str();
}

void* emulate_malloc(std::size_t size) {
    void* const memory = std::aligned_alloc(256, size / 256 * 256 + 512);  // with a gap before the next
    allocations[reinterpret_cast<std::uintptr_t>(memory)] = {size, std::vector<History>(size / kGranule + 1)};
    return std::memset(memory, 0xff, size);
}

void emulate_free(void* memory) {
    allocations.erase(reinterpret_cast<std::uintptr_t>(memory));
    std::free(memory);
}

// For a copy or a fill by the host. False if the range is not device memory.
bool emulate_host_access(std::uintptr_t address, std::size_t size, bool is_write) {
    History* const history = device_history(address, size);
    for (std::size_t i = 0; history && is_write && i * kGranule < size; i++) history[i].write = {1, 0};
    return history;
}

#define HOOKS(size)                                                                   \
    void __tsan_read##size(void* address) { access(address, size, kRead); }           \
    void __tsan_write##size(void* address) { access(address, size, kWrite); }         \
    void __tsan_unaligned_read##size(void* address) { access(address, size, kRead); } \
    void __tsan_unaligned_write##size(void* address) { access(address, size, kWrite); }
// clang-format off
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)

void __tsan_read_range(void* address, std::size_t size) { access(address, size, kRead); }
// clang-format on
void __tsan_write_range(void* address, std::size_t size) { access(address, size, kWrite); }
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
}
