#include "mps/run.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "mps/readings.h"

namespace qlockstep::mps {
namespace {

constexpr std::size_t kMostWaitingBlocks = 1 << 16;

template <std::size_t kEntries>
std::array<Complex, kEntries> times(const std::array<Complex, kEntries>& left,
                                    const std::array<Complex, kEntries>& right) {
    constexpr int kSize = kEntries == 4 ? 2 : 4;
    std::array<Complex, kEntries> product{};
    for (int row = 0; row < kSize; row++) {
        for (int inner = 0; inner < kSize; inner++) {
            const Complex factor = left[row * kSize + inner];
            for (int column = 0; factor != Complex{} && column < kSize; column++)
                product[row * kSize + column] = product[row * kSize + column] + factor * right[inner * kSize + column];
        }
    }
    return product;
}

Pair side_by_side(const Single& lower, const Single& upper) {
    Pair pair;
    for (int index = 0; index < 16; index++) {
        const int row = index / 4, column = index % 4;
        pair[index] = lower[row % 2 * 2 + column % 2] * upper[row / 2 * 2 + column / 2];
    }
    return pair;
}

// A gate on sites.
struct Placed {
    Form form;
    std::span<const Complex> entries;
    std::vector<int> targets;
    std::vector<Control> controls;

    // Of its matrix on all its sites, where `lower` is bit 0 of an index and any other site is bit 1.
    Complex entry(int row, int column, int lower) const {
        const auto value = [&](int index, int site) { return index >> (site != lower) & 1; };
        for (const auto [site, wanted] : controls) {
            if (value(row, site) != wanted || value(column, site) != wanted) return {double(row == column), 0};
        }
        int own_row = 0, own_column = 0;
        for (std::size_t place = 0; place < targets.size(); place++) {
            own_row |= value(row, targets[place]) << place;
            own_column |= value(column, targets[place]) << place;
        }
        if (form == Form::kMatrix) return entries[own_row << targets.size() | own_column];
        return own_row == own_column ? entries[own_row] : Complex{};
    }
};

// Multiplies the gates on one qubit or one pair into blocks, and applies those in an order that moves the centre
// little.
class Blocks {
  public:
    Blocks(State& state, Workers workers, double& done) : state_(state), workers_(workers), done_(done) {}

    // `share` is the gate's part of the run.
    void add(const Placed& gate, std::size_t number, double share) {
        std::vector<int> sites = gate.targets;
        for (const Control control : gate.controls) sites.push_back(control.site);
        const auto [lower, upper] = sites.empty() ? std::ranges::minmax({0}) : std::ranges::minmax(sites);
        unowned_share_ += share;
        if (sites.empty()) {
            state_.multiply(gate.entries[0]);
        } else if (sites.size() == 1) {
            add_single(small<Single>(gate, 2, lower), lower);
        } else if (sites.size() == 2) {
            add_pair(small<Pair>(gate, 4, lower), lower, upper, number);
        } else {
            flush();
            naming(number, [&] { apply_wide(gate); });
        }
    }

    void flush() {
        for (std::size_t first = 0, end = 0; first < blocks_.size(); first = ++end) {
            while (end < blocks_.size() && blocks_[end].upper == blocks_[end].lower + 1) end++;
            apply_in_sweeps(first, end);
            if (end < blocks_.size()) apply(blocks_[end]);
        }
        for (const auto& [site, matrix] : singles_) state_.apply(matrix, site, workers_);
        done_ += std::exchange(unowned_share_, 0);
        blocks_.clear(), latest_.clear(), singles_.clear();
    }

  private:
    struct Block {
        Pair matrix;
        int lower, upper;
        std::size_t gate;
        double share;
    };

    template <class Small>
    static Small small(const Placed& gate, int size, int lower) {
        Small matrix;
        for (int index = 0; index < size * size; index++) matrix[index] = gate.entry(index / size, index % size, lower);
        return matrix;
    }

    template <class Work>
    static void naming(std::size_t gate, Work work) {
        try {
            work();
        } catch (Outgrown& error) {
            error.gate = gate;
            throw;
        }
    }

    void add_single(const Single& matrix, int site) {
        if (const auto latest = latest_.find(site); latest != latest_.end()) {
            Block& block = blocks_[latest->second];
            block.matrix =
                times(site == block.lower ? side_by_side(matrix, kUnit) : side_by_side(kUnit, matrix), block.matrix);
        } else {
            Single& own = singles_.try_emplace(site, kUnit).first->second;
            own = times(matrix, own);
        }
    }

    Single take_single(int site) {
        const auto node = singles_.extract(site);
        return node ? node.mapped() : kUnit;
    }

    void add_pair(const Pair& matrix, int lower, int upper, std::size_t gate) {
        if (blocks_.size() == kMostWaitingBlocks) flush();
        const auto one = latest_.find(lower), other = latest_.find(upper);
        if (one == latest_.end() || other == latest_.end() || one->second != other->second) {
            latest_[lower] = latest_[upper] = blocks_.size();
            blocks_.push_back({side_by_side(take_single(lower), take_single(upper)), lower, upper, gate, 0});
        }
        Block& block = blocks_[latest_[lower]];
        block.matrix = times(matrix, block.matrix);
        block.share += std::exchange(unowned_share_, 0);
    }

    void apply_wide(Placed gate) {
        std::array<Complex, 2> diagonal{{{1, 0}, {1, 0}}};
        if (gate.targets.empty()) {
            diagonal[gate.controls.back().value] = gate.entries[0];
            gate.form = Form::kDiagonal, gate.entries = diagonal, gate.targets = {gate.controls.back().site};
            gate.controls.pop_back();
        }
        state_.apply(operator_of(gate.form, gate.entries, gate.targets, gate.controls, workers_), workers_);
    }

    void apply(const Block& block) {
        naming(block.gate, [&] {
            if (block.upper == block.lower + 1) return state_.apply(block.matrix, block.lower, workers_);
            apply_wide({Form::kMatrix, block.matrix, {block.lower, block.upper}});
        });
        done_ += block.share;
    }

    // For blocks on neighbours alone. Their order cannot change how large a bond gets, while that of others can.
    void apply_in_sweeps(std::size_t first, std::size_t end) {
        std::map<int, std::deque<std::size_t>> waiting;
        for (std::size_t index = first; index < end; index++) {
            waiting[blocks_[index].lower].push_back(index);
            waiting[blocks_[index].upper].push_back(index);
        }
        std::set<int> ready;
        const auto look_at = [&](int site) {
            if (waiting[site].empty()) return;
            const Block& block = blocks_[waiting[site].front()];
            if (waiting[block.lower].front() == waiting[block.upper].front()) ready.insert(block.lower);
        };
        for (const auto& entry : waiting) look_at(entry.first);
        for (bool goes_up = true; !ready.empty();) {
            const auto above = ready.lower_bound(state_.centre());
            goes_up = above != ready.end() && (goes_up || above == ready.begin());
            const int lower = ready.extract(goes_up ? above : std::prev(above)).value();
            apply(blocks_[waiting[lower].front()]);
            for (const int site : {lower, lower + 1}) waiting[site].pop_front();
            for (const int site : {lower, lower + 1}) look_at(site);
        }
    }

    State& state_;
    Workers workers_;
    double& done_;
    double unowned_share_ = 0;
    std::vector<Block> blocks_;
    // By site: its last block, or else the product of its gates.
    std::map<int, std::size_t> latest_;
    std::map<int, Single> singles_;
};

std::vector<int> sites_of(const State& state, std::span<const int> positions) {
    std::vector<int> sites;
    for (const int position : positions) sites.push_back(state.site_of(position));
    return sites;
}

}  // namespace

void run(const Circuit& circuit, std::size_t first, std::size_t end, std::span<const double> open_angles,
         History history, State& state, Workers workers, double& done) {
    Blocks blocks(state, workers, done);
    const double share = 1 / double(end - first);
    for (std::size_t number = first; number < end; number++) {
        if (number % 1024 == 1023) workers.team.stop_if_asked();
        const Gate& gate = circuit.gates[number];
        Placed placed{gate.kind == GateKind::kDiagonal ? Form::kDiagonal : Form::kMatrix, gate.entries,
                      sites_of(state, gate.targets)};
        for (const int position : gate.controls) placed.controls.push_back({state.site_of(position), 1});
        for (const int position : gate.open_controls) placed.controls.push_back({state.site_of(position), 0});
        if (gate.channel == kNoChannel) {
            if (circuit.relabels && gate.kind == GateKind::kSwap && placed.controls.empty()) {
                state.exchange_labels(gate.targets[0], gate.targets[1]);
                continue;
            }
            std::vector<Complex> matrix;
            if (gate.entries.empty()) placed.entries = matrix = matrix_of(gate, open_angles);
            blocks.add(placed, number, share);
            continue;
        }
        const Channel& channel = circuit.channels[gate.channel];
        const double draw = history.draw(number, history.shots[0]);
        if (!channel.operators.empty()) {
            placed.entries = channel.operators.back();
            if (draw < channel.rate) {
                blocks.flush();
                const std::vector<Complex> density = reduced(state, gate.targets, false, workers);
                placed.entries = channel.operators[history.decide(number, channel.chances(density))];
            }
            blocks.add(placed, number, share);
        } else if (draw < channel.rate) {
            const auto [x, z] = channel.paulis[channel.pauli_for(draw)];
            for (std::size_t place = 0; place < placed.targets.size(); place++) {
                const Single& pauli = kPaulis[(x >> place & 1) | (z >> place & 1) << 1];
                blocks.add({Form::kMatrix, pauli, {placed.targets[place]}}, number, 0);
            }
        }
    }
    blocks.flush();
}

void prepare(State& state, std::span<const int> positions, std::span<const Complex> amplitudes, Workers workers) {
    const Operator cores = operator_of(Form::kState, amplitudes, sites_of(state, positions), {}, workers);
    if (cores.size() == 1) return state.apply(cores[0].at(0, 0), cores[0].site, workers);
    state.apply(cores, workers);
}

}  // namespace qlockstep::mps
