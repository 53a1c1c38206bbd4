#include "mps/gates.h"

#include <numbers>

namespace qlockstep::mps {
namespace {

constexpr double kRootHalf = std::numbers::sqrt2 / 2;
constexpr int kX = 1, kZ = 2, kY = 3;

std::vector<Complex> shifting(Complex factor) { return {{1, 0}, {}, {}, factor}; }
std::vector<Complex> pauli(int letter) { return {kPaulis[letter].begin(), kPaulis[letter].end()}; }

// `of_unit` times the identity, plus `of_letters` times one letter on each of the qubits.
std::vector<Complex> combined(Complex of_unit, Complex of_letters, int letter, int qubits) {
    const int size = 1 << qubits;
    std::vector<Complex> matrix(size * size, of_letters);
    for (int index = 0; index < size * size; index++) {
        const int row = index / size, column = index % size;
        for (int qubit = 0; qubit < qubits; qubit++)
            matrix[index] = matrix[index] * kPaulis[letter][2 * (row >> qubit & 1) + (column >> qubit & 1)];
        if (row == column) matrix[index] = matrix[index] + of_unit;
    }
    return matrix;
}

std::vector<Complex> rotation(double angle, int letter, int qubits) {
    const Complex half = phase(angle / 2);
    return combined({half.re, 0}, {0, -half.im}, letter, qubits);
}

}  // namespace

std::vector<Complex> matrix_of(const Gate& gate, std::span<const double> open_angles) {
    const auto angle = [&](int index) {
        return gate.slots[index] == kNoSlot ? gate.angles[index] : open_angles[gate.slots[index]];
    };
    const int qubits = int(gate.targets.size());
    switch (gate.kind) {
        case GateKind::kGlobalPhase:
            return {phase(angle(0))};
        case GateKind::kX:
            return pauli(kX);
        case GateKind::kY:
            return pauli(kY);
        case GateKind::kZ:
            return pauli(kZ);
        case GateKind::kH:
            return {{kRootHalf, 0}, {kRootHalf, 0}, {kRootHalf, 0}, {-kRootHalf, 0}};
        case GateKind::kS:
        case GateKind::kSdg:
            return shifting({0, gate.kind == GateKind::kS ? 1.0 : -1.0});
        case GateKind::kT:
        case GateKind::kTdg:
            return shifting({kRootHalf, gate.kind == GateKind::kT ? kRootHalf : -kRootHalf});
        case GateKind::kSx:
            return combined({0.5, 0.5}, {0.5, -0.5}, kX, 1);
        case GateKind::kSxdg:
            return combined({0.5, -0.5}, {0.5, 0.5}, kX, 1);
        case GateKind::kPhase:
            return shifting(phase(angle(0)));
        case GateKind::kRx:
        case GateKind::kRxx:
            return rotation(angle(0), kX, qubits);
        case GateKind::kRy:
        case GateKind::kRyy:
            return rotation(angle(0), kY, qubits);
        case GateKind::kRz:
        case GateKind::kRzz:
            return rotation(angle(0), kZ, qubits);
        case GateKind::kU: {
            const Complex half = phase(angle(0) / 2), after = phase(angle(1)), before = phase(angle(2));
            return {{half.re, 0}, before * -half.im, after * half.im, after * before * half.re};
        }
        default: {
            std::vector<Complex> swap(16);
            for (const int index : {0, 6, 9, 15}) swap[index] = {1, 0};
            return swap;
        }
    }
}

}  // namespace qlockstep::mps
