// A logarithm with a fixed order of roundings, and no branch, so that compilers run it on SIMD words.
#pragma once

#include "common/portable.h"

namespace qlockstep::near_clifford {

// log((1 + z) / (1 - z)) for |z| <= 0.172. The first term left out is below 1e-18 of the sum.
QLOCKSTEP_INLINE double log_of_ratio(double z) {
    const double square = z * z;
    double sum = 0;
    QLOCKSTEP_UNROLL
    for (int power = 21; power > 0; power -= 2) sum = sum * square + 2.0 / power;
    return z * sum;
}

// For a positive, normal number.
QLOCKSTEP_INLINE double logarithm(double value) {
    using Bits = unsigned long long;
    constexpr Bits kOne = 0x3FF0000000000000, kRootOfHalf = 0x3FE6A09E667F3BCD, kTwoToThe52 = 0x4330000000000000;
    const Bits bits = __builtin_bit_cast(Bits, value) + (kOne - kRootOfHalf);
    const double exponent = __builtin_bit_cast(double, bits >> 52 | kTwoToThe52) - (0x1p52 + 1023);
    const double rest = __builtin_bit_cast(double, (bits << 12 >> 12) + kRootOfHalf);
    return exponent * 0x1.62e42fefa39efp-1 + log_of_ratio((rest - 1) / (rest + 1));
}

}  // namespace qlockstep::near_clifford
