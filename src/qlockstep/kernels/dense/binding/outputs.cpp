#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <utility>

#include "dense/binding/binding.h"
#include "dense/cpu/pauli.h"
#include "dense/cpu/products.h"
#include "dense/cpu/sample.h"

namespace qlockstep {
namespace {

using namespace nb::literals;

constexpr std::size_t kKeysBetweenPolls = 1 << 16;
constexpr std::size_t kKeysPerRun = 64;

std::uint64_t ones(std::uint64_t shots, std::array<double, 2> weights, std::uint64_t seed, std::uint64_t place,
                   int threads) {
    return with_team(threads, [&](Team& team) { return count_ones({shots, seed, place}, weights, team); });
}

nb::tuple sample_state(const StateArray& array, Mask qubits, std::uint64_t shots, std::uint64_t seed,
                       std::uint64_t place, int threads) {
    const std::vector<Tally> tallies = with_state(array, [&](auto state) {
        return with_team(threads, [&](Team& team) { return sample(state, qubits, {shots, seed, place}, team); });
    });
    std::vector<std::uint64_t> indices(tallies.size()), counts(tallies.size());
    for (std::size_t i = 0; i < tallies.size(); i++) indices[i] = tallies[i].index, counts[i] = tallies[i].shots;
    return nb::make_tuple(to_numpy(std::move(indices)), to_numpy(std::move(counts)));
}

void add_counts(const nb::dict& counts, std::string key, const std::vector<std::pair<std::size_t, int>>& columns,
                Vector<const std::uint64_t> indices, Vector<const std::uint64_t> tallies) {
    require(indices.size() == tallies.size(), "each index has one tally");
    std::array<std::vector<std::size_t>, 64> columns_of;
    for (const auto& [column, place] : columns) {
        require(column < key.size() && place >= 0 && place < 64, "no such column or bit");
        columns_of[place].push_back(column);
    }
    if (indices.size() >= kKeysBetweenPolls) {
        // Once a dictionary has held a key that is no string, CPython keeps the hashes beside the keys. Collisions
        // then no longer fetch each string from memory, which saves a fifth of the time.
        counts[nb::none()] = 0;
        nb::del(counts[nb::none()]);
    }
    // Inserting in runs lets the CPU overlap the cache misses of several keys.
    std::array<nb::object, kKeysPerRun> keys;
    Mask written = indices.size() ? ~indices(0) : 0;
    for (std::size_t first = 0; first < indices.size(); first += kKeysPerRun) {
        const std::size_t run = std::min(kKeysPerRun, indices.size() - first);
        for (std::size_t i = 0; i < run; i++) {
            const Mask index = indices(first + i);
            for (const int place : Each{index ^ std::exchange(written, index)}) {
                for (const std::size_t column : columns_of[place]) key[column] = char('0' + (index >> place & 1));
            }
            keys[i] = nb::steal(PyUnicode_New(Py_ssize_t(key.size()), 127));
            if (!keys[i]) throw nb::python_error();
            std::copy(key.begin(), key.end(), PyUnicode_1BYTE_DATA(keys[i].ptr()));
            nb::hash(keys[i]);
        }
        for (std::size_t i = 0; i < run; i++) {
            const nb::int_ tally(tallies(first + i));
            const std::size_t size = counts.size();
            const nb::handle stored = PyDict_SetDefault(counts.ptr(), keys[i].ptr(), tally.ptr());
            if (!stored) throw nb::python_error();
            if (counts.size() == size) counts[keys[i]] = stored + tally;
        }
        if (first % kKeysBetweenPolls == 0) check_signals();
    }
}

auto pauli_expectations(const StateArray& array, const std::vector<Mask>& x_masks, const std::vector<Mask>& z_masks,
                        int threads, std::string_view simd, Mask live) {
    const PauliLoops& loops = loops_named(simd).paulis;
    std::vector<double> results(x_masks.size());
    with_state(array, [&](auto state) {
        const std::vector<Pauli> paulis = checked_paulis(x_masks, z_masks, state.num_qubits);
        with_team(threads, [&](Team& team) {
            PauliPlan(paulis, state.num_qubits, live).evaluate(state, loops, team, results.data());
        });
    });
    return to_numpy(std::move(results));
}

void add_weighted_products(const StateArray& array, const std::vector<Mask>& x_masks, const std::vector<Mask>& z_masks,
                           const std::vector<double>& weights, int receiving, int value, int threads,
                           std::string_view simd) {
    const TargetLoops& loops = loops_named(simd);
    with_state(array, [&](auto state) {
        require(receiving >= kLeastReceivingQubit && receiving < state.num_qubits, "no such half of the state");
        std::vector<PauliString> strings;
        for (const auto [x, z] : checked_paulis(x_masks, z_masks, state.num_qubits)) {
            require(x & bit(receiving), "a product reads the half that it writes");
            strings.push_back({x, z, weights.at(strings.size())});
        }
        with_team(threads, [&](Team& team) { add_products(state, strings, receiving, value, loops, team); });
    });
}

}  // namespace

void bind_outputs(nb::module_& module) {
    const auto state = "state"_a.noconvert();
    module.def("branch_place", branch_place, "place"_a, "outcome"_a);
    module.def("count_ones", ones, "shots"_a, "weights"_a, "seed"_a, "place"_a, "threads"_a);
    module.def("sample", sample_state, state, "qubits"_a, "shots"_a, "seed"_a, "place"_a, "threads"_a);
    module.def("add_counts", add_counts, "counts"_a, "template"_a, "columns"_a, "indices"_a, "tallies"_a);
    module.def("add_products", add_weighted_products, state, "x_masks"_a, "z_masks"_a, "weights"_a, "receiving"_a,
               "value"_a, "threads"_a, "simd"_a);
    module.def("pauli_expectations", pauli_expectations, state, "x_masks"_a, "z_masks"_a, "threads"_a,
               "simd"_a = simd_levels().back().name, "live"_a = ~Mask{0});
}

}  // namespace qlockstep
