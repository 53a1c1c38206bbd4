#include <immintrin.h>

#include "frames/cpu/loops.h"

namespace qlockstep::frames {
namespace {

struct Avx2 {
    static constexpr unsigned kBytes = 32;

    template <class Word>
    static QLOCKSTEP_INLINE Word multiply_low(Word a, Word b) {
        return Word(_mm256_mul_epu32(__m256i(a), __m256i(b)));
    }
    static QLOCKSTEP_INLINE void scatter(auto word, std::uint8_t* out, std::size_t stride) {
        _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(out + stride), reinterpret_cast<__m128i*>(out), __m256i(word));
    }
    template <class Word>
    static QLOCKSTEP_INLINE void stream(Word word, Word* out) {
        _mm256_stream_si256(reinterpret_cast<__m256i*>(out), __m256i(word));
    }
    static QLOCKSTEP_INLINE void end_streaming() { _mm_sfence(); }
};

}  // namespace

constinit const Loops kAvx2Loops = kLoopsOf<Avx2>;

}  // namespace qlockstep::frames
