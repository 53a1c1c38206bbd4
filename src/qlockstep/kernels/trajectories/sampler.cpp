#include "trajectories/sampler.h"

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "dense/cpu/measure.h"
#include "dense/cpu/sample.h"

namespace qlockstep::trajectories {
namespace {

// Each piece of a round walks the common start again. More of them keep the threads busy to the end.
constexpr std::size_t kPiecesPerWalk = 12, kLeastPiece = 8;
constexpr std::uint64_t kUnsorted = UINT64_MAX;

template <class Real>
class HostState final : public HeldState<Real> {
  public:
    HostState(int num_qubits, const TargetLoops& loops)
        : qubits_(std::max(num_qubits, kMinTileBits)), loops_(loops), memory_(sizeof(Amplitude<Real>) << qubits_) {}

    void clear(Team&) override {
        if (std::exchange(is_used_, true)) std::fill_n(on_host().amplitudes, bit(qubits_), Amplitude<Real>{});
        on_host()[0] = {1, 0};
    }
    void copy(HeldState<Real>& from, Team& team) override { qlockstep::copy(from.on_host(), on_host(), team); }
    void run(Runnable<Real>& program, Team& team, TileBuffers& buffers) override {
        program.run(on_host(), loops_, team, buffers);
    }
    State<Real> on_host() override { return {static_cast<Amplitude<Real>*>(memory_.data()), qubits_}; }

  private:
    int qubits_;
    const TargetLoops& loops_;
    Pages memory_;
    bool is_used_ = false;
};

// The site of a shot's first event, if that comes before anything that all shots have to draw.
std::uint64_t first_site(const Circuit& circuit, std::uint64_t seed, std::uint64_t shot) {
    for (std::size_t step = 0; step < circuit.tail && circuit.steps[step].kind == Step::kSegment; step++) {
        const Step& segment = circuit.steps[step];
        const std::size_t site = next_event(circuit, segment, segment.first_site, {seed, shot, step + 1}).site;
        if (site < segment.end_site()) return circuit.channels[circuit.sites[site].channel].rate < 1 ? site : kUnsorted;
    }
    return kUnsorted;
}

template <class Real>
class Sampler {
  public:
    Sampler(const Surroundings<Real>& around, const Request& request, Team& team, std::atomic<double>& done)
        : around_(around),
          circuit_(around.circuit),
          request_(request),
          team_(team),
          done_(done),
          workers_(request.walks) {
        if (request.products.empty()) return;
        std::vector<Pauli> products(request.products.begin(), request.products.end());
        products.push_back({0, 0});
        plan_ = std::make_unique<PauliPlan>(products, circuit_.num_qubits);
        outputs_.sums.resize(request.batches * request.products.size());
    }

    Outputs run() && {
        Team crew(request_.walks, [&] { team_.stop_if_asked(); });
        for (std::uint64_t first = 0; first < request_.shots; first += kShotsPerRound) {
            std::vector<Shot> shots = own_shots(first, std::min(first + kShotsPerRound, request_.shots));
            const std::vector<std::span<Shot>> pieces = pieces_of(shots);
            if (request_.walks == 1) {
                for (const std::span<Shot> piece : pieces) walker(0, crew).run(piece);
            } else {
                crew.for_each(pieces.size(), INFINITY,
                              [&](std::size_t i, int worker) { walker(worker, crew).run(pieces[i]); });
            }
        }
        return std::move(outputs_);
    }

  private:
    struct Worker {
        std::unique_ptr<Team> alone;
        std::unique_ptr<Walker<Real>> walker;
    };

    // Sorted by their first events, so that neighbours have much of a history in common.
    std::vector<Shot> own_shots(std::uint64_t first, std::uint64_t end) {
        std::vector<Shot> shots;
        for (std::uint64_t number = first; number < end; number++) {
            if (number % 4096 == 0) team_.stop_if_asked();
            const std::uint64_t site = first_site(circuit_, around_.seed, number);
            if ((site == kUnsorted ? number : site) % request_.ranks == request_.rank) shots.push_back({number, site});
        }
        const auto unsorted = std::ranges::partition(shots, [](const Shot& shot) { return shot.label != kUnsorted; });
        std::ranges::sort(shots.begin(), unsorted.begin(), {}, &Shot::label);
        return shots;
    }

    // Those whose events come early take longest, and go first.
    std::vector<std::span<Shot>> pieces_of(std::span<Shot> shots) const {
        std::vector<std::span<Shot>> pieces;
        const auto cut = [&](std::span<Shot> some, std::size_t most) {
            const std::size_t size = std::max(kLeastPiece, (some.size() + most - 1) / most);
            for (std::size_t i = 0; i < some.size(); i += size)
                pieces.push_back(some.subspan(i, std::min(size, some.size() - i)));
        };
        if (request_.walks == 1) {
            cut(shots, 1);
            return pieces;
        }
        const std::size_t sorted = std::ranges::find(shots, kUnsorted, &Shot::label) - shots.begin();
        const bool rest_is_alike =
            std::all_of(circuit_.steps.begin(), circuit_.steps.begin() + circuit_.tail,
                        [](const Step& step) { return step.kind == Step::kSegment && step.survival.back() > 0; });
        if (rest_is_alike) cut(shots.subspan(sorted), 1);
        cut(shots.first(sorted), kPiecesPerWalk * request_.walks);
        if (!rest_is_alike) cut(shots.subspan(sorted), 2 * request_.walks);
        return pieces;
    }

    Walker<Real>& walker(int number, Team& crew) {
        Worker& worker = workers_[number];
        if (worker.walker) return *worker.walker;
        // The crew has its own error by then, and reports that one.
        worker.alone = std::make_unique<Team>(1, [&crew, number] {
            if (crew.should_stop(number)) throw std::runtime_error("stopped");
        });
        Team& team = request_.walks == 1 ? team_ : *worker.alone;
        const auto finish = [this, &team](const Path& path, std::span<const Shot> shots, State<Real> state) {
            state.num_qubits = circuit_.num_qubits;
            plan_ ? add_means(shots, state, team) : add_counts(path, shots, state, team);
            const std::lock_guard lock(mutex_);
            done_ = done_ + double(shots.size() * request_.ranks);
        };
        worker.walker = std::make_unique<Walker<Real>>(around_, request_.states_each, team, finish);
        return *worker.walker;
    }

    void add_means(std::span<const Shot> shots, State<Real> state, Team& team) {
        const std::size_t products = request_.products.size();
        std::vector<double> values(products + 1);
        plan_->evaluate(state, around_.loops.paulis, team, values.data());
        std::vector<std::int64_t> units, in_batch(request_.batches);
        for (std::size_t i = 0; i < products; i++)
            units.push_back(std::llrint(values[i] / values.back() * double(bit(kMeanBits))));
        for (const Shot& shot : shots) in_batch[shot.number % request_.batches]++;
        const std::lock_guard lock(mutex_);
        for (std::size_t batch = 0; batch < request_.batches; batch++) {
            for (std::size_t i = 0; in_batch[batch] && i < products; i++)
                outputs_.sums[batch * products + i] += in_batch[batch] * units[i];
        }
    }

    void add_counts(const Path& path, std::span<const Shot> shots, State<Real> state, Team& team) {
        // Past the highest live qubit there are only zeros.
        state.num_qubits = std::bit_width(path.live);
        const SumTree blocks = block_tree(state, team);
        std::vector<double> points;
        for (const Shot& shot : shots)
            points.push_back(Dice{around_.seed, shot.number, path.visit}.roll(0)[0] * blocks.total());
        const std::vector<Mask> indices = indices_at(state, blocks, std::move(points), team);
        std::unordered_map<Memory, std::uint64_t> counts;
        Memory memory;
        for (std::size_t i = 0; i < shots.size(); i++) {
            if (i % 4096 == 4095) team.stop_if_asked();
            memory = path.memory;
            read_out(memory, indices[i], {around_.seed, shots[i].number, path.visit});
            counts[memory]++;
        }
        const std::lock_guard lock(mutex_);
        for (const auto& [key, tally] : counts) outputs_.counts[key] += tally;
    }

    void read_out(Memory& memory, Mask index, Dice dice) const {
        for (const Step& step : std::span(circuit_.steps).subspan(circuit_.tail)) {
            dice.visit++;
            const Misreading& misreading = step.misreading;
            if (step.kind == Step::kFinalMeasurement) {
                set_clbit(memory, step.clbit, index >> step.qubit & 1);
            } else {
                misreading.write(memory, misreading.reading(misreading.value_in(memory), dice.roll(0)[0]));
            }
        }
    }

    const Surroundings<Real>& around_;
    const Circuit& circuit_;
    const Request& request_;
    Team& team_;
    std::atomic<double>& done_;
    std::vector<Worker> workers_;
    std::unique_ptr<PauliPlan> plan_;
    std::mutex mutex_;
    Outputs outputs_;
};

}  // namespace

template <class Real>
Outputs sample(const Surroundings<Real>& around, const Request& request, Team& team, std::atomic<double>& done) {
    return Sampler<Real>(around, request, team, done).run();
}

template <class Real>
std::unique_ptr<HeldState<Real>> new_host_state(int num_qubits, const TargetLoops& loops) {
    return std::make_unique<HostState<Real>>(num_qubits, loops);
}

template Outputs sample(const Surroundings<float>&, const Request&, Team&, std::atomic<double>&);
template Outputs sample(const Surroundings<double>&, const Request&, Team&, std::atomic<double>&);
template std::unique_ptr<HeldState<float>> new_host_state(int, const TargetLoops&);
template std::unique_ptr<HeldState<double>> new_host_state(int, const TargetLoops&);

}  // namespace qlockstep::trajectories
