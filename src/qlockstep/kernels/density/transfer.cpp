#include "density/transfer.h"

#include "dense/compiler/stages.h"

namespace qlockstep::density {
namespace {

constexpr Mask kXBits = 0b0101, kZBits = 0b1010;

// A product takes basis state `column` to column ^ x, times this.
Complex pauli_entry(Mask product, Mask column) {
    constexpr Complex kPowersOfI[] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    const Mask x = extract(product, kXBits), z = extract(product, kZBits);
    return kPowersOfI[(count(x & z) + 2 * count(z & column)) % 4];
}

// With one qubit, the gate's matrix is the upper left quarter.
std::array<Complex, 16> matrix_on(Mask qubits, const Gate& gate) {
    const Mask pair = count(qubits) == 2 ? qubits : qubits | bit(kMaxQubits - 1);
    std::array<Complex, 16> matrix{};
    for (int i = 0; i < 4; i++) matrix[5 * i] = {1, 0};
    for (const Operation& operation : lower({&gate, 1}, qubits)) matrix = multiplied(operation, pair, matrix);
    return matrix;
}

}  // namespace

Map transfer_of(const Gate& gate) {
    Mask qubits = gate.controls.qubits;
    for (const int qubit : gate.targets) qubits |= bit(qubit);
    const std::array<Complex, 16> u = matrix_on(qubits, gate);
    const Mask size = bit(count(qubits)), products = size * size;
    Map map{{}, std::vector<double>(products * products)};
    for (const int qubit : Each{qubits}) map.bits.insert(map.bits.end(), {2 * qubit, 2 * qubit + 1});
    for (Mask from = 0; from < products; from++) {
        Complex image[4][4];  // U P U^H
        for (Mask row = 0; row < size; row++) {
            for (Mask k = 0; k < size; k++) {
                const Complex left = u[4 * row + (k ^ extract(from, kXBits))] * pauli_entry(from, k);
                for (Mask column = 0; column < size; column++)
                    image[row][column] = image[row][column] + left * conjugate(u[4 * column + k]);
            }
        }
        for (Mask to = 0; to < products; to++) {
            double trace = 0;
            for (Mask k = 0; k < size; k++) trace += (pauli_entry(to, k) * image[k][k ^ extract(to, kXBits)]).re;
            const double entry = trace / double(size);
            map.entries[to * products + from] = negligible({entry, 0}) ? 0 : entry;
        }
    }
    return map;
}

}  // namespace qlockstep::density
