#include "dense/cpu/reduced.h"

#include <algorithm>

namespace qlockstep {
namespace {

// A small matrix is summed in chunks, for threads to share. All chunks together have this many bits of entries.
constexpr int kChunkEntryBits = 16;
// The rows that one item sums at once, so that it loads each amplitude of a column once for all.
constexpr Mask kRows = 8;

}  // namespace

template <class Real>
void reduced_matrix(State<Real> state, std::span<const int> qubits, Amplitude<Real>* matrix, Team& team) {
    std::vector<Mask> offsets{0};
    for (const int qubit : qubits) {
        for (std::size_t i = 0, size = offsets.size(); i < size; i++) offsets.push_back(offsets[i] | bit(qubit));
    }
    const Mask size = offsets.size(), traced = (state.size() - 1) & ~offsets.back();
    const Mask chunks = bit(std::clamp(kChunkEntryBits - 2 * int(qubits.size()), 0, count(traced)));
    const Mask terms = bit(count(traced)) / chunks, rows = std::min(kRows, size), bands = size / rows;
    const auto write = [&](Mask row, Mask column, Amplitude<double> sum) {
        matrix[column * size + row] = cleared<Real>({Real(sum.re), Real(-sum.im)});
        matrix[row * size + column] = cleared<Real>({Real(sum.re), Real(sum.im)});
    };

    std::vector<Amplitude<double>> of_chunks(chunks > 1 ? chunks * size * size : 0);
    team.for_each(chunks * bands, double(state.size()) * double(size), [&](std::size_t item, int worker) {
        const Mask chunk = item / bands, first = item % bands * rows, columns = first + rows;
        std::vector<Amplitude<double>> sums(columns * rows);
        Mask index = deposit(chunk * terms, traced);
        for (Mask term = 0; term < terms; term++, index = next_subset(index, traced)) {
            if (term % 1024 == 1023 && team.should_stop(worker)) return;
            Amplitude<Real> of_rows[kRows];
            for (Mask row = 0; row < rows; row++) of_rows[row] = state[index | offsets[first + row]];
            for (Mask column = 0; column < columns; column++) {
                const Amplitude<Real> of_column = state[index | offsets[column]];
                for (Mask row = 0; row < rows; row++) {
                    const Amplitude<double> product = overlap(of_column, of_rows[row]);
                    Amplitude<double>& sum = sums[column * rows + row];
                    sum = {sum.re + product.re, sum.im + product.im};
                }
            }
        }
        for (Mask row = first; row < columns; row++) {
            for (Mask column = 0; column <= row; column++) {
                const Amplitude<double> sum = sums[column * rows + row - first];
                chunks > 1 ? void(of_chunks[(chunk * size + row) * size + column] = sum) : write(row, column, sum);
            }
        }
    });
    if (chunks == 1) return;
    for (Mask half = of_chunks.size() / 2; half >= size * size; half /= 2) {
        for (Mask i = 0; i < half; i++)
            of_chunks[i] = {of_chunks[i].re + of_chunks[i + half].re, of_chunks[i].im + of_chunks[i + half].im};
    }
    for (Mask row = 0; row < size; row++) {
        for (Mask column = 0; column <= row; column++) write(row, column, of_chunks[row * size + column]);
    }
}

template void reduced_matrix(State<float>, std::span<const int>, Amplitude<float>*, Team&);
template void reduced_matrix(State<double>, std::span<const int>, Amplitude<double>*, Team&);

}  // namespace qlockstep
