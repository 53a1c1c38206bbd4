// What the Python bindings of all engines share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <stdexcept>
#include <vector>

#include "common/gil.h"
#include "common/team.h"

namespace qlockstep {

namespace nb = nanobind;

template <class T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Guards memory against a fault in the Python layers. Users' input is checked there.
inline void require(bool condition, const char* expectation) {
    if (!condition) throw std::invalid_argument(expectation);
}

inline void check_signals() {
    if (PyErr_CheckSignals()) throw nb::python_error();
}

// Calls `work(team)` without the GIL. Signal handlers and `report` run now and then, and may raise to stop it.
template <class Work>
auto with_team(int threads, Work work, const std::function<void()>& report = {}) {
    const WithoutGil released;
    Team team(threads, [&] {
        released.with_gil([&] {
            check_signals();
            if (report) report();
        });
    });
    return work(team);
}

template <class T>
nb::ndarray<nb::numpy, T> to_numpy(std::vector<T> values) {
    auto* owned = new std::vector<T>(std::move(values));
    const nb::capsule owner(owned, [](void* pointer) noexcept { delete static_cast<std::vector<T>*>(pointer); });
    return {owned->data(), {owned->size()}, owner};
}

}  // namespace qlockstep
