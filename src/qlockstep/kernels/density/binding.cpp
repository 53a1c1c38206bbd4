#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "dense/binding/gate_list.h"
#include "density/fusion.h"
#include "density/slopes.h"

namespace qlockstep {
namespace {

using namespace nb::literals;
using RealMatrix = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Entry = std::tuple<std::optional<RealMatrix>, std::vector<int>, Mask, Mask>;

// A map without entries stands for the next gate.
class MapList {
  public:
    MapList(const GateList& gates, const std::vector<Entry>& entries, int num_qubits)
        : gates_(gates), num_qubits_(num_qubits) {
        require(num_qubits >= 1 && num_qubits < kMaxQubits && 2 * gates.num_qubits() <= num_qubits + 1,
                "too many bits");
        for (const auto& [matrix, bits, guard_bits, guard_values] : entries) {
            density::Map& map = maps_.emplace_back(density::Map{bits, {}, {guard_bits, guard_values}});
            if (!matrix) continue;
            require(bits.size() <= kMaxRealMatrixBits && matrix->size() == bit(2 * int(bits.size())),
                    "a matrix does not fit its bits");
            map.entries.assign(matrix->data(), matrix->data() + matrix->size());
        }
    }

    Program compile(const Vector<const double>& angles, Mask live, bool single) const {
        const WithoutGil released;
        require(within(live, bits_below(num_qubits_)), "too many qubits");
        const std::vector<Gate> gates = gates_.with_angles({angles.data(), angles.size()});
        density::Fusion fusion(num_qubits_, live, single ? Precision::kSingle : Precision::kDouble);
        std::size_t next_gate = 0, done = 0;
        for (const density::Map& map : maps_) {
            if (++done % 16384 == 0) released.with_gil(check_signals);
            if (!map.entries.empty()) {
                fusion.add(checked(map));
                continue;
            }
            const Gate& gate = gates.at(next_gate++);
            const std::size_t width = gate.targets.size() + count(gate.controls.qubits);
            require(width == 1 || width == 2, "a gate must have one qubit or two");
            density::Map own = density::transfer_of(gate);
            own.guard = map.guard;
            fusion.add(checked(own));
        }
        return std::move(fusion).finish();
    }

  private:
    const density::Map& checked(const density::Map& map) const {
        Mask bits = 0;
        for (const int own : map.bits) {
            require(own >= 0 && own <= num_qubits_ && !(bits & bit(own)), "a map's bits are not distinct bits");
            bits |= bit(own);
        }
        require(bits && (bits & 3) != 1, "a map on the part must also take the next bit");
        require(within(map.guard.qubits, bits_below(num_qubits_ + 1) & ~bits & ~Mask{1}) &&
                    within(map.guard.values, map.guard.qubits),
                "a guard is not on other bits");
        return map;
    }

    const GateList& gates_;
    int num_qubits_;
    std::vector<density::Map> maps_;
};

auto rotation_slopes(const StateArray& weights, const StateArray& array,
                     const std::vector<std::tuple<Mask, Mask, Mask, Mask>>& rotations, int threads) {
    require(weights.size() == array.size() && weights.dtype() == array.dtype(), "the weights do not fit the state");
    std::vector<double> slopes;
    with_state(array, [&]<class Real>(State<Real> state) {
        const State<Real> own{static_cast<Amplitude<Real>*>(weights.data()), state.num_qubits};
        with_team(threads, [&](Team& team) {
            for (const auto& [x, z, guarded, values] : rotations) {
                require(within(x | z, bits_below((state.num_qubits + 1) / 2)), "the state has no such qubit");
                slopes.push_back(density::rotation_slope(own, state, x, z, {guarded, values}, team));
                team.stop_if_asked();
            }
        });
    });
    return to_numpy(std::move(slopes));
}

}  // namespace

void bind_density(nb::module_& module) {
    module.def("rotation_slopes", rotation_slopes, "weights"_a.noconvert(), "state"_a.noconvert(), "rotations"_a,
               "threads"_a);
    nb::class_<MapList>(module, "MapList")
        .def(nb::init<const GateList&, const std::vector<Entry>&, int>(), "gates"_a, "maps"_a, "num_qubits"_a,
             nb::keep_alive<1, 2>())
        .def("compile", &MapList::compile, "angles"_a, "live"_a, "single"_a);
}

}  // namespace qlockstep
