// A shot's clbits, and expressions over them in postfix form. engines/lanes/expressions.py writes those.
#pragma once

#include "lanes/portable/program.h"

namespace qlockstep::lanes {

enum Opcode : long long {
    kEnd,
    kConstant,  // its value
    kClbits,    // how many, and which, lowest bit first
    kLookUp,    // how many entries, and those
    kChoice,
    kAnd,
    kOr,
    kXor,
    kEqual,
    kUnequal,
    kLess,
    kAtMost,
    kGreater,
    kAtLeast,
    kSum,
    kDifference,
    kProduct,
};

constexpr int kMaxOperands = 16;
// Stands for an error, such as a division by zero. No true value comes near it.
constexpr long long kUndefined = -0x7fffffffffffffffll - 1;

// `list` has a count, and then as many clbits.
QLOCKSTEP_INLINE long long read_clbits(const Bits* memory, const long long* list) {
    long long value = 0;
    for (long long place = 0; place < list[0]; place++) {
        const Bits clbit = Bits(list[1 + place]);
        value |= static_cast<long long>(memory[clbit / 64] >> clbit % 64 & 1) << place;
    }
    return value;
}

QLOCKSTEP_INLINE void write_clbit(Bits* memory, Bits clbit, Bits value) {
    memory[clbit / 64] = (memory[clbit / 64] & ~(1ull << clbit % 64)) | value << clbit % 64;
}

QLOCKSTEP_INLINE void write_clbits(Bits* memory, const long long* list, long long value) {
    for (long long place = 0; place < list[0]; place++, value >>= 1) write_clbit(memory, list[1 + place], value & 1);
}

QLOCKSTEP_INLINE long long combined(long long opcode, long long a, long long b) {
    if (a == kUndefined || b == kUndefined) return kUndefined;
    switch (opcode) {
        case kAnd:
            return a & b;
        case kOr:
            return a | b;
        case kXor:
            return a ^ b;
        case kEqual:
            return a == b;
        case kUnequal:
            return a != b;
        case kLess:
            return a < b;
        case kAtMost:
            return a <= b;
        case kGreater:
            return a > b;
        case kAtLeast:
            return a >= b;
        case kSum:
            return a + b;
        case kDifference:
            return a - b;
        default:
            return a * b;
    }
}

// Leaves `code` just past the expression.
QLOCKSTEP_INLINE long long evaluate(const long long*& code, const Bits* memory) {
    long long stack[kMaxOperands], top = 0;
    int below = 0;
    for (long long opcode; (opcode = *code++) != kEnd;) {
        if (opcode == kConstant) {
            stack[below++] = top;
            top = *code++;
        } else if (opcode == kClbits) {
            stack[below++] = top;
            top = read_clbits(memory, code);
            code += 1 + *code;
        } else if (opcode == kLookUp) {
            top = code[1 + top];
            code += 1 + *code;
        } else if (opcode == kChoice) {
            below -= 2;
            top = stack[below] == kUndefined ? kUndefined : stack[below] ? stack[below + 1] : top;
        } else {
            top = combined(opcode, stack[--below], top);
        }
    }
    return top;
}

}  // namespace qlockstep::lanes
