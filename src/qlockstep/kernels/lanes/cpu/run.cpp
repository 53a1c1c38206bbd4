#include "lanes/cpu/run.h"

#include <algorithm>

#include "lanes/cpu/pieces.h"

namespace qlockstep::lanes {

const Loops& loops_of([[maybe_unused]] std::string_view simd) {
#if defined(__x86_64__)
    if (simd == "avx2") return kAvx2Loops;
    if (simd == "avx512") return kAvx512Loops;
#elif defined(__aarch64__)
    if (simd == "neon") return kNeonLoops;
#endif
    return kScalarLoops;
}

Room::Room(std::size_t size) : owner_(new double[size + kMostLanes]) {
    data_ = owner_.get() + (0 - reinterpret_cast<std::uintptr_t>(owner_.get()) / sizeof(double)) % kMostLanes;
}

Filled::Filled(const Program& program, const double* slots, const Loops& loops)
    : program_(program), loops_(loops), matrices_(8 * program.steps.size()) {
    const Turned turned(program.angles, slots, loops);
    loops.fill_matrices(steps(), program.recipes(), turned.cosines(), turned.sines(), matrices_.data());
}

Room Filled::shared_state(Worker worker) const {
    Room room(2 * bit(program_.num_qubits));
    Steps shared = steps();
    shared.size = program_.first_own_step;
    loops_.run_one(shared, room.data(), Watch{worker, shared.size}.stopper());
    return room;
}

template <class Real>
void write_state(const Program& program, const double* slots, const Loops& loops, const double* pairs,
                 Amplitude<Real>* state) {
    const Turned turned(program.global_phases, slots, loops);
    Complex phase{1, 0};
    for (std::size_t i = 0; i < program.global_phases.size(); i++) {
        phase = phase * Complex{turned.cosines()[i], turned.sines()[i]};
    }
    for (Mask i = 0; i < bit(program.num_qubits); i++) {
        const Complex amplitude = Complex{pairs[2 * i], pairs[2 * i + 1]} * phase;
        state[i] = cleared<Real>({Real(amplitude.re), Real(amplitude.im)});
    }
}

template void write_state(const Program&, const double*, const Loops&, const double*, Amplitude<float>*);
template void write_state(const Program&, const double*, const Loops&, const double*, Amplitude<double>*);

Means::Means(const std::vector<Pauli>& paulis, unsigned num_qubits) : num_qubits_(num_qubits) {
    for (const auto [x, z] : paulis) {
        if (!x && !z) identities_.push_back(products_.size());
        products_.push_back({unsigned(x), unsigned(z)});
    }
    if (num_qubits > kMaxQubitsSideBySide) wide_ = std::make_unique<PauliPlan>(paulis, int(num_qubits));
}

void Means::set_identities(double* means) const {
    for (const std::size_t index : identities_) means[index] = 1;
}

void Means::of_state(double* pairs, const Loops& loops, const PauliLoops& wide_loops, Worker worker,
                     double* means) const {
    if (wide_) {
        Team alone(1, {});
        const qlockstep::State<double> state{reinterpret_cast<Amplitude<double>*>(pairs), int(num_qubits_)};
        wide_->evaluate(state, wide_loops, worker.done ? worker.team : alone, means);
    } else {
        loops.means_of_one(pairs, num_qubits_, {products_.data(), size()}, means);
    }
    set_identities(means);
}

void Means::of_sets(const Program& program, const double* sets, std::size_t width, std::size_t count,
                    const Loops& loops, const PauliLoops& wide_loops, Team& team, double& done, double* means) const {
    const bool is_side_by_side = !wide_ && count > 1 && program.angles.size() <= kMaxAnglesSideBySide;
    const std::size_t piece = wide_ ? 1 : piece_size(program, loops);
    const double cost = double(count) * (cost_of(program) + double(size() << num_qubits_)) / kAmplitudeCost;
    team.for_each((count + piece - 1) / piece, cost, [&](std::size_t item, int number) {
        const std::size_t first = item * piece, end = std::min(first + piece, count);
        const Worker worker{team, number};
        if (number == 0) done = double(first) / double(count);
        if (!is_side_by_side) {
            for (std::size_t set = first; set < end; set++) {
                const Room state = Filled(program, sets + set * width, loops).shared_state(worker);
                of_state(state.data(), loops, wide_loops, worker, means + set * size());
            }
            return;
        }
        const Room room(2 * loops.lanes << num_qubits_), turns(2 * loops.lanes * program.angles.size());
        for (std::size_t set = first; set < end; set += loops.lanes) {
            const Sets own{sets + set * width, width, unsigned(std::min<std::size_t>(loops.lanes, end - set))};
            loops.means_of_sets(program.view(nullptr), program.recipes(), own, {products_.data(), size()}, room.data(),
                                turns.data(), means + set * size(), Watch{worker, 0}.stopper());
        }
        for (std::size_t set = first; set < end; set++) set_identities(means + set * size());
    });
}

bool run_shots(const Program& program, const double* slots, const Loops& loops, Bits key, Bits first, Bits count,
               Team& team, double& done, Tallies& tallies) {
    const Filled filled(program, slots, loops);
    const Room start = filled.shared_state({team, 0});
    const std::size_t words = program.memory_words, piece = piece_size(program, loops);
    const Bits round = std::max<Bits>(kRoundBytes / sizeof(Bits) / words, kMostLanes);
    std::vector<std::optional<Room>> rooms(team.size());
    std::atomic<bool> has_given_up = false;
    for (Bits before = 0; before < count && !has_given_up; before += round) {
        const Bits size = std::min(round, count - before);
        std::vector<Bits> memories(size * words);
        const double cost = double(size) * cost_of(program) / kAmplitudeCost;
        team.for_each((size + piece - 1) / piece, cost, [&](std::size_t item, int number) {
            if (has_given_up) return;
            const Bits own = item * piece;
            if (number == 0) done = double(before + own) / double(count);
            if (!rooms[number]) rooms[number].emplace(2 * loops.lanes << program.num_qubits);
            const ShotRange range{
                key,          first + before + own,  std::min<Bits>(piece, size - own), &memories[own * words],
                start.data(), program.first_own_step};
            const Watch watch{{team, number}, 0};
            if (!loops.run_shots(filled.steps(), range, rooms[number]->data(), watch.stopper())) has_given_up = true;
        });
        tallies.add(memories);
    }
    return !has_given_up;
}

}  // namespace qlockstep::lanes
