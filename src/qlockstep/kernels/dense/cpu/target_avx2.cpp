#include <immintrin.h>

#include "dense/cpu/loops.h"

namespace qlockstep {
namespace {

struct Avx2 {
    static constexpr int kFloatLanes = 8;
    static QLOCKSTEP_INLINE __m256 fused(__m256 a, __m256 b, __m256 c) { return _mm256_fmadd_ps(a, b, c); }
    static QLOCKSTEP_INLINE __m256d fused(__m256d a, __m256d b, __m256d c) { return _mm256_fmadd_pd(a, b, c); }
    static QLOCKSTEP_INLINE __m256 load_blocks(const void* low, const void* high) {
        return _mm256_loadu2_m128(static_cast<const float*>(high), static_cast<const float*>(low));
    }
    static QLOCKSTEP_INLINE void store_blocks(__m256 word, void* low, void* high) {
        _mm256_storeu2_m128(static_cast<float*>(high), static_cast<float*>(low), word);
    }
    static QLOCKSTEP_INLINE void pin(auto& word) { asm("" : "+v"(word)); }
};

}  // namespace

constinit const TargetLoops kAvx2Loops = target_loops<Avx2>();

}  // namespace qlockstep
