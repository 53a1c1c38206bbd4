// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC11): 128 random bits as a pure function of a key and a counter.
#pragma once

#include "common/portable.h"

namespace qlockstep {

struct RandomBits {
    unsigned long long low, high;
};

QLOCKSTEP_INLINE RandomBits philox(unsigned long long key, unsigned long long low, unsigned long long high) {
    unsigned key0 = unsigned(key), key1 = unsigned(key >> 32);
    unsigned x0 = unsigned(low), x1 = unsigned(low >> 32), x2 = unsigned(high), x3 = unsigned(high >> 32);
    QLOCKSTEP_UNROLL
    for (int round = 0; round < 10; round++) {
        const unsigned long long first = 0xD2511F53ull * x0, second = 0xCD9E8D57ull * x2;
        x0 = unsigned(second >> 32) ^ x1 ^ key0;
        x1 = unsigned(second);
        x2 = unsigned(first >> 32) ^ x3 ^ key1;
        x3 = unsigned(first);
        key0 += 0x9E3779B9u;
        key1 += 0xBB67AE85u;
    }
    return {x0 | static_cast<unsigned long long>(x1) << 32, x2 | static_cast<unsigned long long>(x3) << 32};
}

}  // namespace qlockstep
