// What a rank needs to work on its slice of a state.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "dense/binding/binding.h"
#include "dense/cpu/measure.h"
#include "dense/cpu/sample.h"
#include "dense/cpu/sums.h"
#include "dense/tiles/slice.h"

namespace qlockstep {
namespace {

using namespace nb::literals;

Mask distinct_bits(const std::vector<int>& places, int width) {
    Mask mask = 0;
    for (const int place : places) {
        require(place >= 0 && place < width && !(mask & bit(place)), "the qubits are not distinct bits of the state");
        mask |= bit(place);
    }
    return mask;
}

void make_slice(Slice* self, const Program& program, const std::vector<int>& qubits, Mask values,
                std::size_t first_pass, std::size_t end_pass) {
    const Mask fixed = bits_below(program.num_qubits) ^ distinct_bits(qubits, program.num_qubits);
    Slice slice{{fixed, values}, 0, {}, first_pass, end_pass};
    for (int position = 0; position < int(qubits.size()); position++) {
        slice.moved |= qubits[position] == position ? 0 : bit(qubits[position]);
        slice.position_of[qubits[position]] = std::uint8_t(position);
    }
    require(qubits.size() >= kMinTileBits && !((slice.moved | fixed) & bits_below(kMaxLaneBits)),
            "a slice holds a tile, and the lowest qubits stay in place");
    require(within(values, fixed) && first_pass <= end_pass && end_pass <= program.passes.size(), "no such slice");
    for (std::size_t i = first_pass; i < end_pass; i++)
        require(!(program.passes[i].targets & fixed), "a pass targets a qubit outside the slice");
    new (self) Slice(slice);
}

auto pass_masks(const Program& program) {
    std::vector<std::pair<Mask, Mask>> masks;
    for (const Pass& pass : program.passes) masks.emplace_back(pass.live, pass.targets);
    return masks;
}

template <bool kUnpacks>
void move_packed(const StateArray& array, Mask base, Mask qubits, const StateArray& buffer, int threads) {
    require((base | qubits) < array.size() && !(base & qubits), "the state has no such amplitudes");
    require(buffer.dtype() == array.dtype() && buffer.size() == bit(count(qubits)), "the buffer does not fit them");
    with_state(array, [&]<class Real>(State<Real> state) {
        auto* const packed = static_cast<Amplitude<Real>*>(buffer.data());
        with_team(threads, [&](Team& team) { pack(state, base, qubits, packed, kUnpacks, team); });
    });
}

void release_pages(const StateArray& array) { release(array.data(), array.nbytes()); }

void rescale_state(const StateArray& array, double scale, int threads) {
    with_state(array, [&](auto state) { with_team(threads, [&](Team& team) { rescale(state, scale, team); }); });
}

auto weights_of_blocks(const StateArray& array, int qubit, int threads) {
    distinct_bits({qubit}, lowest(array.size()));
    return to_numpy(with_state(array, [&](auto state) {
        return with_team(threads, [&](Team& team) { return block_weights(state, qubit, team); });
    }));
}

void permute_state(const StateArray& array, const std::vector<int>& positions, int threads) {
    with_state(array, [&](auto state) {
        require(distinct_bits(positions, state.num_qubits) == state.size() - 1, "each qubit needs a position");
        with_team(threads, [&](Team& team) { permute(state, positions, team); });
    });
}

void make_tree(SumTree* self, const StateArray& array, int threads) {
    new (self) SumTree(with_state(
        array, [&](auto state) { return with_team(threads, [&](Team& team) { return block_tree(state, team); }); }));
}

SumTree tree_over(Vector<const double> sums) {
    require(std::has_single_bit(sums.size()), "a state has 2**n blocks");
    return SumTree({sums.data(), sums.size()});
}

auto as_pairs(const std::vector<Tally>& tallies) {
    std::vector<std::uint64_t> pairs;
    pairs.reserve(2 * tallies.size());
    for (const Tally& tally : tallies) pairs.insert(pairs.end(), {tally.index, tally.shots});
    return to_numpy(std::move(pairs));
}

auto sample_through(const nb::callable& locate, const SumTree& blocks, const std::vector<double>& totals, Mask own,
                    Mask qubits, std::uint64_t shots, std::uint64_t seed, std::uint64_t place, int threads) {
    require(std::has_single_bit(totals.size()) && own < totals.size(), "no such slice");
    const Locator locator = [&](std::vector<Mask> hit, std::vector<double> points) {
        const nb::gil_scoped_acquire acquired;
        const auto found = nb::cast<Vector<const Mask>>(locate(to_numpy(std::move(hit)), to_numpy(std::move(points))));
        return std::vector<Mask>(found.data(), found.data() + found.size());
    };
    return as_pairs(with_team(threads, [&](Team& team) {
        return sample_elsewhere(locator, {SumTree(totals), own, blocks}, qubits, {shots, seed, place}, team);
    }));
}

auto sample_own(const StateArray& array, const SumTree& blocks, const std::vector<double>& totals, Mask own,
                Mask qubits, std::uint64_t shots, std::uint64_t seed, std::uint64_t place, int threads) {
    require(std::has_single_bit(totals.size()) && own < totals.size(), "no such slice");
    const std::vector<Tally> tallies = with_state(array, [&](auto state) {
        require(blocks.size() == Blocks(state.num_qubits).count, "the tree is that of another state");
        return with_team(threads, [&](Team& team) {
            return sample_slice(state, {SumTree(totals), own, blocks}, qubits, {shots, seed, place}, team);
        });
    });
    return as_pairs(tallies);
}

}  // namespace

void bind_slices(nb::module_& module) {
    const auto state = "state"_a.noconvert();
    nb::class_<Slice>(module, "Slice")
        .def("__init__", make_slice, "program"_a, "qubits"_a, "values"_a, "first_pass"_a, "end_pass"_a);
    nb::class_<SumTree>(module, "SumTree")
        .def("__init__", make_tree, state, "threads"_a)
        .def_static("over", tree_over, "sums"_a)
        .def_prop_ro("total", &SumTree::total);
    module.def("pass_masks", pass_masks, "program"_a);
    module.def("pack", move_packed<false>, state, "base"_a, "qubits"_a, "buffer"_a.noconvert(), "threads"_a);
    module.def("unpack", move_packed<true>, state, "base"_a, "qubits"_a, "buffer"_a.noconvert(), "threads"_a);
    module.def("release", release_pages, state);
    module.def("rescale", rescale_state, state, "scale"_a, "threads"_a);
    module.def("block_weights", weights_of_blocks, state, "qubit"_a, "threads"_a);
    module.def("permute", permute_state, state, "positions"_a, "threads"_a);
    module.def("sample_elsewhere", sample_through, "locate"_a, "blocks"_a, "totals"_a, "own"_a, "qubits"_a, "shots"_a,
               "seed"_a, "place"_a, "threads"_a);
    module.def("sample_slice", sample_own, state, "blocks"_a, "totals"_a, "own"_a, "qubits"_a, "shots"_a, "seed"_a,
               "place"_a, "threads"_a);
}

}  // namespace qlockstep
