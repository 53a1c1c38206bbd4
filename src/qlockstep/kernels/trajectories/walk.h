// Takes a group of shots through a circuit, depth first. Shots share a state for as long as they share a history.
//
// Every number in a shot's state follows from its own history: the circuit is cut into segments beforehand, and a
// segment in which something happens is compiled again with that in it. So the grouping only changes the time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "dense/cpu/run.h"
#include "trajectories/circuit.h"

namespace qlockstep::trajectories {

// A state on some backend. It starts undefined.
template <class Real>
class HeldState {
  public:
    virtual ~HeldState() = default;
    virtual void clear(Team& team) = 0;
    virtual void copy(HeldState& from, Team& team) = 0;
    virtual void run(Runnable<Real>& program, Team& team, TileBuffers& buffers) = 0;
    // Valid until this state or another is next used.
    virtual State<Real> on_host() = 0;
};

struct Decision {
    std::size_t next_step;
    Memory memory;
};

// What a walk is given. Several may call these at once.
template <class Real>
struct Surroundings {
    const Circuit& circuit;
    std::span<const Gate> gates;
    std::uint64_t seed, max_turns;
    const TargetLoops& loops;
    std::function<std::unique_ptr<HeldState<Real>>()> new_state;
    // Does a classical step. It throws if told that the shot has made too many turns.
    std::function<Decision(std::size_t step, const Memory& memory, bool has_too_many_turns)> decide;
};

// `label` is the walk's own.
struct Shot {
    std::uint64_t number, label;
};

// Where some shots have got to, apart from their state.
struct Path {
    // An operator or a Pauli that has yet to be applied.
    struct Happening {
        std::size_t site, outcome;
        double scale;
    };

    Memory memory;
    std::size_t step = 0;
    std::uint64_t visit = 0, turns = 0;
    Mask live = 0;
    // Within a segment: the first gate that the state has not seen, and the first site that is not drawn yet.
    std::size_t gate = 0, site = 0;
    std::vector<Happening> happenings = {};
    std::optional<std::size_t> jump_site = {};  // where the state stands, while it has yet to tell whether it jumps
};

template <class Real>
class Walker {
  public:
    using Finish = std::function<void(const Path& path, std::span<const Shot> shots, State<Real> state)>;

    // It holds up to `max_states`. Shots for which there is no copy start again, which gives the same bits.
    Walker(const Surroundings<Real>& around, std::size_t max_states, Team& team, Finish finish);

    void run(std::span<Shot> shots);

  private:
    void follow(Path path, std::span<Shot> shots, std::size_t depth);
    void draw_events(Path& path, std::span<Shot>& shots, std::size_t depth);
    void draw_jumps(Path& path, std::span<Shot>& shots, std::size_t depth);
    void misread(Path& path, std::span<Shot>& shots, std::size_t depth);
    void decide(Path& path);
    template <class Take>
    void part(Path& path, std::span<Shot>& shots, std::size_t depth, Take take);
    bool copy_state(std::size_t depth);
    void enter(Path& path, std::size_t step) const;
    void run_gates(Path& path, std::size_t end_gate, std::size_t depth);
    void add_gates_of(const Path::Happening& happening);
    Dice dice(const Path& path, const Shot& shot) const { return {around_.seed, shot.number, path.visit}; }

    const Surroundings<Real>& around_;
    const Circuit& circuit_;
    std::size_t max_states_;
    Team& team_;
    Finish finish_;
    std::vector<std::unique_ptr<HeldState<Real>>> states_;  // by depth
    std::vector<std::span<Shot>> postponed_;
    std::map<std::pair<std::size_t, Mask>, Runnable<Real>> quiet_segments_;  // by step and live qubits
    std::size_t kept_bytes_ = 0;
    std::map<std::pair<std::size_t, Memory>, Decision> decisions_;
    TileBuffers buffers_;
    std::vector<Gate> gates_;
    std::vector<std::vector<Complex>> matrices_;
};

// What one walk may keep of compiled segments.
constexpr std::size_t kKeptProgramBytes = 8 << 20;

}  // namespace qlockstep::trajectories
