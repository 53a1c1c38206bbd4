#include <immintrin.h>

#include "dense/cpu/loops.h"

namespace qlockstep {
namespace {

struct Avx512 {
    static constexpr int kFloatLanes = 16;
    static QLOCKSTEP_INLINE __m512 fused(__m512 a, __m512 b, __m512 c) { return _mm512_fmadd_ps(a, b, c); }
    static QLOCKSTEP_INLINE __m512d fused(__m512d a, __m512d b, __m512d c) { return _mm512_fmadd_pd(a, b, c); }
    static QLOCKSTEP_INLINE void pin(auto& word) { asm("" : "+v"(word)); }
};

}  // namespace

constinit const TargetLoops kAvx512Loops = target_loops<Avx512>();

}  // namespace qlockstep
