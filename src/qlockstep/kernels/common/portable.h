// The headers of this folder hold all arithmetic that backends share. They include no system header, so that a
// compiler for GPU code can take them as they are.
#pragma once

#ifdef __CUDACC__
#define QLOCKSTEP_INLINE __device__ __forceinline__
#define QLOCKSTEP_NOINLINE __device__ __noinline__
#define QLOCKSTEP_MAY_ALIAS
#else
#define QLOCKSTEP_INLINE inline __attribute__((always_inline))
#define QLOCKSTEP_NOINLINE __attribute__((noinline))
#define QLOCKSTEP_MAY_ALIAS __attribute__((may_alias))
#endif

#if defined(__CUDACC__) || defined(__clang__)
#define QLOCKSTEP_UNROLL _Pragma("unroll")
#define QLOCKSTEP_UNROLL_BY_FOUR _Pragma("unroll 4")
#else
#define QLOCKSTEP_UNROLL _Pragma("GCC unroll 32")
#define QLOCKSTEP_UNROLL_BY_FOUR _Pragma("GCC unroll 4")
#endif
