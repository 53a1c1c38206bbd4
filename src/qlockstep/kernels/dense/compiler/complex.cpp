#include "dense/compiler/complex.h"

#include <array>

namespace qlockstep {
namespace {

// pi/2 as a sum of three doubles.
constexpr double kHalfPi[] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

// The first Taylor term left out is below 1e-20 for |x| <= 0.81.
constexpr int kHighestPower = 19;

constexpr auto kInverseFactorials = [] {
    std::array<double, kHighestPower + 1> inverses{1};
    double factorial = 1;
    for (int power = 1; power <= kHighestPower; power++) inverses[power] = 1 / (factorial *= power);
    return inverses;
}();

// 1/first! - square/(first + 2)! + ...
double alternating_series(double square, int first) {
    double sum = 0;
    for (int power = kHighestPower - (kHighestPower - first) % 2; power >= first; power -= 2) {
        sum = kInverseFactorials[power] - square * sum;
    }
    return sum;
}

}  // namespace

Complex phase(double angle) {
    const double quarter_turns = std::round(angle / kHalfPi[0]);
    double rest = angle;
    for (const double part : kHalfPi) rest = std::fma(-quarter_turns, part, rest);
    const double square = rest * rest;
    const double cosine = 1 - square * alternating_series(square, 2);
    const double sine = rest - rest * square * alternating_series(square, 3);
    const Complex by_quadrant[] = {{cosine, sine}, {-sine, cosine}, {-cosine, -sine}, {sine, -cosine}};
    return by_quadrant[static_cast<long long>(quarter_turns) & 3];
}

}  // namespace qlockstep
