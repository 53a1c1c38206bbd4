#include <immintrin.h>

#include "frames/cpu/loops.h"
#include "frames/cpu/plain_target.h"

namespace qlockstep::frames {
namespace {

struct Avx512 : PlainTarget<64> {
    template <class Word>
    static QLOCKSTEP_INLINE Word multiply_low(Word a, Word b) {
        return Word(_mm512_maskz_mul_epu32(0xFF, __m512i(a), __m512i(b)));
    }
    template <class Word>
    static QLOCKSTEP_INLINE void stream(Word word, Word* out) {
        _mm512_stream_si512(reinterpret_cast<__m512i*>(out), __m512i(word));
    }
    static QLOCKSTEP_INLINE void end_streaming() { _mm_sfence(); }
};

}  // namespace

constinit const Loops kAvx512Loops = kLoopsOf<Avx512>;

}  // namespace qlockstep::frames
