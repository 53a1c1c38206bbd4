#include "dense/cpu/measure.h"

#include <utility>

#include "dense/cpu/sums.h"

namespace qlockstep {
namespace {

constexpr Mask kChunk = 1 << 14;
constexpr Mask kPermutedRun = 1 << 10, kPreparedRun = 256;

// Calls `visit(index)` for each subset of `qubits`.
template <class Visit>
void for_each_index(Mask qubits, Team& team, Visit visit, Mask amplitudes_each = 1) {
    const Mask total = bit(count(qubits)), chunk = std::min(total, kChunk / amplitudes_each);
    team.for_each(total / chunk, double(total * amplitudes_each), [&](std::size_t item, int) {
        Mask index = deposit(item * chunk, qubits);
        for (Mask i = 0; i < chunk; i++, index = next_subset(index, qubits)) visit(index);
    });
}

}  // namespace

template <class Real>
void copy(State<Real> from, State<Real> to, Team& team) {
    const Mask chunk = std::min(from.size(), kChunk);
    team.for_each(from.size() / chunk, double(from.size()),
                  [&](std::size_t item, int) { std::copy_n(&from[item * chunk], chunk, &to[item * chunk]); });
}

template <class Real>
std::vector<double> block_weights(State<Real> state, int qubit, Team& team) {
    const Blocks blocks(state.num_qubits - 1);
    const Mask others = (state.size() - 1) & ~bit(qubit);
    std::vector<double> sums(2 * blocks.count);
    team.for_each(blocks.chunks, double(state.size()), [&](std::size_t chunk, int) {
        double zeros[bit(kBlockBits)], ones[bit(kBlockBits)];
        Mask block = chunk * blocks.per_chunk, index = deposit(block * blocks.size, others);
        for (const Mask end = block + blocks.per_chunk; block < end; block++) {
            for (Mask i = 0; i < blocks.size; i++, index = next_subset(index, others)) {
                zeros[i] = probability(state[index]);
                ones[i] = probability(state[index | bit(qubit)]);
            }
            sums[block] = fold({zeros, blocks.size});
            sums[blocks.count + block] = fold({ones, blocks.size});
        }
    });
    return sums;
}

template <class Real>
std::array<double, 2> outcome_weights(State<Real> state, int qubit, Team& team) {
    std::vector<double> sums = block_weights(state, qubit, team);
    return {fold(std::span(sums).first(sums.size() / 2)), fold(std::span(sums).last(sums.size() / 2))};
}

template <class Real>
void collapse(State<Real> state, int qubit, int outcome, double weight, bool reset, Team& team) {
    const Real scale = Real(1 / std::sqrt(weight));
    const Mask from = outcome ? bit(qubit) : 0, to = reset ? 0 : from;
    for_each_index((state.size() - 1) & ~bit(qubit), team, [=](Mask index) {
        state[index | to] = rescaled(state[index | from], scale);
        state[index | (to ^ bit(qubit))] = {0, 0};
    });
}

template <class Real>
void rescale(State<Real> state, double scale, Team& team) {
    for_each_index(state.size() - 1, team, [=](Mask index) { state[index] = rescaled(state[index], Real(scale)); });
}

template <class Real>
void pack(State<Real> state, Mask base, Mask qubits, Amplitude<Real>* packed, bool unpacks, Team& team) {
    const Mask total = bit(count(qubits)), chunk = std::min(total, kChunk);
    const Mask run = std::min(lowest_bit(~qubits), chunk), starts = qubits & ~(run - 1);
    team.for_each(total / chunk, double(total), [&](std::size_t item, int) {
        Mask index = deposit(item * chunk, qubits);
        for (Mask i = item * chunk; i < (item + 1) * chunk; i += run, index = next_subset(index, starts)) {
            Amplitude<Real>* const own = &state[base | index];
            unpacks ? std::copy_n(packed + i, run, own) : std::copy_n(own, run, packed + i);
        }
    });
}

template <class Real>
void prepare(State<Real> state, std::span<const int> qubits, std::span<const Complex> amplitudes, Team& team) {
    Mask prepared = 0;
    for (const int qubit : qubits) prepared |= bit(qubit);
    // What each byte of a state's index adds to the index of `amplitudes`.
    std::vector<std::array<Mask, 256>> shares((state.num_qubits + 7) / 8);
    for (std::size_t place = 0; place < qubits.size(); place++) {
        for (Mask byte = 0; byte < 256; byte++)
            shares[qubits[place] / 8][byte] |= (byte >> qubits[place] % 8 & 1) << place;
    }
    // A run of amplitudes below the lowest prepared qubit has one factor.
    const Mask run = std::min(lowest_bit(prepared | state.size()), kPreparedRun),
               starts = (state.size() - 1) & ~(run - 1);
    const auto multiply = [&](Mask start) {
        Mask entry = 0;
        for (std::size_t byte = 0; byte < shares.size(); byte++) entry |= shares[byte][start >> 8 * byte & 255];
        const Amplitude<double> factor{amplitudes[entry].re, amplitudes[entry].im};
        const Amplitude<Real>* const from = &state[start & ~prepared];
        Amplitude<Real>* const to = &state[start];
        for (Mask i = 0; i < run; i++) to[i] = joined(from[i], factor);
    };
    for_each_index(
        starts, team,
        [&](Mask start) {
            if (start & prepared) multiply(start);
        },
        run);
    // These were the inputs of all others.
    for_each_index(starts & ~prepared, team, multiply, run);
}

// Amplitudes only move up. Those with the top bit set move first, and land above all that have yet to move.
template <class Real>
void spread(State<Real> state, Mask qubits, Team& team) {
    for (int top = count(qubits) - 1; top >= 0; top--) {
        const Mask top_qubit = deposit(bit(top), qubits);
        if (top_qubit == bit(top)) return;
        const Mask chunk = std::min(bit(top), kChunk);
        team.for_each(bit(top) / chunk, double(bit(top)), [&](std::size_t item, int) {
            Mask from = bit(top) | item * chunk, to = deposit(from, qubits);
            for (Mask i = 0; i < chunk; i++, to = next_subset(to, qubits))
                state[to] = std::exchange(state[from++], {0, 0});
        });
    }
}

// Runs of amplitudes move round in cycles. The lowest run of a cycle takes it, so no two threads meet.
template <class Real>
void permute(State<Real> state, std::span<const int> positions, Team& team) {
    Mask moved = 0;
    for (int qubit = 0; qubit < state.num_qubits; qubit++) moved |= positions[qubit] == qubit ? 0 : bit(qubit);
    if (!moved) return;
    const auto source_of = [&](Mask index) {
        Mask source = index & ~moved;
        for (const int qubit : Each{index & moved}) source |= bit(positions[qubit]);
        return source;
    };
    const Mask run = std::min(lowest_bit(moved), kPermutedRun);
    team.for_each(state.size() / run, double(state.size()), [&](std::size_t item, int) {
        const Mask first = item * run;
        Mask index = source_of(first);
        if (index <= first) return;
        while (index > first) index = source_of(index);
        if (index < first) return;
        Amplitude<Real> held[kPermutedRun];
        std::copy_n(&state[first], run, held);
        for (Mask source; (source = source_of(index)) != first; index = source)
            std::copy_n(&state[source], run, &state[index]);
        std::copy_n(held, run, &state[index]);
    });
}

#define QLOCKSTEP_INSTANTIATE(Real)                                                            \
    template void copy(State<Real>, State<Real>, Team&);                                       \
    template std::array<double, 2> outcome_weights(State<Real>, int, Team&);                   \
    template void collapse(State<Real>, int, int, double, bool, Team&);                        \
    template void prepare(State<Real>, std::span<const int>, std::span<const Complex>, Team&); \
    template std::vector<double> block_weights(State<Real>, int, Team&);                       \
    template void rescale(State<Real>, double, Team&);                                         \
    template void pack(State<Real>, Mask, Mask, Amplitude<Real>*, bool, Team&);                \
    template void permute(State<Real>, std::span<const int>, Team&);                           \
    template void spread(State<Real>, Mask, Team&);
QLOCKSTEP_INSTANTIATE(float)
QLOCKSTEP_INSTANTIATE(double)

}  // namespace qlockstep
