#include <immintrin.h>

#include "frames/cpu/plain_target.h"
#include "near_clifford/cpu/loops.h"

namespace qlockstep::near_clifford {
namespace {

struct Avx512 : frames::PlainTarget<64> {
    static constexpr int kLanes = 8;
    static QLOCKSTEP_INLINE __m512d fused(__m512d a, __m512d b, __m512d c) { return _mm512_fmadd_pd(a, b, c); }
    template <class Bits>
    static QLOCKSTEP_INLINE Bits multiply_low(Bits a, Bits b) {
        return Bits(_mm512_maskz_mul_epu32(0xFF, __m512i(a), __m512i(b)));
    }
};

}  // namespace

constinit const Loops kAvx512Loops = TargetLoops<Avx512>::table();

}  // namespace qlockstep::near_clifford
