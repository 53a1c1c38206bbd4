#include <immintrin.h>

#include "frames/cpu/plain_target.h"
#include "near_clifford/cpu/loops.h"

namespace qlockstep::near_clifford {
namespace {

struct Avx2 : frames::PlainTarget<32> {
    static constexpr int kLanes = 4;
    static QLOCKSTEP_INLINE __m256d fused(__m256d a, __m256d b, __m256d c) { return _mm256_fmadd_pd(a, b, c); }
    template <class Bits>
    static QLOCKSTEP_INLINE Bits multiply_low(Bits a, Bits b) {
        return Bits(_mm256_mul_epu32(__m256i(a), __m256i(b)));
    }
};

}  // namespace

constinit const Loops kAvx2Loops = TargetLoops<Avx2>::table();

}  // namespace qlockstep::near_clifford
