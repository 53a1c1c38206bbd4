// Lets a host compiler take the GPU kernels' own source. runtime.cpp supplies the threads.
#pragma once

struct Dimensions {
    unsigned x;
};

extern "C" {
extern Dimensions threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();
unsigned atomicXor(unsigned* word, unsigned bits);
unsigned atomicOr(unsigned* word, unsigned bits);
}

#define __shared__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition)

inline int __popcll(unsigned long long value) { return __builtin_popcountll(value); }
inline int __ffsll(long long value) { return __builtin_ffsll(value); }

#define QLOCKSTEP_KERNEL(name, Arguments, threads, blocks)                                          \
    static void name##_body(const Arguments& arguments);                                            \
    extern "C" void name(const void* bytes) { name##_body(*static_cast<const Arguments*>(bytes)); } \
    extern "C" const unsigned name##_limits[] = {sizeof(Arguments), threads};                       \
    static void name##_body(const Arguments& arguments)
