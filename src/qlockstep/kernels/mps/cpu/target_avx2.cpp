#include <immintrin.h>

#include "mps/cpu/loops.h"

namespace qlockstep::mps {
namespace {

struct Avx2 {
    static constexpr int kLanes = 4, kRows = 4;
    static QLOCKSTEP_INLINE __m256d fused(__m256d a, __m256d b, __m256d c) { return _mm256_fmadd_pd(a, b, c); }
};

}  // namespace

constinit const Loops kAvx2Loops = LoopsOf<Avx2>::kTable;

}  // namespace qlockstep::mps
