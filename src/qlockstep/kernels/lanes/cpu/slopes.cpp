#include "lanes/cpu/slopes.h"

#include "lanes/cpu/pieces.h"

namespace qlockstep::lanes {
namespace {

// The way back, in runs forwards.
constexpr double kBackCost = 3;

bool has_open_angle(const Program& program, const Step& step) {
    if (step.action > Action::kGeneral) return false;
    return std::ranges::any_of(std::span(program.factors).subspan(step.first, step.count), [&](Factor factor) {
        return factor.kind != Factor::kConstant && program.angles[factor.index].slot != kNoSlot;
    });
}

}  // namespace

Slopes::Slopes(const Program& program, const Means& means)
    : program_(program), means_(means), adjoints_(program.numbers.size()) {
    const auto is_open = [&](const Step& step) { return has_open_angle(program, step); };
    first_step_ = unsigned(std::ranges::find_if(program.steps, is_open) - program.steps.begin());
    for (const Step& step : std::span(program.steps).subspan(first_step_)) {
        if (step.action <= Action::kGeneral) continue;
        const std::size_t columns = bit(count(step.targets)), rows = step.action == Action::kMatrix ? columns : 1;
        for (std::size_t i = 0; i < rows * columns; i++) {
            const double* const entry = &program.numbers[step.first + 2 * (i % columns * rows + i / columns)];
            adjoints_[step.first + 2 * i] = entry[0], adjoints_[step.first + 2 * i + 1] = -entry[1];
        }
    }
}

WayBack Slopes::way_back(const Sums& sums, std::size_t row, const double* cosines, const double* sines,
                         double* by_slot) const {
    const std::size_t start = sums.starts[row], size = sums.starts[row + 1] - start;
    return {adjoints_.data(),
            first_step_,
            means_.products().each,
            sums.members.data() + start,
            sums.weights + start,
            size,
            cosines,
            sines,
            by_slot};
}

void Slopes::run_one(const SlopeRequest& request, std::size_t set, const Loops& loops, const PauliLoops& wide_loops,
                     Worker worker) const {
    const double* const slots = request.sets + set * request.width;
    const Filled filled(program_, slots, loops);
    const Turned turned(program_.angles, slots, loops);
    const Room state = filled.shared_state(worker), room(4 * bit(program_.num_qubits));
    means_.of_state(state.data(), loops, wide_loops, worker, request.means + set * products());
    for (std::size_t row = 0; row < request.sums.size() && !worker.team.should_stop(worker.number); row++) {
        double* const by_slot = request.by_slot + (set * request.sums.size() + row) * request.width;
        loops.slopes_of_one(filled.steps(), program_.recipes(),
                            way_back(request.sums, row, turned.cosines(), turned.sines(), by_slot), state.data(),
                            room.data(), Watch{worker, 0}.stopper());
    }
}

void Slopes::run_side_by_side(const SlopeRequest& request, std::size_t first, std::size_t end, const Loops& loops,
                              Worker worker) const {
    const std::size_t lanes = loops.lanes, turned = lanes * program_.angles.size(), width = request.width;
    const Room states(2 * lanes << program_.num_qubits), room(4 * lanes << program_.num_qubits);
    const Room turns(2 * turned), by_slot(lanes * width);
    const Watch watch{worker, 0};
    for (std::size_t set = first; set < end; set += lanes) {
        const Sets own{request.sets + set * width, width, unsigned(std::min(lanes, end - set))};
        loops.means_of_sets(program_.view(nullptr), program_.recipes(), own, means_.products(), states.data(),
                            turns.data(), request.means + set * products(), watch.stopper());
        for (std::size_t row = 0; row < request.sums.size() && !worker.team.should_stop(worker.number); row++) {
            std::fill_n(by_slot.data(), lanes * width, 0.0);
            loops.slopes_of_sets(program_.view(nullptr), program_.recipes(),
                                 way_back(request.sums, row, turns.data(), turns.data() + turned, by_slot.data()),
                                 states.data(), room.data(), watch.stopper());
            for (std::size_t lane = 0; lane < own.count; lane++) {
                double* const to = request.by_slot + ((set + lane) * request.sums.size() + row) * width;
                for (std::size_t slot = 0; slot < width; slot++) to[slot] = by_slot.data()[slot * lanes + lane];
            }
        }
    }
    for (std::size_t set = first; set < end; set++) means_.set_identities(request.means + set * products());
}

void Slopes::run(const SlopeRequest& request, const Loops& loops, const PauliLoops& wide_loops, Team& team,
                 double& done) const {
    const std::size_t sets = request.count;
    const bool is_side_by_side =
        program_.num_qubits <= kMaxQubitsSideBySide && sets > 1 && program_.angles.size() <= kMaxAnglesSideBySide;
    const std::size_t piece = is_side_by_side ? piece_size(program_, loops) : 1;
    const double cost =
        double(sets) * cost_of(program_) * (1 + kBackCost * double(request.sums.size())) / kAmplitudeCost;
    team.for_each((sets + piece - 1) / piece, cost, [&](std::size_t item, int number) {
        if (number == 0) done = double(item * piece) / double(sets);
        if (!is_side_by_side) return run_one(request, item, loops, wide_loops, {team, number});
        run_side_by_side(request, item * piece, std::min((item + 1) * piece, sets), loops, {team, number});
    });
}

}  // namespace qlockstep::lanes
