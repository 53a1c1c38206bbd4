#include <immintrin.h>

#include "mps/cpu/loops.h"

namespace qlockstep::mps {
namespace {

struct Avx512 {
    static constexpr int kLanes = 8, kRows = 8;
    static QLOCKSTEP_INLINE __m512d fused(__m512d a, __m512d b, __m512d c) { return _mm512_fmadd_pd(a, b, c); }
};

}  // namespace

constinit const Loops kAvx512Loops = LoopsOf<Avx512>::kTable;

}  // namespace qlockstep::mps
